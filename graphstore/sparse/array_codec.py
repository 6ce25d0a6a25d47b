"""Named arrays as compressed bytes: the encoding of payloads (docs/format.md)."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
import orjson
from numcodecs import blosc
from numpy.typing import DTypeLike

from graphstore.runtime.array_types import Array
from graphstore.runtime.threads import map_threads, stream_threads

# Small enough that each pass over a segment stays in the processor's cache.
_SEGMENT_ITEMS = 1 << 18
_HEADER_SIZE_BYTES = 8

# Blosc's threads write their blocks in any order, which gives equal content different keys.
blosc.use_threads = False
_TEXT = "text"


class _Segment(NamedTuple):
    """Compressed numbers of `stored_dtype`, which decoding multiplies by `scale`."""

    data: bytes | memoryview
    stored_dtype: str
    scale: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _Segment, (bytes(self.data), self.stored_dtype, self.scale)


@dataclass(frozen=True, eq=False, repr=False)
class PackedArray:
    """An array that is decoded on demand: completely, or a slice of its flattened items."""

    kind: str
    shape: Sequence[int]
    is_delta: bool
    segments: Sequence[_Segment]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.kind == _TEXT else self.kind)

    def __getitem__(self, items: slice) -> Array:
        first, last = items.start // _SEGMENT_ITEMS, -(-items.stop // _SEGMENT_ITEMS)
        size = min(last * _SEGMENT_ITEMS, prod(self.shape)) - first * _SEGMENT_ITEMS
        array = np.empty(size, self.dtype)
        for segment in range(first, last):
            self._decode_segment(segment, array[(segment - first) * _SEGMENT_ITEMS :])
        return array[items.start - first * _SEGMENT_ITEMS : items.stop - first * _SEGMENT_ITEMS]

    def decode_all(self) -> Any:
        array = np.empty(self.shape, self.dtype)
        flat, segments = array.reshape(-1), range(len(self.segments))
        map_threads(lambda i: self._decode_segment(i, flat[i * _SEGMENT_ITEMS :]), segments)
        return orjson.loads(array.data) if self.kind == _TEXT else array

    def _decode_segment(self, segment: int, buffer: Array) -> None:
        data, stored_dtype, scale = self.segments[segment]
        values = np.frombuffer(blosc.decompress(data), stored_dtype)
        target = buffer[:_SEGMENT_ITEMS]
        if self.is_delta:
            np.cumsum(values, dtype=self.dtype, out=target)
        else:
            target[:] = values
        if scale != 1:
            target *= scale


type Field = Array | list[str] | PackedArray
type Fields = Mapping[str, Field]


def pack_fields(fields: Fields, *, ascending: Collection[str] = ()) -> bytes:
    """Encode `fields` deterministically. Those named in `ascending` are delta-encoded."""
    packed = {name: _pack_array(value, name in ascending) for name, value in fields.items()}
    header = {
        name: {
            "type": field.kind,
            "shape": field.shape,
            "differences": field.is_delta,
            "segments": [(len(data), dtype, scale) for data, dtype, scale in field.segments],
        }
        for name, field in packed.items()
    }
    encoded = orjson.dumps(header)
    payload = (segment.data for field in packed.values() for segment in field.segments)
    return b"".join([len(encoded).to_bytes(_HEADER_SIZE_BYTES, "little"), encoded, *payload])


def pack_entries(
    chunks: Iterable[tuple[Array, Array]], dtype: DTypeLike
) -> tuple[PackedArray, PackedArray]:
    """Pack `chunks` of values of `dtype` and their mostly ascending int32 columns, as a stream.

    The result equals that of `pack_fields` on the two concatenated arrays.
    """

    def compress_segment(segment: Sequence[Array]) -> tuple[int, _Segment, _Segment]:
        values = segment[0].astype(dtype, copy=False)
        columns = segment[1].astype(np.int32, copy=False)
        return len(values), _pack_values(values), _pack_deltas(columns)

    segments = list(stream_threads(compress_segment, _split_segments(chunks)))
    sizes, values, columns = zip(*segments, strict=True) if segments else ((), (), ())
    return (
        PackedArray(np.dtype(dtype).str, [sum(sizes)], False, values),
        PackedArray(np.dtype(np.int32).str, [sum(sizes)], True, columns),
    )


def open_packed(data: bytes) -> dict[str, PackedArray]:
    view = memoryview(data)
    offset = _HEADER_SIZE_BYTES + int.from_bytes(view[:_HEADER_SIZE_BYTES], "little")
    fields = {}
    for name, field in orjson.loads(view[_HEADER_SIZE_BYTES:offset]).items():
        segments = []
        for size, dtype, scale in field["segments"]:
            segments.append(_Segment(view[offset : offset + size], dtype, scale))
            offset += size
        fields[name] = PackedArray(field["type"], field["shape"], field["differences"], segments)
    return fields


def unpack_fields(data: bytes) -> dict[str, Any]:
    return {name: field.decode_all() for name, field in open_packed(data).items()}


def _pack_array(value: Field, is_delta: bool) -> PackedArray:
    if isinstance(value, PackedArray):
        return value
    is_text = isinstance(value, list)
    array = np.frombuffer(orjson.dumps(value), np.uint8) if is_text else np.asarray(value)
    chunks = (chunk for (chunk,) in _split_segments([[array.reshape(-1)]]))
    segments = map_threads(_pack_deltas if is_delta else _pack_values, chunks)
    return PackedArray(_TEXT if is_text else array.dtype.str, array.shape, is_delta, segments)


def _split_segments(chunks: Iterable[Sequence[Array]]) -> Iterator[list[Array]]:
    """Regroup `chunks` of parallel arrays, of any length, into segments of `_SEGMENT_ITEMS`."""
    pending: list[list[Array]] = []
    capacity = _SEGMENT_ITEMS

    def join_pending() -> list[Array]:
        columns = zip(*pending, strict=True)
        return pending[0] if len(pending) == 1 else list(map(np.concatenate, columns))

    for chunk in chunks:
        while len(chunk[0]):
            pending.append([array[:capacity] for array in chunk])
            chunk = [array[capacity:] for array in chunk]
            if not (capacity := capacity - len(pending[-1][0])):
                yield join_pending()
                pending, capacity = [], _SEGMENT_ITEMS
    if pending:
        yield join_pending()


def _pack_values(values: Array) -> _Segment:
    scale = 1
    if values.dtype == np.int64 and values.min() > 0:
        # Weights share a large factor. It is nearly always found among the first few.
        scale = int(np.gcd.reduce(values[:4096]))
        reduced = values // scale
        if not np.array_equal(reduced * scale, values):
            scale = int(np.gcd.reduce(values))
            reduced = values // scale
        values = reduced.astype(np.min_scalar_type(reduced.max()))
    return _Segment(blosc.compress(values, b"zstd", 1, blosc.SHUFFLE), values.dtype.str, scale)


def _pack_deltas(values: Array) -> _Segment:
    return _pack_values(np.diff(values, prepend=values.dtype.type(0)))

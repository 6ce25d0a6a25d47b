"""The registry of corpus formats. A module here extracts the records of its `FORMATS`."""

import io
import mimetypes
from importlib import import_module

from ingest.formats.extractors.base import CorpusFile, CorpusFormat
from ingest.formats.files import decode_prefix, get_content_suffix

# In detection order. Plain text accepts any file, so it is last.
_MODULES = ("json_records", "table_records", "plain_text")
FORMATS: dict[str, CorpusFormat] = {
    name: format
    for module in _MODULES
    for name, format in import_module(f"{__name__}.{module}").FORMATS.items()
}
_BINARY_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf")


def select_format(file: CorpusFile, name: str | None) -> CorpusFormat:
    """Select by binary signature, or else by `name`, by extension, and by the first line."""
    formats, suffix = FORMATS.values(), get_content_suffix(file.stream.name)
    matches = [format for format in formats if (test := format.has_signature) and test(file.stream)]
    matches += [FORMATS[name]] if name else []
    matches += [format for format in formats if suffix in format.suffixes]
    return matches[0] if matches else next(format for format in formats if format.can_read(file))


def is_skipped_binary(stream: io.BufferedReader, encoding: str | None) -> bool:
    """Whether a file in a directory is binary, and in no format that is read there."""
    for format in FORMATS.values():
        has_suffix = get_content_suffix(stream.name) in format.suffixes
        if format.has_signature and (has_suffix or format.has_signature(stream)):
            return not format.is_read_in_directory
    media_type = mimetypes.guess_file_type(stream.name)[0] or ""
    return media_type.startswith(_BINARY_TYPES) or "\0" in decode_prefix(stream.peek(), encoding)

"""Size limits shared by the readers. docs/limits.md lists them."""

from graphstore.errors import InputError

# In characters. A record is a document with its other fields; text8 is one of 100,000,000.
MAX_RECORD_LENGTH = 1 << 27
# An entry is a line of a dictionary, an edge list, a benchmark or a list of words.
MAX_ENTRY_LENGTH = 1 << 22
MAX_COLUMNS = 1 << 16
# For a format that needs random access, and so cannot be streamed.
MAX_HELD_BYTES = 2 << 30
# Text compresses 3 to 10 times, and logs 100 times. Deflate's maximum ratio is 1,032.
MAX_EXPANSION = 500
EXPANSION_EXEMPT_BYTES = 1 << 27


def check_expansion(compressed: int, decompressed: int) -> None:
    if decompressed > max(MAX_EXPANSION * compressed, EXPANSION_EXEMPT_BYTES):
        sizes = f"{compressed:,} bytes to {decompressed:,}"
        problem = f"decompresses to over {MAX_EXPANSION} times its size ({sizes})"
        raise InputError(f"{problem}. If that is intended, save it uncompressed.")

"""The text column that a source was loaded with, as the default for later loads."""

from collections.abc import Sequence

from graphstore.catalog import Part
from graphstore.storage.payloads import PayloadReader
from ingest.corpus.file_listing import InputFile
from ingest.deduplication.document_records import hash_content
from ingest.formats.extractors import FORMATS
from ingest.formats.files import get_content_suffix

# The names and extensions of the formats that have columns.
_TABLE_FORMATS = {
    alias.removeprefix(".")
    for name, format in FORMATS.items()
    if format.has_columns
    for alias in (name, *format.suffixes)
}


class TextColumns:
    """The text columns of a source's `parts`. `latest` is the last one specified, if any."""

    def __init__(self, payloads: PayloadReader, parts: Sequence[Part]) -> None:
        self.latest: str | None = None
        # By file hash: the source's column at its first load, and whether that load specified it.
        self._first_loads: dict[int, tuple[str | None, bool]] = {}
        for table in payloads.read_fields([part.files for part in parts]):
            _, *specified = table["reading"]
            self.latest = specified[0] if specified else self.latest
            for file_hash in table["files"].tolist():
                self._first_loads.setdefault(file_hash, (self.latest, bool(specified)))

    def assign_columns(self, file: InputFile, format: str | None) -> InputFile:
        """Return `file` with the text columns to try, in order. None means the default."""
        if not file.origin:
            return file  # A pipe can be read only once.
        column, is_explicit = self._first_loads.get(hash_content(file.origin), (self.latest, False))
        if column is None:
            return file._replace(columns=(None, self.latest))
        # A column makes plain text parse as a table, so try it last if the file may be plain.
        is_table = (format or get_content_suffix(file.location.name)[1:]) in _TABLE_FORMATS
        return file._replace(columns=(column, None) if is_explicit or is_table else (None, column))

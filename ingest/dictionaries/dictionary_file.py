"""The input file that each dictionary reader receives."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from graphstore.errors import InputError
from graphstore.progress import Progress
from ingest.dictionaries.relations import ANTONYM_STEM, SYNONYM_STEM, Relation
from ingest.formats.files import decode_lines, decode_prefix, format_path, open_bytes
from ingest.formats.limits import MAX_ENTRY_LENGTH

_SAMPLE_LINES = 200
_SENTENCE_END = re.compile(r"\w\w[.!?。][\"”’)]?(?:$| [^\W\d_])")
_CODE = re.compile(r"^\s*[{<\[]|[{}]|\w=|\s=\s")


@dataclass(frozen=True)
class DictionaryFile:
    """A dictionary's path, with the user's `relation` and `encoding` options, if any.

    The file is opened once, in `resources`, so that it can be a pipe.
    """

    path: Path
    relation: Relation | None
    encoding: str | None
    progress: Progress
    resources: ExitStack

    @cached_property
    def stream(self) -> io.BufferedReader:
        size = self.path.stat().st_size if self.path.is_file() else None

        def report_progress(position: int) -> None:
            self.progress("Reading the dictionary", position, size)

        return self.resources.enter_context(open_bytes(self.path, on_read=report_progress))

    @cached_property
    def prefix(self) -> bytes:
        """The first bytes, decompressed. Access it before reading `stream`."""
        return b"" if self.path.is_dir() else self.stream.peek()

    @cached_property
    def first_lines(self) -> list[str]:
        return re.split(r"\r\n?|\n", decode_prefix(self.prefix, self.encoding))

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that are neither empty nor comments."""
        return [line.strip() for line in self.first_lines if _is_entry(line)][:_SAMPLE_LINES]

    def has_majority(self, predicate: Callable[[str], object]) -> bool:
        """Whether half of `sample` satisfies `predicate`, which tolerates malformed lines."""
        return 2 * sum(bool(predicate(line)) for line in self.sample) >= max(len(self.sample), 1)

    def is_term_list(self, separator: str) -> bool:
        """Whether the pattern `separator` splits the sample lines into terms, not clauses."""

        def is_list_line(line: str) -> bool:
            terms = re.split(separator, re.sub(r"\([^()]*\)", "", line))
            lengths = sorted(len(term.split()) for term in terms if term.strip())
            return len(lengths) > 1 and lengths[0] <= 3 and sum(lengths) <= 4 * len(lengths)

        is_other = self.has_majority(_SENTENCE_END.search) or self.has_majority(_CODE.search)
        return not is_other and self.has_majority(is_list_line)

    def read_lines(
        self, encoding: str | None = None, *, max_length: int = MAX_ENTRY_LENGTH
    ) -> Iterator[tuple[int, str]]:
        """Yield numbered lines with their endings. `self.encoding` overrides `encoding`."""
        encoding = self.encoding or encoding
        return enumerate(decode_lines(self.stream, encoding=encoding, max_length=max_length), 1)

    def read_entries(self, *, max_length: int = MAX_ENTRY_LENGTH) -> Iterator[tuple[int, str]]:
        """Yield the numbered, stripped lines that are neither empty nor comments."""
        lines = self.read_lines(max_length=max_length)
        return ((line_number, line.strip()) for line_number, line in lines if _is_entry(line))

    def get_default_relation(self, sheet: str = "") -> Relation:
        """Return the relation of rows that name none, from the option, `sheet` or file name."""
        if self.relation is not None:
            return self.relation
        for name in (sheet.lower(), self.path.name.lower()):
            antonyms, synonyms = re.search(ANTONYM_STEM, name), re.search(SYNONYM_STEM, name)
            if antonyms and synonyms:
                problem = f"the name {name!r} mentions both synonyms and antonyms"
                raise self.make_error(f"{problem}. Add a relation column, or pass `relation=`.")
            if antonyms or synonyms:
                return Relation.ANTONYM if antonyms else Relation.SYNONYM
        return Relation.SYNONYM

    def make_entry_error(self, text: str, expected: str, line: int) -> InputError:
        message = f"{text.strip()[:60]!r} should be {expected}. Correct or delete it."
        return self.make_error(message, line)

    def make_error(self, message: str, line: int | None = None) -> InputError:
        return InputError(message, path=format_path(self.path), line=line)


def _is_entry(line: str) -> bool:
    """False for a comment, and for a row of only delimiters, as spreadsheets save an empty row."""
    return line.lstrip()[:1] != "#" and bool(line.strip().strip(",; \t"))

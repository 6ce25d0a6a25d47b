"""MyThes, LibreOffice's thesauri: an encoding, then `word|n` and n lines of `label|term|...`."""

import re
from collections import defaultdict
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstore.errors import InputError
from graphstore.progress import report_warning
from graphstore.runtime.array_types import Integers, Mask
from ingest.dictionaries.annotations import parse_marks, parse_term
from ingest.dictionaries.builder import MAX_LINKS, NO_WORD, Builder
from ingest.dictionaries.dictionary_file import DictionaryFile
from ingest.dictionaries.relations import Relation
from ingest.formats.files import check_encoding

NAMES_RELATIONS = True

# Four of LibreOffice's thesauri lack a few senses. A larger fraction indicates corruption.
_MAX_ERROR_FRACTION = 0.002
_UNMARKED = -1
_HEADWORD = re.compile(r"([^|]*)\|\s*(\d{1,9})\s*")
_ENCODING = re.compile(r"[A-Za-z][\w-]{2,24}")
# Some labels have a suffix: "(Sinônimo)brigar" repeats the first term.
_LABEL = re.compile(r"[^)\]]*")
_LABEL_STARTS = ("(", "[", " ", "-|", "|")


class _Links(NamedTuple):
    """Arrays with an item per term of each sense. `relations` is _UNMARKED if none is named."""

    senses: Integers
    heads: Integers
    terms: Integers
    relations: Integers


def recognizes(file: DictionaryFile) -> bool:
    lines = [line.strip() for line in file.first_lines[:50] if line.strip()]
    if len(lines) < 2 or not _ENCODING.fullmatch(lines[0]):
        return False
    return any(map(_HEADWORD.fullmatch, lines[1:3])) or file.path.suffix == ".dat"


def read(file: DictionaryFile, builder: Builder) -> None:
    heads, senses = _read_entries(file, builder)
    if not senses:
        return
    links = _read_links(heads, senses, builder)
    relations = _resolve_unmarked(links, senses)
    is_valid = (links.heads != NO_WORD) & (links.terms != NO_WORD)
    for relation in Relation:
        mask = is_valid & (relations == relation)
        _add_links(builder, relation, links.senses[mask], links.heads[mask], links.terms[mask])


def _read_entries(file: DictionaryFile, builder: Builder) -> tuple[list[str], list[str]]:
    """Return each sense's headword and line."""
    encoding = _get_declared_encoding(file)
    lines = ((number, line) for number, line in file.read_lines(encoding) if not line.isspace())
    next(lines, None)
    heads: list[str] = []
    senses: list[str] = []
    errors: list[InputError] = []
    head, head_line, missing = "", 0, 0

    def make_count_error() -> InputError:
        problem = f"{head!r} has {missing} fewer senses than it declares"
        return file.make_error(f"{problem}. The count is wrong or the file truncated.", head_line)

    for line_number, line in lines:
        if missing and line.startswith(_LABEL_STARTS):
            entry = None
        elif (entry := _HEADWORD.fullmatch(line)) and missing:
            errors.append(make_count_error())
        if entry:
            head, head_line, missing = entry[1], line_number, int(entry[2])
            builder.entries += 1
            continue
        if not missing:
            expected = "an entry such as car|2, given the sense count above, in a .dat (not .idx)"
            raise file.make_entry_error(line, expected, line_number)
        missing -= 1
        if "|" in line:
            heads.append(head)
            senses.append(line.rstrip())
        else:
            errors.append(file.make_entry_error(line, "a sense such as (noun)|car", line_number))
    if len(errors) > _MAX_ERROR_FRACTION * builder.entries:
        raise errors[0]
    if missing:
        raise make_count_error()
    if errors:
        builder.skipped["senses that are absent or have no term"] += len(errors)
        message = f"{len(errors)} sense(s) are absent or empty, the first at line {errors[0].line}."
        report_warning(file.progress, message)
    return heads, senses


def _get_declared_encoding(file: DictionaryFile) -> str | None:
    declared = next((line.strip() for line in file.first_lines if line.strip()), "")
    # Hunspell's names for Windows-1251 and for the Thai code page.
    encoding = declared.lower().removeprefix("microsoft-").removesuffix("-2533")
    try:
        check_encoding(encoding)
    except InputError:
        if file.encoding is None or "|" in declared:
            problem = f"{declared[:60]!r} should be the file's encoding, such as UTF-8"
            raise file.make_error(f"{problem}. Correct it, or pass `encoding=`.", 1) from None
    return encoding


def _read_links(heads: list[str], senses: list[str], builder: Builder) -> _Links:
    # A million fields have a few hundred thousand distinct values, so parse each value once.
    split = pc.split_pattern(pa.array(senses, pa.large_string()), "|")
    labels = pc.list_element(split, 0).dictionary_encode()
    terms = pc.list_slice(split, 1)
    fields = pa.concat_arrays([pa.array(heads, pa.large_string()), terms.flatten()])
    fields = fields.dictionary_encode()
    parsed = [_read_field(field, builder) for field in fields.dictionary.to_pylist()]
    words, marks = _transpose_pairs(parsed)[:, fields.indices.to_numpy()]
    label_counts = np.bincount(labels.indices).tolist()
    parsed = list(map(partial(_read_label, builder), labels.dictionary.to_pylist(), label_counts))
    sense_ids = pc.list_parent_indices(terms).to_numpy()
    skipped, sense_marks = _transpose_pairs(parsed)[:, labels.indices.to_numpy()[sense_ids]]
    marks = marks[len(heads) :]
    by_sense = (marks == _UNMARKED) | (sense_marks == Relation.ANTONYM)
    head_ids, term_ids = np.where(skipped, NO_WORD, words[sense_ids]), words[len(heads) :]
    return _Links(sense_ids, head_ids, term_ids, np.where(by_sense, sense_marks, marks))


def _transpose_pairs(rows: list[tuple[int, int]]) -> Integers:
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 2).T


def _read_field(field: str, builder: Builder) -> tuple[int, int]:
    text, relation, skip = parse_term(field)
    if skip and field.strip():
        builder.skipped[skip] += 1
    return NO_WORD if skip else builder.add_word(text), _UNMARKED if relation is None else relation


def _read_label(builder: Builder, label: str, sense_count: int) -> tuple[int, int]:
    """Parse a label: usually a part of speech, but the relation in Russian and Indonesian."""
    relation, skip = parse_marks(_LABEL.findall(label)[0])
    if skip:
        builder.skipped[f"senses of {skip}"] += sense_count
    return skip is not None, _UNMARKED if relation is None else relation


def _resolve_unmarked(links: _Links, senses: list[str]) -> Integers:
    """Return the relations. An unmarked term is a synonym, unless its entry shows otherwise."""
    relations = links.relations.copy()
    unmarked = relations == _UNMARKED
    relations[unmarked] = Relation.SYNONYM
    size = int(max(links.heads.max(), links.terms.max())) + 2
    forward, backward = links.heads * size + links.terms, links.terms * size + links.heads

    def find_reciprocal(query: Mask, subset: Mask) -> Mask:
        result = np.zeros_like(query)
        if query.any() and subset.any():
            result[query] = pc.is_in(backward[query], pa.array(forward[subset]))
        return result

    # Danish marks narrower terms, and lists broader ones with no mark.
    broader = find_reciprocal(unmarked, relations == Relation.NARROWER)
    relations[broader & ~find_reciprocal(broader, unmarked)] = Relation.BROADER
    # English marks only the last of the nouns that an adjective pertains to.
    pertaining = np.array([sense.endswith("(related term)") for sense in senses])
    ambiguous = unmarked & pertaining[links.senses] & np.isin(links.terms, links.heads)
    relations[ambiguous & ~find_reciprocal(ambiguous, unmarked)] = Relation.RELATED
    # Romanian appends set phrases, as "phrase = meaning", to the headword's sense.
    for sense in (index for index, line in enumerate(senses) if " =" in line or "|= " in line):
        first, end = np.searchsorted(links.senses, [sense, sense + 1])
        phrase = re.split(r" =|\|= ", senses[sense])[0].count("|") - 1
        relations[first + max(phrase, 0) : end] = _UNMARKED
    return relations


def _add_links(
    builder: Builder, relation: Relation, senses: Integers, heads: Integers, terms: Integers
) -> None:
    """Link `heads` to `terms`. A large sense, repeated under each of its terms, is linked once."""
    is_large = np.bincount(senses)[senses] > MAX_LINKS
    builder.add_pairs(relation, heads[~is_large], terms[~is_large])
    is_symmetric = relation in (Relation.SYNONYM, Relation.RELATED)
    starts = np.flatnonzero(np.diff(senses[is_large], prepend=-1))
    head_sets: dict[frozenset[int], set[int]] = defaultdict(set)
    term_lists = np.split(terms[is_large], starts)[1:]
    for head, targets in zip(heads[is_large][starts].tolist(), term_lists, strict=True):
        head_sets[frozenset(targets.tolist() + [head] * is_symmetric)].add(head)
    for members, head_set in head_sets.items():
        if is_symmetric and len(head_set) > MAX_LINKS:
            builder.add_group(list(members), relation)
        else:
            builder.add_links(relation, list(head_set), list(members))

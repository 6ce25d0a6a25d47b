"""Holding whole senses out of a thesaurus, without leakage."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from benchmarks.lexicon_controls import remove_pairs
from graphstore import TextRules
from graphstore.lexicon import Lexicon
from ingest.dictionaries import read_dictionary
from ingest.dictionaries.annotations import parse_term

Sense = frozenset[str]

_PART_COUNT = 5


class HeldOut(NamedTuple):
    lexicon: Lexicon
    senses: list[Sense]


def hold_out_senses(thesaurus: Path, rules: TextRules, scratch: Path, *, part: int) -> HeldOut:
    """Remove fifth number `part` (0 to 4) of the senses from the UTF-8 MyThes file `thesaurus`.

    A sense is removed from each of its words' entries, with its broader and related terms, and from
    other senses that list it as broader or related, since its words would co-occur there. Finally,
    all remaining links between its words are removed.
    """
    lines = list(_read_sense_lines(thesaurus, rules))
    senses = {sense for _, _, sense, _ in lines if len(sense) > 1}
    hidden = {s for s in senses if zlib.crc32("|".join(sorted(s)).encode()) % _PART_COUNT == part}
    hidden_by_word = defaultdict(list)
    for sense in hidden:
        hidden_by_word[min(sense)].append(sense)

    output = ["UTF-8"]
    for head, label, sense, terms in lines:
        listed = set(terms.values())
        leaked = [s for word in listed for s in hidden_by_word.get(word, ()) if s <= listed - sense]
        remaining = [term for term, word in terms.items() if not any(word in s for s in leaked)]
        if remaining and sense not in hidden:
            output += [f"{head}|1", "|".join([label, *remaining])]
    path = scratch / f"less-part-{part}-{thesaurus.name}"
    path.write_text("\n".join(output) + "\n", encoding="utf-8")
    dictionary = read_dictionary(path, rules)
    pairs = [pair for sense in hidden for pair in combinations(sense, 2)]
    lexicon = remove_pairs(Lexicon(dictionary.words, dictionary.relations), pairs)
    return HeldOut(lexicon, sorted(hidden, key=sorted))


def _read_sense_lines(
    path: Path, rules: TextRules
) -> Iterator[tuple[str, str, Sense, dict[str, str]]]:
    """Yield each line's headword, label and sense, and a map from raw terms to words."""
    parse = cache(parse_term)
    normalize = cache(rules.normalize)
    head = ""
    for line in path.read_text(encoding="utf-8").splitlines()[1:]:
        if entry := re.fullmatch(r"([^|(][^|]*)\|\d+", line):
            head = entry[1]
            continue
        label, *terms = line.split("|")
        sense = frozenset(normalize(parse(t)[0]) for t in (head, *terms) if parse(t)[1] is None)
        yield head, label, sense - {""}, {term: normalize(parse(term)[0]) for term in terms}

"""Named synonym sets and the pointers between them, shared by the wordnet formats."""

from collections import defaultdict
from collections.abc import Hashable

from ingest.dictionaries.builder import Builder
from ingest.dictionaries.relations import Relation


class Synsets:
    """Defers pointers, whose endpoints are synsets or senses that may come later in the file."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._members: dict[Hashable, list[int]] = defaultdict(list)
        self._senses: dict[Hashable, list[int]] = {}
        self._pointers: list[tuple[Relation, Hashable, Hashable]] = []

    def add_term(self, synset: Hashable, term: str, *, sense: Hashable = None) -> None:
        words = self._builder.add_words([term.replace("_", " ")])
        self._members[synset] += words
        self._senses[sense] = words

    def add_pointer(self, relation: Relation | None, source: Hashable, target: Hashable) -> None:
        if relation is None:
            self._builder.skipped["pointers of other kinds, such as to a topic"] += 1
        else:
            self._pointers.append((relation, source, target))

    def write_links(self) -> None:
        builder = self._builder
        synsets = {name: list(set(words)) for name, words in self._members.items()}
        builder.entries += len(synsets)
        for members in synsets.values():
            builder.add_group(members)
        endpoints = self._senses | synsets
        for relation, source, target in self._pointers:
            if source in endpoints and target in endpoints:
                builder.add_links(relation, endpoints[source], endpoints[target])
            else:
                builder.skipped["pointers that lead out of the file"] += 1

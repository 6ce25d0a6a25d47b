"""The job that records decisions on synonym pairs.

Accepted pairs form an ordinary dictionary; rejected pairs are blocked as synonyms.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import numpy as np

from embedders.jobs.blocking import BlockedPair, set_blocked_pairs
from embedders.synonyms.constants import ACCEPTED
from graphstore.catalog import Catalog
from graphstore.counts import find_indices
from graphstore.errors import InputError, format_list
from graphstore.lexicon import RELATIONS, Lexicon
from graphstore.progress import Progress, ignore_progress, report_warning
from graphstore.storage.graph_reader import GraphReader
from graphstore.store import WordStore
from graphstore.text import MAX_WORD_LENGTH, TextRules
from graphstore.transaction.job import Job, run_job
from ingest.jobs.sources import check_source_name

Verdict = Literal["accepted", "one-way", "rejected", "undecided"]
Pair = tuple[str, str]


class Decision(NamedTuple):
    """With `one-way`, a search for `word` also finds `candidate`, but not the reverse."""

    word: str
    candidate: str
    decision: Verdict = "accepted"

    @property
    def pair(self) -> Pair:
        return min(self.word, self.candidate), max(self.word, self.candidate)

    @property
    def is_link(self) -> bool:
        return self.decision in ("accepted", "one-way")


def list_decisions(store: WordStore) -> list[Decision]:
    """Return the accepted pairs, then the rejected ones, including those from `block`."""
    return store.read_blocks(lambda catalog: read_decisions(GraphReader(store.payloads), catalog))


def get_corpus_counts(store: WordStore, terms: Iterable[str]) -> dict[str, int | None]:
    """Return each term's corpus count; None for a multi-word term that is not counted."""
    graphs = GraphReader(store.payloads)
    total = store.read_blocks(lambda catalog: graphs.read_vocabulary(catalog.total_graphs))
    terms, rules = list(terms), store.catalog.settings.rules
    return {
        term: int(total.counts[row]) if row >= 0 else 0 if len(rules.tokenize(term)) < 2 else None
        for term, row in zip(terms, find_indices(terms, total.words), strict=True)
    }


def read_decisions(graphs: GraphReader, catalog: Catalog) -> list[Decision]:
    blocked = catalog.blocked_pairs
    rejected = sorted({(a, b) for a, b, relation in blocked if relation in ("", "SYNONYM")})
    links = list_synonym_links(_read_accepted(graphs, catalog).drop_blocked(blocked))
    return to_decisions(links) + [Decision(*pair, "rejected") for pair in rejected]


def to_decisions(links: set[Pair]) -> list[Decision]:
    """Return the decisions that produce exactly `links`."""
    return [
        Decision(word, other, "accepted" if (other, word) in links else "one-way")
        for word, other in sorted(links)
        if word < other or (other, word) not in links
    ]


def list_synonym_links(lexicon: Lexicon) -> set[Pair]:
    """Return the directed SYNONYM links of `lexicon`."""
    cells = np.column_stack(lexicon.relations["SYNONYM"].nonzero()).tolist()
    return {(lexicon.words[head], lexicon.words[tail]) for head, tail in cells}


def decide(
    store: WordStore, decisions: Iterable[Decision], *, progress: Progress = ignore_progress
) -> list[Decision]:
    """Record `decisions` in one commit, and return those that changed the store.

    Each replaces any earlier decision on its pair; `undecided` withdraws it. The next `stack`
    updates the vectors.
    """
    with run_job(store, "synonyms", progress) as job:
        requested = _normalize_decisions(decisions, job.catalog.settings.rules)
        stored = {decision.pair: decision for decision in read_decisions(job.graphs, job.catalog)}
        changes = [d for d in requested if d != stored.get(d.pair, Decision(*d.pair, "undecided"))]
        if changes:
            set_blocked_pairs(job, _update_blocked(set(job.catalog.blocked_pairs), changes))
            old = _read_accepted(job.graphs, job.catalog)
            if (new := _update_accepted(old, changes)).words or old.words:
                job.put_dictionary(check_source_name(job, ACCEPTED, "dictionary"), new)
            if pairs := sorted(change.pair for change in changes if change.is_link):
                _warn_suspicious_pairs(job, pairs)
    return changes


def _normalize_decisions(decisions: Iterable[Decision], rules: TextRules) -> list[Decision]:
    by_pair: dict[Pair, Decision] = {}
    for word, candidate, verdict in (Decision(*fields) for fields in decisions):
        if verdict not in get_args(Verdict):
            raise InputError(f"{verdict!r} is not a decision. Use {', '.join(get_args(Verdict))}.")
        keys = [rules.normalize(word), rules.normalize(candidate)]
        if keys[0] == keys[1] or not all(0 < len(key) <= MAX_WORD_LENGTH for key in keys):
            raise InputError(
                f"A pair needs two words that differ in the store, of up to {MAX_WORD_LENGTH} "
                f"characters, not {word[:80]!r} and {candidate[:80]!r}."
            )
        first, second = keys if verdict == "one-way" else sorted(keys)
        decision = Decision(first, second, verdict)
        if (earlier := by_pair.setdefault(decision.pair, decision)) != decision:
            if not (earlier.is_link and decision.is_link):
                raise InputError(
                    f"{word!r} and {candidate!r} are both {earlier.decision} and {verdict}. "
                    "Keep one decision."
                )
            by_pair[decision.pair] = Decision(*decision.pair, "accepted")
    return list(by_pair.values())


def _read_accepted(graphs: GraphReader, catalog: Catalog) -> Lexicon:
    if ACCEPTED not in catalog.dictionaries:
        return Lexicon.from_triples([])
    return graphs.read_lexicons([catalog.dictionaries[ACCEPTED]])[0]


def _update_blocked(blocked: set[BlockedPair], changes: list[Decision]) -> set[BlockedPair]:
    for change in changes:
        if change.decision == "rejected":
            blocked.add((*change.pair, "SYNONYM"))
            continue
        if (*change.pair, "") in blocked:
            blocked |= {(*change.pair, relation) for relation in RELATIONS}
        blocked -= {(*change.pair, ""), (*change.pair, "SYNONYM")}
    return blocked


def _update_accepted(old: Lexicon, changes: list[Decision]) -> Lexicon:
    # Users may have loaded files into this dictionary, so its other pairs are retained.
    retained = old.drop_blocked([(*change.pair, "") for change in changes])
    triples = [
        (old.words[head], relation, old.words[tail], weight)
        for relation, links in retained.relations.items()
        for (head, tail), weight in links.todok().items()
    ]
    triples += [(d.word, "SYNONYM", d.candidate, 1) for d in changes if d.is_link]
    triples += [(d.candidate, "SYNONYM", d.word, 1) for d in changes if d.decision == "accepted"]
    return Lexicon.from_triples(triples)


def _warn_suspicious_pairs(job: Job, pairs: list[Pair]) -> None:
    """Warn about accepted words that no corpus has, and about accepted antonyms."""
    graphs, catalog = job.graphs, job.catalog
    absent = set().union(*pairs).difference(graphs.read_vocabulary(catalog.total_graphs).words)
    if unknown := [repr(word) for word in sorted(absent) if " " not in word]:
        report_warning(job.progress, f"No corpus has {format_list(unknown)}. Check the spelling.")
    if lexicon := graphs.read_lexicon(catalog, None):
        antonyms = zip(pairs, lexicon.find_related([a for a, _ in pairs], "ANTONYM"), strict=True)
        if conflicts := [f"{a!r} and {b!r}" for (a, b), words in antonyms if b in words]:
            message = "Accepted, though a dictionary has them as antonyms"
            report_warning(job.progress, f"{message}: {format_list(conflicts)}.")

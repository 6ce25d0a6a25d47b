"""Phrase detection in a text sample."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from math import log
from typing import Any

from graphstore.progress import Progress, ignore_progress
from graphstore.text import TextRules
from graphstore.text.phrases import MAX_PHRASE_WORDS
from ingest.corpus.corpora import Corpus, read_corpus

SAMPLE_TOKENS = 3_000_000
_MIN_COUNT = 10
_MIN_NPMI = 0.6
_ROUND_COUNT = 2

_Candidate = tuple[str, ...]


def detect_phrases(
    sample: Corpus, rules: TextRules, *, progress: Progress = ignore_progress, **reader_options: Any
) -> list[str]:
    """Return the phrases in the first SAMPLE_TOKENS words of `sample`, by normalized PMI.

    A second round joins the first round's phrases into longer ones. A stop word can occur inside a
    phrase, but at neither end.
    """
    base_rules = replace(rules, lemmas=False, stop_words=(), phrases=())
    documents: list[list[str]] = []
    token_count = 0
    for _, content in read_corpus(sample, **reader_options):
        progress("Reading the sample", token_count, SAMPLE_TOKENS)
        words = base_rules.tokenize(content) if isinstance(content, str) else list(content)
        documents.append(words[: SAMPLE_TOKENS - token_count])
        if (token_count := token_count + len(words)) >= SAMPLE_TOKENS:
            break
    connectors = frozenset(map(base_rules.normalize, rules.stop_words))
    for round_index in range(_ROUND_COUNT):
        progress("Finding phrases", round_index, _ROUND_COUNT)
        collocations = _find_collocations(documents, connectors)
        documents = [_join_collocations(words, collocations, connectors) for words in documents]
    parts = (word.split() for word in set().union(*documents))
    phrases = {" ".join(words) for words in parts if len(words) > 1}
    # Adjacent numbers are dates, scores and table columns.
    phrases = {phrase for phrase in phrases if not any(map(str.isdigit, phrase))}
    return sorted(phrase for phrase in phrases if phrase.count(" ") < MAX_PHRASE_WORDS)


def _iterate_candidates(words: list[str], connectors: frozenset[str]) -> Iterator[_Candidate]:
    """Yield each span that has a word at either end and only `connectors` between them."""
    if connectors.isdisjoint(words):
        return pairwise(words)
    indices = [index for index, word in enumerate(words) if word not in connectors]
    return (tuple(words[first : last + 1]) for first, last in pairwise(indices))


def _find_collocations(documents: list[list[str]], connectors: frozenset[str]) -> set[_Candidate]:
    """Return the candidates whose normalized PMI (Bouma, 2009) exceeds _MIN_NPMI."""
    word_counts = Counter(chain.from_iterable(documents))
    token_count = word_counts.total()
    candidates = (_iterate_candidates(words, connectors) for words in documents)
    collocations = set()
    for span, count in Counter(chain.from_iterable(candidates)).items():
        if count >= _MIN_COUNT:
            joint = count / token_count
            first, last = word_counts[span[0]], word_counts[span[-1]]
            independent = (first / token_count) * (last / token_count)
            if log(joint / independent) / -log(joint) > _MIN_NPMI:
                collocations.add(span)
    return collocations


def _join_collocations(
    words: list[str], collocations: set[_Candidate], connectors: frozenset[str]
) -> list[str]:
    """Join each collocation into one token. Of two that overlap, the earlier is joined."""
    tokens: list[str] = []
    start = None
    for word in words:
        tokens.append(word)
        if word in connectors:
            continue
        if start is not None and tuple(tokens[start:]) in collocations:
            tokens[start:], start = [" ".join(tokens[start:])], None
        else:
            start = len(tokens) - 1
    return tokens

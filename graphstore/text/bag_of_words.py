"""Bag-of-words counts of documents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graphstore.text import CHUNK_LENGTH, TextRules

# A text, or its tokens.
Document = str | Sequence[str]

_BATCH_DOCUMENTS = 5000
_BATCH_LENGTH = 1 << 21


class BagOfWords(NamedTuple):
    """`counts` is the float32 (documents, words) matrix of occurrences."""

    words: list[str]
    counts: csr_array


def count_words(documents: Sequence[Document], rules: TextRules) -> BagOfWords:
    """Count the words that `rules.tokenize` finds in each text. Token lists are used as given."""
    if rules.phrases or not all(isinstance(d, str) and len(d) <= CHUNK_LENGTH for d in documents):
        return count_tokens(rules.tokenize(d) if isinstance(d, str) else d for d in documents)
    # A space-delimited run tokenizes independently of its context, so each is split only once.
    runs = count_tokens(str(text).replace("\n", " ").split(" ") for text in documents)
    tokenizer = rules.tokenizer
    segments: list[list[str]] = [[]]
    for segment in tokenizer.split_segments("\n".join([*runs.words, ""])):
        if segment == "\n":
            segments.append([])
        else:
            segments[-1].append(segment)
    words = count_tokens(list(filter(None, map(tokenizer.to_word, run))) for run in segments[:-1])
    return BagOfWords(words.words, csr_array(runs.counts @ words.counts))


def count_tokens(documents: Iterable[Sequence[str]]) -> BagOfWords:
    words, tokens = encode_tokens(documents)
    tokens.sum_duplicates()
    return BagOfWords(words, tokens)


def encode_tokens(documents: Iterable[Sequence[str]]) -> BagOfWords:
    """As `count_tokens`, but with one stored 1 per token, in document order."""
    token_ids: dict[str, int] = defaultdict(count().__next__)
    encoded = [list(map(token_ids.__getitem__, tokens)) for tokens in documents]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    columns = np.fromiter(chain.from_iterable(encoded), np.int32, ends[-1])
    ones = np.ones(len(columns), dtype=np.float32)
    matrix = csr_array((ones, columns, ends), (len(encoded), len(token_ids)))
    return BagOfWords(list(token_ids), matrix)


def iter_batches[Item](documents: Iterable[Item]) -> Iterator[list[Item]]:
    """Yield lists of documents, limited in count and in total length."""
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document) if isinstance(document, Sized) else 0
        if size >= _BATCH_LENGTH or len(batch) == _BATCH_DOCUMENTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

"""Match listed phrases in a sequence of words or word ids."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

MAX_PHRASE_WORDS = 8


def find_phrases[Word: Hashable](
    words: Sequence[Word], starts: Iterable[int], phrases: Mapping[tuple[Word, ...], Word]
) -> Iterator[tuple[int, int, Word]]:
    """Yield (start, end, key) of the leftmost-longest matches at the ascending `starts`."""
    position = 0
    for start in starts:
        if start >= position:
            for end in range(min(start + MAX_PHRASE_WORDS, len(words)), start + 1, -1):
                if (key := phrases.get(tuple(words[start:end]))) is not None:
                    yield start, end, key
                    position = end
                    break

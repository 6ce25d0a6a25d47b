"""Filter labelled texts and split them into training and test sets, as in the paper."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import stopwordsiso
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from scipy.sparse import csr_array
from sklearn.model_selection import train_test_split

from graphstore.errors import InputError, format_list
from graphstore.progress import Progress
from graphstore.runtime.array_types import Indices, Matrix
from graphstore.text import TextRules

# One row per text, with a mean squared norm of about 1.
type FeatureMatrix = Matrix | csr_array

FOLD_COUNT = 3
TEST_FRACTION = 0.25
# One test example, and one for each fold.
_MIN_CLASS_SIZE = FOLD_COUNT + 1
_RARE_FRACTION = 0.01
# Short texts are often misidentified as a related language, so dropping one needs this confidence.
_MIN_CONFIDENCE = 0.9
_MAX_CHARACTERS = 1000


class PreparedDataset(NamedTuple):
    """The retained texts, both verbatim and as words without stop words.

    `classes` are indices into `labels`. `training` and `test` are row indices.
    """

    texts: list[str]
    words: list[list[str]]
    classes: Indices
    labels: list[str]
    training: Indices
    test: Indices
    language: str
    dropped: dict[str, int]


def prepare_dataset(
    texts: Sequence[str],
    labels: Sequence[str],
    rules: TextRules,
    *,
    language: str,
    stop_words: Collection[str] | None,
    max_texts: int,
    seed: int,
    note: Progress,
) -> PreparedDataset:
    """Filter and split. `language="und"` detects it; `stop_words=None` uses the language's."""
    words = list(map(rules.tokenize, texts))
    rows = list(range(len(texts)))
    dropped: dict[str, int] = {}

    def retain_rows(retained: list[int], reason: str) -> list[int]:
        if len(retained) < len(rows):
            dropped[reason] = len(rows) - len(retained)
        return retained

    rows = retain_rows([row for row in rows if words[row]], "with no word")
    # A duplicate on both sides of the split would leak its label.
    first_rows = {tuple(words[row]): row for row in reversed(rows)}
    rows = retain_rows(sorted(first_rows.values()), "duplicates")
    if len(rows) > max_texts:
        sample = np.random.default_rng(seed).choice(rows, max_texts, replace=False)
        rows = retain_rows(sorted(sample.tolist()), "beyond the sample")
    language, keep_mask = _detect_language([texts[row] for row in rows], language, note)
    rows = retain_rows(list(compress(rows, keep_mask)), "in other languages")
    names = _select_classes(Counter(labels[row] for row in rows), note)
    class_ids = {name: index for index, name in enumerate(names)}
    rows = retain_rows([row for row in rows if labels[row] in class_ids], "in small classes")

    if stop_words is None:
        stop_words = stopwordsiso.stopwords(language.partition("-")[0])
        if not stop_words:
            note("No stop words are removed, since none are known. Pass `stop_words=`.")
    stop_keys = set(map(rules.normalize, stop_words))
    classes = np.array([class_ids[labels[row]] for row in rows])
    training, test = train_test_split(
        np.arange(len(rows)), test_size=TEST_FRACTION, stratify=classes, random_state=seed
    )
    texts = [texts[row] for row in rows]
    words = [[word for word in words[row] if word not in stop_keys] for row in rows]
    return PreparedDataset(texts, words, classes, names, training, test, language, dropped)


def _detect_language(texts: Sequence[str], language: str, note: Progress) -> tuple[str, list[bool]]:
    """Return the language to keep, and False for each text that is confidently in another."""
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    predictions = [identifier.classify(text[:_MAX_CHARACTERS].lower()) for text in texts]
    counts = Counter(tag for tag, _ in predictions)
    code = language.partition("-")[0]
    if language == "und" and counts:
        code = counts.most_common(1)[0][0]
    if 2 * counts[code] <= len(texts):
        expected = "any one language" if language == "und" else f"the language {language!r}"
        note(f"No text is dropped for its language, since most do not seem to be in {expected}.")
        return language, [True] * len(texts)
    keep_mask = [tag == code or confidence < _MIN_CONFIDENCE for tag, confidence in predictions]
    return code if language == "und" else language, keep_mask


def _select_classes(counts: Counter[str], note: Progress) -> list[str]:
    # With hundreds of classes, 1% is a large class.
    rare_below = counts.total() * min(_RARE_FRACTION, 0.5 / max(len(counts), 1))
    small = sorted(name for name, count in counts.items() if count < _MIN_CLASS_SIZE)
    rare = sorted(name for name, count in counts.items() if _MIN_CLASS_SIZE <= count < rare_below)
    for names, reason in (
        (small, f"too small to split, with fewer than {_MIN_CLASS_SIZE} distinct texts"),
        (rare, f"under {_RARE_FRACTION:.0%} of the texts"),
    ):
        if names:
            summary = format_list([f"{name[:60]!r} ({counts[name]})" for name in names])
            note(f"Classes left out as {reason}: {summary}.")
    usable = sorted(counts.keys() - {*small, *rare})
    if len(usable) < 2:
        raise InputError(
            f"The experiment needs two classes with {_MIN_CLASS_SIZE} distinct texts each, and "
            f"there are {len(usable)}. Label more texts, or check `label_column=`."
        )
    return usable

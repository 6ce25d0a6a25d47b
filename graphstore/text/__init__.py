"""Text rules: how a store tokenizes and normalizes both corpora and queries."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from graphstore.errors import InputError
from graphstore.text.lemmas import load_lemmatizer
from graphstore.text.phrases import MAX_PHRASE_WORDS, find_phrases

if TYPE_CHECKING:
    from graphstore.text.tokenizer import Tokenizer

# Increment whenever any text would tokenize differently: counts of two versions cannot be added.
TOKENIZER_VERSION = 1
MAX_WORD_LENGTH = 256
CHUNK_LENGTH = 1 << 16

# Each matches up to the last split point of its kind, in order of preference.
_SPLIT_PATTERNS = (re.compile(r"(?s).*\s"), re.compile(r"(?s).*[。、！？!?()<>។။།]"))
_RUN_SEPARATORS = re.compile(r"[\t-\r ]+")


@dataclass(frozen=True, kw_only=True)
class TextRules:
    """A store's tokenization rules. `TextRules(**asdict(rules))` equals `rules`.

    `language` is a BCP 47 tag. `protected` terms (`C++`) and matches of `protected_patterns`
    (regular expressions) are never split; neither can span white space. With `lemmas`, a word
    counts as its lemma. Each of `phrases` counts as one word.
    """

    language: str = "und"
    lowercase: bool = True
    stop_words: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    protected_patterns: tuple[str, ...] = ()
    lemmas: bool = False
    phrases: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", _standardize_tag(self.language))
        for name in ("stop_words", "protected", "protected_patterns", "phrases"):
            values = getattr(self, name)
            if isinstance(values, str):
                raise InputError(f"{name} is the string {values!r}; pass a list of strings.")
            entries = {entry.strip() for entry in values} - {""}
            object.__setattr__(self, name, tuple(sorted(entries)))
        for term in self.protected:
            if len(term.split()) > 1:
                raise InputError(
                    f"The protected term {term!r} has white space; protect each part by itself."
                )
        if self.protected_patterns:
            self.check_usable()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields, and not the cached tokenizers."""
        return asdict(self)

    def check_usable(self) -> None:
        """Raise InputError if the rules cannot be applied. This loads their dependencies."""
        _ = self.tokenizer

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        """It keeps `stop_words_of_phrases`, which `tokenize` drops after phrase matching."""
        return self._build_tokenizer(self._stop_words - self.stop_words_of_phrases)

    @cached_property
    def phrase_keys(self) -> dict[tuple[str, ...], str]:
        """The mapping from each phrase's words to the single key that they count as."""
        keys = {}
        for phrase in reversed(self.phrases):
            words, key = self._split_all_words(phrase), self._unfiltered.normalize(phrase)
            if len(words) > MAX_PHRASE_WORDS or len(key) > MAX_WORD_LENGTH:
                raise InputError(
                    f"The phrase {phrase[:80]!r} is too long: the limit is {MAX_PHRASE_WORDS} "
                    f"words and {MAX_WORD_LENGTH} characters. List one phrase on each line."
                )
            if len(words) > 1:
                keys[words] = key
        return keys

    @cached_property
    def stop_words_of_phrases(self) -> frozenset[str]:
        return self._stop_words.intersection(chain.from_iterable(self.phrase_keys))

    def tokenize(self, text: str) -> list[str]:
        """Return the words of `text`, in order, without stop words."""
        words = _split_words(self.tokenizer, text)
        if not self.phrase_keys:
            return words
        for start, end, key in list(find_phrases(words, range(len(words)), self.phrase_keys)):
            words[start:end] = [key] + [""] * (end - start - 1)
        return [word for word in words if word and word not in self.stop_words_of_phrases]

    def normalize(self, term: str) -> str:
        """Return the key of `term`: normalized as `tokenize` does, but never split."""
        key = self._unfiltered.normalize(term)
        if self.phrases and (phrase := self.phrase_keys.get(self._split_all_words(term))):
            return phrase
        words = self._split_all_words(term) if self.lemmas else ()
        return words[0] if len(words) == 1 and key.replace("'", "").isalnum() else key

    def has_same_keys(self, other: "TextRules") -> bool:
        """Return whether `other` normalizes every term to the same key."""
        return self._key_signature == other._key_signature

    @property
    def is_language_neutral(self) -> bool:
        """Whether text would give the same words if the language were not known."""
        return not (self.lemmas or self._unfiltered.is_tailored)

    @property
    def _key_signature(self) -> tuple[object, ...]:
        return self._unfiltered.normalize("I"), self.lemmas and self.language, self.phrase_keys

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return frozenset(
            self._unfiltered.lemmatize(self._unfiltered.normalize(word)) for word in self.stop_words
        )

    @cached_property
    def _unfiltered(self) -> "Tokenizer":
        return self._build_tokenizer(frozenset())

    def _split_all_words(self, text: str) -> tuple[str, ...]:
        return tuple(_split_words(self._unfiltered, text))

    def _build_tokenizer(self, stop_words: frozenset[str]) -> "Tokenizer":
        from graphstore.text.tokenizer import Tokenizer

        lemmatize = load_lemmatizer(self.language) if self.lemmas else str
        if lemmatize is None:
            raise InputError(
                f"There are no lemmas for the language {self.language!r}. Set `language=` to one "
                "that simplemma supports, or omit `lemmas=True`."
            )
        return Tokenizer(
            language=self.language.partition("-")[0],
            lowercase=self.lowercase,
            stop_words=stop_words,
            protected=self.protected,
            protected_patterns=self.protected_patterns,
            lemmatize=lemmatize,
            max_length=MAX_WORD_LENGTH,
        )


def _split_words(tokenizer: "Tokenizer", text: str) -> list[str]:
    return [
        word
        for chunk in split_text(text)
        for segment in tokenizer.split_segments(_RUN_SEPARATORS.sub("\n", chunk))
        if (word := tokenizer.to_word(segment))
    ]


def split_text(text: str) -> Iterator[str]:
    """Split `text` into chunks of at most CHUNK_LENGTH characters, between words if possible."""
    start = 0
    while len(text) - start > CHUNK_LENGTH:
        limit = start + CHUNK_LENGTH
        matches = (pattern.match(text, start, limit) for pattern in _SPLIT_PATTERNS)
        end = next((match.end() for match in matches if match), limit)
        yield text[start:end]
        start = end
    yield text[start:]


def _standardize_tag(language: str) -> str:
    if language == "und":
        return language
    import langcodes

    if not langcodes.tag_is_valid(language):
        raise InputError(
            f"{language!r} is not a language tag. Use a BCP 47 tag such as en, uk or pt-BR, "
            "or und for no language in particular."
        )
    return langcodes.standardize_tag(language)

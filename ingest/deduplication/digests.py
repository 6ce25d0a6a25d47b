"""Document digests: the hashes that identify a document, and its size."""

from unicodedata import is_normalized, normalize

import regex

from ingest.deduplication.document_records import TOKEN_SEPARATOR, hash_text
from ingest.formats.documents import Content

# The hashes of a document as it is, in NFC and in NFD; and its estimated token count.
Digest = tuple[int, int, int, int]
DIGEST_LENGTH = 4

# Normalization takes quadratic time in the length of a run of combining marks.
_LONG_MARK_RUN = regex.compile(r"\p{M}{512}")
# Gives a lower bound on the token count of a script that is written without spaces.
_MAX_CHARACTERS_PER_TOKEN = 16


def digest_content(content: Content, *, decompose: bool = True, measure: bool = True) -> Digest:
    """Without `decompose`, the NFC hash also stands for the NFD hash, which is slow to compute.

    Without `measure`, a text's words are not counted, and its length alone gives its token count.
    """
    if isinstance(content, str):
        # Tokenizing each document apart would be several times slower than counting the corpus.
        word_count = 1 + content.count(" ") + content.count("\n") if measure else 1
        text, token_count = content, max(word_count, len(content) // _MAX_CHARACTERS_PER_TOKEN)
    else:
        text, token_count = TOKEN_SEPARATOR.join(content), len(content)
    is_text = isinstance(content, str)
    exact = composed = decomposed = hash_text(text, is_text)
    if not text.isascii():
        is_composed = is_normalized("NFC", text)
        if is_composed or not _LONG_MARK_RUN.search(text):
            composed = exact if is_composed else hash_text(normalize("NFC", text), is_text)
            decomposed = hash_text(normalize("NFD", text), is_text) if decompose else composed
    return exact, composed, decomposed, token_count

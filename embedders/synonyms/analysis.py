"""Detection of terms that Lucene's standard analyzer, the search engines' default, would alter.

The analyzer keeps the words of Unicode's UAX #29, and drops every other character.
"""

import regex

# Lucene 10 has the character tables of Unicode 12.1, and drops the letters added since.
_NEWER_LETTERS = (
    r"\u00b8\u02e5-\u02eb\u0558\u055a\u058a-\u058c\u0600-\u0605\u06dd\u070f\u0870-\u0891\u08b5"
    r"\u08be-\u08e2\u0c5c-\u0c5d\u0cdc-\u0cdd\u0d04\u0ece\u170d\u171f\u1b4c\u1c89-\u1c8a\u208f"
    r"\u209d-\u209f\u2c2f\u2c5f\u31bb-\u31bf\u4db6-\u4dbf\u9ff0-\u9fff\ua708-\ua716\ua7c0-\ua7c1"
    r"\ua7c7-\ua7f6\uab68-\uab6d\U00010570-\U000105f3\U00010780-\U000107bf\U00010940-\U00010959"
    r"\U00010d40-\U00010eee\U00010f70-\U00010fc4\U00011071-\U00011075\U000110bd-\U000110cd"
    r"\U00011147\U0001123f-\U00011240\U00011380-\U000113d3\U00011460-\U00011461"
    r"\U000116d0-\U000116e3\U00011740-\U00011746\U00011900-\U00011959\U00011ab0-\U00011abf"
    r"\U00011b0a-\U00011bf9\U00011db0-\U00011df1\U00011f02-\U00011fb0\U0001246f-\U0001247f"
    r"\U00012550-\U00012ff0\U0001342f-\U000143fa\U00016100-\U00016139\U00016a70-\U00016ac9"
    r"\U00016d40-\U00016d79\U00016ea0-\U00016ed3\U00016fe2\U00016ff0-\U0001affe"
    r"\U0001b11f-\U0001b132\U0001b155\U0001b168\U0001ccf0-\U0001ccf9\U0001d6a6"
    r"\U0001df00-\U0001e06d\U0001e290-\U0001e2ad\U0001e4d0-\U0001e7fe\U0002a6d7-\U0002a6df"
    r"\U0002b735-\U0002b73f\U0002b81e\U0002cea2-\U0002cead\U0002ebf0-\U0002ee5d"
    r"\U00030000-\U0010ffff"
)
_LETTER = (
    r"[[\p{WB=ALetter}\p{WB=Hebrew_Letter}\p{WB=Numeric}\p{WB=Katakana}]"
    rf"--[{_NEWER_LETTERS}]]"
)
# Scripts with no spaces between words. An underscore does not attach to these.
_UNSPACED = rf"[[\p{{Han}}\p{{Hiragana}}\p{{lb=SA}}]--[{_NEWER_LETTERS}]]"
_EMOJI = r"[\p{Extended_Pictographic}--[©®™〰〽]]|\p{Regional_Indicator}{2}"
_EXTEND = r"[\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}]"
_WORD = regex.compile(
    rf"(?V1)_*{_LETTER}(?:{_LETTER}|{_EXTEND}|_)*(?:(?<=\p{{WB=Hebrew_Letter}})')?"
    rf"|(?:{_UNSPACED}{_EXTEND}*)+|(?:{_EMOJI}){_EXTEND}*"
)
# A period or hyphen that starts a word, as in ".net" and "-5", is part of it.
_SEPARATOR = regex.compile(r"""(?V1)[\s\p{Pd}\p{WB=MidLetter}/&.,;'’"()・]*(?<!\s[.\p{Pd}])""")
_PHRASE_START = regex.compile(r"""["(]*""")
_PHRASE_END = regex.compile(r"""[.!?'’")]*""")


def find_lost_characters(term: str) -> str:
    """Return the significant characters of `term` that the analyzer drops; "" if none.

    Punctuation between or around several words is insignificant: `e-mail` matches the phrase "e
    mail". A single word must stay intact, since `c#` would match "c" and `in.` "in".
    """
    gaps = _WORD.split(term)
    if len(gaps) <= 2:
        return "".join(gaps).strip()
    patterns = [_PHRASE_START, *[_SEPARATOR] * (len(gaps) - 2), _PHRASE_END]
    pairs = zip(patterns, gaps, strict=True)
    return "".join(gap.strip() for pattern, gap in pairs if not pattern.fullmatch(gap))

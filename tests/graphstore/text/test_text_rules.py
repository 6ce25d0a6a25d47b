import json
import subprocess
import sys
import unicodedata
from dataclasses import asdict

import pytest
from hypothesis import given, settings, strategies as st

from graphstore.errors import InputError
from graphstore.text import CHUNK_LENGTH, MAX_WORD_LENGTH, TextRules, split_text


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("und", "Don't don’t donʼt don`t 'quoted'", "don't don't don't don't quoted"),
        ("und", "E-mail 3.14, snake_case _very_ a.com ... ©", "e mail 3.14 snake_case very a.com"),
        ("und", "cafe\u0301 co\u00adop wo\u200drd a\u200bb c\u202fd", "café coop word a b c d"),
        ("und", "ﬁne ＡＢ１ good👍 ❤\ufe0f İzmir", "fine ab1 good 👍 ❤ izmir"),
        ("und", "我们喜欢北京。ภาษาไทยง่าย", "我们 喜欢 北京 ภาษา ไทย ง่าย"),
        ("und", "हिन्दी भाषा می\u200cخواهم", "हिन्दी भाषा می\u200cخواهم"),
        ("uk", "Пам’ять памʼять", "пам'ять пам'ять"),
        ("tr-TR", "ISPARTA İSTANBUL", "ısparta istanbul"),
        ("lt", "Ì i\u0307\u0300", "ì ì"),
        ("el", "ΟΔΌΣ οδός", "οδός οδός"),
        ("fr", "L’homme aujourd'hui", "l homme aujourd'hui"),
        ("und", "a " + "x" * (MAX_WORD_LENGTH + 1) + " b", "a b"),
    ],
)
def test_tokenize_returns_expected_words(language, text, words):
    assert TextRules(language=language).tokenize(text) == words.split()


def test_all_unicode_spaces_separate_words():
    spaces = [space for space in map(chr, range(0x3100)) if space.isspace()]
    rules = TextRules()
    assert rules.tokenize("".join(f"a1{space}" for space in spaces)) == ["a1"] * len(spaces)
    assert {rules.normalize(f"{space}a{space}b") for space in spaces} == {"a b"}


@pytest.mark.parametrize("word", ["tiếng", "தமிழ்", "বাংলা", "שָׁלוֹם", "كَتَبَ", "ẹ̀kọ́", "за́мок"])
def test_combining_marks_stay_in_their_word(word):
    for form in ("NFC", "NFD"):
        actual = TextRules().tokenize(f"({unicodedata.normalize(form, word)})")
        assert actual == [unicodedata.normalize("NFC", word)]


def test_protected_terms_match_only_at_word_boundaries():
    rules = TextRules(protected=("C++", ".NET"), protected_patterns=(r"[A-Z]{2}-\d+",))
    actual = rules.tokenize("(c++), .NET, example.net abc++ AB-123 ab-123 喜欢C++语言")
    assert " ".join(actual) == "c++ .net example.net abc ab-123 ab 123 喜欢 c++ 语言"


def test_stop_words_respect_lowercase_setting():
    assert TextRules(stop_words=("The", "it’s")).tokenize("THE cat it's") == ["cat"]
    assert TextRules(stop_words=("the",), lowercase=False).tokenize("The the") == ["The"]


def test_rules_round_trip_through_json():
    rules = TextRules(language="pt_br", stop_words=("o", "a", "o"), protected=("C#",))
    assert (rules.language, rules.stop_words) == ("pt-BR", ("a", "o"))
    assert TextRules(**json.loads(json.dumps(asdict(rules)))) == rules


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "english"}, "not a language tag"),
        ({"stop_words": "the"}, "pass a list"),
        ({"protected": ["New York"]}, "white space"),
        ({"protected_patterns": ["a)(b"]}, "not a regular expression"),
    ],
)
def test_invalid_rules_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        TextRules(**options)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("aIİıéÅΣςйЇ한’'_-. \u0301\u00ad\u200dﬁ1"), st.sampled_from(["und", "tr"]))
def test_normalize_is_idempotent_in_any_normal_form(text, language):
    rules = TextRules(language=language)
    words = rules.tokenize(text)
    assert [rules.normalize(word) for word in words] == words
    assert rules.tokenize(unicodedata.normalize("NFD", text)) == words


@pytest.mark.parametrize("unit", ["words ", "我们喜欢北京。"])
def test_long_text_is_split_at_word_boundaries(unit):
    text, rules = unit * 30_000, TextRules()
    assert max(map(len, split_text(text))) <= CHUNK_LENGTH
    assert rules.tokenize(text) == rules.tokenize(unit) * 30_000


def test_importing_rules_loads_no_heavy_library():
    code = "import sys, graphstore.text; print({'numba', 'icu4py', 'regex'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

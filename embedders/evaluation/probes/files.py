"""Readers of probe data sets: CoNLL-U, CoNLL columns, SQuAD JSON and GAP tables."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from embedders.evaluation.probes.conll import detect_layout, read_sentences
from embedders.evaluation.probes.coreference import Coreference, Mention, Pronoun
from embedders.evaluation.probes.probe import Probe
from embedders.evaluation.probes.question_answering import Question, QuestionAnswering
from graphstore.errors import InputError
from ingest.formats.files import open_bytes, read_lines
from ingest.formats.limits import MAX_ENTRY_LENGTH, MAX_RECORD_LENGTH
from ingest.formats.rows import parse_finite
from ingest.formats.table_detection import MAX_TITLE_LINES
from ingest.formats.tables import read_table
from ingest.formats.workbooks import is_zip, read_sheets

_SAMPLE_LINES = 2000
_SQUAD = re.compile(r'"qas"\s*:\s*\[')
_GAP_COLUMNS = [
    tuple(dict.fromkeys(name.replace("-", separator) for separator in "-_ "))
    for name in (
        *("Text", "Pronoun", "Pronoun-offset"),
        *("A", "A-offset", "A-coref", "B", "B-offset", "B-coref"),
    )
]
_BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class ProbeFile(NamedTuple):
    probe: type[Probe[Any]]
    examples: Sequence[Any]


def read_probe_file(path: Path, *, encoding: str | None = None) -> ProbeFile | None:
    """Read a probe's examples; return None if `path` is in no probe format."""
    with open_bytes(path) as stream:
        sheets = read_sheets(stream) if is_zip(stream.peek()) else None
    if sheets is None:
        lines = islice(_read_long_lines(path, encoding), _SAMPLE_LINES)
        sample = [line[:MAX_ENTRY_LENGTH] for line in lines]
    else:
        rows = (row for sheet in sheets.values() for row in sheet[:MAX_TITLE_LINES])
        sample = ["\t".join(cells) for _, cells in rows]
    if any(re.search(r"(?i)pronoun.offset", line) for line in sample[:MAX_TITLE_LINES]):
        return ProbeFile(Coreference, list(_read_gap(path, encoding)))
    if any(map(_SQUAD.search, sample)):
        return ProbeFile(QuestionAnswering, _read_squad(path, encoding))
    if sheets is None and (layout := detect_layout(sample)):
        sentences = read_sentences(read_lines(path, encoding=encoding), layout, path)
        return ProbeFile(layout.probe, list(sentences))
    return None


def _read_long_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Allow long lines, since a SQuAD file is a single line."""
    return read_lines(path, encoding=encoding, max_length=MAX_RECORD_LENGTH)


def _read_squad(path: Path, encoding: str | None) -> list[Question]:
    """Read the questions that have an answer, skipping SQuAD 2.0's unanswerable ones."""
    try:
        articles = orjson.loads("".join(_read_long_lines(path, encoding)))["data"]
        return [
            _parse_question(record, paragraph["context"], article.get("title") or index, path)
            for index, article in enumerate(articles)
            for paragraph in article["paragraphs"]
            for record in paragraph["qas"]
            if record["answers"]
        ]
    except orjson.JSONDecodeError as error:
        message = f"is not valid JSON ({error.msg}). Copy or download it again."
        raise InputError(message, path=path, line=error.lineno) from None
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"is not in SQuAD's layout ({type(error).__name__}: {error}). That is `data`, "
            "`paragraphs` with `context` and `qas`, and in those `question` and `answers` with "
            "`text` and `answer_start`.",
            path=path,
        ) from None


def _parse_question(record: dict[str, Any], passage: str, title: str | int, path: Path) -> Question:
    answers = tuple(str(answer["text"]).strip() for answer in record["answers"])
    start = _find_offset(answers[0], int(record["answers"][0]["answer_start"]), passage)
    if start is None or not record["question"].strip():
        problem = f"is empty, or its passage lacks the answer {answers[0]!r:.60}"
        message = f"the question {record['question']!r:.80} {problem}. Correct it, or delete it."
        raise InputError(message, path=path)
    return Question(f"{path}:{title}", passage, record["question"], answers, start)


def _read_gap(path: Path, encoding: str | None) -> Iterator[Pronoun]:
    for line, cells in read_table(path, _GAP_COLUMNS, optional=["URL"], encoding=encoding):
        passage, pronoun, offset_text, a, a_offset, is_a, b, b_offset, is_b, url = cells
        mentions = []
        for text, offset in ((pronoun, offset_text), (a, a_offset), (b, b_offset)):
            hint = parse_finite(offset, decimal_comma=True)
            start = None if hint is None else _find_offset(text, int(hint), passage)
            if start is None:
                message = f"the text lacks {text!r} at offset {offset!r}. Correct the row."
                raise InputError(message, path=path, line=line)
            mentions.append(Mention(text, start))
        if not {is_a.lower(), is_b.lower()} <= _BOOLEANS.keys():
            message = f"has {is_a!r} and {is_b!r} for A-coref and B-coref; write TRUE or FALSE."
            raise InputError(message, path=path, line=line)
        refers = _BOOLEANS[is_a.lower()], _BOOLEANS[is_b.lower()]
        yield Pronoun(url or passage, passage, mentions[0], (mentions[1], mentions[2]), refers)


def _find_offset(text: str, hint: int, passage: str) -> int | None:
    """Find the occurrence of `text` nearest to `hint`, since re-encoding a file shifts offsets."""
    if text and hint >= 0 and passage.startswith(text, hint):
        return hint
    # Match any white space, which word processors substitute.
    pattern = r"\s".join(map(re.escape, re.split(r"\s", text)))
    starts = [match.start() for match in re.finditer(pattern, passage)] if text else []
    return min(starts, key=lambda start: abs(start - hint), default=None)

"""Reading tests from files and directories: format detection and pairing of related files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedders.evaluation.benchmark_columns import PROTOTYPES, UnknownLayoutError
from embedders.evaluation.probes.files import ProbeFile, read_probe_file
from embedders.evaluation.probes.probe import Probe
from embedders.evaluation.word_files import WordFile, read_word_file
from embedders.evaluation.word_tests import SINGLE_FILE_TESTS, Item, Relations, WordTest
from graphstore.errors import InputError
from graphstore.progress import Progress, ignore_progress, report_warning
from ingest.formats.files import PathName, check_encoding, read_lines
from ingest.formats.limits import MAX_RECORD_LENGTH

Test = WordTest | Probe[Any]
Paths = PathName | Iterable[PathName]
_LocatedTests = Iterator[tuple[Path, Test]]

_IGNORED_NAMES = re.compile(
    r"(?i)\..*|__MACOSX|(?:readme|licen[cs]e|copying)\b.*|.*\.(?:md|pdf|p[ly]|bak|orig)|.*~|~\$.*"
)
_ROLE = re.compile(r"(?<![a-z])(train|dev|valid|test)(?:ing|elopment|ation|[ab])?(?![a-z])")


def read_tests(
    paths: Paths,
    *,
    train: Paths = (),
    encoding: str | None = None,
    progress: Progress = ignore_progress,
) -> list[Test]:
    """Read the benchmarks and probes in `paths`, detecting each file's kind from its content.

    A probe trains on the files of its kind in `train`. Otherwise, files in one directory named
    `train` (or `dev`) and `test` are paired, and any other file is split.
    """
    check_encoding(encoding)
    files = dict(_read_files(to_paths(paths), encoding, progress))
    words = {path: file for path, file in files.items() if isinstance(file, WordFile)}
    probes = {path: file for path, file in files.items() if isinstance(file, ProbeFile)}
    training = dict(_read_files(to_paths(train), encoding, progress))
    for path, file in training.items():
        if not (isinstance(file, ProbeFile) and any(file.probe is p for p, _ in probes.values())):
            kind = file.kind if isinstance(file, WordFile) else file.probe.kind
            problem = f"is for {kind}, but no probe of that kind is being tested"
            hint = "Give a training file only beside a probe's test file."
            raise InputError(f"{problem}. {hint}", path=path)
    tests: list[tuple[Path, Test]] = [
        (path, SINGLE_FILE_TESTS[kind](path.name, items))
        for path, (kind, items) in words.items()
        if kind in SINGLE_FILE_TESTS
    ]
    tests += _build_relation_tests(words, encoding)
    tests += _build_probes(probes, {p: f for p, f in training.items() if isinstance(f, ProbeFile)})
    names = [test.name for _, test in tests]
    return [
        replace(test, name=str(path.parent / test.name)) if names.count(test.name) > 1 else test
        for path, test in tests
    ]


def to_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def _read_files(
    paths: Sequence[Path], encoding: str | None, progress: Progress
) -> Iterator[tuple[Path, WordFile | ProbeFile]]:
    for path in paths:
        if not path.is_dir():
            yield path, _read_file(path, encoding)
            continue
        files = []
        for child in filter(Path.is_file, sorted(path.rglob("*"))):
            if any(map(_IGNORED_NAMES.fullmatch, child.relative_to(path).parts)):
                continue
            try:
                if child.suffix != ".xlsx":
                    _check_text(child, encoding)
                files.append((child, _read_file(child, encoding)))
            except UnknownLayoutError as error:
                report_warning(progress, f"Skipped {error}")
        if not files:
            raise InputError("is a directory with no benchmark in it.", path=path)
        yield from files


def _check_text(path: Path, encoding: str | None) -> None:
    try:
        next(read_lines(path, encoding=encoding, max_length=MAX_RECORD_LENGTH), "")
    except InputError as error:
        raise UnknownLayoutError(str(error)) from error


def _read_file(path: Path, encoding: str | None) -> WordFile | ProbeFile:
    if os.fspath(path) == "-" or (path.exists() and not path.is_file()):
        raise InputError("is a pipe, which cannot be read twice. Save it as a file.", path=path)
    file = read_probe_file(path, encoding=encoding) or read_word_file(path, encoding=encoding)
    if isinstance(file, ProbeFile) and not file.examples:
        raise InputError(f"has no example of {file.probe.kind} with its answer.", path=path)
    return file


def _build_relation_tests(files: dict[Path, WordFile], encoding: str | None) -> _LocatedTests:
    """Join SemEval-2012's ratings (one table, or a file per relation) with its prototypes."""
    listed = [item for kind, items in files.values() if kind == PROTOTYPES for item in items]
    sets: dict[Path, list[Item]] = defaultdict(list)
    for path, (kind, items) in files.items():
        if kind == Relations.kind:
            sets[path if len({item.group for item in items}) > 1 else path.parent] += items
    if listed and not sets:
        path = next(path for path in files if files[path].kind == PROTOTYPES)
        raise InputError("holds SemEval's prototypes. Give its ratings too.", path=path)
    for path, items in sets.items():
        directory = path if path.is_dir() else path.parent
        if not (prototypes := listed or list(_find_prototypes(directory, encoding))):
            hint = "Give the file of its prototypes too, such as subcategories-paradigms.txt."
            raise InputError(f"holds SemEval's ratings. {hint}", path=path)
        yield path, Relations(path.resolve().name, items, list(dict.fromkeys(prototypes)))


def _find_prototypes(directory: Path, encoding: str | None) -> Iterator[Item]:
    for path in sorted(directory.iterdir()):
        if re.search("(?i)prototypes|paradigms", path.name):
            with suppress(InputError):
                kind, items = read_word_file(path, encoding=encoding)
                yield from items if kind == PROTOTYPES else ()


def _build_probes(files: dict[Path, ProbeFile], training: dict[Path, ProbeFile]) -> _LocatedTests:
    groups: dict[tuple[type, Path], list[Path]] = defaultdict(list)
    for path, file in files.items():
        groups[file.probe, path.parent].append(path)
    all_files = files | training
    for (probe, _), group in groups.items():
        train_paths = [path for path in training if training[path].probe is probe]
        test_paths = [path for path in group if path not in train_paths or len(group) == 1]
        pairs = [(path, train_paths) for path in test_paths] if train_paths else _pair_files(group)
        for path, sources in pairs:
            examples = [example for source in sources for example in all_files[source].examples]
            suffix = "trained on " + ", ".join(s.name for s in sources) if sources else "split"
            name = f"{path.name} ({suffix})"
            yield path, probe(name, files[path].examples, examples if sources else None)


def _pair_files(group: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each test file with the training files that the file names indicate."""
    roles = {path: _ROLE.findall(path.name.lower())[-1:] for path in group}
    # Several data sets in one directory are distinguished by the remainder of their names.
    is_multiple = sum(roles[path] == ["train"] for path in group) != 1
    sets: dict[str, list[Path]] = defaultdict(list)
    for path in group:
        stem = _ROLE.sub("", path.name.lower()) if is_multiple else ""
        sets[stem if roles[path] else path.name].append(path)
    for paths in sets.values():
        train, test = ([p for p in paths if roles[p] == [role]] for role in ("train", "test"))
        dev = [path for path in paths if path not in train + test]
        train, test = train or dev, test or (dev if train else [])
        yield from ((path, train) for path in test) if test else ((path, []) for path in paths)

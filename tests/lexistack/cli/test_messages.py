"""The library's messages name Python, and the command line translates them."""

import ast
import pickle
import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from hypothesis import given, strategies as st

import lexistack
from graphstore.errors import InputError
from lexistack.cli.messages import SPAN_PATTERN, translate_message
from lexistack.cli.root import main

ROOT = Path(__file__).parents[3]
PACKAGES = ("graphstore", "ingest", "embedders", "lexistack")
# The explorer shows shell commands as examples, which are not messages.
EXEMPT_PATHS = (ROOT / "lexistack/cli", ROOT / "graphstore/explorer/snippets.py")


def iter_commands(command, path="lexistack"):
    yield path, {flag for param in command.params for flag in param.opts + param.secondary_opts}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from iter_commands(command.get_command(context, name), f"{path} {name}")


def iter_strings(node):
    """Yield (line, text) for each string but docstrings. An f-string's fields get sample values."""
    match node:
        case ast.Expr(ast.Constant()):
            pass
        case ast.Constant(str(text)):
            yield node.lineno, text
        case ast.JoinedStr(parts):
            fields = [part for part in parts if isinstance(part, ast.FormattedValue)]
            samples = {field: "'X'" if field.conversion == ord("r") else "1" for field in fields}
            yield node.lineno, "".join(samples.get(part) or part.value for part in parts)
            for field in fields:
                yield from iter_strings(field.value)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from iter_strings(child)


@pytest.fixture(scope="module")
def flags_by_command():
    return dict(iter_commands(main))


@pytest.fixture(scope="module")
def library_modules():
    return {
        path.relative_to(ROOT): ast.parse(path.read_bytes())
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
        if not any(map(path.is_relative_to, EXEMPT_PATHS))
    }


@pytest.fixture(scope="module")
def library_strings(library_modules):
    return [
        (f"{path}:{line}", text)
        for path, tree in library_modules.items()
        for line, text in iter_strings(tree)
    ]


def find_flags(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


def test_library_strings_name_no_flag_or_command(library_strings, flags_by_command):
    flags = set().union(*flags_by_command.values())
    commands = re.compile(rf"`lexistack |\b({'|'.join(list(flags_by_command)[1:])})\b")
    violations = [
        f"{location}: {text!r}"
        for location, text in library_strings
        if find_flags(text) & flags or commands.search(text)
    ]
    assert not violations, "\n".join(violations)


def test_library_spans_name_real_python_and_real_options(
    library_modules, library_strings, flags_by_command
):
    nodes = [node for tree in library_modules.values() for node in ast.walk(tree)]
    callables = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    callables |= {"lexistack.connect", *(f"store.{name}" for name in dir(lexistack.Store))}
    keywords = {node.arg for node in nodes if isinstance(node, ast.arg)}
    keywords |= {ast.unparse(node.target) for node in nodes if isinstance(node, ast.AnnAssign)}
    all_flags = set().union(*flags_by_command.values())

    def is_valid(code):
        translation = translate_message(f"`{code}`").strip("`")
        if translation.startswith("lexistack "):
            command = re.match(r"lexistack( [a-z]+)*", translation)[0]
            allowed_flags = flags_by_command.get(command)
        else:
            allowed_flags = all_flags if translation.startswith("--") else None
        return (
            allowed_flags is not None
            and find_flags(translation) <= allowed_flags
            and set(re.findall(r"([\w.]+)\(", code)) <= callables
            and set(re.findall(r"(\w+)=", code)) <= keywords
        )

    spans = [
        (location, code)
        for location, text in library_strings
        for code in filter(None, SPAN_PATTERN.findall(text))
    ]
    violations = [f"{location}: `{code}`" for location, code in spans if not is_valid(code)]
    assert spans
    assert not violations, "\n".join(violations)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Lower `min_count=`, or `spaces=`.", "Lower --min-count, or --space."),
        (
            "Pass `on_duplicate='skip'` (`name='my news'`)",
            "Pass --on-duplicate skip (--name 'my news')",
        ),
        ("`replace=True` `lemmas=False` `links=1`", "--replace --no-lemmas --links 1"),
        ("The store's `weight_column=''` isn't set", "The store's --weight-column '' isn't set"),
        ("Run `store.stack(path)`.", "Run `lexistack stack PATH`."),
        ("`store.configure(min_count=1)`", "`lexistack config --min-count 1`"),
        ("`store.remove_space('a`b')`", "`lexistack remove --space 'a`b'`"),
        ("`export_vectors(vectors, 'a.vec')`", "`lexistack export vectors a.vec`"),
        ("`name='\\x1b[2J'`", "--name '\\x1b[2J'"),
    ],
)
def test_keywords_and_calls_become_flags_and_commands(message, expected):
    assert translate_message(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Variable `min_count` not defined",
        "data/min_count=1/`name=`/store.stack().txt: no text",
        "Implement `fit(graph, progress)`.",
        "`a=b=c` `a==1` `a=(` `a=1; b=2` `stack()()`",
    ],
)
def test_other_text_is_unchanged(message):
    assert translate_message(message) == message


USER_TEXT = st.lists(
    st.sampled_from(["`min_count=`", "`store.stack()`", "`", "'", '"', "\\", " ", "é"])
).map("".join)


@given(USER_TEXT)
def test_quoted_user_text_is_never_rewritten(text):
    message = f"The store's word {text!r} is rare. Lower `min_count=`."
    assert translate_message(message) == message.replace(
        "Lower `min_count=`.", "Lower --min-count."
    )


@given(USER_TEXT)
def test_translated_value_survives_shell_parsing(text):
    assert shlex.split(translate_message(f"`name={text!r}`")) == ["--name", text]


def test_error_from_another_process_is_translated(monkeypatch):
    def raise_unpickled_error(*arguments, **options):
        raise pickle.loads(pickle.dumps(InputError("Pass `encoding=`.", path="a.txt", line=2)))

    monkeypatch.setattr("graphstore.store.WordStore.open", raise_unpickled_error)
    result = CliRunner().invoke(main, ["info"])
    assert (result.exit_code, result.stderr) == (1, "Error: a.txt, line 2: Pass --encoding.\n")

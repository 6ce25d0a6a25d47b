"""Translation of the library's messages from Python's names to flags and commands.

The library writes a keyword as `min_count=` or `min_count=1`, and a call as `store.stack(path)`,
in backquotes. Only such spans are rewritten, and never inside a quoted value. The translation is a
function of the text alone, so it also applies to errors from threads and Dask workers.
"""

import ast
import re
import shlex
from typing import Any

COMMANDS_BY_FUNCTION = {
    "add_corpus": "ingest corpus",
    "add_dictionary": "ingest dictionary",
    "add_graph": "ingest graph",
    "add_vectors": "ingest vectors",
    "backup": "backup",
    "block": "block",
    "check": "check",
    "configure": "config",
    "decide": "synonyms accept",
    "enhance": "enhance",
    "export_bundle": "export bundle",
    "export_vectors": "export vectors",
    "init": "init",
    "remove_model": "remove --model",
    "remove_source": "remove",
    "remove_space": "remove --space",
    "repair": "check --repair",
    "restore": "restore",
    "rollback": "rollback",
    "run_experiment": "classify evaluate",
    "stack": "stack",
    "store_overview": "info",
    "train": "train",
    "train_classifier": "classify train",
    "undo_enhancement": "enhance --undo",
}
# Any other keyword's flag is the keyword itself, with hyphens.
FLAGS_BY_KEYWORD = {"baselines": "baseline", "directory": "store", "spaces": "space"}
# Python that has no counterpart of the same form.
_SPECIAL_CASES = {"lexistack.connect(uri)": "--uri", "create=True": "`lexistack stack PATH`"}
# Positional arguments that a command supplies itself.
_IMPLICIT = {"store", "vectors"}

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
# The first alternative consumes quoted values, so that no span can start inside one.
SPAN_PATTERN = re.compile(
    rf"""(?<!\w)(?:{_QUOTED})|(?<![^\s(])`([\w.]+[=(](?:{_QUOTED}|[^`'"])*)`"""
)


def translate_message(message: str) -> str:
    return SPAN_PATTERN.sub(lambda span: (span[1] and _translate_code(span[1])) or span[0], message)


def translate_notes(record: Any) -> Any:
    """Return a copy of the named tuple `record` with its `notes` translated."""
    return record._replace(notes=list(map(translate_message, record.notes)))


def _translate_code(code: str) -> str | None:
    """Return the flag for a keyword or the command for a call, or None for any other `code`."""
    if code in _SPECIAL_CASES:
        return _SPECIAL_CASES[code]
    try:
        (statement,) = ast.parse(f"{code}True" if code.endswith("=") else code).body
    except (SyntaxError, ValueError):
        return None
    match statement:
        case ast.Assign(targets=[ast.Name(id=keyword)], value=value):
            return _format_option(keyword, value)
        case ast.Expr(
            ast.Call(ast.Name(id=name) | ast.Attribute(attr=name), arguments, keywords)
        ) if name in COMMANDS_BY_FUNCTION:
            words = [COMMANDS_BY_FUNCTION[name]]
            words += [_format_value(arg) for arg in arguments if ast.unparse(arg) not in _IMPLICIT]
            words += [_format_option(keyword.arg or "", keyword.value) for keyword in keywords]
            return f"`lexistack {' '.join(words)}`"
    return None


def _format_option(keyword: str, value: ast.expr) -> str:
    flag = FLAGS_BY_KEYWORD.get(keyword, keyword).replace("_", "-")
    if isinstance(value, ast.Constant) and isinstance(value.value, bool):
        return f"--{flag}" if value.value else f"--no-{flag}"
    return f"--{flag} {_format_value(value)}"


def _format_value(value: ast.expr) -> str:
    """Quote a literal for the shell. Anything else is a placeholder, in upper case."""
    if not isinstance(value, ast.Constant):
        return ast.unparse(value).upper()
    text = str(value.value)
    return shlex.quote(text) if text.isprintable() else repr(text)

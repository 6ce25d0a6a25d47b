"""Shell completion, as docs/installation.md sets it up. It must never start a server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.shell_completion import ShellComplete

from lexistack.cli.root import main

INSTALLATION_DOC = (Path(__file__).parents[3] / "docs/installation.md").read_text(encoding="utf-8")
COMPLETION_SCRIPTS = {
    "bash": "COMP_WORDS=(lexistack server st); COMP_CWORD=2; _lexistack_completion lexistack;"
    ' printf "%s\\n" "${COMPREPLY[@]}"',
    "fish": "complete --do-complete 'lexistack server st'",
}


@pytest.mark.parametrize("shell", COMPLETION_SCRIPTS)
def test_documented_shell_setup_completes_commands(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (setup,) = re.findall(
        rf"^(.*_LEXISTACK_COMPLETE={shell}_source.*?) +#", INSTALLATION_DOC, re.MULTILINE
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    env = os.environ | {"PATH": path, "HOME": str(tmp_path)}
    command = [shell, "-c", f"{setup}; {COMPLETION_SCRIPTS[shell]}"]
    completions = subprocess.check_output(command, env=env, text=True).splitlines()
    assert [line.split()[0] for line in completions] == ["start", "status", "stop"]


def iter_command_paths(command, words=()):
    yield words
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from iter_command_paths(command.get_command(context, name), (*words, name))


def test_completion_lists_options_and_creates_no_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    completer = ShellComplete(main, {}, "lexistack", "_LEXISTACK_COMPLETE")
    for words in iter_command_paths(main):
        completer.get_completions(list(words), "")
        assert "--help" in [item.value for item in completer.get_completions(list(words), "--")]
    assert not list(tmp_path.iterdir())

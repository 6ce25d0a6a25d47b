"""The root command: its menu, lazy loading and `python -m lexistack`."""

import subprocess
import sys
from pathlib import Path

import click
from click.testing import CliRunner

from lexistack import cli
from lexistack.cli.menu import COMMAND_MODULES
from lexistack.cli.root import main


def test_module_help_lists_each_command_once_and_imports_none():
    command = [sys.executable, "-v", "-m", "lexistack", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    lines = process.stderr.splitlines()
    imported = {line.split("'")[1] for line in lines if line.startswith("import '")}
    command_modules = {f"lexistack.cli.{module}" for module in COMMAND_MODULES.values()}
    assert "click" in imported
    assert not imported & {"numpy", "rich", "ingest", "embedders", *command_modules}
    menu_lines = process.stdout.partition("Start here:")[2].splitlines()
    listed = [line.split()[0] for line in menu_lines if line.startswith("  ")]
    assert sorted(listed) == main.list_commands(click.Context(main))


def test_new_command_needs_one_file_and_one_menu_entry(tmp_path, monkeypatch):
    source = "import click\ngreet = click.command('greet')(lambda: click.echo('hello'))\n"
    Path(tmp_path, "greeting.py").write_text(source)
    monkeypatch.setattr(cli, "__path__", [*cli.__path__, str(tmp_path)])
    monkeypatch.setitem(COMMAND_MODULES, "greet", "greeting")
    assert CliRunner().invoke(main, ["greet"]).output == "hello\n"


def test_unknown_command_suggests_nearest_name():
    result = CliRunner().invoke(main, ["neighbours"])
    assert result.exit_code == 2
    assert "'neighbors'" in result.stderr

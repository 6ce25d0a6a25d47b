"""Warnings and the loss reach their loggers and the callback; the CLI prints each once."""

import subprocess
import sys

from reference_model import write_lines

from graphstore import TextRules
from graphstore.progress import report_loss
from ingest.graph_files import read_graph
from lexistack.cli.console import report_progress

EDGES = ["source,target,weight", "cat,dog,2", "dog,dog,1", "dog,fox,3"]
WARNING = "Skipped 1 edge(s)"


def run_python(*arguments):
    """Run Python in a subprocess, since pytest gives the root logger a handler."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_warning_reaches_stderr_without_logging_configuration(tmp_path):
    program = (
        "import pathlib, sys, graphstore, ingest.graph_files\n"
        "ingest.graph_files.read_graph(pathlib.Path(sys.argv[1]), graphstore.TextRules())"
    )
    result = run_python("-c", program, write_lines(tmp_path / "edges.csv", EDGES))
    assert (result.stdout, result.stderr.count(WARNING)) == ("", 1)


def test_warning_reaches_callback_and_logger(tmp_path, caplog):
    messages = []
    path = write_lines(tmp_path / "edges.csv", EDGES)
    read_graph(path, TextRules(), progress=lambda message, *counts: messages.append(message))
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("lexistack", "WARNING")
    assert WARNING in record.message
    assert messages.count(record.message) == 1


def test_cli_prints_warning_once(store, store_directory, tmp_path):
    path = write_lines(tmp_path / "edges.csv", EDGES)
    result = run_python("-m", "lexistack", "--store", store_directory, "ingest", "graph", path)
    assert result.stderr.count(WARNING) == 1


def test_loss_has_own_logger_and_stays_in_progress_text(caplog):
    calls = []
    with caplog.at_level("INFO", "lexistack.loss"):
        report_loss(lambda *call: calls.append(call), "Training", 0.123456, 1, 4)
    (record,) = caplog.records
    assert (record.name, record.stage, record.loss) == ("lexistack.loss", "Training", 0.123456)
    assert calls == [("Training, loss 0.1235", 1, 4)]


def test_cli_prints_loss_once_per_tenth_of_stage(capsys):
    with report_progress() as progress:
        for step in range(1, 100):
            report_loss(progress, "Training", 100 - step, step, 100)
    expected = [f"Training, loss {loss}" for loss in (99, *range(90, 0, -10))]
    assert capsys.readouterr().err.splitlines() == expected

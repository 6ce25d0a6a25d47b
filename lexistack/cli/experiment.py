"""The command `classify evaluate`."""

from pathlib import Path
from typing import Any

import click

from embedders.classification.experiment.records import Estimate, Experiment
from graphstore.progress import Confirm
from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_notice, print_rows
from lexistack.cli.messages import translate_notes
from lexistack.cli.root import Target


@click.command("evaluate")
@click.argument("file", type=params.PATH)
@params.text_column_option
@params.label_column_option
@click.option(
    "--report",
    type=params.FILE,
    help="The .html file to write.  [default: FILE's name with -report.html, in this directory]",
)
@params.spaces_option(help="May be repeated.  [default: all]")
@click.option("--dictionary", "dictionaries", multiple=True, help="Likewise.  [default: all]")
@click.option("--language", metavar="TAG", help="[default: the store's, or that of most texts]")
@click.option(
    "--stop-words",
    metavar="FILE|none",
    help="Words to leave out.  [default: the language's usual list]",
)
@click.option(
    "--sample",
    type=params.POSITIVE_INT,
    default=10_000,
    show_default=True,
    help="Use no more texts than this, drawn at random.",
)
@params.seed_option
@params.encoding_option
@params.yes_option
@params.json_and_target
def evaluate_classifiers(
    target: Target, file: Path, report: Path | None, confirm: Confirm, as_json: bool, **options: Any
) -> None:
    """Test whether the store's spaces and dictionaries help to classify FILE.

    Compares TF-IDF, word2vec, each space, their fusions with a dictionary's vectors and the
    default model on a held-out quarter, and writes a report. The store is only read.

    \b
      lexistack classify evaluate tickets.csv --label-column team --report tickets.html
    """
    from embedders.classification.dataset import read_labelled
    from graphstore.files.output import open_output
    from ingest.corpus.file_listing import derive_source_name
    from ingest.formats.term_files import read_terms

    report = report or Path(f"{derive_source_name(file)}-report.html")
    params.require_suffix(report, "--report", ".html", ".htm")
    read_options = {name: options.pop(name) for name in ("text_column", "label_column", "encoding")}
    rows = read_labelled(file, **read_options)
    if stop_words := options.pop("stop_words"):
        options["stop_words"] = () if stop_words.lower() == "none" else read_terms(Path(stop_words))
    if incomplete := len(rows.unlabelled) + rows.blank:
        print_notice(f"Rows with no text or no label, which are no examples: {incomplete:,}.")
    with (
        target.open_store() as (store, progress),
        # Opened first, so that an unwritable path fails before the experiment runs.
        open_output(report, confirm=confirm) as output,
        output.open() as report_stream,
    ):
        output.confirm_overwrite()
        from embedders.classification.experiment import render_report, run_experiment

        experiment = run_experiment(store, rows.texts, rows.labels, progress=progress, **options)
        experiment = translate_notes(experiment)
        report_stream.write(render_report(experiment, file.name).encode(errors="replace"))
    if as_json:
        print_json(experiment._asdict() | {"report": str(report)})
    else:
        _print_experiment(experiment)
        print_line(f"The report is {report}.")


def _print_experiment(experiment: Experiment) -> None:
    print_line(
        f"{experiment.training:,} training texts and {experiment.test:,} test texts, in "
        f"{len(experiment.labels):,} classes. F1 is out of 100, with its 95% interval."
    )
    if experiment.dropped:
        counts = [f"{count:,} {reason}" for reason, count in experiment.dropped.items()]
        print_line(f"Left out: {', '.join(counts)}.")
    rows = [
        {
            "classifier": result.classifier,
            "representation": result.representation,
            "weighted F1": _format_estimate(result.weighted_f1),
            "macro F1": _format_estimate(result.macro_f1),
            "gain": result.gain and _format_estimate(result.gain, "+.1f"),
            "over": result.baseline,
        }
        for result in sorted(experiment.results, key=lambda result: result.classifier, reverse=True)
    ]
    print_rows(rows)
    for result in experiment.results:
        if result.baseline == "default model, no space" and result.gain:
            gain = _format_estimate(result.gain, "+.1f")
            print_line(f"The spaces change the default model's weighted F1 by {gain}.")
    for grid in experiment.grids:
        print_line(f"For the {grid.classifier} classifier, α = {grid.alpha} and β = {grid.beta}.")


def _format_estimate(estimate: Estimate, format_spec: str = ".1f") -> str:
    value, low, high = estimate
    interval = "" if low is None else f" ({low:{format_spec}} to {high:{format_spec}})"
    return f"{value:{format_spec}}{interval}"

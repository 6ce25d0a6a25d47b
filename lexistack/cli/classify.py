"""The commands that train classifiers and use them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphstore.progress import Confirm
from lexistack.cli import params
from lexistack.cli.console import print_line, print_notice, print_result, print_rows, truncate_text
from lexistack.cli.experiment import evaluate_classifiers
from lexistack.cli.root import Target

if TYPE_CHECKING:
    from embedders.classification.dataset import TextRows
    from embedders.classification.model import Prediction
    from embedders.classification.training import ClassifierSummary

_model_option = click.option("--model", required=True, help="The classifier's name in the store.")


@click.group("classify", commands=[evaluate_classifiers])
def classify_group() -> None:
    """Train a text classifier, use it, or test what the spaces add to one."""


@classify_group.command("train")
@click.argument("file", type=params.PATH)
@_model_option
@params.text_column_option
@params.label_column_option
@params.spaces_option(help="A space to use; may be repeated.  [default: embedding]")
@params.seed_option
@params.language_option
@params.encoding_option
@params.yes_option
@params.json_and_target
def train_model(target: Target, file: Path, as_json: bool, **options: Any) -> None:
    """Learn the labels in FILE, and save the classifier in the store.

    FILE is CSV, TSV, xlsx, JSON Lines or Parquet, or - for standard input. A store with no text
    in it first gets the file's.

    \b
      lexistack classify train tickets.csv --model triage --label-column team
    """
    from embedders.classification.dataset import read_labelled
    from embedders.classification.model_selection import parse_examples
    from embedders.classification.training import train_classifier
    from ingest.corpus.file_listing import derive_source_name

    read_options = {name: options.pop(name) for name in ("text_column", "label_column", "encoding")}
    rows = read_labelled(file, **read_options)
    # Validate the labels before a store is created.
    parse_examples(rows.texts, rows.labels)
    for count, missing_field in ((len(rows.unlabelled), "label"), (rows.blank, "text")):
        if count:
            print_notice(f"Rows with no {missing_field}, which are no examples: {count:,}.")
    options |= {"unlabelled": rows.unlabelled, "source": derive_source_name(file)}
    with target.open_store(create=True) as (store, progress):
        trained = train_classifier(store, rows.texts, rows.labels, progress=progress, **options)
    print_result(trained, as_json, _print_training_summary)


@classify_group.command("predict")
@click.argument("file", type=params.PATH)
@_model_option
@params.text_options
@params.output_option(help="Write a .csv file instead of printing.")
@params.yes_option
@params.json_and_target
def predict_labels(
    target: Target, file: Path, output: Path | None, confirm: Confirm, as_json: bool, **options: Any
) -> None:
    """Label each row, record or line of FILE, in order, with its id. - is standard input.

    \b
      lexistack classify predict new.csv --model triage
      echo "My card has not come" | lexistack classify predict - --model triage --json
    """
    from embedders.classification.dataset import read_texts
    from embedders.classification.storage import load_classifier

    params.require_suffix(output, "--output", ".csv")
    model = options.pop("model")
    rows = read_texts(file, **options)
    with target.open_store() as (store, progress):
        classifier = load_classifier(store, model)
        predictions: list[Prediction] = []
        for prediction in classifier.predictions(rows.texts):
            if len(predictions) % 1000 == 0:
                progress("Classifying", len(predictions), len(rows.texts))
            predictions.append(prediction)
    if output:
        _write_predictions_csv(predictions, rows, output, confirm)
        print_line(f"Wrote {len(predictions):,} predictions to {output}.", err=as_json)
    if as_json:
        print_rows([p._asdict() | rows.get_location(i) for i, p in enumerate(predictions)], as_json)
    elif not output:
        results = [
            ({"id": rows.ids[index]} if rows.ids else {})
            | {"label": row.label, "probability": row.probability, "text": truncate_text(row.text)}
            for index, row in enumerate(predictions)
        ]
        print_rows(results, as_json)


def _print_training_summary(trained: "ClassifierSummary") -> None:
    print_line(
        f"Classifier {trained.model!r} learned {len(trained.labels):,} labels from "
        f"{trained.examples:,} examples."
    )
    if trained.held_out_f1 is not None:
        print_line(f"  Weighted F1 on held-out folds: {trained.held_out_f1:.3f}")
    if trained.space_share:
        weight = f"{trained.space_share:.0%} of the weight"
        spaces = ", ".join(f"{name!r} (version {n})" for name, n in trained.spaces.items())
        print_line(f"  It gives {weight} to {spaces}, the rest to n-grams.")
    else:
        print_line(
            "  It uses n-grams alone. Stack more text of this kind, and vectors may help too."
        )


def _write_predictions_csv(
    predictions: Sequence["Prediction"], rows: "TextRows", path: Path, confirm: Confirm
) -> None:
    from graphstore.exports.spreadsheet import write_rows
    from graphstore.files.output import open_output

    table = [["text", "label", "probability", "line"]] + [
        [prediction.text, prediction.label, f"{prediction.probability:.4f}", str(line)]
        for prediction, line in zip(predictions, rows.lines, strict=True)
    ]
    if rows.ids is not None:
        for cells, row_id in zip(table, ["id", *rows.ids], strict=True):
            cells.append("" if row_id is None else str(row_id))
    with open_output(path, confirm=confirm) as output:
        write_rows(table, output)

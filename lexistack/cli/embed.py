"""The command that turns texts into vectors."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphstore.progress import Confirm
from lexistack.cli import params
from lexistack.cli.console import print_notice, print_record, print_rows, truncate_text
from lexistack.cli.root import Target

if TYPE_CHECKING:
    from embedders.classification.dataset import TextRows
    from graphstore.documents import DocumentVectors


@click.command("embed")
@click.argument("file", type=params.PATH)
@params.spaces_option(
    default=["embedding"], show_default=True, help="The space's name. Repeat it to fuse several."
)
@params.create_choice_option(
    "--pooling", ["mean", "weighted"], "With weighted, frequent words count for less."
)
@params.create_choice_option("--fusion", ["concatenate", "sum"])
@click.option("--weight", "weights", type=float, multiple=True, help="One for each --space.")
@click.option("--tokenized", is_flag=True, help="Split on white space alone.")
@params.text_options
@params.output_option(
    help="Write NumPy's .npy (with the ids in FILE.ids.json) or .npz instead of printing."
)
@params.yes_option
@params.json_and_target
def embed_texts(
    target: Target, file: Path, output: Path | None, confirm: Confirm, as_json: bool, **options: Any
) -> None:
    """Give each row, record or line of FILE a vector, in order, with its id. - is standard input.

    The coverage is the share of a text's words that the space has.

    \b
      lexistack embed tickets.csv --output tickets.npy
      echo "a full disk" | lexistack embed - --pooling weighted --json
    """
    from embedders.classification.dataset import read_texts
    from graphstore.documents import embed

    params.require_suffix(output, "--output", ".npy", ".npz")
    names = ("text_column", "id_column", "format", "encoding")
    rows = read_texts(file, **{name: options.pop(name) for name in names})
    with target.open_store() as (store, progress):
        progress("Pooling", 0)
        pooled = embed(store, rows.texts, weights=options.pop("weights") or None, **options)
    matrix, coverage = pooled
    if uncovered_count := int((coverage == 0).sum()):
        print_notice(f"Texts with no known word, whose vectors are zeros: {uncovered_count:,}.")
    if output:
        companions = _write_arrays(pooled, rows, output, confirm)
        summary = {"file": str(output), "texts": len(matrix), "dimensions": matrix.shape[1]}
        mean_coverage = float(coverage.sum()) / max(1, len(matrix))
        print_record(summary | {"coverage": mean_coverage, "companions": companions}, as_json)
        return
    results: list[dict[str, Any]] = [
        {"text": text, "coverage": float(fraction), "vector": vector.tolist()}
        | rows.get_location(i)
        for i, (text, fraction, vector) in enumerate(zip(rows.texts, coverage, matrix, strict=True))
    ]
    if not as_json:
        print_notice("Only the first numbers are shown; --json and --output give them all.")
        for result in results:
            result |= {"text": truncate_text(result["text"]), "vector": result["vector"][:4]}
            if rows.ids is None:
                del result["id"]
    print_rows(results, as_json)


def _write_arrays(
    pooled: "DocumentVectors", rows: "TextRows", path: Path, confirm: Confirm
) -> list[str]:
    """Write a .npy or .npz file, and return the paths of its companion files."""
    import numpy as np
    import orjson

    from graphstore.files.output import open_output

    with open_output(path, confirm=confirm) as output:
        if path.suffix.lower() == ".npz":
            arrays: dict[str, Any] = pooled._asdict() | {"line": rows.lines}
            if rows.ids is not None:
                # An array of mixed types would need pickle.
                is_integer = set(map(type, rows.ids)) == {int}
                texts = ["" if row_id is None else str(row_id) for row_id in rows.ids]
                arrays["id"] = rows.ids if is_integer else texts
            with output.open() as file:
                np.savez(file, **arrays)
        else:
            with output.open() as file:
                np.save(file, pooled.matrix)
            ids_path = path.with_name(f"{path.name}.ids.json")
            if rows.ids is None:
                output.remove_file(ids_path)
            else:
                with output.open(ids_path) as file:
                    file.write(orjson.dumps(rows.ids))
    return list(map(str, output.files[1:]))

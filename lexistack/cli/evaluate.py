"""The command `evaluate`."""

from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import embedders
from graphstore.catalog import DEFAULT_SPACE
from lexistack.cli import params
from lexistack.cli.console import print_json, print_line, print_rows
from lexistack.cli.root import Target

if TYPE_CHECKING:
    from embedders.evaluation.intervals import Score

_paths_option = partial(click.option, multiple=True, type=params.EXISTING_PATH)


@click.command("evaluate")
@click.argument("paths", nargs=-1, type=params.EXISTING_PATH)
@params.spaces_option(
    default=[DEFAULT_SPACE],
    show_default=True,
    metavar="NAME[@VERSION]",
    help="Repeat it to compare spaces with the first.",
)
@_paths_option("--train", help="A file to train a probe on.")
@click.option(
    "--baseline",
    "baselines",
    multiple=True,
    metavar="NAME",
    help="Lexistack's own word2vec, skip-gram or fasttext; tfidf or random.  "
    "[default: word2vec, with --corpus]",
)
@_paths_option("--corpus", help="Text to train the baselines on.")
@_paths_option("--vectors", help="A file of vectors to compare with.")
@click.option("--sections", is_flag=True, help="Score each section of an analogy file too.")
@click.option("--inferred", is_flag=True, help="Let in words known from dictionaries alone.")
@click.option(
    "--max-words",
    type=params.POSITIVE_INT,
    help="Only this many of the commonest words take part.  [default: 300,000]",
)
@params.seed_option
@click.option("--text-column", help="As for `stack`, in the corpus.")
@click.option("--tokenized", is_flag=True, help="As for `stack`, in the corpus.")
@click.option("--documents", help="As for `stack`, in the corpus.")
@params.encoding_option
@params.json_and_target
def score_spaces(target: Target, paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Score spaces on benchmarks, beside baselines.

    PATHS are files or directories of word similarities, categories, analogies or SemEval-2012; or
    of CoNLL-U, CoNLL columns, SQuAD or GAP, on which a small probe is trained. With no path, the
    space is fitted again in memory without some links and dictionary pairs, and must find them.

    \b
      lexistack evaluate benchmarks/ --corpus news.jsonl --baseline word2vec
      lexistack evaluate test.conllu --train train.conllu
      lexistack evaluate --space embedding --space mine
    """
    overrides = params.drop_unset(options)
    overrides |= {name: params.split_names(options[name]) for name in ("spaces", "baselines")}
    overrides["corpus"] = list(options["corpus"]) or None
    with target.open_store() as (store, progress):
        scores = embedders.evaluate_spaces(store, paths, progress=progress, **overrides)
    if as_json:
        print_json(scores)
    elif len({score.system for score in scores}) == 1:
        print_rows([{"test": score.test, **_format_score(score)} for score in scores], as_json)
    else:
        for (test, kind), test_scores in groupby(scores, lambda score: (score.test, score.kind)):
            print_line(f"{test}: {kind}")
            print_rows(_format_comparison(list(test_scores)), as_json)
            print_line()


def _format_score(score: "Score") -> dict[str, str | None]:
    return {
        "metric": score.metric,
        "covered": f"{score.covered:,} of {score.total:,}",
        "score [95% interval]": _format_estimate(".1f", score.value, score.low, score.high),
    }


def _format_comparison(scores: list["Score"]) -> list[dict[str, str | None]]:
    return [
        {
            "system": score.system,
            **_format_score(score),
            f"less {scores[0].system}": _format_estimate(
                "+.1f", score.difference, score.difference_low, score.difference_high
            ),
            "verdict": score.verdict,
        }
        for score in scores
    ]


def _format_estimate(
    format_spec: str, value: float | None, low: float | None, high: float | None
) -> str | None:
    interval = "" if low is None else f" [{low:{format_spec}}, {high:{format_spec}}]"
    return None if value is None else f"{value:{format_spec}}{interval}"

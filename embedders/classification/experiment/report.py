"""Render an experiment as a self-contained HTML page with no scripts."""

import io
from collections.abc import Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import colormaps, rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from embedders.classification.experiment.records import Confusion, Curve, Experiment

_MAX_CLASSES = 25
# An F1 this far below the best gets the lightest color, which spreads out the top scores.
_HEAT_RANGE = 8


def render_report(experiment: Experiment, title: str) -> str:
    """Return the HTML report of `experiment`, with every label, text and name escaped."""
    loader = PackageLoader(__package__, ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template("report.html").render(
        experiment._asdict(),
        title=title,
        zip=zip,
        heat=_style_f1_cell,
        shade=_style_confusion_cell,
        classes_shown=_select_top_classes,
        learning_curve=_plot_learning_curves(experiment.curves),
    )


def _style_f1_cell(value: float, cells: Sequence[Sequence[float | None]]) -> str:
    best = max(cell for row in cells for cell in row if cell is not None)
    return _format_background("Blues", max(0, 1 - (best - value) / _HEAT_RANGE) ** 2 * 0.6)


def _style_confusion_cell(confusion: Confusion, true: int, predicted: int) -> str:
    """Color an improvement blue and a regression red."""
    gain = confusion.difference[true][predicted] * (1 if true == predicted else -1)
    largest = max(max(map(abs, row)) for row in confusion.difference)
    return _format_background("RdBu", 0.5 + 0.3 * gain / largest) if gain else ""


def _format_background(colormap: str, position: float) -> str:
    return f"background: {to_hex(colormaps[colormap](float(position)))}"


def _select_top_classes(confusion: Confusion) -> list[int]:
    changes = np.abs(confusion.difference)
    order = np.argsort(-changes.sum(axis=0) - changes.sum(axis=1), kind="stable")
    return sorted(order[:_MAX_CLASSES].tolist())


def _plot_learning_curves(curves: Sequence[Curve]) -> Markup:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for curve, marker in zip(curves, "osD^", strict=False):
        values, lows, highs = np.array(curve.weighted_f1, dtype=float).T
        name = f"{curve.representation} ({curve.classifier})"
        axes.plot(curve.examples, values, marker=marker, label=name)
        axes.fill_between(curve.examples, lows, highs, alpha=0.12)
    axes.set(xlabel="Labelled examples", ylabel="Weighted F1")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    image = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "curve"}):
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(image, format="svg", metadata=no_metadata)
    # Safe as markup: the only text in it is the fixed curve names.
    return Markup("<svg" + image.getvalue().partition("<svg")[2])

"""A plot of score against time, for Lexistack and the baselines."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

Rows = Mapping[str, Mapping[str, float]]


def draw_plot(results: Mapping[str, Rows], path: Path) -> None:
    """Draw a panel for each corpus, with a point for each row that has a score."""
    figure = Figure(figsize=(4.4 * len(results), 3.2), layout="constrained")
    panels = figure.subplots(1, len(results), squeeze=False, sharey=True)[0]
    for panel, (corpus, rows) in zip(panels, results.items(), strict=True):
        for name, row in rows.items():
            if "score" in row:
                point = (row["seconds"], row["score"])
                panel.scatter(*point, color="#0b6bcb" if name == "Lexistack" else "#666666")
                panel.annotate(name, point, (0, 7), textcoords="offset points", ha="center")
        panel.set(title=corpus, xscale="log", xlabel="Seconds")
        panel.margins(x=0.3, y=0.15)
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Score")
    # Text stays text in an SVG, which keeps the file small.
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)

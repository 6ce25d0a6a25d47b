"""Structural statistics of a source's graph, as reported by the synonym-graph paper."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import connected_components

from graphstore.errors import InputError
from graphstore.files.output import open_output
from graphstore.progress import Confirm
from graphstore.sparse.cliques import count_triangles, find_clique_number, orient_edges

_BAR_WIDTH = 40
PLOT_FORMATS = (".svg", ".png", ".pdf")


class GraphStatistics(NamedTuple):
    """`clustering` is the mean local coefficient, 0 for a word with under two neighbors.

    `degrees` maps each degree to the number of words that have it.
    """

    nodes: int
    edges: int
    average_degree: float
    components: int
    largest_component: int
    largest_clique: int | None
    clustering: float
    degrees: dict[int, int]


def compute_graph_statistics(matrix: csr_array, *, cliques: bool = True) -> GraphStatistics:
    """Describe the undirected, unweighted graph with an edge for each cell of `matrix`."""
    size = matrix.shape[0]
    if not size:
        return GraphStatistics(0, 0, 0.0, 0, 0, 0, 0.0, {})
    edges = triu(matrix + matrix.T, k=1, format="coo")
    degrees = np.bincount(np.concatenate(edges.coords), minlength=size)
    successors = orient_edges(edges, degrees)
    sizes = np.bincount(connected_components(successors, directed=False)[1])
    triangles, triangles_as_first = count_triangles(successors)
    clustering = 2 * triangles / np.maximum(degrees * (degrees - 1), 1)
    clique = find_clique_number(successors, triangles_as_first) if cliques else None
    values, words = np.unique(degrees, return_counts=True)
    return GraphStatistics(
        nodes=size,
        edges=edges.nnz,
        average_degree=2 * edges.nnz / size,
        components=len(sizes),
        largest_component=int(sizes.max()),
        largest_clique=clique,
        clustering=float(np.mean(clustering)),
        degrees=dict(zip(values.tolist(), words.tolist(), strict=True)),
    )


def build_degree_histogram(degrees: dict[int, int]) -> list[dict[str, object]]:
    """Return the rows of a text histogram whose bins double in width."""
    bins = np.bincount([d.bit_length() for d in degrees], list(degrees.values())).astype(int)
    return [
        {
            "degree": str(bits) if bits < 2 else f"{2 ** (bits - 1)}-{2**bits - 1}",
            "words": words,
            "": "█" * -(-_BAR_WIDTH * words // bins.max()),
        }
        for bits, words in enumerate(bins.tolist())
        if words
    ]


def plot_degrees(
    degrees: dict[int, int], title: str, path: Path, *, confirm: Confirm | None = None
) -> None:
    """Draw the degree distribution on logarithmic axes."""
    from matplotlib.figure import Figure

    if path.suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"the extension picks the format: {', '.join(PLOT_FORMATS)}.", path=path)
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.loglog(list(degrees), list(degrees.values()), "o", markersize=3)
    axes.set(xlabel="Degree", ylabel="Words")
    axes.set_title(title, parse_math=False)
    with open_output(path, confirm=confirm) as output, output.open() as file:
        figure.savefig(file, format=path.suffix.lower()[1:], dpi=150)

"""GraphML, for Gephi, Cytoscape, igraph and NetworkX."""

import re
from xml.sax.saxutils import escape, quoteattr

from graphstore.errors import InputError
from graphstore.files.output import Output
from graphstore.interop.edges import typed_edges
from graphstore.wordgraph import WordGraph

# Few readers take directed and undirected edges together, so a one-way edge names its `origin`.
_HEADER = b"""<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="count" for="node" attr.name="count" attr.type="double"/>
<key id="strength" for="node" attr.name="strength" attr.type="double"/>
<key id="relation" for="edge" attr.name="relation" attr.type="string"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<key id="origin" for="edge" attr.name="origin" attr.type="string"/>
<graph edgedefault="undirected">
"""
_INVALID_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_graph(graph: WordGraph, output: Output) -> None:
    if word := next(filter(_INVALID_XML.search, graph.words), None):
        raise InputError(
            f"XML cannot hold the control character in {word!r}. Export to .csv or .parquet.",
            path=output.path,
        )
    names = list(map(quoteattr, graph.words))
    with output.open() as file:
        file.write(_HEADER)
        nodes = zip(names, graph.counts.tolist(), graph.strengths.tolist(), strict=True)
        file.writelines(
            f'<node id={name}><data key="count">{count}</data>'
            f'<data key="strength">{strength}</data></node>\n'.encode()
            for name, count, strength in nodes
        )
        for edges in typed_edges(graph):
            message = f"Exporting {edges.relation} edges"
            for batch in output.iter_batches(message, len(edges.weights)):
                file.writelines(
                    f"<edge source={names[source]} target={names[target]}>"
                    f'<data key="relation">{edges.relation}</data>'
                    f'<data key="weight">{weight}</data>'
                    f"{_format_origin(graph.words[source]) if one_way else ''}</edge>\n".encode()
                    for source, target, weight, one_way in edges.iter_rows(batch)
                )
        file.write(b"</graph>\n</graphml>\n")


def _format_origin(word: str) -> str:
    # A parser reads a bare carriage return as a line feed.
    return '<data key="origin">' + escape(word, {"\r": "&#13;"}) + "</data>"

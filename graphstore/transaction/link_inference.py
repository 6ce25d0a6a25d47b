"""Execution of an enhancement rule on the store's words and links, and staging of its links."""

from dataclasses import replace

from graphstore.catalog import Enhancement
from graphstore.cypher.gds import require_gds
from graphstore.cypher.server_limits import is_limit_exceeded
from graphstore.errors import ServerError, StoreError, UnavailableError
from graphstore.progress import Progress
from graphstore.sparse.csr_codec import pack_matrices
from graphstore.storage.graph_reader import GraphReader
from graphstore.transaction.inference_rules import RULES, RuleContext, TooManyLinksError
from graphstore.transaction.writer import Writer


def run_rule(
    writer: Writer, graphs: GraphReader, request: Enhancement, progress: Progress
) -> Enhancement:
    catalog = writer.derived
    if catalog.settings.links == 0:
        raise StoreError(
            "Inferred links need CO_OCCURS links, and the setting `links` is 0. Run "
            "`store.configure(links=10)`, or `store.undo_enhancement()` to infer none."
        )
    if request.engine == "gds":
        require_gds(writer.database)
    total = graphs.read_vocabulary(catalog.total_graphs)
    words = total.select_words(total.counts >= catalog.settings.min_count).words
    context = RuleContext(writer.database, words, catalog.settings, request, progress)
    links = RULES[request.rule].infer(context)
    key = None
    if links.nnz:
        key = writer.put_payload(pack_matrices({"links": links}, {"words": words}))
    return replace(request, links=key, link_count=links.nnz, link_inputs=catalog.link_inputs)


def rerun_rule(
    writer: Writer, graphs: GraphReader, old: Enhancement, progress: Progress
) -> Enhancement:
    """Rerun `old` on a changed store. Raise StoreError if the result exceeds a limit."""
    try:
        return run_rule(writer, graphs, old, progress)
    except UnavailableError:
        # Both engines give the same links.
        return rerun_rule(writer, graphs, replace(old, engine="cypher"), progress)
    except (TooManyLinksError, ServerError) as error:
        if isinstance(error, ServerError) and not is_limit_exceeded(error):
            raise
        raise StoreError(
            f"The inferred links cannot be updated, so nothing was changed. {error} Run "
            "`store.enhance()` with other options, or `store.undo_enhancement()`. Then retry."
        ) from error

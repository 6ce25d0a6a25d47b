"""The synonym rule format of Solr, Elasticsearch and OpenSearch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from embedders.synonyms.decisions import Pair

# Each has a meaning to Lucene's parser: an escape, a separator, an arrow and a comment.
_SPECIAL = re.compile(r"[\\,]|=(?=>)|^#")


def format_solr_rules(links: set[Pair]) -> Iterator[str]:
    """Yield rules that expand each link's first term to its second, and to nothing else.

    Synonymy is not transitive, so the terms of each rule form a clique in `links`.
    """
    mutual: dict[str, set[str]] = defaultdict(set)
    one_way: dict[str, list[str]] = defaultdict(list)
    for term, other in sorted(links):
        if (other, term) in links:
            mutual[term].add(other)
        else:
            one_way[term].append(other)
    unwritten = {term: set(others) for term, others in mutual.items()}
    for term in mutual:
        while unwritten[term]:
            group, candidates = [term], unwritten[term]
            while candidates:
                group.append(min(candidates))
                candidates = candidates & mutual[group[-1]]
            for member in group:
                unwritten[member].difference_update(group)
            yield _join_terms(group)
    for term, others in one_way.items():
        # An arrow replaces its left side, which must therefore be on the right too.
        yield f"{_join_terms([term])} => {_join_terms([term, *others])}"


def _join_terms(terms: Sequence[str]) -> str:
    return ", ".join(_SPECIAL.sub(r"\\\g<0>", " ".join(term.split())) for term in terms)

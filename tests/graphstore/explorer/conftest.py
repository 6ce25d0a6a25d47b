"""A small store with planted topics and words that look like markup, and an explorer on it."""

import httpx
import pytest
from reference_model import clear_store, generate_topic_texts, write_lines

from embedders import train
from graphstore import WordStore
from graphstore.explorer import serving
from ingest import ingest_corpus, ingest_dictionary

THESAURUS = """\
word,relation,other
crow,synonym,lark
crow,synonym,corbie
crow,antonym,dove
crow,related,owl
crow,broader,bird
rook,broader,crow
swan,broader,bird"""


@pytest.fixture(scope="session")
def markup_words():
    return [
        "<img/src=x/onerror=alert(1)>",
        "</script><b>bold</b>",
        "a&b=c#d?e%41+f",
        "it's\"\\u0027`$x",
        "__proto__",
        "1993",
        "שלום",
    ]


@pytest.fixture(scope="module")
def sample_store(store_directory, markup_words, tmp_path_factory):
    """`kite` is a bird in the source `field`, and a tool in `shed`."""
    field = generate_topic_texts("birds", "fruit") + generate_topic_texts(
        "boats", extra=markup_words
    )
    shed = generate_topic_texts("tools", extra=["kite"]) + generate_topic_texts(
        "fruit", "boats", seed=1
    )
    thesaurus = write_lines(tmp_path_factory.mktemp("files") / "thesaurus.csv", [THESAURUS])
    with WordStore.open(store_directory) as store:
        clear_store(store)
        for name, texts in (("field", field), ("shed", shed)):
            ingest_corpus(store, [text.split() for text in texts], name=name)
        ingest_dictionary(store, thesaurus)
        train(store, dimensions=8)
        train(store, space="shed-only", sources=["shed"], dimensions=8)
        store.cypher(
            "MATCH (a:Word {text: 'crow'}), (b:Word {text: 'fig'}) "
            "CREATE (a)-[:INFERRED {weight: 0.25}]->(b)",
            write=True,
        )
        yield store


@pytest.fixture(scope="module")
def url(sample_store):
    with serving(sample_store) as base_url:
        yield base_url


@pytest.fixture(scope="module")
def api(url):
    with httpx.Client(base_url=f"{url}api/", trust_env=False, timeout=60) as client:
        yield client

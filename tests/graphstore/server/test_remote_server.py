"""An externally managed server: TLS, routing, a low memory limit, no GDS and unrelated data."""

import logging
import traceback

import pytest
from click.testing import CliRunner
from other_servers import OtherServer
from reference_model import (
    TOPICS,
    assert_spaces_written,
    generate_topic_texts,
    get_neighbor_set,
    write_lines,
)
from unrelated_data import guard_unrelated_data

from embedders import remove_source, stack, train
from graphstore import WordStore
from graphstore.errors import ServerError, UnavailableError
from graphstore.lexicon import RELATIONS
from graphstore.server import ManagedServer
from ingest import configure, enhance, ingest_dictionary
from lexistack.cli.root import main

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"dbms.memory.transaction.total.max": "64m"}
    other = OtherServer(["no-gds", "routed"], tmp_path_factory.mktemp("software"), limits)
    managed = ManagedServer(tmp_path_factory.mktemp("other") / "store")
    with other.patch_next_store():
        managed.start(create=True)
    yield other
    managed.stop()


def build_uri(server, scheme):
    return server.uri.replace("neo4j+ssc", scheme)


def test_jobs_preserve_unrelated_relationships_of_same_types(server, tmp_path):
    shared_types = ("CO_OCCURS", "INFERRED", *RELATIONS)
    with (
        guard_unrelated_data(server.uri, server.auth, graph_owner=None, relationships=shared_types),
        WordStore.connect(server.uri, server.auth) as store,
    ):
        ingest_dictionary(store, write_lines(tmp_path / "synonyms.txt", ["owl, hooter"]))
        stack(store, generate_topic_texts(*TOPICS), name="topics")
        assert sorted(store.catalog.sources) == ["synonyms", "topics"]
        assert get_neighbor_set(store, "saw") < set(TOPICS["tools"])
        assert_spaces_written(store)
        with pytest.raises(UnavailableError, match="NEO4J_PLUGINS"):
            train(store, method="gds-fastrp")
        enhance(store, rule="thesis")
        configure(store, links=1)
        remove_source(store, "synonyms")


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_certificate_is_verified_unless_scheme_is_ssc(server, scheme, monkeypatch):
    WordStore.connect(build_uri(server, f"{scheme}+ssc"), server.auth).close()
    with pytest.raises(ServerError, match=r"not trusted: self.signed.*SSL_CERT_FILE"):
        WordStore.connect(build_uri(server, f"{scheme}+s"), server.auth)
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    WordStore.connect(build_uri(server, f"{scheme}+s"), server.auth).close()


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_missing_database_error_names_variable(server, scheme):
    with pytest.raises(ServerError, match=r"absent.*NEO4J_DATABASE"):
        WordStore.connect(build_uri(server, scheme), server.auth, database="absent")


def test_memory_limit_error_names_setting(server):
    with WordStore.connect(server.uri, server.auth) as store:
        with pytest.raises(ServerError, match=r"transaction\.total\.max.*raise the limit"):
            store.cypher("UNWIND range(1, 9000000) AS n RETURN size(collect(toString(n)))")
        assert store.cypher("RETURN 1 AS n") == [{"n": 1}]


def test_password_is_never_printed_or_logged(server, caplog):
    caplog.set_level(logging.DEBUG)
    user, valid = server.auth
    invalid = valid[::-1]
    with WordStore.connect(server.uri, server.auth) as store:
        outputs = [repr(store), repr(vars(store)), repr(store.database)]
    invalid_logins = [
        (server.uri, (user, invalid)),
        (server.uri, [user, valid]),
        (server.uri, f"{user}/{valid}"),
        (server.uri, (valid,)),
        (server.uri.replace("://", f"://{user}:{valid}@"), None),
        (f"{server.uri}?user={user}&password={valid}", None),
        (build_uri(server, "neo4j+s"), server.auth),
        (build_uri(server, "ftp"), server.auth),
    ]
    for uri, auth in invalid_logins:
        with pytest.raises(ServerError) as caught:
            WordStore.connect(uri, auth)
        outputs += [repr(caught.value), *traceback.format_exception(caught.value)]
    for password, exit_code in [(valid, 0), (invalid, 1)]:
        runner = CliRunner(env={"NEO4J_PASSWORD": password})
        result = runner.invoke(main, ["--uri", server.uri, "info", "--json"])
        assert result.exit_code == exit_code
        outputs.append(result.output)
    assert "LOGON" in caplog.text
    outputs += [log.read_text("utf-8") for log in (server.directory / "logs").iterdir()]
    assert [text for text in [*outputs, caplog.text] if valid in text or invalid in text] == []

"""Globs and URLs resolve to the expected files, and credentials never leak."""

import gzip
import json
import sys
import zipfile
from pathlib import Path

import fsspec
import pytest
from http_server import PASSWORD, serve_directory
from reference_model import assert_matches_model, dump_store, generate_topic_texts, write_lines

from graphstore.errors import InputError, UnavailableError
from graphstore.progress import ignore_progress
from graphstore.server.layout import StoreLayout
from ingest.corpus.corpora import read_corpus
from ingest.corpus.file_listing import list_files
from ingest.urls import Url, strip_credentials

A, B, C = (generate_topic_texts("fruit", "tools", documents=4, seed=seed) for seed in (1, 2, 3))


def read_documents(corpus):
    return list(read_corpus(corpus))


def read_texts(corpus):
    return [document.content for document in read_documents(corpus)]


@pytest.fixture
def mail_directory(tmp_path):
    write_lines(tmp_path / "mail/a.txt", A)
    write_lines(tmp_path / "mail/deep/c [1].txt", C)
    write_lines(tmp_path / "mail/.hidden.txt", ["unseen"])
    write_lines(tmp_path / "mail/deep/notes.txt~", ["unseen"])
    records = "\n".join(json.dumps({"text": text}) for text in B)
    (tmp_path / "mail/b.jsonl.gz").write_bytes(gzip.compress(records.encode()))
    (tmp_path / "mail/logo.png").write_bytes(b"\x89PNG\0")
    return tmp_path / "mail"


@pytest.fixture(params=["path", "file", "memory", "zip"])
def make_url(request, mail_directory):
    """A function that maps a path below `mail_directory.parent` to a path or URL string."""
    files = {
        str(p.relative_to(mail_directory.parent)): p
        for p in mail_directory.rglob("*")
        if p.is_file()
    }
    with zipfile.ZipFile(mail_directory.parent / "all.zip", "w") as archive:
        for name, path in files.items():
            archive.write(path, name)
            fsspec.filesystem("memory").pipe(f"/urls/{name}", path.read_bytes())
    yield {
        "path": f"{mail_directory.parent}/{{}}",
        "file": f"file://{mail_directory.parent}/{{}}",
        "memory": "memory://urls/{}",
        "zip": f"zip://{{}}::{mail_directory.parent}/all.zip",
    }[request.param].format
    fsspec.filesystem("memory").rm("/urls", recursive=True)


def test_files_directories_and_globs_resolve(make_url):
    assert (
        read_texts(make_url("mail"))
        == read_texts(make_url("mail/"))
        == read_texts(make_url("m?il"))
        == A + B + C
    )
    assert read_texts(make_url("mail/*.txt")) == A
    assert read_texts(make_url("mail/**/*.txt")) == A + C
    assert read_texts(make_url("mail/[ab].*")) == A + B
    assert read_texts(make_url("mail/deep/c [1].txt")) == C
    assert (
        read_documents(make_url("mail/*.txt"))
        == read_documents(make_url("mail/a.txt"))
        == read_documents(make_url("mail"))[: len(A)]
    )
    listings = [list_files([make_url(path)], ignore_progress) for path in ("mail", "mail/b*")]
    assert [listing.default_name for listing in listings] == ["mail", "b"]
    with pytest.raises(InputError, match=r"\*\.csv.*matches no file"):
        read_documents(make_url("mail/*.csv"))
    with pytest.raises(InputError, match=r"absent\.txt.*cannot be read"):
        read_documents(make_url("mail/absent.txt"))


def test_file_named_twice_is_read_once(mail_directory):
    assert read_documents(
        [Url(f"file://{mail_directory}/a.txt"), mail_directory / "*.txt"]
    ) == read_documents(mail_directory / "a.txt")


def test_http_urls_resolve(mail_directory):
    (mail_directory / "deep/c [1].txt").rename(mail_directory / "deep/c.txt")
    with serve_directory(mail_directory.parent) as url:
        assert read_texts(f"{url}/mail/") == A + B + C
        assert read_texts(f"{url}/mail/*.txt") == A
        public_url = strip_credentials(url)
        assert read_documents(f"{public_url}/mail/a.txt?token={PASSWORD}") == read_documents(
            f"{url}/mail/a.txt"
        )
        page_urls = [Url(f"{url}/mail/a.txt?page={page}") for page in (1, 2)]
        assert read_texts(page_urls) == A + A


def test_credentials_leak_into_no_message_or_block(cli, store, mail_directory):
    write_lines(mail_directory / "bad.jsonl", ['{"text": "fig"}', '{"text": 7}'])
    with serve_directory(mail_directory) as url:
        public_url = strip_credentials(url)
        output = cli("ingest", "corpus", f"{url}/a.txt").output
        before = dump_store(store)
        output += cli("ingest", "corpus", f"{public_url}/a.txt?token={PASSWORD}").output
        assert dump_store(store) == before
        failures = {
            f"{url}/bad.jsonl": f"{public_url}/bad.jsonl, line 2",
            f"{url}/absent.txt": f"{public_url}/absent.txt: cannot be read",
            f"{public_url}/a.txt?key={PASSWORD}": "status 401",
            f"zip://*.txt::{url}/a.txt": "cannot be read",
            url.replace("http", "htp"): "no protocol 'htp'",
        }
        for invalid_url, message in failures.items():
            with pytest.raises(InputError, match=message) as caught:
                read_documents(invalid_url)
            output += str(caught.getrepr(style="native"))
        for unwrapped_url in ([f"{url}/a.txt"], Path(f"{url}/a.txt")):
            with pytest.raises(InputError, match=r"ingest\.urls\.Url") as caught:
                read_documents(unwrapped_url)
            output += str(caught.value)
    assert PASSWORD not in output + repr(Url(url)) + repr(store.catalog)
    assert_matches_model(store, {"a": A})


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("x://me:pw@host:21/a.txt", "x://host:21/a.txt"),
        ("x://token@host/a@b.txt", "x://host/a@b.txt"),
        ("x://me:p/w?#@x@host/a.txt", "x://host/a.txt"),
        ("x://host:21/a@b.txt", "x://host:21/a@b.txt"),
        ("x://host/a?.txt?sig=a/b", "x://host/a?.txt"),
        ("https://host/a.txt?secret", "https://host/a.txt"),
        ("zip://a?.txt::https://me:pw@host/a.zip?sig=1", "zip://a?.txt::https://host/a.zip"),
        ("https://host:80?to=a@b&sig=1", "https://host:80"),
        ("zip://::https://me:pw@host/a.zip", "zip://::https://host/a.zip"),
    ],
)
def test_displayed_url_omits_credentials(url, expected):
    assert strip_credentials(url) == expected


def test_without_extra_globs_work_and_urls_name_missing_extra(cli, mail_directory, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("ingest.cluster")]:
        monkeypatch.delitem(sys.modules, name)
    for name in ("fsspec", "distributed"):
        monkeypatch.setitem(sys.modules, name, None)
    assert read_texts(f"{mail_directory}/*.txt") == A
    with pytest.raises(UnavailableError, match=r"\[distributed\]"):
        read_documents("memory://a.txt")
    assert "[distributed]" in cli("stack", mail_directory, "--scheduler", "", expect=1).stderr


def test_globs_skip_stores_and_match_existing_directories_literally(tmp_path):
    directory = tmp_path / "mäil [2024]"
    text_path = write_lines(directory / "a b.txt", ["some words"])
    StoreLayout(directory / "store").create_directories()
    write_lines(directory / "store/password", ["secret"])
    for patterns in (
        [directory / "*"],
        [directory / "**/*"],
        [Url(text_path.as_uri())],
        [*directory.iterdir()],
    ):
        assert [file.location for file in list_files(patterns, ignore_progress).files] == [
            text_path
        ]
    assert str(Url("https://host/a.txt?token=AB::CD")) == "https://host/a.txt"

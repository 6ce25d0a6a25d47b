import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx
import pytest
from reference_model import TOPICS, generate_topic_texts

from benchmarks.explorer import launch_chromium
from embedders import remove_source, stack
from graphstore.errors import InputError
from graphstore.explorer import maps, serving
from lexistack.cli.messages import translate_message


def request_route(url, route):
    return httpx.get(f"{url}api/{route}", trust_env=False, timeout=60)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_oversized_request_line_is_rejected(store):
    with serving(store) as url:
        address = httpx.URL(url)
        with socket.create_connection((address.host, address.port), timeout=60) as client:
            client.sendall(b"GET /api/search?text=" + b"a" * 70_000)
            assert client.recv(12) == b"HTTP/1.1 400"
        assert request_route(url, "search?text=a").status_code == 200


def test_warmup_builds_each_map_once_per_store_change(store, monkeypatch):
    layout_sizes, compute_layout = [], maps.compute_layout
    monkeypatch.setattr(
        maps, "compute_layout", lambda rows: layout_sizes.append(len(rows)) or compute_layout(rows)
    )

    def fetch_mapped_words():
        return {point["word"] for point in request_route(url, "map").json()["points"]}

    with serving(store, format_message=translate_message) as url:
        assert request_route(url, "search?text=a").json() == {"words": []}
        assert "lexistack stack" in request_route(url, "map").json()["error"]["message"]
        stack(store, generate_topic_texts("birds", "fruit"), name="field")
        wait_until(lambda: layout_sizes == [18])
        stack(store, generate_topic_texts("tools"), name="shed")
        wait_until(lambda: layout_sizes == [18, 26])
        assert fetch_mapped_words() >= set(TOPICS["tools"])
        assert request_route(url, "search?text=hamm").json()["words"][0]["word"] == "hammer"
        assert layout_sizes == [18, 26]
        remove_source(store, "shed")
        assert fetch_mapped_words().isdisjoint(TOPICS["tools"])
        assert request_route(url, "search?text=hamm").json() == {"words": []}
        store.close()
        assert request_route(url, "store").status_code == 503
    with pytest.raises(httpx.ConnectError):
        request_route(url, "store")


def test_explore_command_serves_until_sigint(store, store_directory):
    command = [Path(sys.executable).with_name("lexistack"), "--store", store_directory]
    with subprocess.Popen(
        [*command, "explore", "--port", "0", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background jobs inherit SIG_IGN for SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = json.loads(b"".join(process.stdout.readline() for _ in range(3)))["url"]
            assert request_route(url, "store").json()["sources"] == []
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (0, b"")


def test_request_without_exact_token_is_rejected(store):
    with serving(store) as url, serving(store) as second_url:
        origin, token, _ = url.rsplit("/", 2)
        other_token = second_url.split("/")[-2]
        prefixes = [
            "",
            "/",
            token[:-1],
            f"{token}0",
            token.upper(),
            other_token,
            "%ff",
            f"x/{token}",
        ]
        for prefix in prefixes:
            for route in ("", "main.js", "api/store", "api/openapi.json", "nothing"):
                address = f"{origin}/{prefix}/{route}" if prefix else f"{origin}/{route}"
                response = httpx.get(address, trust_env=False)
                assert response.status_code == 403, address
                assert token not in f"{response.headers} {response.text}"
        response = httpx.post(f"{origin}/api/vector", json={"words": []}, trust_env=False)
        assert "token" in response.json()["error"]["message"]
        assert request_route(url, "store").status_code == 200
        assert httpx.get(url[:-1], follow_redirects=True, trust_env=False).url == url


def test_token_from_environment_is_used_and_validated(store, monkeypatch):
    monkeypatch.setenv("LEXISTACK_EXPLORER_TOKEN", "0123456789abcdef")
    with serving(store) as url:
        assert url.endswith("/0123456789abcdef/")
        assert request_route(url, "store").status_code == 200
    for invalid_token in ("short", "0123456789/abcdef"):
        monkeypatch.setenv("LEXISTACK_EXPLORER_TOKEN", invalid_token)
        with pytest.raises(InputError, match="LEXISTACK_EXPLORER_TOKEN"), serving(store):
            pass


def test_browser_receives_token_through_private_file(store, store_directory, tmp_path):
    arguments_file, recorder = tmp_path / "arguments", tmp_path / "browser"
    recorder.write_text(f'#!/bin/sh\necho "$@" > {shlex.quote(str(arguments_file))}\n')
    recorder.chmod(0o700)
    command = [Path(sys.executable).with_name("lexistack"), "--store", store_directory]
    with subprocess.Popen(
        [*command, "explore", "--port", "0", "--browser"],
        stdout=subprocess.PIPE,
        env=os.environ | {"BROWSER": str(recorder)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = process.stdout.readline().decode().strip()
            wait_until(lambda: arguments_file.exists() and arguments_file.read_text())
            argument = arguments_file.read_text().strip()
            assert url.split("/")[-2] not in argument
            redirect_file = Path(unquote(urlsplit(argument).path))
            assert redirect_file.parent.stat().st_mode & 0o077 == 0
            with launch_chromium() as browser:
                page = browser.new_page()
                page.goto(argument, wait_until="commit")
                page.wait_for_selector("main[data-address]")
                assert page.url == url
                assert "lexistack stack" in page.inner_text("main")
                assert page.context.cookies() == []
        finally:
            process.send_signal(signal.SIGINT)
    assert not redirect_file.parent.exists()


def test_port_in_use_error_names_port(cli):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        message = cli("explore", "--port", port, expect=1).stderr
    assert str(port) in message
    assert "--port 0" in message

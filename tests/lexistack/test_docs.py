"""The docs' examples run, their links resolve, and they list every command."""

import json
import re
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from doc_examples import ROOT, read_examples, run_commands
from reference_model import generate_topic_texts, write_lines

from embedders import stack, train
from ingest import ingest_dictionary
from lexistack.cli.root import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture
def example_files(working_directory):
    """The input files that the examples use."""
    news = generate_topic_texts("tools", extra=["disk", "disks", "drive"]) + generate_topic_texts(
        "birds", "fruit"
    )
    write_lines(Path("news.jsonl"), (json.dumps({"text": text}) for text in news))
    write_lines(Path("papers.csv"), ["text", *generate_topic_texts("boats")])
    write_lines(Path("thesaurus.txt"), ["disk, disc, record", "owl, hooter"])


def test_readme_python_and_dictionary_examples_run(store, example_files):
    for page in ("README.md", "docs/dictionaries.md"):
        for block in read_examples(page, "sh"):
            run_commands(block)
    assert Path("words.vec").stat().st_size
    for page in ("README.md", "docs/python.md"):
        for block in read_examples(page, "python"):
            exec(block, {})
    assert sorted(store.refresh().sources) == ["news", "thesaurus"]


def test_stacking_examples_run(store, example_files):
    basics, mix, _, versions, *_ = read_examples("docs/stacking.md", "sh")
    run_commands(basics)
    stack(store, "papers.csv")
    train(store)
    run_commands(mix + versions)
    assert store.refresh().space("embedding").current.change == "rollback to 3"


@pytest.mark.gds
def test_method_and_evidence_examples_run(store, example_files):
    stack(store, "news.jsonl")
    stack(store, "papers.csv")
    ingest_dictionary(store, "thesaurus.txt")
    for page in ("enhancement", "methods", "explain", "compare"):
        for block in read_examples(f"docs/{page}.md", "sh"):
            run_commands(block)
    for page in ("methods", "explain", "compare"):
        for block in read_examples(f"docs/{page}.md", "python"):
            exec(block, {"store": store})
    assert {"walks", "synonyms", "mine"} < set(store.refresh().spaces)


def test_every_command_is_documented_and_has_help():
    page, context = (ROOT / "docs/commands.md").read_text(encoding="utf-8"), click.Context(main)
    names = main.list_commands(context)
    assert "stack" in names
    for name in names:
        for subcommand in getattr(main.get_command(context, name), "commands", [""]):
            path = f"{name} {subcommand}".strip()
            assert f"`{path}" in page
            assert CliRunner().invoke(main, [*path.split(), "--help"]).exit_code == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_relative_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_demo_uses_only_its_own_store(other, other_directory, tmp_path):
    env = {"LEXISTACK_URI": "no address", "LEXISTACK_STORE": str(tmp_path / "untouched")}
    result = CliRunner(env=env).invoke(main, ["demo", str(other_directory)])
    assert result.exit_code == 0, result.output
    for expected in (
        r"^ +poisson .*binomial",
        r"^ +classifier .*regressor",
        r"mean cosine with before is 0\.9",
        r"^ +speedy +fast",
        r"^ +Both stand near +\w+, ",
        r"from +(scipy|sklearn) \(\d+%\), (scipy|sklearn)",
        r"thesaurus says +synonym",
    ):
        assert re.search(expected, result.stdout, re.MULTILINE), result.stdout
    cosine_changes = re.findall(r"(\w+), \w+ +(\S+) -> (\S+)", result.stdout)
    has_increased = {word: float(after) > float(before) for word, before, after in cosine_changes}
    assert has_increased == {"mean": True, "exact": True, "large": False, "left": False}
    assert list(other.refresh().sources) == ["scipy", "sklearn", "thesaurus"]
    assert not (tmp_path / "untouched").exists()

    suggested_commands = re.findall(r"^  (lexistack .*)", result.stdout, re.MULTILINE)
    assert "explore" in suggested_commands.pop()
    assert all(run_commands("\n".join(suggested_commands)))

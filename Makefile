# The version in .python-version, or else the default one.
PYTHON ?= $(or $(shell command -v python$(shell cat .python-version)),python3)
BIN := .venv/bin
# gensim, the benchmarks' peer, has no build for a later Python.
PEER_PYTHON ?= python3.13
PEER_VENV := .venv-gensim
DATA ?= ../shared/data

.PHONY: setup demo lint test test-gensim benchmark

setup: .venv/.dev

.venv/.created: .python-version
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 13) or sys.exit("Set PYTHON to 3.13 or later.")'
	$(PYTHON) -m venv --clear .venv
	touch $@

# Compiling every module's bytecode would take most of the time, and the demo imports few of them.
.venv/.base: .venv/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	touch $@

.venv/.dev: .venv/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/.base

# PYENV_VERSION overrides .python-version where pyenv is installed.
$(PEER_VENV)/.base: pyproject.toml
	PYENV_VERSION=3.13 $(PEER_PYTHON) -m venv --clear $(PEER_VENV)
	$(PEER_VENV)/bin/python -m pip install --quiet --editable '.[gensim]' hypothesis pandas pytest
	touch $@

demo: .venv/.base
	$(BIN)/lexistack demo

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile --durations 20

test-gensim: $(PEER_VENV)/.base
	$(PEER_VENV)/bin/pytest -m gensim --durations 5 $$(grep -rl --include='test_*.py' mark.gensim tests)

benchmark: $(PEER_VENV)/.base
	$(PEER_VENV)/bin/python -m pip install --quiet --editable '.[benchmarks]'
	$(PEER_VENV)/bin/python -m benchmarks $(DATA)

PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-all lint

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev]' >&2
	touch $@

demo: setup
	$(BIN)/structgen extract examples/superman.txt --schema Hero

test: setup
	$(BIN)/pytest -m 'not heavy'

test-all: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

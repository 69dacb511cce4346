PYTHON ?= python3
BIN := .venv/bin
# The folder with ffhq64_train.zip, ffhq64_test.zip and their label tables.
DATA ?= ../shared/data
RUN := runs/faces64

.PHONY: demo test lint faces64 faces64-scores

demo: .venv/installed
	$(BIN)/latentia demo --out demo

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench docs pins

demo: .venv/installed
	$(BIN)/rlm query "Which service failed most, and why?" --context-file examples/shop.log \
		--replay examples/demo.jsonl --verbose

test: lint
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

docs: .venv/installed-dev
	$(BIN)/python -m docs.generate
	$(BIN)/python -m docs.picture

pins: .venv/installed-dev
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,ocr]"
	touch $@ .venv/installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench docs pins

demo: .venv/installed
	$(BIN)/rlm query "What broke first, and what followed?" -f examples/incident \
		--replay examples/replays/incident.jsonl --verbose
	$(BIN)/rlm query "Which plan got the most in refunds?" -f examples/tickets.csv \
		--replay examples/replays/refunds.jsonl --verbose
	$(BIN)/rlm query "Give each ticket's id and topic." -f examples/tickets.csv --output topics.csv \
		--replay examples/replays/topics.jsonl --verbose
	head -n 4 topics.csv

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

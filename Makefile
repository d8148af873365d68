PYTHON ?= python3
BIN := .venv/bin

.PHONY: search test faults lint install

# More options: make search ARGS="--data reviews.csv"
search: .venv/installed
	$(BIN)/python tuning/search.py quick $(ARGS)

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

faults: .venv/installed
	$(BIN)/python -m pytest -m long -rP --durations=0 $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("vhaf needs Python 3.11 or later; name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

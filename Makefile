PYTHON ?= python3
BIN := .venv/bin

.PHONY: search test journeys faults cluster oldest-ray gpu lint install

# More options: make search ARGS="--data reviews.csv"
search: .venv/installed
	$(BIN)/python tuning/search.py quick $(ARGS)

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

journeys: .venv/installed
	$(BIN)/python -m pytest -m 'journey and not long' --numprocesses 2 --dist worksteal $(ARGS)

faults: .venv/installed
	$(BIN)/python -m pytest -m 'long or journey' -rP --durations=0 $(ARGS)

# Separate hosts, in a network of their own. Where the system gives none, the test says why it skips.
cluster: .venv/installed
	$(shell unshare --net true 2>/dev/null && echo unshare --net) $(BIN)/python -m pytest -m long -rs tests/cluster/test_hosts.py $(ARGS)

# The tests that meet Ray's internals or several nodes, on the oldest version that is supported.
oldest-ray: .venv/installed
	$(BIN)/pip install --quiet --upgrade --no-deps --target .venv/oldest-ray 'ray==2.56.0'
	VHAF_TEST_RAY=$(CURDIR)/.venv/oldest-ray $(THROUGH) $(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m 'not long' \
		tests/tuning/driver/test_search.py tests/tuning/cluster/test_nodes.py

# It needs neither Ray nor a download, so a GPU machine can run it with its own Python and PyTorch.
# It names any other package that is missing.
GPU_PYTHON := $(if $(wildcard .venv/installed),$(BIN)/python,$(PYTHON))
gpu:
	$(GPU_PYTHON) benchmarks/gpu_acceptance.py $(ARGS)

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

PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest

.PHONY: demo test test-lowest lint bench

demo: .venv/.installed
	$(BIN)/shrinkpath demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto

# The tests, on the lowest version of each dependency that pyproject.toml allows. The tools that only the
# tests need have no lower bounds, so they are installed afterwards, around those versions.
test-lowest: .venv/.installed-dev
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps --extra dask \
		pyproject.toml > $(LOWEST)/versions.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/versions.txt --editable ".[dev]"
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba $(LOWEST)/bin/pytest -q -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# ARGS picks rows, as in: make bench ARGS="small tall"
bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.installed

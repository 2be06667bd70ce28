PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SYCL := .venv-sycl

.PHONY: demo test test-sycl lint

demo: $(VENV)/installed
	$(BIN)/kerneltrend demo

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m "not alone and not sycl"
	$(BIN)/pytest -m alone tests/kerneltrend/commands/test_nodes_run.py

test-sycl: $(SYCL)/installed
	$(SYCL)/bin/pytest -m sycl tests/collector/backends tests/collector/suites tests/test_docs.py

lint: $(VENV)/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	node_modules/.bin/eslint templates/static

node_modules/installed: package.json
	npm install --silent --no-package-lock
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

# SYCL's runtime is 2.9 GB, which no other test needs.
$(SYCL)/installed: pyproject.toml
	$(PYTHON) -m venv $(SYCL)
	$(SYCL)/bin/python -m pip install --quiet --no-compile --editable '.[sycl]' hypothesis pytest
	touch $@

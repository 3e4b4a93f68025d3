PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test test-slow lint bench schemas tools compiled

demo: .venv/installed
	$(BIN)/harness demo

test: compiled tools
	$(BIN)/pytest -q -n 3 --dist loadgroup

test-slow: compiled
	@bash .ci/tools --slow
	$(BIN)/pytest -q -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for image in images/*/ images/starters/python/; do \
		set -- $$image*.py; [ ! -e "$$1" ] || $(BIN)/mypy "$$@" || exit; done
	$(BIN)/lint-imports

bench: compiled
	$(BIN)/python benchmarks/bench.py

schemas: .venv/installed
	$(BIN)/python -m harness.schemas docs/schemas

tools:
	@bash .ci/tools

# As an installed wheel is, even where PYTHONDONTWRITEBYTECODE is set.
compiled: .venv/installed-dev
	@$(BIN)/python -m compileall -q harness

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e '.[dev,cluster]'
	touch $@ .venv/installed

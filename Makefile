PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test test-long test-engines test-engines-fully test-data test-slow lint docs bench schemas tools compiled

demo: .venv/installed
	$(BIN)/harness demo

test: compiled tools
	$(BIN)/pytest -q -n 4 --dist loadgroup

test-long: compiled tools
	$(BIN)/pytest -q -n 3 --dist loadgroup -m 'long and not slow'

ENGINES ?= docker-28 podman gvisor
ENGINE_TESTS = @.ci/engine-tests
on-docker-28: ENGINE_TESTS += tests/sandbox/test_archives.py

test-engines: compiled tools
	@$(MAKE) --no-print-directory --jobs --keep-going --output-sync $(ENGINES:%=on-%)

test-engines-fully: compiled tools
	@$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync $(ENGINES:%=on-%) \
		ENGINE_TESTS='tests/containment tests/end_to_end/test_main_job.py tests/runner/test_runner.py tests/sandbox/test_archives.py'

on-%:
	TEST_ENGINE=$* $(BIN)/pytest -q -m 'not slow and not outside_data' $(ENGINE_TESTS)

test-data: compiled tools
	$(BIN)/pytest -q -n 2 -m 'outside_data and not slow'

test-slow: compiled
	@bash .ci/tools --slow
	$(BIN)/pytest -q -m slow

lint: .venv/installed-dev
	@bash .ci/tools --lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for image in images/*/ images/starters/python/; do \
		set -- $$image*.py; [ ! -e "$$1" ] || MYPYPATH=images/judge:images/reference $(BIN)/mypy "$$@" || exit; done
	$(BIN)/lint-imports
	@if command -v actionlint >/dev/null || [ "$$CI" = true ]; then echo actionlint; actionlint; \
		else echo "SKIPPED: actionlint is not installed, so the GitHub workflow was not checked." >&2; fi

# From nothing each time, so that no stale page or cached link hides a fault.
docs: .venv/installed-docs
	rm -rf dist/docs dist/doctrees
	$(BIN)/python -m sphinx --quiet --fail-on-warning --conf-dir docs --doctree-dir dist/doctrees . dist/docs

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

.venv/installed-docs: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e '.[docs]'
	touch $@ .venv/installed

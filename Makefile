PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo install test lint bench faults lock

demo: install
	$(BIN)/tickertone demo

install: .venv/installed

test: .venv/dev-installed
	$(BIN)/pytest -q

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: .venv/dev-installed
	$(BIN)/python -m tests.faults.harness

# The peers bring PyTorch and pins of their own, so they get their own environment.
bench: .venv/dev-installed .venv-peers/installed
	$(BIN)/python -m benchmarks --peer-python .venv-peers/bin/python $(ONLY)

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml -o requirements.lock
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev --constraint requirements.lock pyproject.toml -o requirements-dev.lock

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(PIP) --no-deps -r requirements.lock -e .
	touch $@

.venv/dev-installed: .venv/installed requirements-dev.lock
	$(PIP) --no-deps -r requirements-dev.lock
	touch $@

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r $<
	touch $@

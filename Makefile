# Every target installs what it needs into $(VENV). PYTHON must be 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadfile

.PHONY: demo test test-slow lint docs benchmark

demo: $(VENV)/installed
	@$(BIN)/python -c "import jaxmle as jm, networkx as nx; \
	model = jm.ERGM(\"edges + nodematch('club') + gwesp(0.25, fixed=TRUE)\"); \
	print(jm.fit(model, nx.karate_club_graph()))"

test: $(VENV)/installed-test
	$(PYTEST) $(ARGS)

test-slow: $(VENV)/installed-test
	$(PYTEST) -m slow $(ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/installed-docs
	$(BIN)/python -m sphinx --fail-on-warning --quiet docs build/docs

benchmark: $(VENV)/installed-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or \
	sys.exit('jaxmle needs Python 3.11 or newer. Name one: make PYTHON=python3.12')"
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

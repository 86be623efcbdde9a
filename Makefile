PYTHON ?= python3
BIN := .venv/bin
LAB := tests/lab/lab

.PHONY: demo test test-live lint docs fuzz benchmark lock demo-recording

demo: .venv/.installed
	$(BIN)/cprec demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2

test-live: .venv/.installed-dev
	$(LAB) fetch 1.31.4 1.32.3 1.33.4 1.34.3
	$(LAB) tools >/dev/null
	$(LAB) providers >/dev/null
	$(LAB) python $$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_python_version())') >/dev/null
	$(BIN)/pytest -v -n 2 --dist loadgroup --no-loadscope-reorder tests/live

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python -m tools.reference

fuzz: .venv/.installed-dev
	$(BIN)/pip install -q atheris
	$(BIN)/python -m tests.fuzz

benchmark: .venv/.installed-dev
	$(LAB) up
	$(LAB) join w1 && $(BIN)/python -m benchmarks.snapshot; status=$$?; $(LAB) down; \
	$(LAB) fetch 1.34.3 && $(BIN)/python -m benchmarks.objects $$($(LAB) dir | xargs dirname)/cache/1.34.3/bin || status=1; \
	for name in clouds daemon kills history whole_year export web; do $(BIN)/python -m benchmarks.$$name || status=1; done; \
	exit $$status

demo-recording: .venv/.installed
	$(LAB) fetch 1.34.3
	$(LAB) up
	$(LAB) join w1 && $(LAB) run $(BIN)/python tests/lab/record_demo.py; status=$$?; $(LAB) down; exit $$status

lock: .venv/.installed
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("cprec needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install -q -c requirements.lock -e .
	@touch $@

.venv/.installed-dev: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install -q -c requirements.lock -e '.[dev]'
	@touch $@ .venv/.installed

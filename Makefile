VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: install demo test fuzz lint lock bench compare

install: .venv/.installed

$(BIN)/uv:
	@command -v $(PYTHON) >/dev/null || { echo 'Askwise needs Python $(VERSION). If it has another name, give that: make PYTHON=NAME'; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.lock --editable .
	$(BIN)/python -m compileall -q app migrations
	$(BIN)/python -m app.engine.rule.warming
	@touch $@

demo: install
	$(BIN)/askwise demo $(if $(PORT),--port $(PORT))

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

fuzz: install
	ASKWISE_FUZZ_EXAMPLES=100 $(BIN)/pytest --numprocesses 2 tests/api/test_description.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(VERSION) --no-annotate --custom-compile-command 'make lock' \
		pyproject.toml --extra embeddings --group dev --output-file requirements.lock

bench: install
	$(BIN)/python -m benchmarks.speed $(ONLY)

compare: install
	$(BIN)/python -m benchmarks.search $(TABLES)

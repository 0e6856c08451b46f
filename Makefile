PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
SOURCES := pyproject.toml constraints.txt

.PHONY: install demo serve test check format openapi constraints bench coverage faults load

install: .venv/.installed

demo: install
	@$(BIN)/foldwise demo

serve: install
	$(BIN)/foldwise serve

# The tests that mostly wait on other processes go first, so that they overlap with the rest.
test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder \
		tests/faults tests/worker $(filter-out tests/faults/ tests/worker/,$(wildcard tests/*/))

check: .venv/.dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m foldwise_service.openapi | diff openapi.json -

format: .venv/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

openapi: install
	$(BIN)/python -m foldwise_service.openapi > openapi.json

constraints: .venv/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --group peers --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt

# The long studies. Pass options in ARGS.
bench: .venv/.peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

coverage: .venv/.dev
	$(BIN)/python -m benchmarks.coverage $(ARGS)

faults: .venv/.dev
	$(BIN)/pytest -m long -s tests/faults

load: .venv/.dev
	$(BIN)/python -m benchmarks.load $(ARGS)

# Dependency groups need pip 25.1.
.venv/.installed: $(SOURCES)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: .venv/.installed
	$(INSTALL) --editable ".[s3,mlflow,xgboost,lightgbm]" --group dev
	@touch $@

.venv/.peers: .venv/.dev
	$(INSTALL) --group peers
	@touch $@

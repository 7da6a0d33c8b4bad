# Written for Make 3.81, as macOS has it.
PYTHON ?= python3
BIN := .venv/bin
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin x86_64-pc-windows-msvc

# Passed through the environment, so that the shell never reads a name as a command.
override STATIONS := $(value STATIONS)
override PARAMS := $(value PARAMS)
export STATIONS PARAMS JOBS SCHEDULER REDRAW
export JUPYTER_PREFER_ENV_PATH := 1

.PHONY: help environment reproduce record lab test test-full lint bench bench-scale lock

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "  make %-12s %s\n", $$1, $$2}'

# Run from / because, inside the project, pyenv's python3 obeys .python-version and may not exist.
environment: ## Build or update .venv/. Every other target does this first
	@script="$$PWD/scripts/set_up_environment.py"; \
		cd / && "$(if $(findstring /,$(PYTHON)),$(abspath $(PYTHON)),$(PYTHON))" "$$script"

reproduce: environment ## Run the study and build the site. Takes STATIONS="A B", JOBS=, PARAMS=, SCHEDULER=, REDRAW=1
	@set -f; exec $(BIN)/aq reproduce $${STATIONS:+--stations $$STATIONS} $${JOBS:+--jobs "$$JOBS"} \
		$${PARAMS:+--params "$$PARAMS"} $${SCHEDULER:+--scheduler "$$SCHEDULER"} $${REDRAW:+--redraw}

record: environment ## Make the last complete run the reference results
	@test -z "$$PARAMS" || { echo "make record takes no PARAMS: it records the published study." >&2; exit 1; }
	@$(BIN)/aq record
	@$(BIN)/python scripts/update_figures.py

lab: environment ## Open the notebooks in JupyterLab
	PATH="$$PWD/$(BIN):$$PATH" $(BIN)/jupyter lab --allow-root notebooks

test: environment ## Unit tests, the pipeline on simulated data, and nbval on the quick notebooks
	$(BIN)/pytest -n 2 --dist worksteal

test-full: environment ## The same, with nbval on every notebook and the slow tests
	$(BIN)/pytest -n 2 --dist worksteal --full

lint: environment ## ruff on all code; mypy and import-linter on aqlib
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: environment ## Time the trainer, the reader and the bulletin; tables go to artifacts/bench/
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/bulletin.py

bench-scale: environment ## Time every subcommand at ten times the stations and years (hours). Takes VERBS=
	$(BIN)/python benchmarks/scale.py $(VERBS)

lock: environment ## Pin requirements.txt again, and check that it resolves on each platform
	$(BIN)/uv pip compile -q --universal --upgrade --all-extras --no-header --no-annotate \
		pyproject.toml -o requirements.txt
	for platform in $(PLATFORMS); do \
		$(BIN)/uv pip compile -q --only-binary :all: --python-platform $$platform requirements.txt >/dev/null || exit 1; \
	done

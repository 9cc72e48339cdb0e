PYTHON ?= python3
BIN := .venv/bin

.PHONY: train test

train: .venv/.installed
	$(BIN)/python train.py experiment=occlusion_aware

test: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@

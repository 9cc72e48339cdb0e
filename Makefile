PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: train test gpu-check gpu-bundle

train: .venv/.installed
	$(BIN)/python train.py experiment=occlusion_aware recipe.epochs=2

test: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

# With the packages that $(PYTHON) has: it installs and downloads nothing, and draws its own faces.
gpu-check:
	$(PYTHON) -c "import sys, torch; torch.cuda.is_available() or sys.exit('PyTorch sees no GPU')"
	$(PYTHON) -m pytest -k cuda tests/training tests/analysis/test_devices.py; passed=$$?; \
	$(PYTHON) -m benchmarks.training && exit $$passed

gpu-bundle:
	mkdir -p dist
	git archive --prefix=occaware/ -o dist/gpu-bundle.tar.gz HEAD .python-version Makefile pyproject.toml README.md LICENSE \
		occaware conf tests benchmarks

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@

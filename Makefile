PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-gpu lint

demo: .venv/installed
	$(BIN)/kerneljudge demo

test: .venv/installed
	$(BIN)/python -m pytest -n 3 --dist worksteal

test-gpu: .venv/installed
	$(BIN)/python -m pytest -n 8 -m gpu --require-gpu

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. With PyTorch that is about 5 GB, and takes a few minutes."
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

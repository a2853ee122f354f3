PYTHON ?= python3
BIN := .venv/bin

# The tests start Python hundreds of times, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick test-gpu test-oldest lint requirements.lock

demo: .venv/installed
	$(BIN)/kerneljudge demo

test: .venv/installed
	$(BIN)/python -m pytest -n 3 --dist worksteal

test-quick: .venv/installed
	$(BIN)/python -m pytest -n 3 --dist worksteal --quick tests/engine tests/sandbox tests/service tests/units

test-gpu: .venv/installed
	$(BIN)/python -m pytest -n 8 --dist worksteal -m gpu --require-gpu

# An older FastAPI describes its own errors with fewer fields than are pinned.
test-oldest:
	uv venv --quiet --clear --python 3.11 .venv-oldest
	uv pip install --quiet --compile-bytecode --python .venv-oldest --resolution lowest-direct --editable '.[jax]'
	uv pip freeze --quiet --exclude-editable --python .venv-oldest > .venv-oldest/bounds.txt
	uv pip install --quiet --python .venv-oldest --constraint .venv-oldest/bounds.txt \
		axe-playwright-python build hatchling hypothesis pip playwright pytest pytest-timeout pytest-xdist
	.venv-oldest/bin/python -m pytest -n 3 --dist worksteal -k 'not each_new_one_is_pinned'

requirements.lock:
	echo 'jax[cuda13]' | uv pip compile --quiet --upgrade --no-header --no-annotate --python-version 3.12 \
		--python-platform x86_64-manylinux_2_36 --extra jax --output-file $@ pyproject.toml -

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In a terminal pip shows its progress bars, and from 25.1 it has one for unpacking too. A log gets only the steps.
.venv/installed: pyproject.toml
	@echo "[1/3] Making .venv"
	@$(PYTHON) -m venv .venv
	@echo "[2/3] Installing into .venv. With PyTorch that is about 5 GB, and takes a few minutes."
	@if [ -t 1 ]; then $(BIN)/pip install --quiet 'pip>=25.1'; else export PIP_QUIET=1; fi; \
		$(BIN)/pip install --no-compile --editable '.[dev]'
	@echo "[3/3] Compiling the installed Python files, so that they start faster"
	@# On all cores, where pip would use one. A few packages ship files for other Pythons, which do not compile.
	@$(BIN)/python -W ignore -m compileall -qq -j0 -x '/tests?/' .venv/lib || true
	@touch $@

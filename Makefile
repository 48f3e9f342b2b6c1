PYTHON ?= python3
BIN := .venv/bin
NATIVE := pyproject.toml CMakeLists.txt $(shell find csrc hw_configs -type f)

.PHONY: setup test lint

# An editable install runs stale C until it is installed again.
setup: .venv/installed
.venv/installed: $(NATIVE)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@

test: setup
	$(BIN)/pytest -n auto

lint:
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	find csrc -name '*.[ch]' | xargs $(BIN)/clang-format --dry-run --Werror

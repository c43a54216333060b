PYTHON ?= python3
PORT ?= 8000
COMPARE = $(if $(AGAINST),--against $(AGAINST))
BIN := .venv/bin
# Container images often set this, and then each of the many processes below compiles its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve book lab test quick lint refresh bench clean

serve: book  ## Build the book and serve it on loopback
	$(BIN)/python -m http.server $(PORT) --bind 127.0.0.1 --directory _build/html

book: .venv/installed  ## Bring _build/html up to date, running the chapters that a change can affect
	$(BIN)/python tools/build_book.py

lab: .venv/installed  ## Open the chapters in JupyterLab
	$(BIN)/opsbook lab book $(LAB_FLAGS)

test: .venv/installed  ## Run every test, and every notebook under nbval
	$(BIN)/pytest -q -n auto --dist loadgroup --nbval --nbval-current-env

quick: .venv/installed  ## Run the tests that matter while editing: no browser, notebooks or long searches
	$(BIN)/pytest -q -n auto -m "not slow" tests

lint: .venv/installed  ## Check style, types and the import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

refresh: .venv/installed  ## Run the notebooks, store their text outputs, and make every page ready for JupyterLab
	$(BIN)/python tools/refresh_notebooks.py book/*.md book/*.ipynb

bench: .venv/installed-bench  ## Measure speed and memory. AGAINST=<commit> also compares with that commit
	$(BIN)/python benchmarks/kernels.py $(COMPARE)
	$(BIN)/python benchmarks/planning.py $(COMPARE)
	$(BIN)/python benchmarks/dry_runs.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/pages.py $(COMPARE)

clean:
	rm -rf _build

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[book,test]'
	touch $@

.venv/installed-bench: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	touch $@

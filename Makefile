PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := demo
PORT := 8000
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo site test lint

demo: $(VENV)/.installed
	rm -rf $(DEMO)
	$(BIN)/grader simulate ps0 ps1 --students 16 --out $(DEMO)
	@# The made-up students are our own code, so the demo may run where files cannot be protected.
	for name in ps0 ps1; do \
		$(BIN)/grader grade $$name $(DEMO)/submissions/$$name --roster $(DEMO)/rosters/$$name.csv \
			--out $(DEMO)/term/$$name --course $(DEMO) --unconfined || exit; \
	done
	$(BIN)/grader term $(DEMO)/term --course $(DEMO)
	$(BIN)/grader similar $(DEMO)/term/ps1
	@echo
	@echo "The class:         open $(DEMO)/term/ps1/class.html"
	@echo "One student:       open $(DEMO)/term/ps1/feedback/made-up-02.html"
	@echo "The term:          open $(DEMO)/term/term.html"
	@echo "Alike work:        open $(DEMO)/term/ps1/similar.html ($(DEMO)/planted.csv has the planted copies)"
	@echo "Written answers:   $(BIN)/grader review $(DEMO)/term/ps1"

site: demo
	for name in ps0 ps1; do $(BIN)/grader open $(DEMO)/term $$name --course $(DEMO) || exit; done
	$(BIN)/grader links $(DEMO)/term --roster $(DEMO)/rosters/ps1.csv --staff "Made-up TA" \
		--url http://127.0.0.1:$(PORT) --out $(DEMO)/links.csv
	@echo
	@echo "A student:   $$(grep made-up-02 $(DEMO)/links.csv | grep -o 'http://[[:graph:]]*')"
	@echo "A TA:        $$(grep 'Made-up TA' $(DEMO)/links.csv | grep -o 'http://[[:graph:]]*')"
	@echo
	$(BIN)/grader serve $(DEMO)/term --port $(PORT) --course $(DEMO)

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n auto --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	@touch $@ $(VENV)/.installed

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := runs/demo
PAGES := build/pages

.PHONY: demo test lint docs site

demo: $(VENV)/has-train
	$(BIN)/kabale compile klondike
	$(BIN)/kabale train klondike --minutes 1 --out $(DEMO) --overwrite
	$(BIN)/kabale benchmark klondike --agent random --agent greedy --agent heuristic --agent ppo \
		--agent $(DEMO)
	$(BIN)/kabale benchmark klondike --agent $(DEMO) --games 1 --episodes $(DEMO)/game.jsonl >/dev/null
	$(BIN)/kabale render $(DEMO)/game.jsonl --out $(DEMO)/game.gif

test: $(VENV)/has-dev
	$(BIN)/kabale compile
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/has-dev
	$(BIN)/python docs/build_api.py >docs/api.md
	$(BIN)/python docs/build_scoreboard.py >docs/scoreboard.md
	$(BIN)/python docs/draw_planners.py
	$(BIN)/python docs/draw_decision.py

# The pages are copied, since the site needs the README and its neighbours in one folder with docs/.
site: $(VENV)/has-site
	rm -rf $(PAGES)
	mkdir -p $(PAGES)
	cp -r README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff LICENSE docs $(PAGES)
	$(BIN)/zensical build --clean --strict

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# A stamp for each extra that is installed.
$(VENV)/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

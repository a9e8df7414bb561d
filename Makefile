# bpy is built for Python 3.11 only.
PYTHON ?= python3.11
BIN := $(CURDIR)/.venv/bin

.PHONY: install test lint demo soak

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[cluster,quality,dev]'
	touch $@

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The main job at a small size, in demo/.
demo: install
	mkdir -p demo
	cd demo && $(BIN)/relc datagen clevr --n 1200 --val-n 25 --test-n 100
	cd demo && $(BIN)/relc data show data/clevr --out scenes.png
	cd demo && $(BIN)/relc train --minutes 4
	cd demo && $(BIN)/relc generate "a large red rubber cube left of a large blue rubber sphere" --n 16 --grid samples.png
	cd demo && $(BIN)/relc eval --zero-shot --n 100
	@echo "Look at demo/scenes.png, demo/samples.png and demo/runs/clevr-ebm/samples/."

soak: install
	$(BIN)/pytest -m soak -s

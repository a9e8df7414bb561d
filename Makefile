# bpy is built for Python 3.11 only.
PYTHON ?= python3.11
BIN := $(CURDIR)/.venv/bin

.PHONY: install test lint demo soak check-install

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[cluster,quality,photos,serve,dev]'
	touch $@

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

DEMO_TEXT := a red cube left of a blue sphere and the sphere behind a green cylinder

# The main job at a small size, in demo/.
demo: install
	mkdir -p demo
	cd demo && $(BIN)/relc generate "$(DEMO_TEXT)" --run pretrained:clevr --n 16 --out shipped --grid shipped.png
	cd demo && $(BIN)/relc datagen clevr --n 1200 --val-n 25 --test-n 100
	cd demo && $(BIN)/relc data show data/clevr --out scenes.png
	cd demo && $(BIN)/relc train --minutes 4
	cd demo && $(BIN)/relc generate "$(DEMO_TEXT)" --n 16 --grid samples.png
	cd demo && $(BIN)/relc eval --zero-shot --n 100
	@echo "Look at demo/scenes.png (renders), demo/samples.png (this run) and demo/shipped.png (the shipped weights)."

soak: install
	$(BIN)/pytest -m soak -s

check-install:
	PYTHON=$(PYTHON) scripts/check_install.sh

"""`relc words`: the nouns, attributes and relations that a model knows."""

from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.language.glossary import list_words
from relmodel.api.load import usual_run
from relmodel.core.run_folder import RunConfig, locate


def words(run: str | Path | None = None) -> dict[str, Any]:
    """Returns {"nouns": {noun: synonyms}, "attributes": {attribute: {value: synonyms}},
    "relations": {predicate: phrasings}, "examples": [description]}. `run` is that of `load`."""
    run = usual_run("generate") if run is None else run
    vocabulary = RunConfig.read(locate(run)).vocabulary
    require(vocabulary.shapes, f"{run} learned from free text, so it has no list of words.")
    return list_words(vocabulary)

"""What a layout's words say in a world, and which world they belong to."""

import functools
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from datagen.builder import read_recipe
from datagen.core.errors import RelcError, require
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Description, Phrase
from datagen.language.parser import parse
from datagen.layouts.files import LayoutObject, SceneLayout
from datagen.store.manifest import MANIFEST_NAME, Manifest
from datagen.worlds.catalog import WORLDS, config_path, load_config
from datagen.worlds.recipe import Recipe

_log = logging.getLogger("relc")
_parse = functools.lru_cache(maxsize=4096)(parse)  # The layouts of a file share most of their words.


def choose_recipe(
    layouts: Sequence[SceneLayout], world: str | None, config: str | Path | None, out: Path | None
) -> Recipe:
    """The world that the caller names, or else the layouts, or else the first shipped one that has their words."""
    if world or config:
        return read_recipe(load_config(world, config), config, out)
    names = sorted({each.world for each in layouts if each.world})
    require(len(names) < 2, f"These layouts are of several worlds: {', '.join(names)}. Render each on its own.")
    name, data = next(iter(names), ""), next((Path(each.data) for each in layouts if each.data), None)
    if data and (data / MANIFEST_NAME).is_file() and (manifest := Manifest.read(data)).look and manifest.world == name:
        return Recipe.stored(data, manifest.config)
    refusals = []
    for candidate in [name.lower()] if name.lower() in WORLDS else WORLDS:
        try:
            recipe = _shipped_recipe(candidate, layouts)
        except RelcError as error:
            refusals.append(error)
            continue
        if name and name.lower() != candidate:
            _log.warning("The world %r is not at hand, so this draws %s. Give yours with --config.", name, candidate)
        return recipe
    raise RelcError(f"{refusals[0]} Name the world with --world, or give your own with --config.")


def read_description(layout: SceneLayout, vocabulary: Vocabulary) -> Description | None:
    """None if the layout has no description, or one that the world's grammar cannot read."""
    try:
        return _parse(layout.description, vocabulary) if layout.description else None
    except RelcError:
        return None


def read_phrases(layout: SceneLayout, vocabulary: Vocabulary) -> list[Phrase]:
    """What is stated of each object: by its attributes, else by its phrase, else by the description."""
    phrases = []
    for index, thing in enumerate(layout.objects):
        try:
            phrases.append(_stated(thing, vocabulary))
        except RelcError as error:
            raise RelcError(f"{layout.place}: objects[{index}]: {error}") from None
    description = read_description(layout, vocabulary)
    for alternative in description.alternatives if description else ():
        costs = np.array([[_mismatch(own, named) for named in alternative.phrases] for own in phrases])
        order = np.abs(np.subtract(*np.indices(costs.shape))) / costs.size  # Among equal fits, they go in order.
        pairs = list(zip(*linear_sum_assignment(costs + order), strict=True))
        if all(phrases[own].agrees_with(alternative.phrases[named]) for own, named in pairs):
            for own, named in pairs:
                phrases[own] = phrases[own].merged(alternative.phrases[named])
            break
    return phrases


def _shipped_recipe(name: str, layouts: Sequence[SceneLayout]) -> Recipe:
    """Raises if the world lacks an object. Its config with more predicates is taken if a description needs it."""
    worlds = [load_config(name)]
    if (fuller := config_path(f"{name}-full")).is_file():
        worlds.append(load_config(None, fuller))
    for layout in layouts:
        read_phrases(layout, worlds[0].vocabulary)
    return Recipe(
        max(worlds, key=lambda world: sum(bool(read_description(each, world.vocabulary)) for each in layouts))
    )


def _stated(thing: LayoutObject, vocabulary: Vocabulary) -> Phrase:
    stated = Phrase()
    for name in ATTRIBUTES:
        if word := (getattr(thing, name) or "").strip():
            text = word if name == "shape" else f"{word} object"
            is_known = word in vocabulary.values(name)
            stated = stated.merged(Phrase(**{name: word}) if is_known else _one_object(text, vocabulary))
    is_complete = all(getattr(stated, name) or not vocabulary.values(name) for name in ATTRIBUTES)
    if is_complete or not (thing.phrase or "").strip():
        return stated
    try:
        return stated.merged(_one_object(thing.phrase or "", vocabulary))
    except RelcError as error:
        if not stated.shape:
            raise
        _log.warning("The phrase %r is ignored, and its object is drawn as a %s. %s", thing.phrase, stated, error)
        return stated


def _one_object(text: str, vocabulary: Vocabulary) -> Phrase:
    words = text.split()
    noun_phrase = words[1:] if words[0].lower() in ("a", "an", "the", "another") else words
    description = _parse(" ".join(["a", *noun_phrase]), vocabulary)
    is_single = len(description.alternatives) == len(description.alternatives[0].phrases) == 1
    require(is_single, f"{text!r} has to name one object. Give each its own entry.")
    return description.phrases[0]


def _mismatch(own: Phrase, named: Phrase) -> int:
    shared = sum(bool(word) and word == other for word, other in zip(own, named, strict=True))
    return -shared if own.agrees_with(named) else 1000

"""Checks the views, twins and amodal masks of a rendered set against its geometry."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from datagen.core.errors import RelcError
from datagen.core.scene import Camera, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.logic import holds
from datagen.language.parser import parse, split_words
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Sample

Silhouette = Callable[[SceneObject, Camera], np.ndarray]
"""(height, width) bool: the pixels that an object's mesh covers."""

_ROUNDING_SHARE, _ROUNDING_PIXELS = 0.005, 2  # Cycles may round the other way where a pixel's centre lies on an edge.


def is_true(text: str, labels: Labels, vocabulary: Vocabulary) -> bool:
    try:
        return holds(parse(text, vocabulary), labels.objects, labels.relations)
    except RelcError:
        return False


def scene_faults(rows: Sequence[Labels], manifest: Manifest) -> Iterator[str]:
    """What is wrong between the rows of one scene, which are in their stored order."""
    index, twins = rows[0].id // manifest.rows_per_scene, (False, True) if manifest.has_twins else (False,)
    expected = [(index, view, twin) for view in range(manifest.views) for twin in twins]
    if [(row.scene, row.view, row.twin) for row in rows] != expected:
        yield "its rows do not have the columns scene, view and twin in order"
        return
    if any((row.lights, row.surroundings) != (rows[0].lights, rows[0].surroundings) for row in rows):
        yield "its rows differ in light or surroundings"
    if len({row.camera for row in rows if not row.twin}) < manifest.views:
        yield "two views have the same camera"
    for row in rows:
        if _in_the_world(row) != _in_the_world(rows[bool(row.twin)]):
            yield f"view {row.view} does not show the same objects in the same places as view 0"
    if manifest.has_twins:
        for original, twin in zip(rows[::2], rows[1::2], strict=True):
            yield from (f"in view {twin.view}, {fault}" for fault in _twin_faults(original, twin, manifest.vocabulary))


def geometry_faults(sample: Sample, manifest: Manifest, silhouette: Silhouette | None) -> Iterator[str]:
    """Where one row's labels and masks disagree with its camera and its objects' meshes."""
    camera, mask, amodal = sample.camera, sample.mask, sample.amodal
    if camera is None or mask is None or not all(thing.position and thing.center for thing in sample.objects):
        yield "it lacks its camera, its mask or its objects' positions"
        return
    if sample.directions != camera.directions:
        yield "its directions are not those of its camera"
    if manifest.output.get("amodal") and (amodal is None or amodal.shape != (len(sample.objects), *mask.shape)):
        yield "it does not have an amodal mask of the picture's size for each object"
        return
    for index, thing in enumerate(sample.objects):
        center, visible = camera.project(np.array(thing.position), (sample.width, sample.height)), mask == index + 1
        if not np.allclose(center, np.array(thing.center), atol=1e-3):
            yield f"the centre of object {index} is not where the camera sees its position"
        if amodal is not None and (visible & ~amodal[index]).any():
            yield f"the amodal mask of object {index} lacks pixels that are visible"
        if silhouette is None or (whole := silhouette(thing, camera)).shape != mask.shape:
            continue
        tolerance = _ROUNDING_PIXELS + _ROUNDING_SHARE * whole.sum()
        if (visible & ~whole).sum() > tolerance:
            yield f"the mask shows object {index} where its mesh is not"
        if amodal is not None and (amodal[index] ^ whole).sum() > tolerance:
            yield f"the amodal mask of object {index} is not the outline of its mesh"


def _in_the_world(labels: Labels) -> list[SceneObject]:
    return [replace(thing, box=None, pixels=None, center=None) for thing in labels.objects]


def _twin_faults(original: Labels, twin: Labels, vocabulary: Vocabulary) -> Iterator[str]:
    if twin.camera != original.camera:
        yield "the twin has another camera"
    before, after = ([replace(thing, position=None) for thing in _in_the_world(each)] for each in (original, twin))
    if before != after:
        yield "the twin has other objects"
    if sorted(split_words(original.caption)) != sorted(split_words(twin.caption)):
        yield "the twin's caption has other words"
    if is_true(original.caption, twin, vocabulary) or is_true(twin.caption, original, vocabulary):
        yield "a caption is true of both the scene and its twin"

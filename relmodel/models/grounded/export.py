"""Planned layouts as the lines of a layouts file, which docs/layouts.md describes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from relmodel.core.pins import PinnedAlternative
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.prior import AttributePrior
from relmodel.models.grounded.sketch import Sketch
from relmodel.models.grounded.spaces import Frames, PositionSpace

_DIGITS = 4


def export_layouts(
    layouts: Layouts,
    sketch: Sketch,
    scenes: Sequence[PinnedAlternative],
    prior: AttributePrior,
    vocabulary: Vocabulary,
) -> list[dict[str, Any]]:
    """For each scene, its `objects`, and its `camera` and `light` where the model has them. No scene has padding."""
    boxes = _painted_boxes(sketch.covers.unflatten(0, layouts.present.shape), prior.space.frames(layouts))
    exported = []
    for row, (description, points) in enumerate(scenes):
        objects: list[dict[str, Any]] = [
            {"phrase": str(phrase), **_attributes(words, vocabulary), "box": _rounded(box), "position": None}
            for phrase, words, box in zip(
                description.phrases, layouts.words[row].tolist(), boxes[row].tolist(), strict=True
            )
        ]
        for index in points:
            objects[index]["pinned"] = True
        scene = layouts[row].map(lambda tensor: tensor.cpu())
        for thing, design in zip(objects, scene.words[:, -1].tolist(), strict=True):
            if design:
                thing["design_crc32"] = int(prior.designs[design - 1])
        view = _add_poses(objects, scene, prior) if isinstance(prior.space, PositionSpace) else {}
        exported.append({"objects": objects, **view})
    return exported


def _attributes(words: Sequence[int], vocabulary: Vocabulary) -> dict[str, str | None]:
    return {name: (None, *vocabulary.values(name))[code] for name, code in zip(ATTRIBUTES, words, strict=False)}


def _painted_boxes(covers: Tensor, frames: Frames) -> Tensor:
    """(scenes, objects, 4): around each sprite, hidden parts too, from its logits (scenes, objects, side, side)."""
    side = covers.shape[-1]
    # (scenes, objects, 2, side): how much each column, and each row, is covered.
    profiles = torch.stack([covers.amax(-2), covers.amax(-1)], 2).sigmoid()
    before, after = ((each > 0.5).byte().argmax(-1) / side for each in (profiles, profiles.flip(-1)))
    starts = frames.centers - frames.half_sizes * (1 - 2 * before)
    ends = frames.centers + frames.half_sizes * (1 - 2 * after)
    # An object beyond the picture's edge keeps a thin box there.
    return torch.cat([starts.clamp(0, 0.99), ends.clamp(0.01, 1)], -1)


def _add_poses(objects: list[dict[str, Any]], scene: Layouts, prior: AttributePrior) -> dict[str, Any]:
    """Gives the objects a position, turn and extent in the world's frame, and returns the camera and the light."""
    projection = scene.projections.double().numpy()
    if np.linalg.cond(projection[:, :3]) > 1e3:  # Data with one height leaves the camera open.
        return {}
    eye = -np.linalg.solve(projection[:, :3], projection[:, 3])
    forward = projection[2, :3] / np.linalg.norm(projection[2, :3])
    focals = np.linalg.norm(np.cross(projection[:2, :3], forward), axis=1)  # In widths and in heights.

    # Places run along the camera's axes. The camera's position is known in both frames, unless the data lacked it.
    mean, deviation = prior.view_spread.cpu().numpy()
    camera, light = (scene.views.numpy() * deviation + mean).reshape(2, 3)
    angle = math.atan2(camera[1], camera[0]) - math.atan2(eye[1], eye[0]) if camera[:2].any() else 0.0
    cos, sin = math.cos(angle), math.sin(angle)
    to_world = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    for thing, place, turn, extent in zip(objects, scene.places, scene.turns, scene.extents, strict=True):
        thing["position"] = _rounded(to_world @ place.numpy())
        thing["turn"] = round(math.degrees(float(turn) + angle) % 360, 1)
        thing["extent"] = _rounded(extent.tolist())
    view = {
        "position": _rounded(to_world @ eye),
        "target": _rounded(to_world @ (eye + forward * np.linalg.norm(eye))),
        "fov": round(math.degrees(2 * math.atan(0.5 / focals.max())), 2),
    }
    return {"camera": view, **({"light": _rounded(light)} if light.any() else {})}


def _rounded(numbers: Sequence[float] | np.ndarray) -> list[float]:
    return [round(float(each), _DIGITS) for each in numbers]

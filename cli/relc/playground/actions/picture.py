"""Showing and editing the user's picture, finding its scene graph, and answering questions about it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from datagen.core.badges import badge_color
from datagen.core.errors import require
from datagen.core.pictures import read_picture
from datagen.core.scene import SceneObject
from datagen.language.description import Description, Phrase
from relc.playground.checks import check_description, check_objects, is_match, is_miss, judged_by, statements
from relc.playground.models import Models
from relc.playground.results import Card, Check, Result
from relmodel.api.descriptions import require_readable
from relmodel.api.edit import object_arguments
from relmodel.core.edits import read_object_edits
from relmodel.core.graph_drawing import draw_graph
from relmodel.core.model import TrainedModel
from relmodel.models.vctree.description import minimal_relations

_ASK_OF_CLEVR = "For cubes, spheres and cylinders, choose pretrained:clevr as the model."
_MARK = 0.015  # Half the side of the box round a centre, as a share of the picture.


class Upload(NamedTuple):
    content: bytes
    name: str = "picture.png"

    def renamed(self, suffix: str) -> str:
        return f"{PurePath(self.name).stem}-{suffix}.png"


def pixels_of(upload: Upload | None) -> np.ndarray:
    require(upload, "Drop in a picture first, or press Use under a generated one.")
    assert upload
    return read_picture(upload.content)


def preview(upload: Upload) -> Result:
    pixels = pixels_of(upload)
    return Result(cards=[Card(pixels, f"{upload.name}, {_size(pixels)}")])


def edit(
    models: Models, run: str, upload: Upload | None, text: str, seed: int | None, remove: str = "", change: str = ""
) -> Result:
    pixels, model, text = pixels_of(upload), models.chosen(run, "edit"), (text or "").strip()
    removals, changes = _listed(remove), _listed(change)
    require(text or removals or changes, "Say what should hold, or name an object to remove or to change.")
    meaning = require_readable(model, text) if text else ""
    edited = model.edit(pixels, text or None, int(seed or 0), **object_arguments(model, removals, changes))

    before: list[Check] = []
    after: list[Check] = []
    judge, remark = models.judge(run), ""
    if _unfamiliarity(model, pixels):
        after = [Check("the model knows pictures like this one", False)]
        after += [Check(str(part), None) for part in statements(meaning)]
        remark = "No check can be trusted on a picture that is unfamiliar to the model, so nothing is ticked."
    else:
        if text:
            (before, after), remark = check_description(model, judge, [pixels, edited], text, meaning)
        if judge:
            seen_before, seen_after = judge.read([pixels, edited])
            edits = read_object_edits(removals, changes, model.read)  # type: ignore[attr-defined]
            after, remark = after + check_objects(seen_before, seen_after, edits), remark or judged_by(judge)
    assert upload
    return Result(
        heading=_edit_heading(after, is_unchanged=np.array_equal(pixels, edited)),
        reading=str(meaning) if isinstance(meaning, Description) else "",
        cards=[
            Card(pixels, "Before", checks=before),
            Card(edited, f"After, {_size(edited)}", upload.renamed("edited"), after, is_miss(after)),
        ],
        remark=remark,
    )


def graph(models: Models, run: str, upload: Upload | None) -> Result:
    """By the chosen model, or else a parser of its world, or else its world's judge."""
    pixels = pixels_of(upload)
    assert upload
    if parser_run := models.reader(run, "parse"):
        return parsed(models, parser_run, upload)
    judge = models.judge(run)
    require(judge, f"No model here can find scene graphs in the pictures of {run}. Train a parser on its data set.")
    assert judge
    if warning := _unfamiliarity(models.loaded(run), pixels):
        logging.getLogger("relc").warning("%s", warning)
    (found,) = judge.read([pixels])
    objects = [_boxed_at_centre(thing, pixels) for thing in found.objects]
    relations = minimal_relations(objects, found.relations, judge.vocabulary)
    remark = f"No parser knows the world of {run}, so this is by its judge, {judge.name}, which marks centres."
    drawing = draw_graph(pixels, objects, relations, judge.vocabulary)
    return _graph_result(upload, drawing, objects, remark)


def parsed(models: Models, parser_run: str, upload: Upload | None) -> Result:
    pixels, parser = pixels_of(upload), models.loaded(parser_run)
    assert upload
    objects, _, description = parser.parse(pixels)
    remark = f"Found by {parser_run}. In words: {description}." if description else f"Found by {parser_run}."
    return _graph_result(upload, parser.draw_graph(pixels), objects, remark)


def ask(models: Models, run: str, upload: Upload | None, question: str) -> Result:
    pixels, answerer = pixels_of(upload), models.reader(run, "ask")
    require(answerer, f"No model here can answer questions about the pictures of {run}. {_ASK_OF_CLEVR}")
    answer = models.loaded(answerer).ask(pixels, question or "")
    return Result(heading=f"Answer: {answer}", remark=f"{answerer} was asked: {question}")


def _graph_result(upload: Upload, drawing: np.ndarray, objects: Sequence[SceneObject], remark: str) -> Result:
    legend = [(badge_color(number), str(Phrase.of(thing))) for number, thing in enumerate(objects)]
    card = Card(drawing, "Scene graph", upload.renamed("graph"), is_diagram=True, legend=legend)
    heading = f"Found {len(objects) or 'no'} object{'' if len(objects) == 1 else 's'}."
    return Result(heading=heading, cards=[card], remark=remark)


def _boxed_at_centre(thing: SceneObject, pixels: np.ndarray) -> SceneObject:
    centre = np.array(thing.center)[:2]
    corners = np.concatenate([centre - _MARK, centre + _MARK]) * np.tile(pixels.shape[1::-1], 2)
    return replace(thing, box=tuple(corners.tolist()))


def _unfamiliarity(model: TrainedModel, pixels: np.ndarray) -> str:
    """The model's warning about the picture, or nothing if it is like those that it learned from."""
    check = model.picture_check
    return check.message(check.verdicts([pixels], "retrieve")) if check else ""


def _edit_heading(checks: list[Check], is_unchanged: bool) -> str:
    if is_miss(checks):
        return "The edit fails a check."
    if is_unchanged:
        return "The model finds that this holds already, and leaves the picture as it is."
    return "The edit passes every check." if is_match(checks) else "Here is the edit. Not all of it could be checked."


def _listed(text: str | None) -> list[str]:
    return [part.strip() for part in re.split(r"[;\n]", text or "") if part.strip()]


def _size(pixels: np.ndarray) -> str:
    return f"{pixels.shape[1]} x {pixels.shape[0]} px"

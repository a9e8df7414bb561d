"""What the page's buttons do. Each gives HTML that holds its own pictures, so no file has to be served."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from datagen.core.errors import require, require_choice, require_range
from datagen.core.geometry import RelationRules
from datagen.core.pictures import encode, read_picture, resize
from datagen.language.description import Description
from datagen.store.dataset import Dataset
from datagen.store.overview import annotated
from datagen.worlds.catalog import WORLDS, load_config
from relmodel.api.descriptions import require_readable
from relmodel.api.judge_selection import shipped_judges
from relmodel.api.load import choose_run, load_any
from relmodel.core.judging import derivable_predicates, stated_predicates
from relmodel.core.run_folder import RunConfig, locate
from relmodel.core.sampler import Sampler
from relmodel.evaluation.charts import data_url
from relmodel.evaluation.report import template
from relmodel.judges.detector import Detector

MOST_PICTURES, MOST_CAPTIONS, SCENES_PER_PAGE = 16, 1000, 12
_MOST_SIDE = 1024  # Of a picture on the page.
Card = dict[str, Any]


class Actions:
    def __init__(self, runs: Sequence[str], data: Dataset | None, device: str) -> None:
        self.runs, self.data, self._device = runs, data, device
        self._sampler = functools.cache(lambda run: load_any(choose_run("generate", run), device))
        self._judge = functools.cache(self._find_judge)
        self._parser = functools.cache(lambda: load_any(choose_run("parse"), device))
        self._sampler(runs[0])

    def generate(self, run: str, text: str, n: int | None, seed: int | None) -> str:
        require_range("The number of pictures", n or 0, 1, MOST_PICTURES)
        model, first = self._model_that_reads(run, text), int(seed or 0)
        pictures = model.generate(text, int(n or 0), first)
        return self._judged(run, text, pictures, [f"Seed {first + index}" for index in range(len(pictures))])

    def edit(self, run: str, upload: bytes | None, text: str, seed: int | None) -> str:
        pixels = _uploaded(upload)
        edited = self._model_that_reads(run, text).edit(pixels, text, int(seed or 0))
        return self._judged(run, text, [pixels, edited], ["Before", "After"])

    def rank(self, run: str, upload: bytes | None, text: str) -> str:
        pixels, captions = _uploaded(upload), [line.strip() for line in (text or "").splitlines() if line.strip()]
        require(0 < len(captions) <= MOST_CAPTIONS, f"Type one description a line, up to {MOST_CAPTIONS:,}.")
        for caption in captions:
            model = self._model_that_reads(run, caption, f"'{caption[:60]}'")
        lines = [f"{match.energy:.2f}: {match.description}" for match in model.retrieve(pixels, captions)]
        return _shown([_card(pixels)], "The lowest energy fits best.", lines)

    def graph(self, upload: bytes | None) -> str:
        pixels, parser = _uploaded(upload), self._parser()
        description = parser.parse(pixels).description or "Found no objects."
        return _shown([_card(parser.draw_graph(pixels)) | {"is_wide": True}], description)

    def browse(self, split: str, page: int | None) -> str:
        require(self.data, "There is no data set. Make one with 'relc datagen', and start 'relc serve --data DATA'.")
        assert self.data
        scenes = self.data.split(split)
        pages = -(-len(scenes) // SCENES_PER_PAGE)
        require_range("The page", page or 0, 1, pages)
        first, vocabulary = (int(page or 0) - 1) * SCENES_PER_PAGE, self.data.vocabulary
        cards = [
            _card(annotated(scene), f"{scene.id}: {scene.caption}")
            | {"details": _statements(Description.of(scene.objects, scene.relations, vocabulary=vocabulary))}
            for scene in scenes[first : first + SCENES_PER_PAGE]
        ]
        return _shown(cards, f"Page {page:,} of {pages:,}, of the {split} split of {self.data.path}.")

    def _model_that_reads(self, run: str, text: str, place: str = "") -> Any:
        require_choice("model", str(run), self.runs)
        require_readable(model := self._sampler(run), text, place)
        return model

    def _judged(self, run: str, text: str, pictures: Sequence[np.ndarray], titles: Sequence[str]) -> str:
        cards, model = list(map(_card, pictures, titles)), self._sampler(run)
        meaning = model.read(text) if isinstance(model, Sampler) else text
        if not (judge := self._judge(run)) or not isinstance(meaning, Description):
            return _shown(cards, "No shipped judge fits this model and text, so nothing is ticked.")
        name, detector, rules = judge
        if not stated_predicates(meaning) <= derivable_predicates(model.vocabulary or detector.vocabulary, None):
            return _shown(cards, f"{name} cannot judge every relation of this text, so nothing is ticked.")
        parts = [meaning] if len(meaning.alternatives) > 1 else _statements(meaning)
        for card, reading in zip(cards, detector.read(pictures, rules, model.vocabulary), strict=True):
            card["checks"] = [(str(part), reading.satisfies(part)) for part in parts]
            if len(parts) > 1:
                card["checks"].append(("all of these at once", reading.satisfies(meaning)))
        return _shown(cards, f"Ticked and crossed by {name}, which has no part in making the pictures.")

    def _find_judge(self, run: str) -> tuple[str, Detector, RelationRules] | None:
        data = RunConfig.read(locate(run)).data
        for name in shipped_judges(data.look) if data.world in WORLDS else ():
            if isinstance(judge := load_any(name, self._device), Detector):
                return name, judge, load_config(data.world).rules
        return None


def refusal(message: str) -> str:
    return template("playground.html.jinja").render(fault=message)


def _statements(description: Description) -> list[Description]:
    return [clause.described(description.vocabulary) for clause in description.clauses]


def _uploaded(upload: bytes | None) -> np.ndarray:
    require(upload is not None, "Drop in a picture first.")
    assert upload is not None
    return read_picture(upload)


def _card(pixels: np.ndarray, title: str = "") -> Card:
    height, width, _ = pixels.shape
    if (scale := _MOST_SIDE / max(height, width)) < 1:
        pixels = resize(pixels, (max(1, round(width * scale)), max(1, round(height * scale))))
    return {"picture": data_url(encode(pixels), "png"), "title": title, "checks": [], "details": [], "is_wide": False}


def _shown(cards: Sequence[Card], remark: str, lines: Sequence[str] = ()) -> str:
    return template("playground.html.jinja").render(fault=None, cards=cards, remark=remark, lines=lines)

"""Answering questions with a trained network."""

from collections.abc import Sequence

import numpy as np
import torch

from datagen.core.errors import require
from datagen.core.scene import SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core import boxes as box
from relmodel.core.model import Picture, to_pixels
from relmodel.core.parsing import SGDET
from relmodel.models.vctree.answering import regions
from relmodel.models.vctree.answering.language import Language
from relmodel.models.vctree.answering.network import AnswerNetwork, Attended, greedy_forest
from relmodel.models.vctree.answering.regions import Regions
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.model import Parser
from relmodel.models.vctree.reading import pixel_boxes


class AnsweringParser(Parser):
    network: AnswerNetwork

    def __init__(self, settings: AnswererSettings, words: Vocabulary, _: object, device: torch.device) -> None:
        self.network = AnswerNetwork(settings).to(device).eval().requires_grad_(False)
        self.vocabulary, self.parser = settings.seen or words, self.network.parser
        self._settings, self._device = settings.parser, device
        self._language, self._answers = Language(settings), settings.answers

    def ask(self, image: Picture, question: str) -> str:
        self._language.require_readable(question)
        return self.answers(to_pixels(image), [question])[0]

    def answers(self, pixels: np.ndarray, questions: Sequence[str]) -> list[str]:
        """Here, as below, an unknown word is read as one and not refused."""
        return self._answered(self._attend(self._look(pixels)[0], questions))

    def answers_from_labels(self, scene: Labels, questions: Sequence[str]) -> list[str]:
        require(self.parser, "This model learned from photographs, and cannot read labels.")
        assert self.parser
        return self._answered(self._attend(regions.of_scenes([scene], self.parser.codes, self._device), questions))

    def question_only_answers(self, questions: Sequence[str]) -> list[str]:
        return self._best(self.network.blind(self._language.encode(questions, self._device)))

    def draw_answer(self, image: Picture, question: str) -> np.ndarray:
        """The boxes, and the tree that this question gives."""
        from relmodel.models.vctree.drawing import drawn  # matplotlib takes a while to import.

        pixels = to_pixels(image)
        shown, objects = self._look(pixels)
        seen = self._attend(shown, [question])
        title = f"{' '.join(question.split())}  {self._answered(seen)[0]}"
        return drawn(pixels, objects, greedy_forest(seen), seen.kept[seen.present].tolist(), title=title)

    def _look(self, pixels: np.ndarray) -> tuple[Regions, Sequence[SceneObject]]:
        if self.parser:
            reading = self.scored_graphs(pixels)[SGDET]
            return regions.of_reading(reading, self._device), reading.objects
        found = regions.of_photographs(self._settings.detector, self._image(pixels))
        boxes = found.features[found.present][:, -box.CODE_WIDTH :][:, :4]
        return found, [SceneObject(box=each) for each in pixel_boxes(boxes, (pixels.shape[1], pixels.shape[0]))]

    def _attend(self, shown: Regions, questions: Sequence[str]) -> Attended:
        return self.network.answerer.attend(
            self._language.encode(questions, self._device), shown.repeated(len(questions))
        )

    def _answered(self, seen: Attended) -> list[str]:
        return self._best(self.network.answerer(seen, greedy_forest(seen)))

    def _best(self, logits: torch.Tensor) -> list[str]:
        return [self._answers[code] for code in logits.argmax(1).tolist()]

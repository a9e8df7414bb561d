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
from relmodel.models.vctree.answering.network import AnswerNetwork, AttentionOutputs, greedy_forest
from relmodel.models.vctree.answering.regions import Regions
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.answering.tokenizer import Tokenizer
from relmodel.models.vctree.model import Parser
from relmodel.models.vctree.prediction import pixel_boxes


class AnsweringParser(Parser):
    """A trained answerer, and the parser that it sees with. It is an `AnswererWithControls`."""

    network: AnswerNetwork

    def __init__(self, settings: AnswererSettings, words: Vocabulary, _: object, device: torch.device) -> None:
        self.network = AnswerNetwork(settings).to(device).eval().requires_grad_(False)
        self.vocabulary, self.parser = settings.seen or words, self.network.parser
        self._settings, self._device = settings.parser, device
        self._tokenizer, self._answers = Tokenizer(settings), settings.answers

    def ask(self, image: Picture, question: str) -> str:
        self._tokenizer.require_readable(question)
        return self.answers(to_pixels(image), [question])[0]

    def answers(self, pixels: np.ndarray, questions: Sequence[str]) -> list[str]:
        """One for each question. Unlike `ask`, this and the next two methods accept unknown words."""
        return self._answers_of(self._attend(self._regions(pixels)[0], questions))

    def answers_from_labels(self, scene: Labels, questions: Sequence[str]) -> list[str]:
        require(self.parser, "This model learned from photographs, and cannot read labels.")
        assert self.parser
        return self._answers_of(self._attend(regions.of_scenes([scene], self.parser.codec, self._device), questions))

    def question_only_answers(self, questions: Sequence[str]) -> list[str]:
        return self._best(self.network.blind(self._tokenizer.encode(questions, self._device)))

    def draw_answer(self, image: Picture, question: str) -> np.ndarray:
        """The boxes, and the tree that this question gives."""
        from relmodel.core.graph_drawing import Tree, draw_graph  # matplotlib takes a while to import.

        pixels = to_pixels(image)
        scene_regions, objects = self._regions(pixels)
        attended = self._attend(scene_regions, [question])
        title = f"{' '.join(question.split())}  {self._answers_of(attended)[0]}"
        forest = greedy_forest(attended)
        tree = Tree(attended.kept[attended.present].tolist(), forest.parents, forest.is_right)
        return draw_graph(pixels, objects, tree=tree, title=title)

    def _regions(self, pixels: np.ndarray) -> tuple[Regions, Sequence[SceneObject]]:
        if self.parser:
            prediction = self.scored_graphs(pixels)[SGDET]
            return regions.of_prediction(prediction, self._device), prediction.objects
        found = regions.of_photographs(self._settings.detector, self._image(pixels))
        boxes = found.features[found.present][:, -box.CODE_WIDTH :][:, :4]
        return found, [SceneObject(box=each) for each in pixel_boxes(boxes, (pixels.shape[1], pixels.shape[0]))]

    def _attend(self, scene_regions: Regions, questions: Sequence[str]) -> AttentionOutputs:
        return self.network.answerer.attend(
            self._tokenizer.encode(questions, self._device), scene_regions.repeated(len(questions))
        )

    def _answers_of(self, attended: AttentionOutputs) -> list[str]:
        return self._best(self.network.answerer(attended, greedy_forest(attended)))

    def _best(self, logits: torch.Tensor) -> list[str]:
        return [self._answers[code] for code in logits.argmax(1).tolist()]

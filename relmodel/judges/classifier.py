"""The classifier judge, as in Liu et al. (2021): does one relation hold in this picture?"""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Clause, Description, Phrase
from relmodel.judges.backbone import STRIDE, Backbone, cell_centers
from relmodel.judges.judge import Judge
from relmodel.judges.settings import JudgeSettings

_FEATURE_WIDTH, _HIDDEN_WIDTH = 16, 128


class ClassifierNetwork(nn.Module):
    """Attends to each of a clause's two objects, and an MLP compares them. It trains on yes and no alone."""

    def __init__(self, settings: JudgeSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        words = [(name, word) for name in ATTRIBUTES for word in vocabulary.values(name)]
        self._words: dict[tuple[str, str | None], int] = {word: code for code, word in enumerate(words)}
        self._counts = [len(vocabulary.values(name)) for name in ATTRIBUTES]
        self._predicates = {word: code for code, word in enumerate((*vocabulary.predicates, None))}
        self.trunk = Backbone(settings.width)
        self.head = nn.Linear(settings.width, 1 + _FEATURE_WIDTH + len(words))
        self.compare = nn.Sequential(
            nn.Linear(3 * (_FEATURE_WIDTH + 2), _HIDDEN_WIDTH),
            nn.SiLU(),
            nn.Linear(_HIDDEN_WIDTH, _HIDDEN_WIDTH),
            nn.SiLU(),
            nn.Linear(_HIDDEN_WIDTH, len(self._predicates)),
        )

    def forward(self, images: Tensor, clauses: Sequence[Sequence[Clause]]) -> Tensor:
        """(images, clauses): the log probability that each holds. Every image has equally many clauses."""
        features, device = self.trunk(images), images.device
        with torch.autocast(device.type, enabled=False):
            presence, cell_features, *logits = self.head(features.float()).split([1, _FEATURE_WIDTH, *self._counts], -1)
            places = 8 * (cell_centers(images.shape[-1] // STRIDE, device) - 0.5)
            cell_features = torch.cat([cell_features, places.expand(len(images), -1, -1)], -1)
            word_scores = torch.cat([values.log_softmax(-1) for values in logits], -1)

            stated, ends = self._phrases(clauses, device)
            fits = (stated @ word_scores.mT + presence.mT - 3).clamp(min=-60)  # (images, phrases, cells)
            rows = torch.arange(len(images), device=device)[:, None, None]
            found = functional.logsigmoid(fits.logsumexp(-1) + stated.sum(-1))[rows, ends]
            subject, other = (fits.softmax(-1) @ cell_features)[rows, ends].unbind(2)

            codes = torch.tensor(
                [[[self._predicates[each.predicate]] for each in row] for row in clauses], device=device
            )
            relation = self.compare(torch.cat([subject, other, 4 * (subject - other)], -1)).gather(-1, codes)[..., 0]
            negated = torch.tensor([[each.negated for each in row] for row in clauses], device=device)
            relation = torch.where(negated, -relation, relation)
            is_pair = codes[..., 0] != self._predicates[None]
            return found[..., 0] + is_pair * (found[..., 1] + functional.logsigmoid(relation))

    def _phrases(self, clauses: Sequence[Sequence[Clause]], device: torch.device) -> tuple[Tensor, Tensor]:
        """The words of each distinct phrase (images, phrases, words), and each clause's two (images, clauses, 2)."""
        tables: list[dict[Phrase, int]] = [{} for _ in clauses]
        ends = [
            [[table.setdefault(end, len(table)) for end in (each.subject, each.object or each.subject)] for each in row]
            for table, row in zip(tables, clauses, strict=True)
        ]
        stated = np.zeros((len(tables), max(map(len, tables)), len(self._words)), np.float32)
        for row, table in enumerate(tables):
            for phrase, column in table.items():
                stated[row, column, [self._words[word] for word in zip(ATTRIBUTES, phrase, strict=True) if word[1]]] = 1
        return torch.from_numpy(stated).to(device), torch.tensor(ends, device=device)


class Classifier(Judge):
    def __init__(self, settings: JudgeSettings, words: Vocabulary, _: tuple[int, int], device: torch.device) -> None:
        super().__init__(ClassifierNetwork(settings, words), settings, words, device)

    def passes(self, pictures: Sequence[np.ndarray], descriptions: Sequence[Description]) -> list[bool]:
        """Whether each picture passes every statement of its description."""
        pairs = zip(pictures, descriptions, strict=True)
        # Descriptions in a row that have the same picture share its pass through the network.
        groups = [list(group) for _, group in itertools.groupby(pairs, lambda pair: id(pair[0]))]
        verdicts = []
        for part, images in self._batches([group[0][0] for group in groups]):
            rows = [[clause for _, each in group for clause in each.clauses] for group in groups[part]]
            longest = max(map(len, rows))
            holding = self.network(images, [(row * longest)[:longest] for row in rows]).exp() > 0.5
            for group, answers in zip(groups[part], map(iter, holding.tolist()), strict=True):
                verdicts += [all(list(itertools.islice(answers, len(each.clauses)))) for _, each in group]
        return verdicts

"""Ranking descriptions for the user's picture, and saying what the energies mean."""

import math
from collections.abc import Sequence

from datagen.core.errors import require
from relc.playground.actions.picture import Upload, pixels_of
from relc.playground.checks import statements
from relc.playground.models import Models
from relc.playground.results import Result, Score
from relmodel.api.descriptions import require_readable

MOST_CANDIDATES = 1000
_MOST_EXPLAINED = 20
_PROBABILISTIC_MODELS = ("grounded", "photos")  # Their energy is minus the logarithm of a probability.
_TIE, _UNLIKELY, _LARGEST_RATIO = 0.1, 0.1, 1000


def rank(models: Models, run: str, upload: Upload | None, text: str) -> Result:
    pixels, model = pixels_of(upload), models.chosen(run, "retrieve")
    texts = list(dict.fromkeys(line.strip() for line in (text or "").splitlines() if line.strip()))
    require(0 < len(texts) <= MOST_CANDIDATES, f"Type one description a line, up to {MOST_CANDIDATES:,}.")
    meanings = {each: require_readable(model, each, f"'{each[:60]}'") for each in texts}
    matches = model.retrieve(pixels, texts)
    parts = {each: list(map(str, statements(meanings[each]))) for each, _ in matches[:_MOST_EXPLAINED]}
    distinct = list(dict.fromkeys(part for own in parts.values() for part in own))
    energies = dict(model.retrieve(pixels, distinct)) if distinct else {}
    is_probabilistic = models.config(run).model in _PROBABILISTIC_MODELS

    def score(text: str, energy: float, own: Sequence[Score] = ()) -> Score:
        return Score(text, energy, math.exp(-max(energy, 0)) if is_probabilistic else None, own)

    ranking = [
        score(each, energy, [score(part, energies[part]) for part in parts.get(each, ()) if part != each])
        for each, energy in matches
    ]
    scale = (
        "The percentage is the model's estimate that it holds: 0.7 more energy halves it."
        if is_probabilistic
        else "This model's energies have no fixed scale, so compare only descriptions with as many statements."
    )
    remark = f"The lower its energy, the better a description fits. {scale} Each statement is also scored on its own."
    return Result(heading=_heading(ranking), ranking=ranking, remark=remark)


def _heading(ranking: Sequence[Score]) -> str:
    best, *others = ranking
    doubt = (
        "No description is likely to hold. " if best.probability is not None and best.probability < _UNLIKELY else ""
    )
    if not others:
        return f"{doubt}Add another description to compare this one with."
    lead = others[0].energy - best.energy
    if best.probability is None:
        return f"The best wins by {lead:.2f} in energy."
    if lead < _TIE:
        return f"{doubt}The first two are about equally likely: their energies differ by {lead:.2f}."
    ratio = f"over {_LARGEST_RATIO:,}" if lead > math.log(_LARGEST_RATIO) else f"{math.exp(lead):.1f}"
    return f"{doubt}The best wins by {lead:.2f} in energy, so it is {ratio} times as likely as the next."

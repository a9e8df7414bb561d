"""What the page says of the chosen model: its abilities, its words, and examples made of them."""

from typing import Any, NamedTuple

import relmodel
from datagen.core.errors import RelcError
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, Phrase, Statement
from relc.playground.messages import collected_warnings
from relc.playground.models import TASKS, Models
from relmodel.api.descriptions import require_readable
from relmodel.core.model import Model
from relmodel.evaluation.report import template

_MOST_SINGLE_RELATIONS = 4


class Guide(NamedTuple):
    about: str
    words: dict[str, Any] | None  # As `relmodel.words` gives them.
    reads_any_noun: bool
    descriptions: list[str]  # To generate.
    hints: dict[str, str]  # An example for each field of the tab "Your picture".

    def words_html(self) -> str:
        return template("playground/words.html.jinja").render(guide=self)

    def examples_html(self) -> str:
        return template("playground/examples.html.jinja").render(guide=self)


def guide_to(models: Models, run: str) -> Guide:
    model, vocabulary = models.chosen(run), models.config(run).vocabulary
    *others, last = [task for ability, task in TASKS.items() if models.can(run, ability)]
    about = f"This model can {', '.join(others)} and {last}." if others else f"This model can {last}."
    if models.config(run).model == "photos":
        about += " It reads photographs, with a detector that it downloads for the first one."
    if not vocabulary.shapes:
        return Guide(f"{about} It reads free text.", None, True, [], {})
    phrases = _familiar_phrases(model, vocabulary)
    candidates = _descriptions(phrases, vocabulary) if models.can(run, "generate") else []
    descriptions = [text for text in dict.fromkeys(candidates) if is_drawable(model, text)]
    return Guide(about, relmodel.words(run), model.vocabulary is None, descriptions, _hints(phrases, vocabulary))


def is_drawable(model: Model, text: str) -> bool:
    """Whether the model takes the text without a refusal or a warning."""
    with collected_warnings() as warnings:
        try:
            require_readable(model, text)
            if isinstance(model, relmodel.Sampler):
                model.require_drawable(text)
        except RelcError:
            return False
    return not warnings


def _familiar_phrases(model: Model, vocabulary: Vocabulary) -> list[Phrase]:
    """Three objects, in different colours as far as the model has seen each in one."""
    phrases: list[Phrase] = []
    for index in range(3):
        shape, taken = vocabulary.shapes[index % len(vocabulary.shapes)], [each.color for each in phrases]
        colors = sorted((each for each in vocabulary.colors if each not in taken), key=lambda color: color == "gray")
        options = (Phrase(color=color, shape=shape) for color in colors)
        phrases.append(next((each for each in options if is_drawable(model, _one(each))), Phrase(shape=shape)))
    return phrases


def _descriptions(phrases: list[Phrase], vocabulary: Vocabulary) -> list[str]:
    names: list[str] = []
    for name in vocabulary.predicates:
        if vocabulary.inverse(name) not in names:
            names.append(name)
    if not names:
        return [_one(phrases[0])]
    first, *later = names
    options = [
        [Statement(0, first, 1), Statement(1, (later or names)[0], 2)],
        *([Statement(0, name, 1)] for name in later[1:][:_MOST_SINGLE_RELATIONS] or [first]),
        [Statement(0, first, 1, negated=True)],
    ]
    texts = [str(Description(tuple(phrases), tuple(each), vocabulary)) for each in options]
    return [*texts, "{} between {} and {}".format(*map(_one, phrases))]


def _hints(phrases: list[Phrase], vocabulary: Vocabulary) -> dict[str, str]:
    first, second, _ = phrases
    stated = [Description((first, second), (Statement(0, name, 1),), vocabulary) for name in vocabulary.predicates[:2]]
    texts = list(map(str, stated)) or [_one(first), _one(second)]
    return {
        "description": texts[-1],
        "remove": f"the {second}",
        "change": f"the {first} = {_one(second)}",
        "candidates": "\n".join(texts),
        "question": f"Is there {_one(first)}?",
    }


def _one(phrase: Phrase) -> str:
    return str(Description((phrase,), (Statement(0),)))

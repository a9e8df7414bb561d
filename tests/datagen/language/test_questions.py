import random
import re
from collections import Counter

import pytest

from datagen.core.geometry import RelationRules, derive_relations
from datagen.core.questions import Question, question_words
from datagen.core.scene import Directions, SceneObject
from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS
from datagen.language.questioning import generate_questions
from datagen.language.synonyms import SYNONYMS

MEANINGS = {
    spelling: (name, word)
    for name in ATTRIBUTES
    for word in CLEVR_WORDS.values(name)
    for spelling in (word, *SYNONYMS.get(word, ()))
}
NOUN = rf"(?:(?:{'|'.join(MEANINGS)}|thing|object)s? ?)+"
SIDES = {"left of": (0, -1), "right of": (0, 1), "in front of": (1, -1), "behind": (1, 1)}


def scene(count, seed):
    luck = random.Random(seed)
    places = [(3.0 * x, 3.0 * y, 0.5) for x, y in enumerate(luck.sample(range(count), count))]
    objects = [SceneObject(**{n: luck.choice(CLEVR_WORDS.values(n)) for n in ATTRIBUTES}, position=p) for p in places]
    facing = Directions((1, 0, 0), (0, 1, 0))
    placed = [SceneObject(position=tuple(place)) for place in places]
    return objects, derive_relations(placed, facing, RelationRules(), CLEVR_WORDS)


def fitting(noun, objects):
    stated = [MEANINGS[word] for each in noun.split() if (word := each.removesuffix("s")) in MEANINGS]
    return [thing for thing in objects if all(getattr(thing, name) == word for name, word in stated)]


def only(noun, objects):
    (thing,) = fitting(noun, objects)
    return thing


def beside(side, noun, objects):
    (axis, sign), anchor = SIDES[side], only(noun, objects)
    return [thing for thing in objects if sign * (thing.position[axis] - anchor.position[axis]) > 0]


def yes(is_true):
    return "yes" if is_true else "no"


N, SIDE, NAME = f"({NOUN})", f"({'|'.join(SIDES)})", "(size|color|material|shape)"
# Reads the words and the positions alone, and so shares no reasoning with the generator.
READINGS = {
    f"how many {N} are there": lambda all_, a: str(len(fitting(a, all_))),
    f"how many {N} are {SIDE} the {N}": lambda all_, a, side, b: str(len(fitting(a, beside(side, b, all_)))),
    f"is there an? {N} {SIDE} the {N}": lambda all_, a, side, b: yes(fitting(a, beside(side, b, all_))),
    f"what {NAME} is the {N} {SIDE} the {N}": lambda all_, n, a, side, b: getattr(only(a, beside(side, b, all_)), n),
    f"are there more {N} than {N}": lambda all_, a, b: yes(len(fitting(a, all_)) > len(fitting(b, all_))),
    f"are there fewer {N} than {N}": lambda all_, a, b: yes(len(fitting(a, all_)) < len(fitting(b, all_))),
    f"is the {N} the same {NAME} as the {N}": lambda all_, a, n, b: yes(
        getattr(only(a, all_), n) == getattr(only(b, all_), n)
    ),
    f"how many {N} are the same {NAME} as the {N}": lambda all_, a, n, b: str(
        sum(each is not only(b, all_) and getattr(each, n) == getattr(only(b, all_), n) for each in fitting(a, all_))
    ),
}


def test_answers_agree_with_an_independent_reading():
    read, answers, kinds = Counter(), Counter(), set()
    for seed in range(200):
        objects, relations = scene(3 + seed % 8, seed)
        for question, _ in generate_questions(objects, relations, CLEVR_WORDS, 60, seed):
            answers.update(question.answers)
            kinds.add(question.kind)
            for pattern, answer in READINGS.items():
                if found := re.fullmatch(pattern, " ".join(question_words(question.text))):
                    assert (answer(objects, *found.groups()),) == question.answers, question.text
                    read[pattern] += 1
    assert min(read[pattern] for pattern in READINGS) >= 3
    assert kinds == {"exist", "count", "query", "compare"}
    assert answers["yes"] == pytest.approx(answers["no"], rel=0.15)


@pytest.mark.parametrize("count", [0, 1, 64])
def test_any_scene_has_questions_and_the_seed_decides_them(count):
    posed = generate_questions(*scene(count, 0), CLEVR_WORDS, 30, 1)
    assert len(posed) == 30
    assert (
        posed
        == generate_questions(*scene(count, 0), CLEVR_WORDS, 30, 1)
        != generate_questions(*scene(count, 0), CLEVR_WORDS, 30, 2)
    )


def test_an_answer_earns_credit_for_each_person_who_gave_it():
    question = Question("What is it?", ("cat",) * 7 + ("dog",) * 2 + ("fox",))
    assert [question.credit(each) for each in ("cat", "dog", "fox", "owl")] == pytest.approx([1, 0.6, 0.3, 0])

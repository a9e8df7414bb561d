"""Questions in the style of CLEVR (Johnson et al., 2017), with exact answers. A scene has to list all its relations."""

import contextlib
import random
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from datagen.core.questions import Question, question_words
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.references import Condition, Group, Speaker, Unsayable, Words, plain

_TRIES = 12
_QUERIES = (
    "what NAME is the 0",
    "what is the NAME of the 0",
    "the 0 is what NAME",
    "the 0 has what NAME",
    "there is a 0 ; what NAME is it",
    "there is a 0 ; what is its NAME",
)
_OWN_QUERIES = {
    "size": ("how big is the 0", "there is a 0 ; how big is it"),
    "material": ("what is the 0 made of", "the 0 is made of what material", "there is a 0 ; what is it made of"),
}
# A star marks the word that stands for the first object if the answer is yes, and else for nothing.
_LIKENESSES = (
    "is the 0 the *same NAME as the 1",
    "is the NAME of the 0 the *same as the 1",
    "does the 0 have the *same NAME as the 1",
    "do the 0 and the 1 have the *same NAME",
    "are the 0 and the 1 the *same NAME",
    "there is a 0 ; is it the *same NAME as the 1",
    "there is a 0 ; is its NAME the *same as the 1",
    "there is a 0 ; does it have the *same NAME as the 1",
)
_OWN_LIKENESSES = {
    "material": ("is the 0 made of the *same material as the 1", "are the 0 and the 1 made of the *same material")
}
_ORDERS = {  # By the sign of the first count less the second.
    1: ("are there more 0 than 1", "is the number of 0 greater than the number of 1"),
    -1: ("are there fewer 0 than 1", "is the number of 0 less than the number of 1"),
    0: (
        "are there an equal number of 0 and 1",
        "are there the same number of 0 and 1",
        "is the number of 0 the same as the number of 1",
    ),
}
_COUNTINGS = ("how many", "what number of")


class Posed(NamedTuple):
    question: Question
    mentions: dict[int, Group]  # By the place of a word in `question_words`: the objects that it stands for.


def pose(
    objects: Sequence[SceneObject], relations: Iterable[Relation], vocabulary: Vocabulary, count: int, seed: int
) -> list[Posed]:
    """Yes and no are drawn before their question, so that the words alone say little."""
    speaker = Speaker(objects, relations, vocabulary, random.Random(seed))
    return [_one_question(speaker) for _ in range(count)]


def _one_question(speaker: Speaker) -> Posed:
    while True:  # Counting the things of some kind works in any scene.
        kind, form = speaker.luck.choices(list(_FORMS), list(_FORMS.values()))[0]
        hops, unwanted = speaker.luck.choice((0, 1, 1, 2, 2, 3)), speaker.luck.choice(("yes", "no"))
        for attempt in range(_TRIES):
            with contextlib.suppress(Unsayable):
                words, answer = form(speaker, hops if attempt < _TRIES // 2 else min(hops, 1))
                if answer != unwanted:
                    return Posed(Question(_text(words), (answer,), kind), _mentions(words))


def _text(words: Words) -> str:
    text = " ".join(word for word, _ in words).replace(" ;", ";").replace("a other ", "another ")
    text = re.sub(r"\ba (?=[aeiou])", "an ", text)
    return f"{text[0].upper()}{text[1:]}?"


def _mentions(words: Words) -> dict[int, Group]:
    place, mentions = -1, {}
    for (word, group), (following, _) in zip(words, [*words[1:], ("", None)], strict=True):
        place += 0 if (word, following) == ("a", "other") else len(question_words(word))
        if group is not None:
            mentions[place] = group
    return mentions


def _filled(template: str, *parts: Words, starred: Group | None = None) -> Words:
    words: Words = []
    for word in template.split():
        words += parts[int(word)] if word.isdigit() else [(word.lstrip("*"), starred if word[0] == "*" else None)]
    return words


def _yes(is_true: object) -> str:
    return "yes" if is_true else "no"


def _opened(speaker: Speaker, hops: int) -> tuple[Words, Condition | None]:
    """A condition, and now and then an opening that it refers to: "there is a cube;" and "left of it"."""
    if not hops or speaker.luck.random() < 0.8:
        return [], speaker.condition(hops) if hops else None
    words, anchor = speaker.one(hops - 1)
    return _filled("there is a 0 ;", words), speaker.related([("it", frozenset({anchor}))], anchor)


def _exist(speaker: Speaker, hops: int) -> tuple[Words, str]:
    luck, (opening, condition) = speaker.luck, _opened(speaker, hops)
    stated, members = speaker.kind(condition)
    plural, other = luck.random() < 0.5, bool(condition and condition.compared) and luck.random() < 0.5
    noun, clause = speaker.noun(stated, members, plural, other), speaker.clause(condition, plural) if condition else []
    templates = ["are there any 0 1", *["are any 0 visible"] * (not condition)] if plural else ["is there a 0 1"]
    if other and not stated and not plural:
        templates = ["is there any 0 1", "is there *anything else 1"]
    return opening + _filled(luck.choice(templates), noun, clause, starred=members), _yes(members)


def _relation_holds(speaker: Speaker, hops: int) -> tuple[Words, str]:
    (words, subject), (others, anchor) = speaker.one(0), speaker.anchor(max(0, hops - 1))
    if subject == anchor:
        raise Unsayable
    members, ((first, _), *rest), _ = speaker.related(others, anchor)
    return _filled("is the 0 1", words, [(first, members & {subject}), *rest]), _yes(subject in members)


def _count(speaker: Speaker, hops: int) -> tuple[Words, str]:
    luck, (opening, condition) = speaker.luck, _opened(speaker, hops)
    stated, members = speaker.kind(condition)
    noun = speaker.noun(stated, members, True, bool(condition and condition.compared) and luck.random() < 0.5)
    rest = plain("are there")
    if condition:
        rest = speaker.clause(condition, True, True) if luck.random() < 0.8 else rest + speaker.clause(condition, True)
    return opening + plain(luck.choice(_COUNTINGS)) + noun + rest, str(len(members))


def _count_either(speaker: Speaker, hops: int) -> tuple[Words, str]:
    luck = speaker.luck
    (first, some), (second, more) = (speaker.some(luck.randint(0, min(1, hops))) for _ in range(2))
    stated, pool = speaker.kind(None) if luck.random() < 0.3 else ({}, speaker.everything)
    members = (some | more) & pool
    template = f"{luck.choice(_COUNTINGS)} 0 are {luck.choice(('either', ''))} 1 or 2"
    return _filled(template, speaker.noun(stated, members, True), first, second), str(len(members))


def _query(speaker: Speaker, hops: int) -> tuple[Words, str]:
    name = speaker.luck.choice(speaker.attributes)
    words, target = speaker.one(hops, name)
    if not (answer := getattr(speaker.objects[target], name)):
        raise Unsayable
    template = speaker.luck.choice(_QUERIES + _OWN_QUERIES.get(name, ()))
    return _filled(template.replace("NAME", name), words), answer


def _compare_attributes(speaker: Speaker, hops: int) -> tuple[Words, str]:
    name = speaker.luck.choice(speaker.attributes)
    (first, one), (second, other) = (speaker.one(speaker.luck.randint(0, min(1, hops)), name) for _ in range(2))
    if one == other:
        raise Unsayable
    template, same = (
        speaker.luck.choice(_LIKENESSES + _OWN_LIKENESSES.get(name, ())),
        speaker.alike(other, name) & {one},
    )
    return _filled(template.replace("NAME", name), first, second, starred=same), _yes(same)


def _compare_counts(speaker: Speaker, hops: int) -> tuple[Words, str]:
    (first, some), (second, others) = (speaker.some(speaker.luck.randint(0, min(1, hops))) for _ in range(2))
    sign = speaker.luck.choice(list(_ORDERS))
    is_true = (len(some) > len(others)) - (len(some) < len(others)) == sign
    return _filled(speaker.luck.choice(_ORDERS[sign]), first, second), _yes(is_true)


_FORMS: dict[tuple[str, Callable[[Speaker, int], tuple[Words, str]]], int] = {  # With their shares, in %.
    ("exist", _exist): 14,
    ("exist", _relation_holds): 3,
    ("count", _count): 17,
    ("count", _count_either): 7,
    ("query", _query): 32,
    ("compare", _compare_attributes): 17,
    ("compare", _compare_counts): 10,
}

"""Questions in the style of CLEVR (Johnson et al., 2017), with exact answers. A scene has to list all its relations."""

import contextlib
import random
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from datagen.core.questions import Question, question_words
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.references import Condition, Group, NoReferent, ReferenceSampler, Tokens, tokens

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


class GroundedQuestion(NamedTuple):
    question: Question
    mentions: dict[int, Group]  # By the place of a word in `question_words`: the objects that it stands for.


def generate_questions(
    objects: Sequence[SceneObject], relations: Iterable[Relation], vocabulary: Vocabulary, count: int, seed: int
) -> list[GroundedQuestion]:
    """`count` questions about a scene. Yes or no is drawn before the question, so its words do not tell the answer."""
    sampler = ReferenceSampler(objects, relations, vocabulary, random.Random(seed))
    return [_one_question(sampler) for _ in range(count)]


def _one_question(sampler: ReferenceSampler) -> GroundedQuestion:
    while True:  # Counting the things of some kind works in any scene.
        kind, form = sampler.rng.choices(list(_FORMS), list(_FORMS.values()))[0]
        hops, unwanted = sampler.rng.choice((0, 1, 1, 2, 2, 3)), sampler.rng.choice(("yes", "no"))
        for attempt in range(_TRIES):
            with contextlib.suppress(NoReferent):
                words, answer = form(sampler, hops if attempt < _TRIES // 2 else min(hops, 1))
                if answer != unwanted:
                    return GroundedQuestion(Question(_text(words), (answer,), kind), _mentions(words))


def _text(words: Tokens) -> str:
    text = " ".join(word for word, _ in words).replace(" ;", ";").replace("a other ", "another ")
    text = re.sub(r"\ba (?=[aeiou])", "an ", text)
    return f"{text[0].upper()}{text[1:]}?"


def _mentions(words: Tokens) -> dict[int, Group]:
    place, mentions = -1, {}
    for (word, group), (following, _) in zip(words, [*words[1:], ("", None)], strict=True):
        place += 0 if (word, following) == ("a", "other") else len(question_words(word))
        if group is not None:
            mentions[place] = group
    return mentions


def _filled(template: str, *parts: Tokens, starred: Group | None = None) -> Tokens:
    words: Tokens = []
    for word in template.split():
        words += parts[int(word)] if word.isdigit() else [(word.lstrip("*"), starred if word[0] == "*" else None)]
    return words


def _yes(is_true: object) -> str:
    return "yes" if is_true else "no"


def _opened(sampler: ReferenceSampler, hops: int) -> tuple[Tokens, Condition | None]:
    """A condition, and now and then an opening that it refers to: "there is a cube;" and "left of it"."""
    if not hops or sampler.rng.random() < 0.8:
        return [], sampler.condition(hops) if hops else None
    words, anchor = sampler.one(hops - 1)
    return _filled("there is a 0 ;", words), sampler.related([("it", frozenset({anchor}))], anchor)


def _exist(sampler: ReferenceSampler, hops: int) -> tuple[Tokens, str]:
    rng, (opening, condition) = sampler.rng, _opened(sampler, hops)
    stated, members = sampler.kind(condition)
    plural, other = rng.random() < 0.5, bool(condition and condition.compared) and rng.random() < 0.5
    noun, clause = sampler.noun(stated, members, plural, other), sampler.clause(condition, plural) if condition else []
    templates = ["are there any 0 1"] if plural else ["is there a 0 1"]
    if plural and not condition:
        templates.append("are any 0 visible")
    if other and not stated and not plural:
        templates = ["is there any 0 1", "is there *anything else 1"]
    return opening + _filled(rng.choice(templates), noun, clause, starred=members), _yes(members)


def _relation_holds(sampler: ReferenceSampler, hops: int) -> tuple[Tokens, str]:
    (words, subject), (others, anchor) = sampler.one(0), sampler.anchor(max(0, hops - 1))
    if subject == anchor:
        raise NoReferent
    members, ((first, _), *rest), _ = sampler.related(others, anchor)
    return _filled("is the 0 1", words, [(first, members & {subject}), *rest]), _yes(subject in members)


def _count(sampler: ReferenceSampler, hops: int) -> tuple[Tokens, str]:
    rng, (opening, condition) = sampler.rng, _opened(sampler, hops)
    stated, members = sampler.kind(condition)
    noun = sampler.noun(stated, members, True, bool(condition and condition.compared) and rng.random() < 0.5)
    rest = tokens("are there")
    if condition:
        rest = sampler.clause(condition, True, True) if rng.random() < 0.8 else rest + sampler.clause(condition, True)
    return opening + tokens(rng.choice(_COUNTINGS)) + noun + rest, str(len(members))


def _count_either(sampler: ReferenceSampler, hops: int) -> tuple[Tokens, str]:
    rng = sampler.rng
    (first, some), (second, more) = (sampler.some(rng.randint(0, min(1, hops))) for _ in range(2))
    stated, pool = sampler.kind(None) if rng.random() < 0.3 else ({}, sampler.everything)
    members = (some | more) & pool
    template = f"{rng.choice(_COUNTINGS)} 0 are {rng.choice(('either', ''))} 1 or 2"
    return _filled(template, sampler.noun(stated, members, True), first, second), str(len(members))


def _query(sampler: ReferenceSampler, hops: int) -> tuple[Tokens, str]:
    name = sampler.rng.choice(sampler.attributes)
    words, target = sampler.one(hops, name)
    if not (answer := getattr(sampler.objects[target], name)):
        raise NoReferent
    template = sampler.rng.choice(_QUERIES + _OWN_QUERIES.get(name, ()))
    return _filled(template.replace("NAME", name), words), answer


def _compare_attributes(sampler: ReferenceSampler, hops: int) -> tuple[Tokens, str]:
    name = sampler.rng.choice(sampler.attributes)
    (first, one), (second, other) = (sampler.one(sampler.rng.randint(0, min(1, hops)), name) for _ in range(2))
    if one == other:
        raise NoReferent
    template, same = (
        sampler.rng.choice(_LIKENESSES + _OWN_LIKENESSES.get(name, ())),
        sampler.alike(other, name) & {one},
    )
    return _filled(template.replace("NAME", name), first, second, starred=same), _yes(same)


def _compare_counts(sampler: ReferenceSampler, hops: int) -> tuple[Tokens, str]:
    (first, some), (second, others) = (sampler.some(sampler.rng.randint(0, min(1, hops))) for _ in range(2))
    sign = sampler.rng.choice(list(_ORDERS))
    is_true = (len(some) > len(others)) - (len(some) < len(others)) == sign
    return _filled(sampler.rng.choice(_ORDERS[sign]), first, second), _yes(is_true)


_FORMS: dict[tuple[str, Callable[[ReferenceSampler, int], tuple[Tokens, str]]], int] = {  # With their shares, in %.
    ("exist", _exist): 14,
    ("exist", _relation_holds): 3,
    ("count", _count): 17,
    ("count", _count_either): 7,
    ("query", _query): 32,
    ("compare", _compare_attributes): 17,
    ("compare", _compare_counts): 10,
}

"""Ways to refer to objects of a scene, such as "small things left of the cube", with what each noun denotes."""

import random
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.synonyms import SYNONYMS

Group = frozenset[int]
Tokens = list[tuple[str, Group | None]]  # Each word, with the objects that it stands for if it is a noun.
_TRIES = 6
_SHARE_OF_SAME, _SHARE_OF_BOTH = 0.25, 0.15  # Of conditions. The others are one relation.


class NoReferent(Exception):
    """The random choices fit no object of the scene, so the caller draws again."""


class Condition(NamedTuple):
    """What follows a noun: "left of the cube", or "the same color as the cube"."""

    members: Group
    words: Tokens
    compared: str | None = None  # The attribute that has to be the same.


def tokens(text: str) -> Tokens:
    return [(word, None) for word in text.split()]


class ReferenceSampler:
    """Draws referring expressions for the objects of one scene."""

    def __init__(
        self, objects: Sequence[SceneObject], relations: Iterable[Relation], vocabulary: Vocabulary, rng: random.Random
    ) -> None:
        self.objects, self.rng, self._vocabulary = objects, rng, vocabulary
        self.everything = frozenset(range(len(objects)))
        # An object without a named colour still has one, so no answer about its scene's colours would be exact.
        labelled = (name for name in ATTRIBUTES if all(getattr(thing, name) for thing in objects))
        self.attributes = [name for name in labelled if len(vocabulary.values(name)) > 1] or ["shape"]
        self._taken = {word for name in ATTRIBUTES for word in vocabulary.values(name)}
        self._true = set(relations)

    def one(self, hops: int, hidden: str | None = None) -> tuple[Tokens, int]:
        """A phrase that fits exactly one object, by way of `hops` others. It does not state the attribute `hidden`."""
        condition = self.condition(hops, hidden) if hops else None
        pool = condition.members if condition else self.everything
        for attempt in range(_TRIES if pool else 0):
            target = self.rng.choice(sorted(pool))
            stated = self._stated(self.objects[target], 0.35 + 0.1 * attempt, hidden, condition)
            if (fitting := self.fitting(stated, pool)) == {target}:
                return self._phrase(stated, fitting, False, condition), target
        raise NoReferent

    def some(self, hops: int, plural: bool = True) -> tuple[Tokens, Group]:
        """A phrase that fits any number of objects."""
        condition = self.condition(hops) if hops else None
        stated, members = self.kind(condition)
        return self._phrase(stated, members, plural, condition), members

    def kind(self, condition: Condition | None) -> tuple[dict[str, str], Group]:
        """Some attributes, most often those of an object that meets the condition, and all that have them."""
        pool = condition.members if condition else self.everything
        if pool and self.rng.random() < 0.75:
            model = self.objects[self.rng.choice(sorted(pool))]
        else:
            model = SceneObject(**{name: self.rng.choice(self._vocabulary.values(name)) for name in self.attributes})  # type: ignore[arg-type]
        stated = self._stated(model, self.rng.choice((0.15, 0.4, 0.6)), None, condition)
        return stated, self.fitting(stated, pool)

    def condition(self, hops: int, hidden: str | None = None) -> Condition:
        chance = self.rng.random()
        if chance < _SHARE_OF_SAME and (name := self.rng.choice(self.attributes)) != hidden:
            words, anchor = self.one(hops - 1, name)
            opening = "made of the same material as" if name == "material" and self.rng.random() < 0.5 else ""
            return Condition(
                self.alike(anchor, name) - {anchor}, tokens(f"{opening or f'the same {name} as'} the") + words, name
            )
        first = self.related(*self.anchor(hops - 1))
        if chance < 1 - _SHARE_OF_BOTH:
            return first
        second, both = self.related(*self.anchor(self.rng.randrange(hops))), self.rng.choice(("both", ""))
        return Condition(first.members & second.members, tokens(both) + first.words + tokens("and") + second.words)

    def anchor(self, hops: int) -> tuple[Tokens, int]:
        words, anchor = self.one(hops)
        return tokens("the") + words, anchor

    def related(self, words: Tokens, anchor: int) -> Condition:
        true = sorted({name for _, name, other in self._true if other == anchor})
        if not self._vocabulary.predicates:
            raise NoReferent
        name = self.rng.choice(true if true and self.rng.random() < 0.85 else self._vocabulary.predicates)
        record = self._vocabulary.predicate(name)
        # A first phrasing that differs from the name is listed twice: the questions of stored seeds depend on it.
        text = self.rng.choice([record.text, *(each for each in record.words if each != name)])
        return Condition(frozenset(i for i in self.everything if (i, name, anchor) in self._true), tokens(text) + words)

    def alike(self, index: int, attribute: str) -> Group:
        return self.fitting({attribute: getattr(self.objects[index], attribute)}, self.everything)

    def fitting(self, stated: dict[str, str], pool: Collection[int]) -> Group:
        return frozenset(i for i in pool if all(getattr(self.objects[i], key) == word for key, word in stated.items()))

    def noun(self, stated: dict[str, str], members: Group, plural: bool, other: bool = False) -> Tokens:
        adjectives = [self._spelling(word) for name, word in stated.items() if name != "shape"]
        noun = self._spelling(stated["shape"]) if "shape" in stated else self.rng.choice(("thing", "object"))
        if plural:
            noun += "es" if noun.endswith(("s", "x", "ch", "sh")) else "s"
        *words, last = " ".join(["other" if other else "", *adjectives, noun]).split()
        return [*tokens(" ".join(words)), (last, members)]

    def clause(self, condition: Condition, plural: bool, is_verb: bool = False) -> Tokens:
        """The condition after a noun, as "that is ..." or bare; or as the sentence's verb."""
        be, have = ("are", "have") if plural else ("is", "has")
        can_have = condition.words[0][0] == "the"
        verbs = [be, have] if can_have else [be]
        openings = verbs if is_verb else [*(f"that {verb}" for verb in verbs), "of" if can_have else ""]
        return tokens(self.rng.choice(openings)) + condition.words

    def _phrase(self, stated: dict[str, str], members: Group, plural: bool, condition: Condition | None) -> Tokens:
        if condition is None:
            return self.noun(stated, members, plural)
        other = bool(condition.compared) and self.rng.random() < 0.3
        return self.noun(stated, members, plural, other) + self.clause(condition, plural)

    def _stated(
        self, thing: SceneObject, share: float, hidden: str | None, condition: Condition | None
    ) -> dict[str, str]:
        names = (name for name in self.attributes if name not in (hidden, condition and condition.compared))
        return {name: word for name in names if self.rng.random() < share and (word := getattr(thing, name))}

    def _spelling(self, word: str) -> str:
        return self.rng.choice([word, *(other for other in SYNONYMS.get(word, ()) if other not in self._taken)])

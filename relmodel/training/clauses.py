"""What a training image is paired with: one true clause, and negative ones."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from datagen.core.errors import require_range
from datagen.core.scene import Relation
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Clause, Phrase
from datagen.language.logic import holds
from datagen.store.rows import Labels
from relmodel.core.flipping import flipped_clause

Term = Clause | str  # What has one energy: a clause, or free text.


@dataclass(frozen=True, kw_only=True)
class Dropout:
    """Conditioning dropout. It leaves things unsaid, so that "a red object" is a condition that the model knows."""

    attribute: float = 0.1  # The probability for each attribute.
    all_but_color: float = 0.2
    relation: float = 0.05  # The probability of naming one object alone, in a scene that has relations.

    def __post_init__(self) -> None:
        for key, share in vars(self).items():
            require_range(key, share, 0, 1)


def true_clause(scene: Labels, dropout: Dropout, rng: random.Random) -> Clause:
    """One of the scene's relations, or one of its objects alone, with some attributes dropped."""
    only_color = rng.random() < dropout.all_but_color

    def phrase(index: int) -> Phrase:
        thing = scene.objects[index]
        kept = ["color"] if only_color else [name for name in ATTRIBUTES if rng.random() >= dropout.attribute]
        shortened = Phrase.of(thing, kept)
        return shortened if any(shortened) else Phrase.of(thing)

    if not scene.relations or rng.random() < dropout.relation:
        return Clause(phrase(rng.randrange(len(scene.objects))))
    subject, predicate, other = rng.choice(scene.relations)
    return Clause(phrase(subject), predicate, phrase(other))


def negative_clauses(
    true: Clause, others: Sequence[Clause], vocabulary: Vocabulary, rng: random.Random
) -> list[Clause]:
    """Two hard negatives: one with another predicate, and one about other objects. `others` are other scenes' clauses.

    Either may happen to hold as well, so a caller checks it with `is_true`.
    """
    if true.predicate is None or true.object is None:
        return [rng.choice(others), true._replace(subject=changed_phrase(true.subject, vocabulary, rng))]
    other_predicates = [flipped_clause(true, vocabulary), true._replace(predicate=rng.choice(vocabulary.predicates))]
    other_objects = [
        rng.choice(others),
        true._replace(subject=changed_phrase(true.subject, vocabulary, rng)),
        true._replace(object=changed_phrase(true.object, vocabulary, rng)),
    ]
    return [rng.choices(other_predicates, weights=(3, 1))[0], rng.choice(other_objects)]


def is_true(clause: Term, scene: Labels, vocabulary: Vocabulary | None = None) -> bool:
    """With `vocabulary`, a relation also counts where the scene lists only its inverse, as a caption does."""
    if isinstance(clause, str):
        return clause in scene.caption.splitlines()
    if clause.object is None:
        return any(map(clause.subject.fits, scene.objects))
    relations = list(scene.relations)
    if vocabulary:
        inverses = ((b, vocabulary.inverse(name), a) for a, name, b in scene.relations)
        relations += [Relation(a, name, b) for a, name, b in inverses if name]
    return holds(clause.alone, scene.objects, relations)


def changed_phrase(phrase: Phrase, vocabulary: Vocabulary, rng: random.Random) -> Phrase:
    """The phrase with another value for one of its stated attributes, if there is any."""
    options = [
        (name, value)
        for name, stated in phrase._asdict().items()
        for value in vocabulary.values(name)
        if stated not in (None, value)
    ]
    return phrase._replace(**dict([rng.choice(options)])) if options else phrase

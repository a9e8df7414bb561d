"""Sentences with their right readings, written in a notation that shares nothing with the parser.

A line is `text => objects; relations`, such as `red cube, sphere; 0 left 1, 0 !behind 1`. A bar separates alternatives,
which may leave out the objects if those stay the same. A question mark means that the text has to be refused.
"""

import itertools
from dataclasses import replace
from pathlib import Path

from datagen.core.predicates import Predicate, Rule
from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS, PREDICATES
from datagen.language.description import Description, Phrase, Statement
from datagen.worlds.catalog import load_config


def _own(name, words, rule, inverse=None, excludes=(), transitive=False):
    return Predicate(name=name, words=words, rule=rule, inverse=inverse, excludes=excludes, transitive=transitive)


_OWN = (
    _own("near", ("near", "next to", "close to", "beside"), Rule(kind="distance", at_most=2.0), "near", ("far",)),
    _own("far", ("far from",), Rule(kind="distance", at_least=4.0), "far", ("near",)),
    _own("larger", ("larger than", "bigger than"), Rule(kind="volume", ratio=1.5), "smaller", ("smaller",), True),
    _own("smaller", ("smaller than",), Rule(kind="volume", ratio=1.5, converse=True), "larger", ("larger",), True),
    _own("facing", ("facing",), Rule(kind="facing", within=30)),
)
OWN_WORDS = replace(CLEVR_WORDS, predicates=(*PREDICATES, *(each.name for each in _OWN), "touching"), records=_OWN)
VOCABULARIES = {"own": OWN_WORDS} | {name: load_config(name).vocabulary for name in ("clevr", "igibson", "blocks")}


def read_cases(path):
    """Each line's world, text and right reading. A line such as `[clevr]` sets the world."""
    for line in Path(path).read_text().splitlines():
        if line.startswith("["):
            world = line.strip("[]")
        elif line and not line.startswith("#"):
            text, reading = line.split(" => ")
            yield world, text, reading


def expected(reading, vocabulary):
    alternatives = []
    for option in reading.split(" | "):
        objects, _, relations = option.rpartition(";") if ";" in option or option[0].isdigit() else (option, "", "")
        if objects:
            phrases = tuple(_phrase(text, vocabulary) for text in objects.split(", "))
        triples = [each.split() for each in relations.split(",") if each]
        statements = (Statement(int(a), name.lstrip("!"), int(b), name[0] == "!") for a, name, b in triples)
        alternatives.append(Description(phrases, tuple(statements), vocabulary))
    return alternatives


def meaning(alternatives, vocabulary):
    """The same for any numbering of the objects, and for a relation and its inverse."""
    return {min(_numberings(each, vocabulary)) for each in alternatives}


def _numberings(description, vocabulary):
    names = [str(phrase) for phrase in description.phrases]
    twins = [[index for index, name in enumerate(names) if name == each] for each in sorted(set(names))]
    for groups in itertools.product(*map(itertools.permutations, twins)):
        order, facts = [index for group in groups for index in group], set()
        for a, name, b, negated in description.statements:
            if name:
                first, second, inverse = order.index(a), order.index(b), vocabulary.inverse(name)
                facts.add(min((name, first, second, negated), (inverse or "~", second, first, negated)))
        yield tuple(sorted(names)), tuple(sorted(facts))


def _phrase(text, vocabulary):
    stated = {name: value for name in ATTRIBUTES for value in vocabulary.values(name) if f" {value} " in f" {text} "}
    assert str(Phrase(**stated)) == text
    return Phrase(**stated)

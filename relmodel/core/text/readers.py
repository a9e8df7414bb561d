"""The part of a network that gives text features. It has no weights; its run's bank is attached to it."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

from datagen.core.errors import RelcError, require
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Clause, Description, Phrase
from datagen.language.parser import parse, require_text
from datagen.store.rows import Labels
from relmodel.core.flipping import flipped_clause
from relmodel.core.text.bank import TextBank, TextSettings

_MOST_COMBINATIONS = 4000


class Reader(nn.Module):
    whitens = True
    bank: TextBank
    anchor: Tensor  # Tells the device.

    def __init__(self, settings: TextSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings, self.vocabulary = settings, vocabulary
        self.register_buffer("anchor", torch.zeros(()), persistent=False)

    def needs(self, scenes: Iterable[Labels], previews: Sequence[str]) -> Iterator[str]:
        """Every text that training will ask for."""
        raise NotImplementedError

    def forward(self, texts: Sequence[str]) -> Tensor:
        return self.bank.features(texts, self.anchor.device)


def reader_of(network: nn.Module) -> Reader | None:
    return next((each for each in network.modules() if isinstance(each, Reader)), None)


class PhraseReader(Reader):
    def __init__(self, settings: TextSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self._options = [(None, *vocabulary.values(name)) for name in ATTRIBUTES]

    def needs(self, scenes: Iterable[Labels], previews: Sequence[str]) -> Iterator[str]:
        """Each object, with any of its attributes left unsaid. A small world has all its combinations too."""
        whole = {Phrase.of(thing) for scene in scenes for thing in scene.objects}
        whole |= {phrase for text in previews for phrase in parse(text, self.vocabulary).phrases}
        phrases = {Phrase(*words) for each in whole for words in itertools.product(*((None, word) for word in each))}
        if math.prod(map(len, self._options)) <= _MOST_COMBINATIONS:
            phrases |= set(itertools.starmap(Phrase, itertools.product(*self._options)))
        yield from map(phrase_text, phrases | {Phrase(shape=shape) for shape in self.vocabulary.shapes})

    def has(self, phrase: Phrase | None) -> bool:
        return phrase is None or phrase_text(phrase) in self.bank

    def of(self, phrases: Sequence[Phrase]) -> Tensor:
        return self(list(map(phrase_text, phrases)))


def phrase_text(phrase: Phrase) -> str:
    return f"a {phrase}"


class SentenceReader(Reader):
    def __init__(
        self, settings: TextSettings, vocabulary: Vocabulary, most_relations: int = 1, flipped: bool = False
    ) -> None:
        """With `flipped`, training also asks for each sentence with its relation turned round."""
        super().__init__(settings, vocabulary)
        self._most_relations, self._flipped = most_relations, flipped

    def needs(self, scenes: Iterable[Labels], previews: Sequence[str]) -> Iterator[str]:
        yield from (str(self.read(text)) for text in previews)
        for sentence in (each for scene in scenes for each in self.sentences(scene)):
            yield str(sentence)
            if self._flipped and isinstance(sentence, Description):
                yield self.text_of(flipped_clause(sentence.clauses[0], self.vocabulary))

    def sentences(self, scene: Labels) -> Sequence[Description | str]:
        """The sentences that the scene is paired with, the same in every epoch."""
        if not scene.relations:
            return scene.caption.splitlines()
        rng, sentences = random.Random(scene.name), []
        for _ in range(self.settings.per_scene):
            by_pair = {frozenset(each[::2]): each for each in rng.sample(scene.relations, len(scene.relations))}
            chosen = list(by_pair.values())[: rng.randint(1, self._most_relations)]
            sentences.append(Description.of(scene.objects, chosen, vocabulary=self.vocabulary))
        return sentences

    def text_of(self, term: Clause | str) -> str:
        """A clause in the vocabulary's own wording, which is how the bank has it."""
        return term if isinstance(term, str) else str(term.described(self.vocabulary))

    def read(self, text: str) -> Description | str:
        """A `Description`, which prints as in training, where the grammar reads the text; or else the text."""
        require_text(text)
        require(text.strip(), "The description is empty.")
        try:
            return parse(text, self.vocabulary)
        except RelcError:
            return " ".join(text.split())

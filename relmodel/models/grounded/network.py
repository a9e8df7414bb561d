"""All that a grounded model has learned."""

from torch import nn

from datagen.core.vocabulary import Vocabulary
from relmodel.core.text.nearest import WordReader
from relmodel.models.grounded.energies import RelationEnergy, SceneEnergy
from relmodel.models.grounded.painter import Painter
from relmodel.models.grounded.perception import Perception
from relmodel.models.grounded.repertoire import Repertoire
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.models.grounded.spaces import BoxSpace, PositionSpace


class GroundedNetwork(nn.Module):
    def __init__(self, settings: GroundedSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        space = BoxSpace() if settings.places == "boxes" else PositionSpace()
        self.predicates = {name: code for code, name in enumerate(vocabulary.predicates)}
        self.repertoire = Repertoire(vocabulary, space)
        self.perception = Perception(settings.perception, vocabulary, space.dimensions)
        self.relations = RelationEnergy(vocabulary, settings.planner.width, space.dimensions)
        self.scene = SceneEnergy(vocabulary, settings.planner.width, space.dimensions)
        self.painter = Painter(settings.painter, vocabulary, settings.image_size, space.dimensions)
        self.reader = WordReader(settings.text, vocabulary) if settings.encoder == "clip" else None

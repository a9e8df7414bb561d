"""All that a grounded model has learned."""

from torch import nn

from datagen.core.vocabulary import Vocabulary
from relmodel.core.text.nearest import WordReader
from relmodel.models.grounded.captions.encoder import LatentEncoder
from relmodel.models.grounded.energies import RelationEnergy, SceneEnergy
from relmodel.models.grounded.layouts import word_counts
from relmodel.models.grounded.painter import Painter
from relmodel.models.grounded.perception import Perception
from relmodel.models.grounded.prior import AttributePrior
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.models.grounded.spaces import BoxSpace, PictureSpace, PositionSpace, Space


class GroundedNetwork(nn.Module):
    def __init__(self, settings: GroundedSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        space: Space = BoxSpace() if settings.places == "boxes" else PositionSpace()
        designs, latent_width = settings.designs, 0
        if settings.supervision == "captions":
            space, designs, latent_width = PictureSpace(), 0, settings.captions.latent_width
        counts, width, side = word_counts(vocabulary, designs), settings.planner.width, settings.image_size
        self.predicates = {name: code for code, name in enumerate(vocabulary.predicates)}
        self.repertoire = AttributePrior(vocabulary, space, designs, latent_width)  # Checkpoints know it by this name.
        self.perception = Perception(settings.perception, counts, space.dimensions)
        self.relations = RelationEnergy(counts, len(self.predicates), width, space.dimensions)
        self.scene = SceneEnergy(counts, width, space.dimensions)
        self.painter = Painter(settings.painter, counts, side, space.dimensions, latent_width)
        self.encoder = LatentEncoder(counts, latent_width, settings.captions.width, side) if latent_width else None
        self.reader = WordReader(settings.text, vocabulary) if settings.encoder == "clip" else None

    @property
    def prior(self) -> AttributePrior:
        return self.repertoire

    @property
    def space(self) -> Space:
        return self.repertoire.space

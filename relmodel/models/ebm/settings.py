"""The settings of `--model ebm`. The defaults are the paper's, and an "aid" is a departure from it."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from datagen.core.errors import require, require_range
from datagen.core.vocabulary import Vocabulary
from relmodel.core.randomness import RandomGenerator
from relmodel.core.text.bank import TextSettings
from relmodel.models.ebm.augmentation import Augmentation
from relmodel.models.ebm.denoising.features import AttributeFeatures, FeatureEncoder, PhraseFeatures, SentenceFeatures
from relmodel.models.ebm.denoising.network import DenoisingNetwork
from relmodel.models.ebm.denoising.settings import DenoisingSettings, DiffusionSettings
from relmodel.models.ebm.network import EnergyNetwork, NetworkSettings
from relmodel.training.clauses import Dropout
from relmodel.training.relation_encoder import Encoder, PhraseEncoder, SentenceEncoder


@dataclass(frozen=True, kw_only=True)
class ChainSettings:
    count: int = 10  # Chains in a training step.
    share: float = 1.0  # An aid, below 1: the other training steps run no chains.
    steps: int = 60
    step_size: float = 300.0  # The paper's lambda. It has to be retuned for any other network or image size.
    step_limit: float = 1.0  # An aid, below 1: the most that a pixel moves in a step.
    noise: float = 0.005
    start: Literal["noise", "mean"] = "noise"  # An aid, "mean": fresh chains start near the mean image.
    start_noise: float = 0.03  # How near.
    fresh_share: float = 0.001  # The others start from the replay buffer.
    replay_size: int = 10_000

    def __post_init__(self) -> None:
        for key in ("count", "steps", "replay_size"):
            require_range(key, getattr(self, key), 1, 100_000)
        for key in ("share", "step_limit", "noise", "start_noise", "fresh_share"):
            require_range(key, getattr(self, key), 0, 1)
        require(self.step_size > 0, "step_size must be above 0.")

    def fresh(self, count: int, mean_image: Tensor, rng: RandomGenerator) -> Tensor:
        """Returns (count, 3, side, side): the starts of chains that do not come from the replay buffer."""
        shape = (count, *mean_image.shape)
        return (
            rng.uniform(shape)
            if self.start == "noise"
            else (mean_image + self.start_noise * rng.normal(shape)).clamp(0, 1)
        )


@dataclass(frozen=True, kw_only=True)
class SamplingSettings:
    rounds: int = 10  # Each is an augmentation and `round_steps` steps.
    round_steps: int = 20
    final_steps: int = 80  # An edit runs only these.
    noise: float = 0.001

    def __post_init__(self) -> None:
        for key in ("rounds", "round_steps", "final_steps"):
            require_range(key, getattr(self, key), 0, 10_000)
        require_range("noise", self.noise, 0, 1)

    @property
    def steps(self) -> int:
        return self.rounds * self.round_steps + self.final_steps


@dataclass(frozen=True, kw_only=True)
class LossWeights:
    """Beside contrastive divergence, whose weight is 1."""

    squares: float = 1.0
    kl: float = 1.0
    entropy: float = 1.0
    ranking: float = 0.0  # An aid.
    restoring: float = 0.0  # An aid: from part of the way between a fresh chain and a real image, a step leads there.

    def __post_init__(self) -> None:
        for key, weight in vars(self).items():
            require_range(key, weight, 0, 1_000_000)


_CONTRASTIVE_KEYS = ("betas", "shift", "data_noise", "network", "chains", "sampling", "augmentation", "loss")


@dataclass(frozen=True, kw_only=True)
class EnergySettings:
    encoder: Literal["learned", "clip", "clip-sentence"] = "learned"
    text: TextSettings = TextSettings()  # For the last two.
    image_size: int = 128  # Pictures are stretched to a square of this side.
    batch_size: int = 10  # Real images in a step. Beyond `chains.count`, the contrastive terms do not see them.
    learning_rate: float = 1e-4
    gradient_limit: float = 0.5
    average_decay: float = 0.999  # Of the EMA of the weights.
    dropout: Dropout = Dropout()

    denoising: DenoisingSettings | None = None  # None: contrastive divergence, the paper's Algorithm 1.
    diffusion: DiffusionSettings = DiffusionSettings()  # The sampler of a run that has `denoising`.

    # Only for contrastive divergence.
    betas: tuple[float, float] = (0.0, 0.9)
    shift: int = 0  # An aid: real images are moved by up to this many pixels.
    data_noise: float = 0.0  # An aid: real images get noise too, so that it does not give the chains away.
    network: NetworkSettings = NetworkSettings()
    chains: ChainSettings = ChainSettings()
    sampling: SamplingSettings = SamplingSettings()
    augmentation: Augmentation = Augmentation()
    loss: LossWeights = LossWeights()

    def __post_init__(self) -> None:
        require(self.learning_rate > 0 and self.gradient_limit > 0, "learning_rate and gradient_limit must be above 0.")
        require_range("average_decay", self.average_decay, 0, 0.999999)
        if self.denoising:
            require_range("image_size", self.image_size, 4, 1024)
            require_range("batch_size", self.batch_size, 1, 4096)
            return
        least_size = 2 ** (len(self.network.towers) - 1) * max(2, self.network.stem_stride)
        require_range("image_size", self.image_size, least_size, 1024)
        require_range("batch_size, which is at least chains.count,", self.batch_size, self.chains.count, 4096)
        for beta in self.betas:
            require_range("betas", beta, 0, 0.999999)
        require_range("data_noise", self.data_noise, 0, 1)
        require_range("shift", self.shift, 0, self.image_size // 2)
        require(self.chains.share == 1 or self.loss.ranking, "chains.share below 1 needs loss.ranking above 0.")

    @property
    def idle_keys(self) -> list[str]:
        """The settings that differ from their defaults, though they belong to the other way of training."""
        keys, defaults = _CONTRASTIVE_KEYS if self.denoising else ("diffusion",), EnergySettings()
        return [key for key in keys if getattr(self, key) != getattr(defaults, key)]

    def new_network(self, vocabulary: Vocabulary) -> EnergyNetwork:
        encoder: Encoder | None = None
        if self.encoder == "clip":
            encoder = PhraseEncoder(vocabulary, self.text)
        elif self.encoder == "clip-sentence":
            encoder = SentenceEncoder(vocabulary, self.text, bool(self.loss.ranking))
        return EnergyNetwork(self.network, vocabulary, self.image_size, encoder)

    def new_denoising_network(self, vocabulary: Vocabulary) -> DenoisingNetwork:
        assert self.denoising
        encoder: FeatureEncoder
        if self.encoder == "clip":
            encoder = PhraseFeatures(vocabulary, self.text)
        elif self.encoder == "clip-sentence":
            encoder = SentenceFeatures(vocabulary, self.text)
        else:
            encoder = AttributeFeatures(vocabulary)
        return DenoisingNetwork(self.denoising, encoder, self.image_size)

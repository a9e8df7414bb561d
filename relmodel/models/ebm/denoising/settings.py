"""The settings of training by denoising, and of its sampler."""

from dataclasses import dataclass

from datagen.core.errors import require, require_range

MAX_SIGMA = 30.0


@dataclass(frozen=True, kw_only=True)
class DenoisingSettings:
    """Sigma is the deviation of the noise, for pixels that run from 0 to 1."""

    widths: tuple[int, int, int] = (32, 64, 96)  # Of the U-Net, at a half, a quarter and an eighth of the side.
    key_width: int = 24  # Of the vector by which a cell is compared with a phrase.
    cell_types: int = 2  # Latent kinds of cell on which a predicate can depend, such as stacked or large.
    log_sigma_mean: float = -0.9  # In training, ln sigma is normal (Karras et al., 2022).
    log_sigma_deviation: float = 1.1
    unconditional_share: float = 0.25  # The chance that the denoiser is told no relation.
    relations: int = 4  # Single relations drawn for each image. The denoiser is told only the first.
    likelihood_weight: float = 0.1  # Of the relations' energies in the loss, beside score matching.
    matrix_rate: float = 0.015  # Muon's. `learning_rate` is Adam's, for all but the weight matrices.
    settling_steps: int = 500  # Both rates fall as 1 / sqrt(1 + step / settling_steps).

    def __post_init__(self) -> None:
        for width in (*self.widths, self.key_width):
            require_range("A width", width, 2, 4096)
        require_range("cell_types", self.cell_types, 1, 8)
        require_range("log_sigma_mean", self.log_sigma_mean, -4, 2)
        require_range("log_sigma_deviation", self.log_sigma_deviation, 0, 4)
        require_range("unconditional_share", self.unconditional_share, 0.01, 0.99)
        require_range("relations", self.relations, 1, 64)
        require_range("likelihood_weight", self.likelihood_weight, 0.001, 1000)
        require_range("settling_steps", self.settling_steps, 1, 10**9)
        require(self.matrix_rate > 0, "matrix_rate must be above 0.")


@dataclass(frozen=True, kw_only=True)
class DiffusionSettings:
    steps: int = 20  # One at each noise level. The levels are evenly spaced in ln sigma.
    sigma_max: float = 1.7  # Times the data's contrast, as are the levels in training.
    sigma_min: float = 0.06
    eta: float = 3.0  # How much of the noise each step draws afresh. 0 is DDIM's step, and 1 is DDPM's.
    score_weight: float = 3.0  # Of each relation's change to the denoiser's score: classifier-free guidance.
    energy_weight: float = 4.0  # Of the gradient of each relation's energy: classifier guidance.

    def __post_init__(self) -> None:
        require_range("steps", self.steps, 2, 10_000)
        require_range("sigma_max", self.sigma_max, 0.02, MAX_SIGMA)
        require_range("sigma_min", self.sigma_min, 0.01, self.sigma_max)
        for key in ("eta", "score_weight", "energy_weight"):
            require_range(key, getattr(self, key), 0, 100)

import torch

from relmodel.core.layers import pixel_grid
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.augmentation import reframed
from relmodel.models.grounded.layouts import Layouts


def test_strong_augmentation_moves_centres_with_their_pixels():
    images = torch.zeros(32, 3, 64, 64)
    images[..., 24:28, 36:40] = 1
    nothing = torch.zeros(32, 1)
    truth = Layouts(*[nothing] * 7, centers=torch.tensor([38 / 64, 26 / 64]).expand(32, 1, 2))
    moved, labels = reframed(images, truth, torch.ones(32), 48, RandomGenerator(0, torch.device("cpu")))
    seen = (moved[:, 0, ..., None] * pixel_grid(48, "cpu")).sum((1, 2)) / moved[:, 0].sum((1, 2))[:, None]
    assert torch.allclose(seen, labels.centers[:, 0], atol=0.01)
    assert 0.2 < (seen[:, 0] < 0.5).float().mean() < 0.8

import numpy as np
import pytest
import torch

from relmodel.models.grounded.prior import AttributePrior
from relmodel.models.grounded.spaces import PositionSpace


@pytest.fixture
def fitted(clevr):
    scenes = list(clevr["train"])
    prior = AttributePrior(clevr.vocabulary, PositionSpace(), designs=3)
    prior.fit_encoding(scenes)
    prior.fit(scenes, scenes)
    return scenes, prior.space, prior.layouts(scenes)


def test_a_frame_is_centred_on_its_object_and_holds_its_box(fitted):
    scenes, space, layouts = fitted
    frames = space.frames(layouts.at(layouts.places))
    centers, half_sizes = frames.centers[layouts.present], frames.half_sizes[layouts.present]
    torch.testing.assert_close(centers, layouts.centers[layouts.present], atol=1e-3, rtol=0)
    corners = np.reshape([thing.box for scene in scenes for thing in scene.objects], (-1, 2, 2)) / (96, 64)
    assert (np.abs(corners - centers[:, None].numpy()) <= half_sizes[:, None].numpy() + 1 / 64).all()


def test_a_centre_and_a_height_give_the_position_back(fitted):
    _, space, layouts = fitted
    places = layouts.places[layouts.present]
    located = space.locate(layouts.centers[layouts.present], places[:, 2:])
    assert (located - places).norm(dim=-1).median() < 0.15  # Cameras differ a little from the usual one.

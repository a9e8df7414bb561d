"""Rendered pixels against their labels."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import datagen
from datagen.store.verify import find_faults


def test_masks_boxes_and_counts_agree(clevr):
    for scene in clevr["train"]:
        assert scene.image.shape == (64, 96, 3)
        assert set(np.unique(scene.mask)) == set(range(len(scene.objects) + 1))
        for number, thing in enumerate(scene.objects, 1):
            rows, columns = np.nonzero(scene.mask == number)
            assert thing.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
            assert thing.pixels == len(rows) >= 10


def test_the_picture_shows_each_colour_under_its_mask(clevr):
    brightest = {"red": 0, "brown": 0, "green": 1, "blue": 2, "purple": 2}
    checked = [
        scene.image[scene.mask == number].mean(0).argmax() == brightest[thing.color]
        for scene in clevr["train"]
        for number, thing in enumerate(scene.objects, 1)
        if thing.color in brightest
    ]
    assert len(checked) > 30 and all(checked)


def test_depth_unprojects_onto_surfaces(clevr):
    for scene in clevr["train"]:
        camera, (row, column) = scene.camera, np.indices(scene.depth.shape) + 0.5
        across, down = (column - scene.width / 2) / camera.focal, (row - scene.height / 2) / camera.focal
        rays = camera.forward + across[..., None] * camera.right - down[..., None] * camera.up
        points = camera.position + rays * scene.depth[..., None]
        assert np.abs(points[scene.mask == 0][:, 2]).max() < 0.01
        for number, thing in enumerate(scene.objects, 1):
            local = Rotation.from_quat(thing.rotation).inv().apply(points[scene.mask == number] - thing.position)
            x, y, z = np.abs(local / thing.extent).T
            reach = {
                "sphere": np.sqrt(x**2 + y**2 + z**2),
                "cube": np.max([x, y, z], 0),
                "cylinder": np.maximum(np.hypot(x, y), z),
            }[thing.shape]
            assert 0.95 < reach.min() <= reach.max() < 1.01


def test_left_is_left_in_the_picture(clevr):
    pairs = [
        (scene.objects[a], scene.objects[b]) for scene in clevr["train"] for a, p, b in scene.relations if p == "left"
    ]
    assert np.mean([a.box[0] + a.box[2] < b.box[0] + b.box[2] for a, b in pairs]) > 0.95


@pytest.mark.parametrize("world", ["igibson", "blocks", "zeroshot"])
def test_each_world_renders_soundly(blender, world):
    data = datagen.build(world, 4, size=(40, 56), image_format="webp", workers=1)
    assert not list(find_faults(data.path))
    assert data.manifest.counts == ({"val": 1, "test": 4} if world == "zeroshot" else {"train": 4, "val": 1, "test": 1})
    assert next(data["test"].rows()).image[8:12] == b"WEBP"
    assert data["test"][0].image.std() > 3

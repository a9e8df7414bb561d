from dataclasses import replace

from datagen.benchmark import bench_world
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Output, Recipe


def test_fidelity_is_measured_against_a_converged_render(blender):
    world = replace(load_config("clevr"), size=(40, 40))
    standard, draft = (bench_world(Recipe(world, Output(quality=name)), 2) for name in ("standard", "draft"))
    assert 25 < draft["psnr"] < standard["psnr"] < 60
    assert standard["psnr"] > 35
    assert 0 < standard["outside_cycles"] < 1
    for row in (standard, draft):
        assert row["psnr"] <= row["tuned_psnr"] < row["psnr"] + 3
    assert draft["tuned_samples"] < standard["tuned_samples"]

from dataclasses import replace
from pathlib import Path

import datagen
import relmodel
from datagen.store.writer import writing
from relmodel.core.run_folder import RunConfig

DESIGNS = [f"mesh-{number}.obj" for number in range(70)]


def test_every_design_has_a_code_of_its_own(clevr):
    world = clevr.manifest.config["world"]
    shapes = {name: shape | {"designs": DESIGNS} for name, shape in world["shapes"].items()}
    config, names = clevr.manifest.config | {"world": world | {"shapes": shapes}}, iter(DESIGNS * 3)
    with writing(Path("data"), replace(clevr.manifest, shards=(), finished=False, config=config)) as writer:
        rows = []
        for row in clevr["train"].rows():
            objects = tuple(replace(thing, design=next(names)) for thing in row.labels.objects)
            rows.append(replace(row, labels=replace(row.labels, objects=objects)))
        writer.add("train", rows)
        writer.finish()
    run = relmodel.train("data", preset="tiny", steps=1, device="cpu")
    scenes = list(datagen.open("data")["train"])
    layouts = relmodel.load(run).network.prior.layouts(scenes)
    assert RunConfig.read(run).settings["designs"] == 70
    assert len(set(layouts.words[layouts.present][:, -1].tolist()) - {0}) == 70

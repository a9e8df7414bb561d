"""What a stored data set and its runs give. Running this file stores the present format: python FILE NEW_FOLDER"""

import contextlib
import json
import shutil
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import datagen
import relmodel
from relmodel.core.run_folder import RunConfig
from relmodel.models.vctree.names import ANSWERER

TEXT = "a red cube left of a blue sphere"
# Narrower than the tiny presets, since they are kept for good.
CONFIGS = {
    "grounded": "image_size = 16\nperception = { image_size = 16, width = 4 }\nplanner = { width = 8, levels = 3 }\n"
    "painter = { sprite_width = 4, width = 4 }",
    "grounded-captions": 'supervision = "captions"\nimage_size = 16\nperception = { image_size = 16, width = 4 }\n'
    "planner = { width = 8, levels = 3 }\npainter = { sprite_width = 4, width = 4 }\n"
    "captions = { width = 2, latent_width = 2, most_objects = 3 }",
    "ebm": "chains = { replay_size = 4 }",
    "scene-graph-gan": "widths = [4, 4]\nlatent_width = 4\ngraph_width = 4",
    ANSWERER: "width = 8\nhops = 1\n"
    "parser = { width = 4, label_width = 4, pair_width = 4, detector = { channels = 8, features = 8 } }",
}


def train(name, steps):
    Path("config.toml").write_text(CONFIGS[name])
    model = name.removesuffix("-captions")
    return relmodel.train("scenes", name, model=model, preset="tiny", steps=steps, config="config.toml", device="cpu")


def contents(folder):
    return {
        name: [
            {key: zlib.crc32(getattr(scene, key).tobytes()) for key in ("image", "mask", "depth")}
            | json.loads(scene["labels"])
            for scene in split
        ]
        for name, split in datagen.open(folder / "scenes").items()
    }


def answers(folder, kind):
    model, scene = relmodel.load(folder / kind, "cpu"), datagen.open(folder / "scenes")["test"][0]
    if kind == ANSWERER:
        return model.scored_graphs(scene.image, scene)["predcls"].probabilities.flatten().tolist()
    pictures = model.generate(TEXT, 2) if kind != "ebm" else scene.image[None]  # Its chains depend on the precision.
    energies = model.energy(scene.image, TEXT).tolist() if kind != "scene-graph-gan" else []
    return [*(pictures.mean((1, 3)) / 255).flatten().tolist(), *energies]


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        datagen.build("clevr", 4, "scenes", val_n=0, test_n=1, size=32, objects=(2, 3), depth=True, questions=2)
        for kind in CONFIGS:
            train(kind, 30)
        results = {"data": contents(Path()), **{kind: answers(Path(), kind) for kind in CONFIGS}}
        Path("results.json").write_text(json.dumps(results) + "\n")
        for run in map(Path, CONFIGS):
            config = RunConfig.read(run)
            replace(config, data=replace(config.data, absolute_path=None)).write(run)
        for litter in [*Path().glob("*/tensorboard"), *Path().glob("*/samples")]:
            shutil.rmtree(litter)
        for litter in [Path("config.toml"), *Path().glob("*/.lock")]:
            litter.unlink()

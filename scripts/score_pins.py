"""How often a pinned centre lies within 5% of the picture of its pin: python scripts/score_pins.py RUN DATA

Each description states two relations of one of DATA's test scenes. Its first object is pinned near where that scene
shows it. The detector judge finds the object in the painted picture, and the mask finds it in the render.
"""

import math
import tempfile

import click
import numpy as np

import datagen
import relmodel
from datagen.language.description import Description
from datagen.language.logic import holds
from relmodel.api.judge_selection import select_judges
from relmodel.evaluation.metrics.intervals import rate

TOLERANCE, JITTER = 0.05, 0.1


@click.command()
@click.argument("run")
@click.argument("path")
@click.option("--n", default=100, help="Descriptions, with one sample each.")
def main(run: str, path: str, n: int) -> None:
    data, model, rng = datagen.open(path), relmodel.load(run), np.random.default_rng(0)
    descriptions, pins, pictures, layouts = [], [], [], []
    for scene in data["test"]:
        if len(pins) == n:
            break
        if len(scene.relations) < 2:
            continue
        relations = [scene.relations[index] for index in rng.choice(len(scene.relations), 2, replace=False)]
        descriptions.append(Description.of(scene.objects, relations, vocabulary=data.manifest.vocabulary))
        shown = np.array(scene.objects[relations[0].subject].center[:2]) / (scene.width, scene.height)
        pins.append((shown + rng.uniform(-JITTER, JITTER, 2)).clip(0, 1))
        pinned = model.pinned({f"the first {descriptions[-1].phrases[0]}": pins[-1]})
        (picture,), (layout,) = pinned.sample_with_layouts(str(descriptions[-1]), [len(pins)])
        pictures.append(picture)
        layouts.append(layout)

    verdicts = select_judges(data).judge(zip(pictures, descriptions, strict=True))
    painted = [
        any(
            description.phrases[0].fits(thing) and math.dist(thing.center[:2], pin) < TOLERANCE
            for thing in verdict.objects
        )
        for verdict, description, pin in zip(verdicts, descriptions, pins, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        renders = list(datagen.render_layouts(layouts, folder, size=64, quality="draft", workers=1)["test"])
    centered = [
        math.dist(np.divide(scene.objects[0].center[:2], (scene.width, scene.height)), pin) < TOLERANCE
        for scene, pin in zip(renders, pins, strict=True)
    ]
    rendered = [
        math.dist(np.reshape(scene.objects[0].box, (2, 2)).mean(0) / (scene.width, scene.height), pin) < TOLERANCE
        for scene, pin in zip(renders, pins, strict=True)
    ]
    met = [holds(each, scene.objects, scene.relations) for each, scene in zip(descriptions, renders, strict=True)]
    click.echo(f"At the pin, painted: {rate(painted)}")
    click.echo(f"At the pin, rendered, by its true centre: {rate(centered)}")
    click.echo(f"At the pin, rendered, by the box of what shows of it: {rate(rendered)}")
    click.echo(f"The description holds, painted: {rate([each.detected for each in verdicts])}")
    click.echo(f"The description holds, rendered: {rate(met)}")


if __name__ == "__main__":
    main()

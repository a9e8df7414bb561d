"""A shot and its picture as a data set's row."""

from dataclasses import replace

import numpy as np

from datagen.core.pictures import encode, mask_extent
from datagen.language.questioning import generate_questions
from datagen.render.renderer import Picture
from datagen.store.rows import Labels, Row
from datagen.worlds.recipe import Recipe
from datagen.worlds.shots import Shot


def make_row(recipe: Recipe, split: str, index: int, shot: Shot, picture: Picture) -> Row:
    """`index` is the scene's."""
    scene, output, (width, height) = shot.scene, recipe.output, recipe.world.size
    place = shot.view * (2 if output.pairs else 1) + shot.twin
    row_id = index * output.rows_per_scene + place
    shown = [picture.mask == number + 1 for number in range(len(scene.objects))]
    posed = generate_questions(
        scene.objects, scene.relations, recipe.world.vocabulary, output.questions, scene.seed + place
    )
    labels = Labels(
        id=row_id,
        name=f"{split}_{row_id:06d}.{output.image_format}",
        width=width,
        height=height,
        objects=tuple(
            replace(thing, box=box, pixels=pixels)
            for thing, (box, pixels) in zip(scene.objects, map(mask_extent, shown), strict=True)
        ),
        relations=scene.relations,
        caption=shot.caption,
        camera=scene.camera,
        directions=scene.camera.directions,
        lights=scene.lights,
        questions=tuple(each.question for each in posed) or None,
        surroundings=scene.surroundings,
    )
    if output.rows_per_scene > 1:
        labels = replace(labels, scene=index, view=shot.view, twin=shot.twin)
    depth = None if picture.depth is None else encode(np.ascontiguousarray(picture.depth), "tiff")
    amodal = None
    if output.amodal:  # Cycles may round the other way at a pixel whose centre lies on an edge.
        wholes = (recipe.silhouette(thing, scene.camera) for thing in scene.objects)
        amodal = tuple(encode(whole | visible) for whole, visible in zip(wholes, shown, strict=True))
    return Row(labels, encode(picture.image, output.image_format), encode(picture.mask), depth, amodal)

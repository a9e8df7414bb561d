"""From a sentence to a 512 px render with masks: the model plans the layout, and Cycles draws it."""

from PIL import Image

import datagen
import relmodel

SENTENCE = "a red metal cube on a blue cylinder, and the cylinder left of a large yellow sphere"

relmodel.generate(SENTENCE, run="pretrained:clevr", n=1, pins=["the red cube=0.3,0.4"], layouts="layouts.jsonl")
scene = datagen.render_layouts("layouts.jsonl", "data/rendered", size=512)["test"][0]

Image.fromarray(scene.image).save("render.png")
for number, thing in enumerate(scene.objects, 1):
    Image.fromarray(scene.mask == number).save(f"mask-{thing.color}-{thing.shape}.png")
    print(f"The {thing.color} {thing.shape} has the box {thing.box} and {thing.pixels:,} pixels.")

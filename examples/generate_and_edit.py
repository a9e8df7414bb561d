"""Makes a picture with the shipped weights, edits it, and reads it back."""

from PIL import Image

import relmodel

LEFT, RIGHT = "a red cube left of a blue sphere", "a red cube right of a blue sphere"

model = relmodel.load("pretrained:clevr")
picture = model.generate(LEFT, n=1, seed=0)[0]
edited = model.edit(picture, RIGHT)
Image.fromarray(edited).save("edited.png")

print("Before:", model.retrieve(picture, [LEFT, RIGHT])[0].description)
print("After:", model.retrieve(edited, [LEFT, RIGHT])[0].description)

parser = relmodel.load("pretrained:parser")
print("Parsed:", parser.parse(edited).description)
print("The cube is", parser.ask(edited, "What color is the cube?"))

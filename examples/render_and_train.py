"""The main job, at a size that takes a minute and learns nothing. Raise `n`, and use the cpu or gpu preset."""

from torch.utils.data import DataLoader

import datagen
import relmodel

data = datagen.build("clevr", n=40, test_n=20, size=32, out="data/small")
batch = next(iter(DataLoader(data["train"], batch_size=4)))
print("A batch:", tuple(batch["image"].shape), batch["caption"][0])

run = relmodel.train(data, preset="tiny", steps=10)
for row in relmodel.evaluate(relmodel.load(run), data, ["flipped"], n=10):
    print(f"{row['task']}: {row['value']:.0%} of {row['n']}, where chance is {row['chance']:.0%}")

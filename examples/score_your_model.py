"""Scores a model of your own under the shipped judges. This one draws only the floor."""

import numpy as np

import datagen
import relmodel


class Floor:
    def generate(self, description: str, n: int, seed: int) -> np.ndarray:
        return np.full((n, 64, 64, 3), 120, np.uint8)


data = datagen.build("clevr", n=1, test_n=20, size=64, out="data/held-out")
for row in relmodel.evaluate(Floor(), data, ["generation"], relations=[1], n=10, out="report"):
    if row["metric"] in ("accuracy", "ceiling"):
        print(f"{row['run']}: {row['value']:.0%}")

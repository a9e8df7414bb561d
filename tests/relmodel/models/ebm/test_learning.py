from pathlib import Path

import relmodel
from support.squares import columns, squares

# The paper's algorithm at a small size: chains from noise and replay, the KL and entropy terms, and no aid.
SMALL = """
image_size = 16
batch_size = 16
learning_rate = 1e-3
average_decay = 0.95
network = { towers = ["D16 D16"], attribute_width = 8, condition_width = 16 }
chains = { count = 16, steps = 10, step_size = 30.0, replay_size = 256, fresh_share = 0.05 }
sampling = { rounds = 0, final_steps = 100 }
augmentation = { least_area = 1.0, color_strength = 0.0 }
dropout = { attribute = 0, all_but_color = 0, relation = 0 }
loss = { entropy = 0.1 }
"""


def test_algorithm_1_alone_learns_two_squares():
    data = squares(Path("squares"), {"train": 250, "test": 100})
    Path("small.toml").write_text(SMALL)
    model = relmodel.load(relmodel.train(data, preset="paper", config="small.toml", steps=400, device="cpu"), "cpu")

    assert relmodel.evaluate(model, data, ["flipped"], n=100)[0]["value"] >= 0.9
    for predicate, order in (("left", ["red", "blue"]), ("right", ["blue", "red"])):
        places = map(columns, model.generate(f"a red square {predicate} of a blue square", 20))
        assert sum(sorted(place, key=place.get) == order for place in places) >= 15

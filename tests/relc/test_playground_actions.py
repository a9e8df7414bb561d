import re
from types import SimpleNamespace

import numpy as np
import pytest

from datagen.core.scene import Relation, SceneObject
from relc.playground import actions
from support.readings import OWN_WORDS

RUN = "pretrained:clevr"


@pytest.mark.parametrize(
    ("text", "ticked"),
    [
        ("a cube left of a sphere and a cylinder", ["a cube left of a sphere", "a cylinder", "all of these at once"]),
        ("a cube left or right of a sphere", ["either a cube left of a sphere; or the cube right of the sphere"]),
    ],
)
def test_statements_are_ticked_one_by_one_and_a_choice_as_a_whole(text, ticked):
    page = actions.Actions([RUN], None, "cpu")._judged(RUN, text, [np.zeros((64, 64, 3), np.uint8)], ["Empty"])
    assert re.findall(r"<b>✗</b> (.*?)</div>", page) == ticked


def test_browsing_prints_a_worlds_own_wording(monkeypatch):
    objects = [SceneObject(shape="cube"), SceneObject(shape="sphere")]
    scene = SimpleNamespace(id=0, caption="", objects=objects, relations=[Relation(0, "larger", 1)])
    data = SimpleNamespace(path="data", vocabulary=OWN_WORDS, split=lambda name: [scene])
    monkeypatch.setattr(actions, "annotated", lambda scene: np.zeros((8, 8, 3), np.uint8))
    assert "<div>a cube larger than a sphere</div>" in actions.Actions([RUN], data, "cpu").browse("train", 1)

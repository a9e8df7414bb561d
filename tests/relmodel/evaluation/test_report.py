"""The reasons for failures, and the page that shows them."""

import shutil

import numpy as np
import pytest

from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.parser import parse
from relmodel.core.judging import Detections
from relmodel.evaluation.definitions import define
from relmodel.evaluation.judges import Verdict
from relmodel.evaluation.metrics.failures import by_predicate, count_failures, faults
from relmodel.evaluation.metrics.intervals import rate
from relmodel.evaluation.report import render_report
from relmodel.evaluation.runner import JobResult
from relmodel.evaluation.tasks import TASKS
from relmodel.evaluation.tasks.context import Example

CUBE, SPHERE = "large red metal cube", "small blue rubber sphere"
TEXT = f"a {CUBE} left of a {SPHERE}"


def seen(*phrases, text=TEXT, gap=0.2):
    """The verdict on a picture with these objects, from left to right."""
    objects = tuple(
        SceneObject(shape, size, color, material, center=(0.3 + gap * index, 0.5, 0.5))
        for index, (size, color, material, shape) in enumerate(map(str.split, phrases))
    )
    relations = tuple(Relation(a, "left", b) for b in range(len(objects)) for a in range(b))
    return Verdict(parse(text, CLEVR_WORDS), Detections(objects, relations, frozenset(CLEVR_WORDS.predicates)), None)


RIGHT, SWAPPED, LONE = seen(CUBE, SPHERE), seen(SPHERE, CUBE), seen(CUBE, "large green metal cylinder")
RUBBER = seen("large red rubber cube", SPHERE)


def test_each_failure_has_its_reason():
    assert faults(RIGHT) == []
    assert faults(SWAPPED) == [("false_relation", TEXT, (1, 0))]
    assert faults(RUBBER) == [("wrong_attribute", "rubber, not metal", (0,))]
    assert faults(LONE) == [("missing_object", f"no {SPHERE}", ())]
    assert [each.reason for each in faults(seen())] == ["missing_object"] * 2
    assert [each.reason for each in faults(seen(CUBE, text="a cube left of another cube"))] == ["missing_object"]
    assert faults(seen(CUBE, SPHERE, text="a cube not left of a sphere"))[0].text == "a cube not left of a sphere"
    apart = seen(
        SPHERE,
        CUBE,
        "small green rubber cylinder",
        SPHERE,
        text="a cube left of a sphere and the sphere left of a cylinder",
    )
    assert [each.reason for each in faults(apart)] == ["false_relation"]


def test_a_predicate_is_not_blamed_for_an_object():
    verdicts = [RIGHT, SWAPPED, RUBBER, RUBBER, LONE]
    assert count_failures(verdicts) == {"missing_object": 1, "wrong_attribute": 2, "false_relation": 1}
    assert by_predicate(verdicts) == {"left": rate([True, False])}


def test_metrics_are_defined():
    for name, task in TASKS.items():
        assert define(name, task.metric).text, f"Define {name}'s metrics in relc_assets/metrics.toml."
    assert "classifier" in define("judge", "classifier_ceiling").text
    assert define("questions", "accuracy_compare_integer").title == "Accuracy: compare integer"
    assert define("mine", "score") == ("score", "")


@pytest.fixture(scope="module")
def report():
    verdicts = [RIGHT, SWAPPED, RUBBER, LONE, seen(*[SPHERE] * 10, gap=0.01)]
    examples = [Example([np.full((64, 64, 3), 147, np.uint8)], each) for each in verdicts]
    shared = {"data": "data/" + "deep/" * 20, "split": "test", "judges": ["pretrained:judge-clevr"]}
    made = {"task": "generation", "metric": "accuracy", "run": "runs/" + "long" * 20, **shared}
    made |= rate([each.passed for each in verdicts])
    made |= {"failures": count_failures(verdicts), "by_predicate": by_predicate(verdicts)}
    real = {"task": "judge", "metric": "ceiling", "run": "real scenes", **rate([True] * 7 + [False]), **shared}
    return render_report(
        [JobResult([made | {"relations": count}], examples) for count in (1, 2, 3)]
        + [JobResult([real | {"relations": count}], []) for count in (1, 2, 3)]
    )


def test_it_opens_with_the_accuracy_beside_the_ceiling_and_gives_reasons(report):
    opening, _, rest = report.partition("Why pictures fail")
    assert all(part in opening for part in ("20.0%", "87.5%", define("generation", "accuracy").text))
    assert "Wrong attribute (1):</b> rubber, not metal" in rest and f"Object missing:</b> no {SPHERE}" in rest


def test_it_fits_a_phone_and_no_number_covers_a_picture_or_another(report):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.set_content(report)
        overflows = page.evaluate(
            "[document.documentElement, ...document.querySelectorAll('.wide')].map(e => e.scrollWidth - e.clientWidth)"
        )
        crowded = page.locator("details[open] .marked").last
        picture, *numbers = (each.bounding_box() for each in crowded.locator("img, b").all())
        browser.close()
    assert not any(overflows) and len(numbers) == 10
    assert all(each["y"] >= picture["y"] + picture["height"] - 0.5 for each in numbers)
    assert min(np.diff([each["x"] for each in numbers])) >= numbers[0]["width"] - 0.5

import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import relmodel
from datagen import RelcError
from datagen.core.pictures import read_picture, resize, write_picture
from datagen.language.parser import parse
from datagen.worlds.catalog import load_config
from relmodel.api.load import load_any
from support.commands import refusal, relc, relc_json

CUBE, BALL, CAN = "large red rubber cube", "large blue metal sphere", "small green rubber cylinder"
LEFT, RIGHT = f"a {CUBE} left of a {BALL}", f"a {CUBE} right of a {BALL}"
SCENE = f"{LEFT} and a {CAN}"


@pytest.fixture(scope="module")
def model():
    return relmodel.load("pretrained:clevr", "cpu")


@pytest.fixture(scope="module")
def picture(model):
    return model.generate(SCENE)[0]


def passes(pictures, text, world="clevr"):
    """The share of pictures in which the detector finds that the description holds."""
    judge = load_any(f"pretrained:judge-{world}", "cpu")
    return np.mean(
        [
            reading.satisfies(parse(text, judge.vocabulary))
            for reading in judge.read(list(pictures), load_config(world).rules)
        ]
    )


@pytest.mark.parametrize(
    ("world", "text", "false"),
    [
        ("clevr", f"{LEFT} and the sphere behind a {CAN}", RIGHT),
        ("clevr", "a red cube not behind a blue thing", "a red cube behind a blue thing"),
        ("clevr", "a small sphere on a large cube", "a small sphere left of a large cube"),
        ("igibson", "a sofa left of a stool", "a sofa right of a stool"),
        ("blocks", "a red block on a blue block", "a red block under a blue block"),
    ],
)
def test_pictures_show_what_was_asked(world, text, false):
    pictures = relmodel.load(f"pretrained:{world}", "cpu").generate(text, 24)
    assert pictures.shape == (24, 128, 128, 3)
    assert passes(pictures, text, world) >= 0.85 and passes(pictures, false, world) <= 0.1


def test_a_picture_depends_on_its_seed_and_not_on_its_batch(model):
    together = model.generate(SCENE, n=20, seed=5).astype(int)
    for index in (0, 7, 18):
        assert np.abs(together[index] - model.generate(SCENE, seed=5 + index)[0]).max() <= 1
    assert np.abs(together[1] - together[0]).max() > 50


def test_best_of_keeps_the_lowest_energy(model):
    plain, best = (model.energy(model.generate(SCENE, 6, best_of=tries), SCENE) for tries in (1, 4))
    assert (best <= plain + 1e-3).all() and best.sum() < plain.sum()


def test_energies_add_and_a_denial_is_the_complement(model, picture):
    def energy(text):
        return model.energy(picture, text)[0]

    assert energy(f"{RIGHT} and a {CAN} and {RIGHT}") == pytest.approx(energy(RIGHT) + energy(f"a {CAN}"))
    assert energy(LEFT) < 0.3 and energy(RIGHT) > 2
    assert np.exp(-energy(LEFT)) + np.exp(-energy(LEFT.replace("left", "not left"))) == pytest.approx(1, abs=0.15)
    assert energy(f"a {CUBE} not left of a yellow cylinder") > 2  # Both objects have to be there.


def test_ranking_takes_one_pass_however_many_candidates(model, picture):
    passes_made = []
    texts = [
        f"a {color} thing {name} a {BALL}" for color in model.vocabulary.colors for name in model.vocabulary.predicates
    ]
    with model.network.perception.register_forward_hook(lambda _, given, said: passes_made.append(len(given[0]))):
        matches = model.retrieve(picture, texts)
    assert passes_made == [1] and len(matches) == 80
    assert dict(matches)[f"a red thing left a {BALL}"] < 0.3


def test_edits_of_renders_are_scored_well(model, judged):
    rows = relmodel.evaluate(model, judged, tasks=["editing"], relations=[1], n=30)
    scores = {row["metric"]: row["value"] for row in rows}
    assert scores["accuracy"] >= 0.8 and scores["preserved"] >= 0.8


def test_an_edit_keeps_the_size_and_most_pixels(model, picture):
    given = resize(picture, (300, 200))
    edited = model.edit(given, RIGHT)
    assert edited.shape == given.shape and 0.5 < (edited == given).all(-1).mean() < 0.99
    assert passes([resize(edited, (128, 128))], f"{RIGHT} and a {CAN}") == 1


def test_an_edit_changes_nothing_where_the_description_holds(model, picture):
    assert (model.edit(picture, LEFT) == picture).all()


def test_an_edit_adds_what_is_missing(model, picture):
    wish = f"a small yellow metal cube behind a {CUBE}"
    assert passes([picture], wish) == 0
    assert passes([model.edit(picture, wish, seed) for seed in range(4)], f"{wish} and a {BALL} and a {CAN}") >= 0.75


def test_an_edit_fills_an_empty_picture(model):
    empty = np.full((128, 128, 3), 150, np.uint8)
    assert passes([model.edit(empty, LEFT, seed) for seed in range(4)], LEFT) >= 0.75


def test_pictures_are_read_as_a_person_sees_them(model, picture):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(resize(picture, (400, 300))).rotate(90, expand=True).save("turned.jpg", exif=exif, quality=90)
    Image.fromarray(picture).convert("RGBA").save("alpha.png")
    Image.fromarray(picture).convert("L").save("gray.png")
    for name in ("turned.jpg", "alpha.png", "gray.png"):
        (best, _) = model.retrieve(name, ["a cube right of a sphere", "a cube left of a sphere"])
        assert best.description == "a cube left of a sphere"
    assert model.edit("turned.jpg", RIGHT).shape == (300, 400, 3)


def test_too_many_objects(model):
    with pytest.raises(RelcError, match="names 13 objects, and this model can place 12 at most"):
        model.generate("a cube" + " and another cube" * 12)


def test_a_fresh_install_generates_films_and_explains():
    made = relc(
        "generate", "a red cube left of a blue sphere", "--out", "out", "--grid", "grid.png", "--gif", "film.gif"
    )
    assert "uses the shipped weights pretrained:clevr" in made.stderr
    with Image.open("film.gif") as film:
        first = np.array(film.convert("RGB"), int)
        film.seek(film.n_frames - 1)
        last, grid = np.array(film.convert("RGB"), int), read_picture(Path("grid.png"))
        assert film.n_frames > 10 and np.abs(last - grid).mean() < 2 < np.abs(first - grid).mean()

    candidates = ("-c", "a cube right of a sphere", "-c", "a cube left of a sphere and a blue thing")
    best, _ = relc_json("retrieve", "out/00000.png", *candidates, "--explain", "why.png")["results"]
    assert "left" in best["description"]
    height, width, _ = read_picture(Path("why.png")).shape
    assert 1.7 < width / height < 2  # A captioned panel for each of the two statements.


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (
            "generate 'a red cube left of a sofa'",
            "'sofa': it is from another world than this model's. Use --run pretrained:igibson.",
        ),
        (
            "edit scene.png 'a sphere' --run pretrained:blocks",
            "Use --run pretrained:clevr or pretrained:clevr-captions.",
        ),
        ("retrieve scene.png -c 'a stool'", "Description 1: Unknown word 'stool'"),
        ("generate 'a cube left of a ball and the ball not right of the cube'", "denies that too"),
        ("generate 'a cube' --best-of 0", "--best-of must be between"),
        ("generate 'a cube' --gif film.png", "End its name in .gif"),
        ("retrieve scene.png -c 'a cube' --explain scene.png", "would overwrite"),
    ],
)
def test_mistakes(picture, command, message):
    write_picture(Path("scene.png"), picture)
    assert message in refusal(*shlex.split(command))
    assert [path.name for path in Path().iterdir()] == ["scene.png"]

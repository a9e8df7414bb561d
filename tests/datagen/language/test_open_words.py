import json

import pytest

from datagen import RelcError
from datagen.language.open_words import reworded, with_nouns
from datagen.language.parser import parse
from support.readings import OWN_WORDS


def read(text):
    return parse(text, with_nouns(OWN_WORDS, [text]))


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("A dog is sitting on a red box.", "a dog above a red box"),
        ("a photo of a hot dog right of a dining table", "a hot dog right of a dining table"),
        ("a TV stand next to a standing lamp", "a tv stand near a standing lamp"),
        ("a cat and a dog stand near a picture", "a cat near a picture and a dog near the picture"),
        ("Two knives. A bus is behind the knives.", "a bus behind a knife and the bus behind another knife"),
        ("dog left of cat", "a dog left of a cat"),
    ],
)
def test_any_noun_can_be_read(text, reading):
    assert str(read(text)) == reading


@pytest.mark.parametrize(
    "text",
    [
        "two dogs playing",
        "two dogs play near a tree",
        "a dog runs near a tree",
        "a car parked behind a house",
        "children play near a tree",
        "a man riding horse",
        "a street at night",
        "a cat asleep on a bed",
        "the dog is big and fluffy",
        "a young and happy dog",
        "a dog next to a fluffy one",
        "a man with a hat",
    ],
)
def test_free_text_is_no_noun(text):
    with pytest.raises(RelcError):
        read(text)


def test_rewording_keeps_the_grammar_around_a_phrase():
    text = "There's a lamp; two crimson crates aren't on the lamp's left"
    nearest = {"lamp": "sphere", "crimson crate": "red cube"}
    description = parse(reworded(text, OWN_WORDS, lambda phrase: nearest[phrase.noun]), OWN_WORDS)
    assert str(description) == "a red cube not left of a sphere and another red cube not left of the sphere"


def test_the_position_prompts_of_geneval_and_visor_are_read(real_data):
    lines = map(json.loads, (real_data / "geneval/evaluation_metadata.jsonl").read_text().splitlines())
    cases = [(each["prompt"], [one["class"] for one in each["include"]]) for each in lines if each["tag"] == "position"]
    prompts = json.loads((real_data / "visor/prompts.json").read_text())
    cases += [(each["text"], each["obj_1_attributes"] + each["obj_2_attributes"]) for each in prompts]
    assert len(cases) == 200
    for text, nouns in cases:
        description = read(text)
        assert {str(phrase) for phrase in description.phrases} == set(nouns), text
        assert len(description.relations) == 1

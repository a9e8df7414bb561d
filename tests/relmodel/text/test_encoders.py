import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import relmodel
from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.open_words import with_nouns
from datagen.language.parser import parse
from relmodel.core.text import models
from relmodel.core.text.bank import TextBank, TextSettings
from relmodel.core.text.nearest import WordReader
from support.commands import refusal, relc

CPU = torch.device("cpu")


def train(data, encoder, text_model, *more, model="ebm", steps=2):
    options = ("--model", model, "--encoder", encoder, "--preset", "tiny", "--steps", steps, "--out", "runs/a")
    return relc("train", "--data", data, *options, *["--text-model", text_model] * bool(text_model), *more)


def test_leaving_out_the_padding_changes_no_feature(clip):
    import open_clip

    texts = ["a large red cube left of a small blue sphere", "a cube", "word " * 100, "é"]
    network = open_clip.create_model_from_pretrained(f"local-dir:{clip}")[0].eval()
    for some in (texts, texts[:2]):
        whole = network.encode_text(open_clip.tokenize(some), normalize=True)
        torch.testing.assert_close(models.text_model(clip, CPU).features(some), whole)


def test_a_new_text_gets_the_features_that_it_would_have_been_stored_with(clip):
    texts = [f"a {color} {shape}" for color in CLEVR_WORDS.colors for shape in CLEVR_WORDS.shapes]
    bank = TextBank.computed(TextSettings(model=clip), texts, True, CPU, lambda *_: None)
    assert "A RED CUBE" not in bank
    torch.testing.assert_close(*bank.features(["a red cube", "A RED CUBE"], CPU), atol=0.01, rtol=0)


@pytest.mark.parametrize("encoder", ["clip", "clip-sentence"])
def test_a_run_goes_on_without_its_text_model(toy, clip, encoder):
    shutil.copytree(clip, "mine")
    Path("c.toml").write_text("loss = { ranking = 1.0 }")
    train(toy.path, encoder, "mine", "--config", "c.toml")
    picture, model = toy["test"][0].image, relmodel.load("runs/a")
    crimson, azure = (model.energy(picture, f"a {word} box left of a blue square") for word in ("crimson", "azure"))
    assert crimson != azure
    assert "runs/a reads text with mine." in relc("eval", "--task", "flipped", "--n", 2).stdout

    shutil.rmtree("mine")
    models.text_model.cache_clear()
    assert "30 steps" in train(toy.path, encoder, "mine", "--config", "c.toml", steps=30).stderr


def test_only_the_sentence_encoder_takes_free_text(toy, clip):
    text = "Two squares, far from each other; the red one leads the way home"
    train(toy.path, "clip-sentence", clip)
    relc("generate", text, "--n", 1)
    assert "empty" in refusal("generate", " ")
    shutil.rmtree("runs")
    train(toy.path, "clip", clip)
    assert "known relation" in refusal("generate", "a square jumps very high toward a blue square")


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("a large crimson box left of a sphere", ["large crimson box", "sphere"]),
        ("There's a red toy car that isn't behind an old cube", ["red toy car", "old cube"]),
        ("a shiny ball, and a TEA-POT on a block", ["metal sphere", "tea pot", "cube"]),
    ],
)
def test_unknown_words_join_their_phrase(text, phrases):
    assert list(map(str, parse(text, with_nouns(CLEVR_WORDS, [text])).phrases)) == phrases


def test_the_grounded_model_puts_unknown_words_into_its_own(toy, clip, monkeypatch):
    class Thesaurus(models.TextModel):
        def _encode(self, texts):
            groups = [("red", "crimson"), ("blue", "azure"), ("green",), ("square", "box")]
            return torch.tensor([[float(any(word in text for word in group)) for group in groups] for text in texts])

    monkeypatch.setattr("relmodel.core.text.bank.text_model", lambda *_: Thesaurus())
    train(toy.path, "clip", clip, model="grounded")
    model, picture = relmodel.load("runs/a"), toy["test"][0].image
    theirs, ours = "a crimson box left of an azure thing", "a red square left of a blue object"
    assert model.energy(picture, theirs) == model.energy(picture, ours)
    assert np.array_equal(model.generate(theirs), model.generate(ours))
    assert "Reading 'crimson box' as 'red square'." in relc("generate", theirs, "--n", 1).stderr


@pytest.mark.soak
def test_clip_itself_knows_a_crimson_box():
    reader = WordReader(TextSettings(), CLEVR_WORDS)
    reader.bank = TextBank.computed(reader.settings, reader.needs([], []), reader.whitens, CPU, lambda *_: None)
    text = "a crimson box left of a huge golden orb and the box behind a turquoise tube"
    assert reader.in_known_words(text) == "a red cube left of a large yellow sphere and the cube behind a cyan cylinder"


@pytest.mark.parametrize("encoder", ["learned", "clip", "clip-sentence"])
def test_visual_genome_trains_and_generates(real_data, clip, encoder):
    relc("data", "import", "visual-genome", real_data / "visual-genome/v1.2", "--out", "vg")
    Path("c.toml").write_text("loss = { ranking = 1.0 }")
    train("vg", encoder, encoder != "learned" and clip, "--config", "c.toml")
    relc("generate", "a computer monitor on a desk", "--n", 1, "--out", "made")
    assert Path("made/00000.png").is_file()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--encoder clip --text-model empty", "empty has no weights"),
        ("--text-model empty", "needs --encoder clip"),
        ("--model stylegan2 --encoder clip", "--encoder does not apply to --model stylegan2"),
        ("--model grounded --encoder clip-sentence", "clip-sentence"),
    ],
)
def test_mistakes(toy, clip, options, message):
    Path("empty").mkdir()
    assert message in refusal("train", "--data", toy.path, "--preset", "tiny", *options.split())
    assert not list(Path().glob("runs/*/*.safetensors"))


def test_a_failed_download_is_an_error(toy, clip, monkeypatch):
    def fail(*_, **__):
        raise OSError("The hub cannot be reached.")

    monkeypatch.setattr("open_clip.create_model_from_pretrained", fail)
    message = refusal("train", "--data", toy.path, "--preset", "tiny", "--encoder", "clip-sentence")
    assert f"{models.CLIP} could not be loaded" in message
    assert "cannot be reached" in message

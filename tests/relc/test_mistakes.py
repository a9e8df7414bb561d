"""A user's mistake gets one message and exit code 2, and writes nothing."""

import shlex
from pathlib import Path

import pytest
import torch

from datagen.core.pictures import write_picture
from support.commands import refusal


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("datagen", "Name a world"),
        ("datagen clever", "Did you mean 'clevr'"),
        ("datagen clevr --n 0", "--n must be between 1 and"),
        ("datagen clevr --size 5000", "between 16 and 4,096"),
        ("datagen clevr --size 3x", "not of the form"),
        ("datagen clevr --objects 1-100", "between 1 and 64"),
        ("datagen clevr --objects 4-2", "least to most"),
        ("datagen blocks --objects 5", "distinct colours"),
        ("datagen clevr --where 'a pink cube'", "Unknown word 'pink'"),
        ("datagen clevr --where 'a cube left of a ball, the ball left of the cube'", "cannot hold"),
        ("datagen clevr --config nowhere.toml", "nowhere.toml does not exist"),
        ("datagen clevr --out notes.png", "is a file"),
        ("data show nowhere", "nowhere does not exist"),
        ("data verify .", "has no manifest.json"),
        ("data import clevr .", "has no scenes/"),
        ("data import npz nowhere.npz", "does not exist"),
        ("data export npz {data}", "has codes only for"),
        ("train", "data/clevr does not exist. Make one with 'relc datagen'"),
        ("train --data {data} --model ebn", "Did you mean 'ebm'"),
        ("train --data {data} --minutes 0", "minutes must be above 0"),
        ("train --data {data} --config typo.toml", "Did you mean 'learning_rate'"),
        ("eval", "data/clevr does not exist"),
        ("eval --run nowhere", "nowhere does not exist"),
        ("eval --run {run} --n 0", "--n must be between"),
        ("eval --run {run} --task retreival", "Did you mean 'retrieval'"),
        ("eval --run {run} --zero-shot", "does not know 'gray'"),
        ("eval --run pretrained:judge-clevr", "is a judge, not a model"),
        ("eval --run pretrained:judge-clever", "Did you mean 'pretrained:judge-clevr'"),
        ("eval --run {run} --task generation --judge {run}", "is no judge"),
        ("eval --run {run} --task generation --judge pretrained:judge-clevr", "does not know 'square'"),
        ("eval --run {run} --task generation --relations 4", "has 4 suitable relations"),
        ("eval --data {data} --images nowhere", "nowhere does not exist"),
        ("eval --data {data} --images . --prompts notes.png", "not JSON Lines"),
        ("generate 'a red sqare' --run {run}", "Did you mean 'square'"),
        ("generate 'a square' --run {run} --n 0", "--n must be between"),
        ("generate 'a square' --run {run} --grid grid.txt", "End its name in .png"),
        ("generate 'a square' --run {run} --gif film.gif", "Only the grounded model can film"),
        ("retrieve scene.png -c 'a square' --run {run} --explain why.png", "Only the grounded model can explain"),
        ("edit notes.png 'a square' --run {run}", "notes.png is not an image"),
        ("edit scene.png 'a square' --run {run} --out scene.png", "would overwrite"),
        ("retrieve scene.png --run {run}", "nothing to rank"),
        ("retrieve scene.png --captions notes.png --run {run}", "notes.png, line 2: Unknown word"),
    ],
)
def test_mistakes(toy, toy_run, command, message):
    Path("notes.png").write_text("a square\nand some notes")
    Path("typo.toml").write_text("learning_rat = 1")
    write_picture(Path("scene.png"), toy["test"][0].image)
    assert message in refusal(*(word.format(data=toy.path, run=toy_run) for word in shlex.split(command)))
    assert sorted(path.name for path in Path().iterdir()) == ["notes.png", "scene.png", "typo.toml"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="This machine has a GPU.")
def test_cuda_without_a_gpu(toy):
    assert "Use --device cpu" in refusal("train", "--data", toy.path, "--device", "cuda")


def test_training_on_a_damaged_shard(toy, copy):
    shard = sorted(copy(toy.path).glob("train/*"))[-1]
    shard.write_bytes(b"")
    assert f"{shard} is damaged" in refusal("train", "--data", shard.parents[1])
    assert not Path("runs").exists()

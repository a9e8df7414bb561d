"""A set grows without harm to those who read it, and at a cost for each shard that does not grow."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import datagen
from datagen import RelcError
from datagen.core.predicates import BUILT_IN
from datagen.store.dataset import Dataset
from datagen.store.manifest import JOURNAL_NAME, Manifest
from datagen.store.verify import find_faults
from datagen.store.writer import writing

RELEASED = Path(__file__).parents[2] / "compatibility" / "format-1" / "scenes"


@pytest.fixture
def grow(toy):
    """Gives the set in `folder` the toy set's first `count` scenes, in shards of 40."""
    rows = list(toy["train"].rows())

    def grow(count, folder=Path("set"), finish=True):
        with writing(folder, replace(toy.manifest, shards=(), finished=False)) as writer:
            for start in range(writer.manifest.counts.get("train", 0) // 40 * 40, count, 40):
                writer.add("train", rows[start : min(count, start + 40)])
            if finish:
                writer.finish()
        return datagen.open(folder)

    return grow


def test_an_open_set_keeps_its_scenes_while_it_is_extended(grow):
    used, unused = grow(30)["train"], datagen.open("set")["train"]
    assert used[0].id == 0
    grow(35)
    assert used[29].id == 29
    grow(60)
    for split in (used, unused):
        assert [row.labels.id for row in split.rows()] == [scene.id for scene in split] == list(range(30))
    assert not list(find_faults(Path("set")))


def test_a_fingerprint_finds_its_scenes_after_extensions(grow):
    before = {count: grow(count).manifest for count in (30, 35, 40, 45, 60)}
    for count, earlier in before.items():
        fingerprint = earlier.fingerprint("train")
        assert before[60].rows_with_fingerprint("train", fingerprint) == count
        cut = before[60].as_of("train", fingerprint)
        assert cut.fingerprint("train") == fingerprint
        assert len(list(Dataset(Path("set"), cut)["train"].rows())) == count
    assert before[30].rows_with_fingerprint("train", before[60].fingerprint("train")) is None


def test_an_interrupted_extension_can_be_read_but_an_unfinished_set_cannot(grow):
    with pytest.raises(RelcError, match="unfinished"):
        grow(30, finish=False)
    grow(30)
    assert len(grow(50, finish=False)["train"]) == 50
    assert "unfinished" in next(find_faults(Path("set")))


def test_the_manifest_is_rewritten_ever_more_rarely_and_a_kill_loses_no_shard(toy, monkeypatch):
    listed, write = [], Manifest.write
    monkeypatch.setattr(Manifest, "write", lambda self, folder: (listed.append(len(self.shards)), write(self, folder)))
    row, asked = next(toy["train"].rows()), replace(toy.manifest, shards=(), finished=False)
    with writing(Path("set"), asked) as writer:
        for index in range(150):
            writer.add("train", [replace(row, labels=replace(row.labels, id=index))])
    assert sum(listed) < 15 * 150  # Rewriting it for each shard would list 75 * 150.
    assert listed[-1] < 150
    with (Path("set") / JOURNAL_NAME).open("a") as journal:
        journal.write('{"split": "tr')
    with writing(Path("set"), asked) as writer:
        assert len(writer.sound) == 150
        writer.finish()
    assert len(json.loads(Path("set/manifest.json").read_text())["shards"]) == 150
    assert not (Path("set") / JOURNAL_NAME).exists()


def test_a_set_of_format_1_opens_resumes_and_extends(blender, copy):
    folder = copy(RELEASED)
    options = {"val_n": 0, "test_n": 1, "size": 32, "objects": (2, 3), "depth": True, "questions": 2, "workers": 1}
    old = datagen.build("clevr", 4, folder, **options)
    assert (folder / "manifest.json").read_bytes() == (RELEASED / "manifest.json").read_bytes()
    assert old.vocabulary.records == tuple(BUILT_IN.values())

    new = datagen.build("clevr", np.int64(6), folder, **options)
    assert new.manifest.format_version == 2 and not list(find_faults(folder))
    assert new.manifest.look == old.manifest.look
    assert new.manifest.rows_with_fingerprint("train", old.manifest.fingerprint("train")) == 4
    assert [row.image for row in old["train"].rows()] == [row.image for row in new["train"].rows()][:4]

    fresh = datagen.build("clevr", 4, "fresh", **options)
    for now, then in zip(fresh["train"], old["train"], strict=True):
        assert (now.relations, now.caption, now.questions) == (then.relations, then.caption, then.questions)
        assert np.abs(now.image.astype(int) - then.image).mean() < 0.5

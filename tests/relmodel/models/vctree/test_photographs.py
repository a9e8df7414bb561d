"""The pretrained networks here are small and random, and are loaded from folders."""

from pathlib import Path

import pytest
import torch

from support.commands import refusal, relc, relc_json
from support.vqa_files import vqa_files


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """Its settings, in TOML."""
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("networks")
    torch.manual_seed(0)
    resnet = {"embedding_size": 8, "hidden_sizes": [8, 8, 16, 16], "depths": [1] * 4}
    transformers.ResNetModel(transformers.ResNetConfig(**resnet)).save_pretrained(folder / "backbone")
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    detr = transformers.DetrConfig(
        backbone_config=transformers.ResNetConfig(**resnet, out_features=["stage4"]),
        d_model=32,
        num_queries=12,
        **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()},
    )
    transformers.DetrForObjectDetection(detr).save_pretrained(folder / "detr")
    return f"image_size = [64, 64]\ndetector = {{ model = '{folder / 'detr'}', backbone = '{folder / 'backbone'}' }}"


def test_visual_genome_from_import_to_a_parsed_photograph(real_data, detector):
    relc("data", "import", "visual-genome", real_data / "visual-genome/v1.2", "--out", "vg")
    Path("c.toml").write_text(detector)
    relc("train", "--data", "vg", "--model", "vctree", "--preset", "tiny", "--config", "c.toml")
    rows = {row["metric"]: row for row in relc_json("eval", "--split", "train")["results"]}
    assert rows["predcls_graph_R@100"]["value"] > 0.5  # Of the scenes that it has seen.
    assert "on" in rows["predcls_graph_pooled_mR@100"]["recall_by_predicate"]
    graph = relc_json("parse", real_data / "visual-genome/VG_100K/2.jpg", "--draw", "graph.png")
    assert all(0 <= x0 < x1 <= 800 and 0 <= y0 < y1 <= 600 for x0, y0, x1, y1 in (o["box"] for o in graph["objects"]))
    assert graph["objects"][0]["shape"] in graph["description"]


def test_an_answerer_learns_from_vqa_files(detector):
    relc("data", "import", "vqa", vqa_files("vqa"))
    Path("c.toml").write_text(f"average_decay = 0.5\n[parser]\n{detector}")
    relc("train", "--data", "data/vqa", "--preset", "tiny", "--config", "c.toml", "--steps", 60)
    found = {row["metric"]: row["value"] for row in relc_json("eval")["results"]}
    assert found == {"accuracy": 1, "question_only": 0.75, "accuracy_other": 1, "accuracy_yes/no": 1}
    picture = "vqa/val2014/COCO_val2014_000000000001.jpg"
    assert relc("ask", picture, "what color is the wall", "--draw", "tree.png").stdout == "blue\n"
    assert "cannot parse" in refusal("parse", picture, "--run", "runs/vqa-vctree-vqa")


def test_a_network_that_cannot_be_loaded_is_named(detector):
    relc("data", "import", "vqa", vqa_files("vqa"))
    Path("empty").mkdir()
    Path("c.toml").write_text("[parser.detector]\nbackbone = './empty'")
    assert "./empty could not be loaded" in refusal("train", "--data", "data/vqa", "--config", "c.toml")

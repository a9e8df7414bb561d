import json
from pathlib import Path

from relmodel.api.reproduction.recipe import Recipe
from relmodel.core.run_folder import RunConfig
from support.commands import refusal, relc


def test_the_tiny_preset_makes_every_row_and_resumes(blender, clip):
    command = ("reproduce", "--preset", "tiny", "--world", "clevr", "--text-model", clip)
    first = relc(*command, "--row", "ebm")
    assert first.stderr.index("clevr, ebm: train for 2 steps") < first.stderr.index("Rendering on")
    assert "not run" in first.stdout
    weights = Path("reproduction/tiny/clevr/ebm/run/weights.safetensors")
    written = weights.stat().st_mtime_ns

    results = json.loads(relc(*command, "--json").stdout)["results"]
    titles = [row.titled(clip) for row in Recipe.read().rows.values()]
    assert {row["run"] for row in results if row["task"] == "editing" and row["n"]} == set(titles[:-1])
    assert titles[-1] in {row["run"] for row in results if row["task"] == "retrieval" and row["n"]}
    assert weights.stat().st_mtime_ns == written

    page = Path("reproduction/tiny/report.html").read_text()
    assert page.count('alt="Samples of') == 9
    assert RunConfig.read(weights.parents[2] / "grounded-captions/run").settings["supervision"] == "captions"
    assert "97.79% / 69.55% / 37.60%" in page
    assert "CLIP" not in page  # These weights are not CLIP's.
    assert "Every row is finished" in relc(*command).stderr
    assert "text_model" in refusal(*command[:-1], "sentence-transformers/other")
    assert "Did you mean 'stylegan2'" in refusal(*command, "--row", "stylegan")

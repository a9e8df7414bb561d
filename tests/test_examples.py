import re
import runpy

import pytest

from support.commands import ROOT

PRINTED = {
    "generate_and_edit.py": r"(?s)Before: .* left .*After: .* right .*Parsed: .*red .*The cube is red",
    "render_and_train.py": r"(?s)A batch: \(4, 32, 32, 3\) an? .*flipped: \d+% of 10, where chance is 50%",
    "score_your_model.py": r"Floor: 0%\nreal scenes: (90|100)%",
    "sentence_to_render.py": r"(?s)The red cube has the box .*The blue cylinder .*The yellow sphere .* pixels",
}


# own_model.py is no script. tests/relmodel/test_own_models.py trains it.
@pytest.mark.parametrize(
    "path", sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/own_model.py"}), ids=lambda path: path.name
)
def test_an_example_runs(blender, capsys, path):
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(PRINTED[path.name], capsys.readouterr().out)

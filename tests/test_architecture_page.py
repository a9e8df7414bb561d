"""docs/architecture.md leads to files that exist, from every algorithm and equation of the two papers."""

import re

from support.commands import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


def test_the_files_that_it_names_exist():
    paths = set(re.findall(r"\b(?:assets|cli|datagen|relmodel|scripts|tests)/[\w/.-]*\w", PAGE))
    assert "relmodel/models/ebm/langevin.py" in paths
    assert not {path for path in paths if not (ROOT / path).exists()}


def test_each_algorithm_and_equation_has_a_row():
    for kind, count in (("Algorithm", 4), ("Equation", 16)):
        spans = re.findall(rf"{kind}s? (\d+)(?: to (\d+))?[^|\n]*\| `", PAGE)
        named = {number for first, last in spans for number in range(int(first), int(last or first) + 1)}
        assert named == set(range(1, count + 1))

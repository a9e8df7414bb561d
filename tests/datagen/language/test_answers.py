import pytest

from datagen.core.questions import Question, normalize_answer


@pytest.mark.parametrize(
    ("answer", "normal"),
    [
        ("Rubber.", "rubber"),
        (" Two\n", "2"),
        ("none", "0"),
        ("The red cube!", "red cube"),
        ("t-shirt", "t shirt"),
        ("red, white", "red white"),
        ("1,000", "1000"),
        ("2.5", "2.5"),
        ("10:30", "10:30"),
        ("dont know", "don't know"),
        ("Don\N{RIGHT SINGLE QUOTATION MARK}t know", "don't know"),
        ("A", "a"),
    ],
)
def test_answers_are_normalized_as_in_vqa(answer, normal):
    assert normalize_answer(answer) == normal


def test_credit_normalizes_both_sides():
    assert Question("How many?", ("2",)).credit("Two.") == 1
    assert Question("How many?", ("2",)).credit("twenty") == 0
    assert Question("How many?", ("two", "2", *["3"] * 8)).credit("2") == pytest.approx(0.6)

"""Number words."""

import re

_CARDINALS = [
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
]
_ORDINALS = [
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
    "eleventh",
    "twelfth",
]
NUMBER_WORDS = (*_CARDINALS, *_ORDINALS)


def ordinal(number: int) -> str:
    if number <= len(_ORDINALS):
        return _ORDINALS[number - 1]
    ending = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def read_cardinal(word: str) -> int | None:
    """3 for "three" or "3"; None for any other kind of word."""
    if word in _CARDINALS:
        return _CARDINALS.index(word) + 1
    return int(word) if re.fullmatch("[1-9][0-9]{0,8}", word) else None


def read_ordinal(word: str) -> int | None:
    """3 for "third" or "3rd"; None for any other kind of word."""
    if word in _ORDINALS:
        return _ORDINALS.index(word) + 1
    return int(word[:-2]) if re.fullmatch("[1-9][0-9]{0,8}(st|nd|rd|th)", word) else None

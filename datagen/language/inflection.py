"""Singular and plural of English nouns and verbs."""

from datagen.language.synonyms import terms

_IRREGULAR = dict(
    map(
        str.split,
        terms("""person people, man men, woman women, child children, mouse mice, goose geese, foot feet, tooth teeth,
        knife knives, shelf shelves, leaf leaves, wolf wolves, loaf loaves, calf calves, scarf scarves, bus buses,
        lens lenses, cactus cacti, tomato tomatoes, potato potatoes, cookie cookies, brownie brownies, pie pies,
        tie ties, sheep sheep, fish fish, deer deer"""),
    )
)
_SINGULARS = {plural: singular for singular, plural in _IRREGULAR.items()}


def plural(noun: str) -> str:
    """Of a noun of several words, the last one changes."""
    head, space, word = noun.rpartition(" ")
    if word in _IRREGULAR:
        return head + space + _IRREGULAR[word]
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return noun + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")


def third_person(verb: str) -> str:
    """Of "point at", "points at"."""
    word, space, rest = verb.partition(" ")
    return plural(word) + space + rest


def singular(noun: str) -> str:
    """The noun itself, if it does not look like a plural."""
    head, space, word = noun.rpartition(" ")
    if word in _SINGULARS:
        return head + space + _SINGULARS[word]
    if word in _IRREGULAR or not word.endswith("s") or word.endswith(("ss", "us")) or len(word) < 4:
        return noun
    if word.endswith("ies"):
        return f"{noun[:-3]}y"
    return noun[:-2] if word.endswith(("sses", "xes", "ches", "shes")) else noun[:-1]

"""Noun phrases, such as "two more small red cubes", "the other one" or "it", before it is known what they refer to."""

from dataclasses import dataclass, replace
from typing import Literal

from datagen.core.errors import RelcError
from datagen.language.description import Phrase
from datagen.language.grammar.function_words import COMMA, Role
from datagen.language.grammar.tokens import Cursor

_LONGEST_SHARED_NOUN = 30  # In tokens: how far "a red, a green and a blue cube" is searched for its noun.

Kind = Literal["bare", "a", "the", "another", "the other", "counted", "one of", "it", "they", "both", "all"]


@dataclass(frozen=True)
class Mention:
    text: str
    kind: Kind
    phrase: Phrase = Phrase()
    head: Literal["noun", "one"] | None = None  # "A red cube", "a red one", or "a red".
    count: int | None = 1  # None: a plural without a number.
    ordinal: int | None = None
    choices: tuple[tuple[str, tuple[str, ...]], ...] = ()  # "Red or blue": an attribute, and its values.
    later_shape: str | None = None  # The cube of "a red and a blue cube".
    up_to_noun: Phrase | None = None  # Where attributes follow the noun, as in "the sphere blue".
    same: str | None = None  # The attribute of "of the same color".
    is_each: bool = False  # "Each of the cubes".
    parts: tuple["Mention", ...] = ()  # The objects of "the red and green cubes", one by one.

    @property
    def is_plural(self) -> bool:
        return self.count != 1

    @property
    def is_adjective(self) -> bool:
        """Whether it is only attributes. They may stand for an object, as in "red on blue"."""
        return self.kind == "bare" and not self.head


def read_mention(cursor: Cursor) -> Mention | None:
    """None, with the cursor where it was, if no noun phrase stands here."""
    start = cursor.at
    mention = _pronoun(cursor) or _partitive(cursor) or _quantified(cursor) or _noun_phrase(cursor)
    if mention is None:
        cursor.at = start
        return None
    return replace(mention, text=cursor.text_since(start))


def starts_mention(cursor: Cursor) -> bool:
    roles = (Role.DETERMINER, Role.NUMBER, Role.ATTRIBUTE, Role.PRONOUN, Role.QUANTIFIER, Role.GROUP, Role.RECIPROCAL)
    return bool(cursor.peek(*roles, skip=1 if cursor.peek(Role.EITHER, Role.NEITHER) else 0))


def is_adjective(cursor: Cursor, skip: int = 0) -> bool:
    return any(name != "shape" for name in cursor.peek(Role.ATTRIBUTE, skip=skip) or ())


def is_noun(cursor: Cursor, skip: int = 0) -> bool:
    return "shape" in (cursor.peek(Role.ATTRIBUTE, skip=skip) or ())


def read_adjectives(cursor: Cursor) -> list[tuple[str, str]]:
    """Each attribute and value of "made of red metal" or "large in size"."""
    if cursor.peek(Role.MADE_OF) and is_adjective(cursor, 1):
        cursor.at += 1
    stated = []
    while is_adjective(cursor):
        stated.append(next(iter(cursor.take(Role.ATTRIBUTE).items())))
        cursor.take(Role.SUFFIX)
    return stated


def conflict(name: str, first: str | None, second: str | None) -> RelcError:
    both = f"'{first or 'object'}' and '{second or 'object'}'"
    return RelcError(f"One object cannot have the {name}s {both}. Join statements with 'and'.")


def _pronoun(cursor: Cursor) -> Mention | None:
    kind = cursor.take(Role.PRONOUN)
    return Mention("", kind, count=1 if kind == "it" else None) if kind else None


def _partitive(cursor: Cursor) -> Mention | None:
    """Reads "one of them", "two of the cubes"."""
    if not (count := cursor.peek(Role.NUMBER)) or not cursor.peek(Role.OF, skip=1):
        return None
    ahead = cursor.fork(2)
    whole = _pronoun(ahead) or _noun_phrase(ahead)
    if not (whole and whole.is_plural and whole.kind in ("they", "the")):
        return None
    cursor.at = ahead.at
    return Mention("", "one of", whole.phrase, whole.head, count)


def _quantified(cursor: Cursor) -> Mention | None:
    """Reads "both cubes", "all of them" and "all three", but not the "both" of "both a cube and a sphere"."""
    if not (kind := cursor.peek(Role.QUANTIFIER)):
        return None
    count = 2 if kind == "both" else None
    ahead = cursor.fork(1)
    ahead.take(Role.OF)
    whole = _pronoun(ahead) or _noun_phrase(ahead)
    if whole and not whole.is_plural and (whole.head or whole.kind in ("a", "the")):
        return None
    if whole and whole.head:
        cursor.at = ahead.at
        return replace(whole, kind="the", count=whole.count or count, is_each=kind == "each")
    if kind == "each":
        cursor.at = ahead.at
        return replace(whole, is_each=True) if whole and whole.kind == "they" else None
    cursor.at += 1
    count = cursor.take(Role.NUMBER) or count
    if cursor.peek(Role.OF) and cursor.peek(Role.PRONOUN, skip=1):
        cursor.at += 2
    return Mention("", kind, count=count)


def _noun_phrase(cursor: Cursor) -> Mention | None:
    return _one_of_each(cursor) or _plain(cursor)


def _one_of_each(cursor: Cursor) -> Mention | None:
    """Reads "the red, green and blue cubes"."""
    ahead, phrases, has_and = cursor.fork(), [], False
    if ahead.take(Role.DETERMINER) != "the":
        return None
    while is_adjective(ahead):
        phrases.append(Phrase(**dict([next(iter(ahead.take(Role.ATTRIBUTE).items()))])))
        if has_and:
            break
        has_comma, has_and = ahead.take_if(Role.PUNCTUATION, COMMA), ahead.take_if(Role.CONJUNCTION, "and")
        if not (has_comma or has_and):
            return None
    if not (has_and and len(phrases) > 1 and ahead.peek(Role.PLURAL)) or phrases[0].agrees_with(phrases[1]):
        return None
    whole = _plain(ahead) if ahead.peek(Role.ATTRIBUTE) else Mention("", "the", head="one")
    if not whole or not whole.head:
        return None
    cursor.at = ahead.at if whole.head == "noun" else ahead.at + 1
    parts = (Mention(f"the {each}", "the", each.merged(whole.phrase), whole.head) for each in phrases)
    return replace(whole, kind="the", count=len(phrases), parts=tuple(parts))


def _plain(cursor: Cursor) -> Mention | None:
    follows_make = cursor.peek(Role.MAKE, skip=-1)
    determiner = cursor.take(Role.DETERMINER)
    is_plural = cursor.peek(Role.OTHER) and cursor.peek(Role.PLURAL)
    is_other, ordinal, number = cursor.take(Role.OTHER), cursor.take(Role.ORDINAL), cursor.take(Role.NUMBER)
    is_other = is_other or cursor.take(Role.OTHER)
    kind: Kind = determiner or "bare"
    if kind == "the":
        kind = "the other" if is_other else "the"
    elif is_other or ordinal:
        kind = "the" if ordinal and not determiner else "another"
    elif number and kind != "another":
        kind = "counted"

    words = _Attributes(cursor, is_bare=kind == "bare")
    words.read_before_noun()
    head = words.head
    up_to_noun = words.phrase() if head and is_adjective(cursor) else None
    if head:
        is_plural = cursor.peek(Role.PLURAL, skip=-1)
        if not (follows_make and determiner == "the"):  # In "make the cube red", the colour is news.
            words.read_after_noun()
    elif not (words.stated or number or ordinal or kind in ("another", "the other")):
        return None
    elif number == 1 and determiner:
        head = "one"
    if not head and number and cursor.peek(Role.OF) and cursor.peek(Role.PRONOUN, skip=1) and kind == "the":
        cursor.at += 2  # "The two of them".
    if is_plural and (number == 1 or (determiner in ("a", "another") and not number)):
        raise cursor.fork(-1).error("This plural does not fit the word before it.")
    return Mention(
        text="",
        kind=kind,
        phrase=words.phrase(),
        head=head,
        count=number or (None if is_plural else 1),
        ordinal=ordinal,
        choices=tuple((name, tuple(values)) for name, values in words.stated.items() if len(values) > 1),
        later_shape=None if head or not words.stated else _later_shape(cursor),
        up_to_noun=up_to_noun,
        same=cursor.take(Role.SAME) if head else None,
    )


class _Attributes:
    """Reads the attributes and the noun of one phrase."""

    def __init__(self, cursor: Cursor, is_bare: bool) -> None:
        self._cursor, self._is_bare = cursor, is_bare
        self._is_predicative = is_bare and cursor.peek(Role.VERB, skip=-1)
        self.stated: dict[str, list] = {}  # Several values are a choice.
        self.head: Literal["noun", "one"] | None = None

    def phrase(self) -> Phrase:
        return Phrase(**{name: values[0] for name, values in self.stated.items() if len(values) == 1})

    def read_before_noun(self) -> None:
        cursor = self._cursor
        while not self.head and (meanings := cursor.take(Role.ATTRIBUTE)):
            name = self._name(meanings)
            self._state(name, meanings[name])
            cursor.take(Role.SUFFIX)
            while cursor.peek(Role.CONJUNCTION) == "or" and name != "shape" and name in self._next(1):
                self.stated[name].append(self._next(1)[name])
                cursor.at += 2
            if name == "shape":
                self.head = "noun"
            else:
                self._skip_separator()
        if self.head and self._next(0) == {"shape": None}:  # "A cube-shaped object".
            cursor.at += 1
        elif self.stated and not self.head and cursor.take(Role.ONE):
            self.head = "one"
        elif not self.stated and cursor.peek(Role.ONE) and cursor.peek(Role.PLURAL):
            cursor.at += 1
            self.head = "one"

    def read_after_noun(self) -> None:
        """Reads "made of metal" and "that is red", unless more is said in the same breath."""
        cursor = self._cursor
        while True:
            while self._repeats_noun():
                cursor.at += 1
            is_relative = cursor.peek(Role.RELATIVE) and cursor.peek(Role.VERB, skip=1)
            ahead = cursor.fork(2 if is_relative else 0)
            stated = [] if ahead.peek(Role.RELATION) else read_adjectives(ahead)
            goes_on = ahead.peek(Role.CONJUNCTION) and not ahead.peek(Role.DETERMINER, skip=1)
            if (
                not stated
                or (is_relative and goes_on)
                or (goes_on and is_adjective(ahead, 1) and ahead.peek(Role.CONJUNCTION) == "or")
            ):
                return
            for name, value in stated:
                self._state(name, value)
            cursor.at = ahead.at

    def _repeats_noun(self) -> bool:
        """As the last word of "a round ball" does."""
        shape = self._next(0).get("shape", "")
        return [shape] == self.stated.get("shape") and not self._cursor.peek(Role.RELATION, Role.PLURAL)

    def _name(self, meanings: dict[str, str | None]) -> str:
        """Which attribute a word such as "orange" is: the noun if it comes last, and else one that is still open."""
        is_last = not self._next(1 if self._cursor.peek(Role.PUNCTUATION) == COMMA else 0)
        if "shape" in meanings and is_last:
            return "shape"
        return next((name for name in meanings if name not in self.stated), next(iter(meanings)))

    def _state(self, name: str, value: str | None) -> None:
        if self.stated.setdefault(name, [value]) != [value]:
            raise conflict(name, self.stated[name][0], value)

    def _skip_separator(self) -> None:
        """As in "a large, red and shiny cube". A bare "red, green" is a list of objects."""
        ahead = self._cursor.fork()
        ahead.take_if(Role.PUNCTUATION, COMMA)
        if ahead.peek(Role.CONJUNCTION) in ("and", "but"):
            ahead.at += 1
        following = ahead.peek(Role.ATTRIBUTE)
        if self._is_predicative and is_noun(ahead):  # "Ball is red, cube is blue".
            return
        if following and not (self._is_bare and following.keys() <= self.stated.keys()):
            self._cursor.at = ahead.at

    def _next(self, skip: int) -> dict[str, str | None]:
        return self._cursor.peek(Role.ATTRIBUTE, skip=skip) or {}


def _later_shape(cursor: Cursor) -> str | None:
    for skip in range(_LONGEST_SHARED_NOUN):
        meanings = cursor.peek(Role.ATTRIBUTE, skip=skip) or {}
        if "shape" in meanings:
            return meanings["shape"] if is_adjective(cursor, skip - 1) else None
        is_link = (
            cursor.peek(Role.CONJUNCTION, skip=skip) in ("and", "or")
            or cursor.peek(Role.PUNCTUATION, skip=skip) == COMMA
        )
        if not (meanings or is_link or cursor.peek(Role.DETERMINER, Role.NUMBER, skip=skip)):
            break
    return None

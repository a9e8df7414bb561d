"""Lists of noun phrases, and where they end: an "and" may join two objects, or two statements."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from datagen.language.grammar.connectives import (
    ARRANGEMENTS,
    Joint,
    Lead,
    next_lead,
    read_joint,
    read_lead,
    starts_complement,
    starts_place,
)
from datagen.language.grammar.formulas import require_few_statements
from datagen.language.grammar.function_words import COMMA, Role
from datagen.language.grammar.mentions import Mention, read_mention
from datagen.language.grammar.tokens import Cursor

EXPECTED_OBJECT = "Expected an object, such as 'a red object'."


class Item(NamedTuple):
    joint: Joint  # Before it.
    mention: Mention
    end: int


def read_subjects(cursor: Cursor, is_one_list: bool, antecedents: int) -> list[Item]:
    """The objects that a statement is about. A list of which nothing is said comes one object at a time.

    `is_one_list` holds after words such as "both". `antecedents` counts the earlier objects that a pronoun could mean.
    """
    items = _read_items(cursor)
    after = Cursor(cursor.tokens, items[-1].end)
    after.take_if(Role.PUNCTUATION, COMMA)
    lead = read_lead(after)
    count = _list_length(items, allows_comma=lead.verb == "plural")
    if len(items) > 1 and items[0].mention.is_plural and items[1].mention.head == "one" and count == 1:
        return _taken(cursor, items, 1)  # "A stack of two cubes, the red one on top".
    is_mutual = after.peek(Role.RELATION) and after.peek(Role.RECIPROCAL, skip=1)
    if after.peek(*ARRANGEMENTS) or is_mutual or is_one_list:
        count = len(items) if all(each.joint == Joint(None, COMMA) for each in items[1:]) else count
    elif count > 1 and items[count - 1].joint.conjunction == "and":
        is_shared = count == len(items) and starts_complement(after, lead) and lead.verb != "singular"
        if not is_shared or (not lead.verb and _refers_back(items, after, antecedents)):
            count = 1
    return _taken(cursor, items, count)


def read_objects(cursor: Cursor) -> list[Item]:
    """The objects of a relation. One that is followed by its own relation or verb begins the next statement."""
    items = _read_items(cursor)
    lead, count = next_lead(Cursor(cursor.tokens, items[-1].end)), _list_length(items)
    if count == len(items) > 1 and lead:
        is_shared = lead.is_relative and lead.verb == "plural" and not items[-1].mention.is_plural
        count = count if is_shared else _length_before_statement(cursor, items, lead)
    return _taken(cursor, items, count)


def read_fronted_objects(cursor: Cursor) -> list[Item]:
    """As in "behind the cube and the sphere, a cylinder", where a comma ends the list."""
    items = _read_items(cursor)
    count = next((index for index, item in enumerate(items) if item.joint.strength), len(items))
    return _taken(cursor, items, count)


def read_pair(cursor: Cursor) -> list[Item]:
    """The objects of "between": one plural, or two joined by "and"."""
    items = _read_items(cursor)
    has_second = not items[0].mention.is_plural and len(items) > 1 and items[1].joint.conjunction == "and"
    cursor.at = items[1 if has_second else 0].end
    return items[: 2 if has_second else 1]


def starts_placed_list(cursor: Cursor) -> bool:
    """Whether objects stand here with a place and no verb, as in "a sphere on top". The cursor stays."""
    if not read_mention(cursor.fork()):
        return False
    ahead = Cursor(cursor.tokens, _read_items(cursor)[-1].end)
    return not read_lead(ahead).verb and starts_place(ahead)


def _read_items(cursor: Cursor) -> list[Item]:
    """Every noun phrase that might belong to a list from here. The cursor stays."""
    ahead, joint, items = cursor.fork(), Joint(), list[Item]()
    while mention := read_mention(ahead):
        if items and mention.is_adjective and not items[0].mention.is_adjective:
            break
        if mention.kind == "counted" and not mention.head and joint == Joint(None, COMMA) and items[0].mention.head:
            break  # "Two cubes left of a sphere, one red and one blue".
        if members := _apposition(ahead, mention):
            mention = replace(mention, parts=members)
        items.append(Item(joint, mention, ahead.at))
        require_few_statements(len(items))
        joint = read_joint(ahead)
        if not joint or joint.strength > COMMA or joint.conjunction == "but":
            break
    if not items:
        raise cursor.error(EXPECTED_OBJECT)
    return items


def _apposition(cursor: Cursor, whole: Mention) -> tuple[Mention, ...]:
    """The members of "two cubes, one red and one blue", if they follow `whole` one by one."""
    if whole.kind != "counted" or whole.count == 1 or cursor.peek(Role.PUNCTUATION) != COMMA:
        return ()
    ahead, members, missing = cursor.fork(), list[Mention](), whole.count or 0
    while missing > 0:
        joint, member = read_joint(ahead), read_mention(ahead)
        if not (member and joint and joint.strength <= COMMA and joint.conjunction in (None, "and")):
            return ()
        is_member = whole.phrase.fits(member.phrase) if member.head == "noun" else any(member.phrase)
        if not member.count or not is_member or not whole.phrase.agrees_with(member.phrase):
            return ()
        members.append(replace(member, kind="another", head="noun", phrase=whole.phrase.merged(member.phrase)))
        missing -= member.count
    if next_lead(ahead) or missing:
        return ()
    cursor.at = ahead.at
    return tuple(members)


def _list_length(items: Sequence[Item], allows_comma: bool = False) -> int:
    """How many items make up "A, B, and C" or "A and B and C". In "A, and B" the comma ends a statement."""
    last = next((index for index, item in enumerate(items) if item.joint.conjunction), None)
    if last is None or (items[1].joint == Joint("and", COMMA) and not allows_comma):
        return 1
    again = Joint(items[last].joint.conjunction)
    while last + 1 < len(items) and items[last + 1].joint == again:
        last += 1
    return last + 1


def _length_before_statement(cursor: Cursor, items: Sequence[Item], lead: Lead) -> int:
    """Of a list whose last item is the subject of a new statement."""
    count = _list_length(items[:-1])
    if count == 1 or items[-1].joint.strength or lead.verb == "singular":
        return count
    if lead.verb == "plural" and count == 2 and not items[-1].mention.is_plural:
        return 1
    raise _unclear(cursor, items[-2])


def _refers_back(items: Sequence[Item], complement: Cursor, antecedents: int) -> bool:
    """Whether the last item, or its relation, names an earlier item: "a cube and a sphere behind it"."""
    earlier = [item.mention.phrase for item in items[:-1]]
    other = read_mention(complement.fork(1)) if complement.peek(Role.RELATION) else None
    is_pronoun = complement.peek(Role.ITS_SIDE, Role.THEIR_SIDE) or (other and other.kind in ("it", "they"))
    if is_pronoun:
        return not antecedents
    if complement.peek(Role.BETWEEN) and complement.peek(Role.PRONOUN, skip=1):
        return antecedents < 2
    return any(
        mention.phrase.fits(phrase) if mention.kind == "the" else mention.phrase == phrase
        for mention in (items[-1].mention, other)
        if mention and mention.kind in ("the", "a", "bare")
        for phrase in earlier
    )


def _taken(cursor: Cursor, items: list[Item], count: int) -> list[Item]:
    is_mixed = 1 < count == len(items) - 1 and not items[-1].joint.strength  # "A and B or C".
    if is_mixed and not next_lead(Cursor(cursor.tokens, items[-1].end)):
        raise _unclear(cursor, items[-1])
    cursor.at = items[count - 1].end
    return items[:count]


def _unclear(cursor: Cursor, item: Item) -> Exception:
    ahead = Cursor(cursor.tokens, item.end)
    while ahead.at > 0 and not ahead.peek(Role.CONJUNCTION, Role.PUNCTUATION, skip=-1):
        ahead.at -= 1
    return ahead.error(f"It is unclear which statement '{item.mention.text}' belongs to. End each with a full stop.")

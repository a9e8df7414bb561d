"""Whether the next words say more about the same objects, or belong to another object or statement."""

from dataclasses import dataclass
from typing import Literal

from datagen.language.grammar.connectives import (
    SIDES,
    Joint,
    Lead,
    next_lead,
    read_joint,
    read_lead,
    starts_attributes,
    starts_complement,
    starts_place,
)
from datagen.language.grammar.function_words import COMMA, Role
from datagen.language.grammar.mentions import read_adjectives, read_mention, starts_mention
from datagen.language.grammar.tokens import Cursor

Position = Literal["subject", "object", "fronted"]


@dataclass
class Progress:
    """What has been said so far of one noun phrase."""

    position: Position  # "Fronted" is the start of "behind the cube is a sphere".
    is_plural: bool = False
    is_vague: bool = False  # It has no shape, so a later "is a sphere" may name it.
    is_adjective: bool = False  # As the first of "red, green, blue".
    count: int = 0
    has_main_verb: bool = False
    has_relative: bool = False
    has_object: bool = False
    ends_with_object: bool = False
    is_negated: bool = False  # The last thing said.
    inner: Literal["bare", "relative"] | None = None  # The last object has a relation of its own, of this form.


def continues(joint: Joint, lead: Lead, complement: Cursor, progress: Progress) -> bool:
    """`complement` stands after the joint and the lead. Raises where a reader could not tell."""
    if joint.strength > COMMA or not starts_complement(complement, lead):
        return False
    is_main_verb = bool(lead.verb) and not lead.is_relative
    if joint and _starts_statement(joint, lead, complement, progress):
        return False
    if progress.position == "object":
        return _continues_object(joint, lead, complement, progress)
    if progress.position == "fronted":
        return not lead.verb and starts_place(complement) and (not progress.count or bool(joint.conjunction))
    if not joint.conjunction and is_main_verb:
        return not progress.has_main_verb or (bool(joint) and not progress.inner)
    if not joint:
        return not progress.ends_with_object
    if progress.inner == "relative" or (progress.inner and not is_main_verb):
        raise complement.error("It is unclear which object this is said of. Start a new sentence that names it.")
    return True


def _continues_object(joint: Joint, lead: Lead, complement: Cursor, progress: Progress) -> bool:
    """A relation right after an object is about that object: "a cube on a sphere on a cylinder"."""
    if lead.verb and not lead.is_relative:
        return False
    if not progress.count:
        if lead.is_relative:
            return not joint.conjunction
        is_side = complement.peek(Role.SIDE, Role.MIDDLE) and not (
            complement.peek(Role.RELATION) and starts_mention(complement.fork(1))
        )
        return not joint and not is_side
    if not joint:
        return not progress.ends_with_object
    return progress.has_relative and not joint.strength and not progress.inner


def _starts_statement(joint: Joint, lead: Lead, complement: Cursor, progress: Progress) -> bool:
    if joint.conjunction and not progress.count and not lead.verb:
        return True
    if lead.quantifier and (not progress.is_plural or (lead.quantifier == "all" and progress.has_object)):
        return not (lead.is_relative or (joint.conjunction and starts_place(complement) and not lead.verb))
    if lead.verb or lead.is_relative:
        return False
    if complement.peek(Role.WITH) and not complement.peek(Role.RELATION):
        return progress.has_object
    if starts_attributes(complement):
        ahead = complement.fork()
        read_adjectives(ahead)
        is_subject = not complement.peek(Role.MADE_OF) and starts_place(ahead)  # "Red on blue".
        is_loose = progress.has_object and not (joint.conjunction and (progress.has_main_verb or progress.has_relative))
        return is_subject or is_loose or progress.is_adjective
    return progress.position != "fronted" and not progress.is_vague and starts_inversion(joint, complement)


def starts_inversion(joint: Joint, complement: Cursor) -> bool:
    """Whether a place stands here whose subject comes after it: "and behind the cube is a sphere"."""
    ahead = complement.fork()
    role = next((each for each in (Role.RELATION, Role.BETWEEN) if ahead.peek(each)), None)
    if role and starts_mention(ahead.fork(1)):
        ahead.at += 1
        first = read_mention(ahead)
        if role is Role.BETWEEN and first and not first.is_plural and ahead.take(Role.CONJUNCTION):
            read_mention(ahead)
    elif not ahead.take(*SIDES):
        return False
    gap = read_joint(ahead)
    if gap.conjunction or gap.strength > COMMA:
        return False
    is_opener = ahead.peek(Role.OPENER, Role.ADD) and not ahead.peek(Role.VERB)
    lead = read_lead(ahead)
    subject = None if lead.is_relative else read_mention(ahead)
    has_subject = subject and not subject.is_adjective and subject.kind not in ("both", "all")
    if not gap:
        return bool(is_opener or has_subject)
    if is_opener and joint.strength:
        return True
    if is_opener or (has_subject and not lead.verb and not next_lead(ahead)):
        raise complement.error("It is unclear which statement this belongs to. End each with a full stop.")
    return False

"""Subjects and objects, and the sequence of things that are said of each."""

from collections.abc import Sequence

from datagen.core.errors import RelcError, require
from datagen.core.vocabulary import Vocabulary
from datagen.language.grammar import lists, predications
from datagen.language.grammar.complements import UNCLEAR_NEGATION, ComplementParser
from datagen.language.grammar.connectives import (
    SIDES,
    Joint,
    Lead,
    Part,
    combine,
    next_relative,
    read_joint,
    read_lead,
    starts_complement,
)
from datagen.language.grammar.continuation import Progress, continues
from datagen.language.grammar.coreference import resolve
from datagen.language.grammar.discourse import Discourse, Referent, joined
from datagen.language.grammar.formulas import all_of
from datagen.language.grammar.function_words import FULL_STOP, Role
from datagen.language.grammar.mentions import read_mention
from datagen.language.grammar.predications import Options, Predication, present
from datagen.language.grammar.tokens import Cursor

_DEEPEST_NESTING = 50


class ClauseParser:
    def __init__(self, cursor: Cursor, discourse: Discourse, vocabulary: Vocabulary) -> None:
        self._cursor, self._discourse = cursor, discourse
        self._complements = ComplementParser(self, cursor, discourse, vocabulary)
        self._open: list[Progress] = []  # The noun phrases of which something is being said, from the outermost.

    def subjects(self, is_negated: bool = False) -> tuple[Options, list[lists.Item]]:
        cursor, shapes = self._cursor, self._group_words()
        is_both = not read_mention(cursor.fork()) and cursor.take(Role.QUANTIFIER)
        is_one_list = bool(shapes or is_both or is_negated)
        items = lists.read_subjects(cursor, is_one_list, antecedents=len(self._discourse.entities))
        if (items[-1].joint.conjunction == "nor") != (is_negated and len(items) > 1):
            raise cursor.error("'Neither' and 'nor' belong together.")
        ahead = cursor.fork()
        self._discourse.clause.has_complement = starts_complement(ahead, read_lead(ahead))
        if ahead.peek(*SIDES) and not ahead.peek(Role.RELATION):  # "A cube on the left and a cube on the right".
            self._discourse.is_adding = True
        return self._shaped(self.resolved(items, is_subject=True), shapes), items

    def objects(self, progress: Progress, is_negated: bool = False) -> Options:
        """The objects of a relation, with what is said of them in turn."""
        cursor, shapes = self._cursor, self._group_words()
        is_marked = not read_mention(cursor.fork()) and cursor.take(Role.QUANTIFIER, Role.EITHER)
        start = cursor.fork()
        if any(each.position == "fronted" for each in self._open):
            items = lists.read_fronted_objects(cursor)
        else:
            items = lists.read_objects(cursor)
        conjunction = items[-1].joint.conjunction
        if (is_negated and conjunction == "and") or (not is_negated and conjunction == "nor"):
            raise start.error(UNCLEAR_NEGATION)
        if len(items) > 1 and progress.position == "object" and not (progress.has_relative or is_marked):
            raise start.error("It is unclear which relation this list belongs to. Use shorter sentences.")
        *earlier, last = objects = self._shaped(self.resolved(items), shapes)
        relative = next_relative(cursor)
        if len(items) > 1 and relative and relative.verb == "singular" and not items[-1].mention.is_plural:
            (end,) = self.modified([Referent(last.members[-1:], last.formula)], progress)
            return [*earlier, Referent(last.members, end.formula)]
        return self.modified(objects, progress)

    def said_of(self, subjects: Options, progress: Progress, is_negated: bool = False) -> Predication:
        """Everything that follows about these objects: relations, attributes and relative clauses."""
        cursor, said = self._cursor, list[tuple[Joint, bool, Predication]]()
        require(len(self._open) < _DEEPEST_NESTING, "The description nests too deeply. Use shorter sentences.")
        self._open.append(progress)
        while True:
            ahead = cursor.fork()
            joint, lead = read_joint(ahead), read_lead(ahead)
            if not continues(joint, lead, ahead, progress):
                break
            self._check(joint, lead, ahead, progress, is_negated)
            cursor.at = ahead.at
            lead.is_negated = lead.is_negated or is_negated or joint.conjunction == "nor"
            is_main_verb = bool(lead.verb) and not lead.is_relative
            if not joint or (is_main_verb and not joint.conjunction and not progress.has_main_verb):
                joint = Joint("and", FULL_STOP)  # An "or" on one side of it does not reach across.
            progress.has_main_verb |= is_main_verb
            progress.has_relative |= lead.is_relative
            progress.is_negated, progress.ends_with_object, progress.inner = lead.is_negated, False, None
            said.append((joint, lead.is_either, self._complements.read(subjects, lead, progress)))
            progress.has_object |= progress.ends_with_object
            progress.count += 1
        self._open.pop()
        if not said:
            return present
        return lambda members: combine([Part(joint, is_either, each(members)) for joint, is_either, each in said])

    def modified(self, objects: Options, progress: Progress) -> Options:
        inner = Progress("object", is_plural=len(joined(objects).members) > 1)
        clause, host = self._discourse.clause, self._discourse.host
        outer, clause.subject, self._discourse.host = clause.subject, joined(objects).members, ()
        said = self.said_of(objects, inner)
        clause.subject, self._discourse.host = outer, host
        if inner.has_object:
            progress.inner = "relative" if inner.has_relative else "bare"
        return self._shaped(objects, [said]) if inner.count else objects

    def resolved(self, items: Sequence[lists.Item], is_subject: bool = False) -> list[Referent]:
        """One referent for a list with "and", and one for each item of a list with "or"."""
        referents: list[Referent] = []
        for item in items:
            first, sibling = item.mention, referents[-1].members if referents else ()
            is_shortened = first.kind == "bare" and items[0].mention.kind != "bare"
            if is_shortened and item.joint.conjunction == "or" and any(items[0].mention.phrase[:-1]):
                raise RelcError(f"It is unclear which attributes '{first.text}' has. Give it an article.")
            referents.append(resolve(self._discourse, item.mention, is_subject, sibling))
        if items[-1].joint.conjunction != "or":
            return [joined(referents)]
        self._discourse.clause.has_choice = True
        return referents

    def _group_words(self) -> list[Predication]:
        """As in "a stack of" or "from left to right:", before a list."""
        cursor, shapes = self._cursor, list[Predication]()
        while True:
            start = cursor.at
            if name := cursor.take(Role.GROUP):
                shapes.append(predications.arranged(name))
            elif name := cursor.take(Role.ORDER):
                shapes.append(predications.ordered(name, cursor.text_since(start)))
                while cursor.take(Role.PUNCTUATION, Role.OPENER):
                    pass
            else:
                return shapes

    def _shaped(self, options: Options, shapes: Sequence[Predication]) -> Options:
        return [
            Referent(members, all_of([formula, *(shape(members) for shape in shapes)])) for members, formula in options
        ]

    def _check(self, joint: Joint, lead: Lead, complement: Cursor, progress: Progress, is_negated: bool) -> None:
        is_mismatch = lead.verb == "plural" and not progress.is_plural
        if is_mismatch or (lead.verb == "singular" and progress.is_plural and progress.position == "object"):
            raise self._cursor.error("The verb does not fit the number of objects before it.")
        if joint.conjunction == "or" and not progress.count:
            raise self._cursor.error("Expected an object.")
        is_double = lead.is_negated and (is_negated or joint.conjunction == "nor")
        may_reach_on = progress.is_negated and joint.conjunction == "or" and not (lead.is_negated or lead.verb)
        if is_double or may_reach_on or (is_negated and progress.count):
            raise complement.error(UNCLEAR_NEGATION)

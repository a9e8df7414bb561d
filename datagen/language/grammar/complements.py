"""One thing that is said of objects: a relation, a side, an arrangement, attributes, or what they have around them."""

from typing import TYPE_CHECKING

from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Phrase
from datagen.language.grammar import lists, predications
from datagen.language.grammar.connectives import (
    ARRANGEMENTS,
    SIDES,
    Joint,
    Lead,
    Part,
    combine,
    next_relative,
    read_joint,
    read_lead,
    starts_attributes,
    starts_fronted_relative,
    starts_genitive,
    starts_place,
)
from datagen.language.grammar.continuation import Progress, starts_inversion
from datagen.language.grammar.coreference import resolve
from datagen.language.grammar.discourse import Discourse, Referent, joined
from datagen.language.grammar.formulas import Formula, Members, all_of, any_of, attribute_facts, stating
from datagen.language.grammar.function_words import COMMA, Role
from datagen.language.grammar.lexicon import between_axis
from datagen.language.grammar.mentions import Mention, read_adjectives, read_mention, starts_mention
from datagen.language.grammar.predications import Options, Predication, applied, present
from datagen.language.grammar.tokens import Cursor

if TYPE_CHECKING:
    from datagen.language.grammar.clauses import ClauseParser

UNCLEAR_NEGATION = "It is unclear how far 'not' reaches. Use 'neither ... nor', or one statement for each."
_NO_NEGATION = "Only a relation between objects can be denied."


class ComplementParser:
    def __init__(self, clauses: "ClauseParser", cursor: Cursor, discourse: Discourse, vocabulary: Vocabulary) -> None:
        self._clauses, self._cursor, self._discourse, self._vocabulary = clauses, cursor, discourse, vocabulary

    def read(self, subjects: Options, lead: Lead, progress: Progress) -> Predication:
        cursor, start = self._cursor, self._cursor.at
        if starts_genitive(cursor) or cursor.peek(Role.ITS_SIDE, Role.THEIR_SIDE):
            return self._owned_side(lead, progress)
        if starts_fronted_relative(cursor) and not (lead.is_negated or lead.verb):
            return self._fronted_relative(progress)
        if self._starts_relation(progress):
            return self._relations(lead, progress)
        if cursor.peek(Role.BETWEEN) and starts_mention(cursor.fork(1)):
            return self._between(lead, progress)
        if name := cursor.take(Role.AROUND):
            progress.ends_with_object = True
            middle = self._clauses.objects(progress, lead.is_negated)
            return predications.around(name, middle, lead.is_negated, self._vocabulary)
        if name := cursor.take(Role.MUTUAL):
            return predications.mutual(self._vocabulary.predicate(name), lead.is_negated, cursor.text_since(start))
        if lead.is_negated:
            raise cursor.error(_NO_NEGATION)
        if cursor.peek(*SIDES):
            return self._side(progress)
        if cursor.take(Role.PRESENT):
            return present
        if name := cursor.take(Role.GROUPED):
            return predications.arranged(name)
        if name := cursor.take(Role.ORDER):
            return predications.ordered(name, cursor.text_since(start))
        if cursor.take(Role.HAVE, Role.WITH):
            return self._with(subjects, progress)
        if cursor.take(Role.RELATION, Role.BETWEEN):
            raise cursor.error(lists.EXPECTED_OBJECT)
        return self._respective_attributes(subjects) or self._attributes(subjects)

    def _starts_relation(self, progress: Progress) -> bool:
        """Several may share one object: "left of and behind a cube", "to the left or right of a cube"."""
        ahead = self._cursor.fork()
        while not (ahead.peek(Role.RELATION) and starts_mention(ahead.fork(1))):
            is_side = ahead.peek(Role.SIDE) and not ahead.peek(Role.RELATION)
            if not ahead.take(Role.RELATION, Role.SIDE):
                return False
            joint, lead = read_joint(ahead), read_lead(ahead)
            if (
                not joint
                or joint.strength > (0 if is_side else COMMA)
                or lead.verb
                or (starts_inversion(joint, ahead) and progress.position != "fronted")
            ):
                return False
        return True

    def _relations(self, lead: Lead, progress: Progress) -> Predication:
        cursor, start = self._cursor, self._cursor.at
        stated = [(Joint(), cursor.take(Role.RELATION, Role.SIDE), lead.is_negated)]
        while not starts_mention(cursor):
            joint, is_negated = read_joint(cursor), read_lead(cursor).is_negated
            if lead.is_negated and joint.conjunction in ("or", "nor"):
                joint, is_negated = joint._replace(conjunction="and"), True
            elif lead.is_negated and joint.conjunction != "but" and not is_negated:
                raise cursor.error(UNCLEAR_NEGATION)
            stated.append((joint, cursor.take(Role.RELATION, Role.SIDE), is_negated))
        progress.ends_with_object = True
        if len(stated) == 1 and cursor.take(Role.RECIPROCAL):
            progress.ends_with_object = False
            return predications.mutual(
                self._vocabulary.predicate(stated[0][1]), lead.is_negated, cursor.text_since(start)
            )
        is_neither = bool(cursor.take(Role.NEITHER))
        is_negated = is_neither or any(each for _, _, each in stated)
        if is_neither and any(each for _, _, each in stated):
            raise cursor.error(UNCLEAR_NEGATION)
        objects = self._clauses.objects(progress, is_negated)
        if len(objects) > 1 and cursor.tokens[start].words[:1] == ("not",):  # "Not as big as a cube or a ball".
            raise cursor.error(UNCLEAR_NEGATION)
        said = [
            (joint, predications.related(self._vocabulary.predicate(name), objects, each or is_neither))
            for joint, name, each in stated
        ]
        if len(stated) == 1 and not is_negated and (excepted := self._exception()):
            said.append((Joint("and"), predications.related(self._vocabulary.predicate(stated[0][1]), excepted, True)))
        return lambda members: combine([Part(joint, False, each(members)) for joint, each in said])

    def _fronted_relative(self, progress: Progress) -> Predication:
        """As in "behind which stands a sphere" or "on which a cube rests"."""
        cursor, predicate = self._cursor, self._vocabulary.predicate(self._cursor.take(Role.RELATION))
        cursor.at += 1
        has_verb = cursor.take(Role.VERB, Role.OPENER)
        subjects = self._clauses.objects(progress)
        if not has_verb and not cursor.take(Role.VERB):
            raise cursor.error("Expected a verb.")
        while cursor.take_if(Role.VERB, "participle"):
            pass
        progress.ends_with_object, progress.inner = True, "bare"
        return lambda members: applied(subjects, predications.related(predicate, [Referent(members, [()])], False))

    def _exception(self) -> Options:
        """The sphere of "left of the cube but not the sphere"."""
        ahead = self._cursor.fork()
        joint = read_joint(ahead)
        if joint and joint.strength <= COMMA and joint.conjunction != "or" and ahead.take(Role.NOT):
            ahead.take(Role.OF)
            if (mention := read_mention(ahead)) and not mention.is_adjective:
                self._cursor.at = ahead.at
                return [resolve(self._discourse, mention, is_subject=False)]
        return []

    def _between(self, lead: Lead, progress: Progress) -> Predication:
        cursor = self._cursor
        name, start = cursor.take(Role.BETWEEN), cursor.fork()
        items = lists.read_pair(cursor)
        (ends,) = self._clauses.resolved(items)
        if len(ends.members) != 2:
            raise start.error("'Between' needs two objects, joined by 'and'.")
        progress.ends_with_object = True
        if len(items) == 1:
            (ends,) = self._clauses.modified([ends], progress)
        elif next_relative(cursor):
            raise cursor.error("It is unclear which object this is said of. Start a new sentence that names it.")
        return predications.between(name, ends, lead.is_negated, self._vocabulary)

    def _owned_side(self, lead: Lead, progress: Progress) -> Predication:
        """As in "to its left" or "on the cube's right"."""
        cursor = self._cursor
        if name := cursor.take(Role.ITS_SIDE):
            mention: Mention | None = Mention("its", "it")
        elif name := cursor.take(Role.THEIR_SIDE):
            mention = Mention("their", "they", count=None)
        else:
            cursor.take(Role.TO)
            mention, _, name = read_mention(cursor), cursor.take(Role.GENITIVE), cursor.take(Role.SIDE_NOUN)
        assert mention is not None
        progress.ends_with_object = True
        owner = resolve(self._discourse, mention, is_subject=False)
        return predications.related(self._vocabulary.predicate(name), [owner], lead.is_negated)

    def _side(self, progress: Progress) -> Predication:
        """As in "on the left" or "in the middle". After "with", it is relative to the object before that."""
        cursor, host = self._cursor, Referent(self._discourse.host, stating([]))
        name, axis = cursor.peek(Role.SIDE), between_axis(self._vocabulary)
        cursor.at += 1
        if not host.members or not set(host.members).isdisjoint(self._discourse.clause.subject):
            return predications.at_side(name, cursor.text_since(cursor.at - 1))
        if name:
            return predications.related(self._vocabulary.predicate(name), [host], False)
        if len(host.members) != 2 or not axis:
            raise cursor.fork(-1).error("This needs two objects to be between.")
        return predications.between(axis, host, False, self._vocabulary)

    def _with(self, hosts: Options, progress: Progress) -> Predication:
        """As in "has a cube to its left and a sphere on top"."""
        cursor, discourse, formulas = self._cursor, self._discourse, list[Formula]()
        if len(hosts) > 1:
            raise cursor.fork(-1).error("This cannot follow a choice of objects.")
        outer = discourse.host, discourse.clause.subject
        discourse.host, discourse.is_adding = hosts[0].members, True
        while True:
            subjects, _ = self._clauses.subjects()
            discourse.clause.subject = joined(subjects).members
            ahead = cursor.fork()
            lead = read_lead(ahead)
            if not (starts_place(ahead) or ahead.peek(*ARRANGEMENTS)) or lead.verb:
                raise cursor.error("Expected where this object is, such as 'behind it'.")
            cursor.at = ahead.at
            formulas.append(applied(subjects, self.read(subjects, lead, Progress("subject"))))
            while self._takes_place_of_host():
                formulas.append(applied(subjects, self.read(subjects, Lead(), Progress("subject"))))
            ahead = cursor.fork()
            joint = read_joint(ahead)
            if (
                not joint
                or joint.strength > COMMA
                or joint.conjunction not in (None, "and")
                or not lists.starts_placed_list(ahead)
            ):
                break
            cursor.at = ahead.at
        discourse.host, discourse.clause.subject = outer
        progress.ends_with_object, progress.inner = True, "bare"
        return lambda members: all_of([present(members), *formulas])

    def _takes_place_of_host(self) -> bool:
        """Moves past the "and" of "with a sphere behind it and to its left"."""
        ahead = self._cursor.fork()
        joint = read_joint(ahead)
        is_about_host = ahead.peek(Role.ITS_SIDE) or (ahead.peek(Role.RELATION) and ahead.peek(Role.PRONOUN, skip=1))
        if joint != Joint("and") or not is_about_host or starts_inversion(joint, ahead):
            return False
        self._cursor.at = ahead.at
        return True

    def _respective_attributes(self, subjects: Options) -> Predication | None:
        """As in "are red and blue, respectively"."""
        ahead, phrases = self._cursor.fork(), list[Phrase]()
        while (not phrases or read_joint(ahead)) and (stated := read_adjectives(ahead)):
            phrases.append(Phrase(**dict(stated)))
        if not ahead.take(Role.RESPECTIVELY):
            return None
        if len(subjects) > 1 or len(subjects[0].members) != len(phrases):
            raise self._cursor.error("'Respectively' needs as many attributes as there are objects.")
        self._cursor.at, facts = ahead.at, []
        for member, phrase in zip(subjects[0].members, phrases, strict=True):
            self._discourse.learn((member,), phrase)
            facts += attribute_facts((member,), phrase)
        return lambda members: all_of([present(members), stating(facts)])

    def _attributes(self, subjects: Options) -> Predication:
        """As in "is red or blue", "made of metal" or "is a small sphere"."""
        cursor = self._cursor
        options = [[Phrase(**{name: value}) for name, value in read_adjectives(cursor)]]
        if not options[0]:
            start, mention = cursor.fork(), read_mention(cursor)
            if not mention or mention.kind != "a" or not mention.head or mention.choices:
                raise start.error("Expected an attribute.")
            options = [[mention.phrase]]
        while len(options[0]) == 1 and cursor.peek(Role.CONJUNCTION) == "or" and starts_attributes(cursor.fork(1)):
            cursor.at += 1
            options.append([Phrase(**{name: value}) for name, value in read_adjectives(cursor)])
        if len(subjects) == len(options) == 1:
            for phrase in options[0]:
                self._discourse.learn(subjects[0].members, phrase)

        def formula(members: Members) -> Formula:
            facts = ([fact for phrase in phrases for fact in attribute_facts(members, phrase)] for phrases in options)
            return all_of([present(members), any_of(map(stating, facts))])

        return formula

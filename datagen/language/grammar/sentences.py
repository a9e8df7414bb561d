"""A text as statements with "and" or "or" between them. With `clauses` and `complements`, a recursive descent."""

from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from datagen.language.grammar.clauses import ClauseParser
from datagen.language.grammar.connectives import (
    Part,
    combine,
    next_lead,
    read_joint,
    read_lead,
    starts_place,
)
from datagen.language.grammar.continuation import Progress
from datagen.language.grammar.discourse import Discourse, joined
from datagen.language.grammar.formulas import Formula, all_of
from datagen.language.grammar.function_words import FULL_STOP, Role
from datagen.language.grammar.predications import Predication, applied
from datagen.language.grammar.tokens import Cursor


class SentenceParser:
    def __init__(self, cursor: Cursor, vocabulary: Vocabulary) -> None:
        self.discourse = Discourse(vocabulary, any(Role.DETERMINER in token.roles for token in cursor.tokens))
        self._cursor, self._vocabulary = cursor, vocabulary
        self._clauses = ClauseParser(cursor, self.discourse, vocabulary)
        self._repeatable: Predication | None = None  # What "so is a cube" would say of the cube.

    def text(self) -> Formula:
        cursor, parts = self._cursor, list[Part]()
        joint = read_joint(cursor)
        require(not cursor.is_done, "The description is empty. Name an object, or two with a relation between them.")
        while not cursor.is_done or joint.conjunction == "or":
            if joint.conjunction == "nor" or (joint.conjunction == "or" and not parts):
                raise cursor.fork(-1).error("Expected a statement.")
            roles = self._openers()
            self.discourse.begin_clause(joint, is_adding=Role.ADD in roles)
            parts.append(Part(joint, Role.EITHER in roles, self._statement()))
            joint = read_joint(cursor)
            if not joint and not cursor.is_done and not cursor.peek(Role.WITH):
                examples = ", ".join(each.text for each in self._vocabulary.records[:6])
                raise cursor.error(f"Expected a relation ({examples}), or 'and' before the next statement.")
        return combine(parts)

    def _openers(self) -> set[Role]:
        """Skips words such as "there is", "please draw" or "a picture of", and gives their roles."""
        cursor, roles = self._cursor, set[Role]()
        while not (cursor.peek(Role.RELATION) and not cursor.peek(Role.WITH)):
            if roles and cursor.take(Role.PUNCTUATION):
                continue
            role = next(filter(cursor.take, (Role.OPENER, Role.ADD, Role.ADVERB, Role.EITHER, Role.WITH)), None)
            if role is None:
                break
            roles.add(role)
        return roles

    def _statement(self) -> Formula:
        repeated, self._repeatable = self._repeatable, None
        if repeated and self._cursor.take(Role.SO_IS):
            return self._with_later_subject(repeated)
        ahead = self._cursor.fork()
        lead = read_lead(ahead)
        if starts_place(ahead) and not lead.verb and not lead.quantifier:
            return self._inverted_statement()
        cursor, clause = self._cursor, self.discourse.clause
        is_negated = bool(cursor.take(Role.NEITHER))
        start = cursor.at
        subjects, items = self._clauses.subjects(is_negated)
        clause.subject = joined(subjects).members
        count = len(clause.mentioned)
        progress = Progress("subject", is_plural=len(clause.subject) > 1)
        progress.is_vague = (
            items[0].mention.kind == "the" and items[0].mention.head == "noun" and not items[0].mention.phrase.shape
        )
        progress.is_adjective = items[0].mention.is_adjective
        said = self._clauses.said_of(subjects, progress, is_negated)
        clause.only_names = len(clause.mentioned) == count and (not progress.has_object or count > 1)
        if not progress.count:
            is_listed = any(each.joint.is_colon for each in self.discourse.clauses) or len(items) > 1
            if is_negated or (progress.is_adjective and not is_listed):
                raise Cursor(cursor.tokens, start).error("Expected an object and what is said of it.")
        if progress.count == 1 and progress.has_object and not (progress.inner or progress.is_negated):
            self._repeatable = said
        return applied(subjects, said)

    def _inverted_statement(self) -> Formula:
        """As in "behind the cube there is a sphere"."""
        cursor = self._cursor
        said = self._clauses.said_of([], Progress("fronted"))
        if cursor.peek(Role.PUNCTUATION) not in (None, FULL_STOP):
            cursor.at += 1
        while cursor.take(Role.OPENER, Role.ADD, Role.VERB, Role.ADVERB):
            pass
        return self._with_later_subject(said)

    def _with_later_subject(self, said: Predication) -> Formula:
        self.discourse.is_adding = True
        subjects = self._clauses.objects(Progress("subject"))
        self.discourse.clause.subject = members = joined(subjects).members
        lead = next_lead(self._cursor)
        if lead and lead.verb:  # "Behind the cube, a sphere rests on a cylinder".
            more = self._clauses.said_of(subjects, Progress("subject", is_plural=len(members) > 1))
            return applied(subjects, lambda each: all_of([said(each), more(each)]))
        while self._cursor.take(Role.VERB):
            pass
        return applied(subjects, said)

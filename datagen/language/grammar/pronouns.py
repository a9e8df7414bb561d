"""What "it", "they", "both" and "all" refer to."""

from datagen.language.grammar.connectives import Joint
from datagen.language.grammar.discourse import Clause, Discourse, refusal, unique
from datagen.language.grammar.formulas import Members
from datagen.language.grammar.mentions import Mention


def resolve_it(discourse: Discourse, mention: Mention, is_subject: bool) -> int:
    """As a subject, the previous subject. As an object, the only object that it can be."""
    if discourse.host and not is_subject:
        return discourse.only(mention, discourse.host)
    previous = discourse.clauses[-2] if len(discourse.clauses) > 1 else Clause(Joint())
    if is_subject:
        subjects = discourse.recent() if previous.only_names else previous.subject
        inner = [index for index in previous.mentioned if discourse.entities[index].host]
        return discourse.only(mention, [*subjects, *inner, *([] if previous.it is None else [previous.it])])
    earlier = discourse.recent() if previous.it is None else [previous.it]
    options = [index for index in (*earlier, *discourse.clause.mentioned) if index not in discourse.clause.subject]
    return discourse.only(mention, [index for index in options if discourse.entities[index].is_singled_out])


def resolve_they(discourse: Discourse, mention: Mention, is_subject: bool) -> Members:
    subject = discourse.clauses[-2].subject if len(discourse.clauses) > 1 else ()
    recent = [index for index in unique(discourse.recent()) if index not in discourse.clause.subject]
    here = [index for index in unique(discourse.clause.mentioned) if index not in discourse.clause.subject]
    if discourse.host and not is_subject:
        members = discourse.host
    elif len(here) > 1:  # "Two cubes near a sphere that is behind them".
        members = tuple(here)
    elif mention.kind == "all" and not discourse.clause.subject:
        members = tuple(range(len(discourse.entities)))
        if 1 < len(subject) < len(members) and mention.count is None:
            raise discourse.ambiguous(mention, members)
    elif len(subject) > 1 and not discourse.clauses[-2].only_names and (is_subject or mention.count == len(subject)):
        members = subject
    elif len(subject) > 1 and not discourse.clauses[-2].only_names and len(recent) > len(subject):
        raise discourse.ambiguous(mention, recent)
    else:
        members = tuple(recent)
        if any(set(group) < set(members) for group in discourse.groups) and not discourse.clauses[-2].only_names:
            raise discourse.ambiguous(mention, recent)
    has_choice = any(clause.has_choice for clause in discourse.clauses[-2:])
    if has_choice or len(members) < 2 or mention.count not in (None, len(members)):
        raise refusal(mention, "Name the objects that are meant")
    return members

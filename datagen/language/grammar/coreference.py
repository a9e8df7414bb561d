"""Which objects a noun phrase refers to: earlier ones, or new ones."""

from collections.abc import Sequence
from dataclasses import replace

from datagen.language.description import Phrase
from datagen.language.grammar.discourse import Discourse, Referent, joined, refusal, unique
from datagen.language.grammar.formulas import Members, attribute_facts, stating
from datagen.language.grammar.mentions import Kind, Mention
from datagen.language.grammar.pronouns import resolve_it, resolve_they


def resolve(discourse: Discourse, mention: Mention, is_subject: bool, sibling: Members = ()) -> Referent:
    """`sibling` is what the previous noun phrase of the same list refers to."""
    if mention.parts:
        return joined([resolve(discourse, part, is_subject, sibling) for part in mention.parts])
    if mention.same:
        mention = _with_same_attribute(discourse, mention, mention.same, sibling)
    count = len(discourse.entities)
    members = _members(discourse, mention, is_subject, sibling)
    discourse.clause.mentioned += members
    discourse.clause.is_distributive |= mention.is_each
    if len(members) == 1 or _is_part(discourse, mention):
        for member in members:
            discourse.entities[member].is_singled_out = True
        discourse.history += members
    # In "one red and the other blue" and in "the cube is red and the sphere blue", the adjectives are news.
    is_news = (not mention.head or mention.up_to_noun) and members[0] < count
    news = mention.phrase if is_news else Phrase()
    discourse.learn(members, news)
    if mention.choices and members[0] < count:
        raise refusal(mention, "Say 'a' for a new object")
    return Referent(members, stating(attribute_facts(members, news)))


def _members(discourse: Discourse, mention: Mention, is_subject: bool, sibling: Members) -> Members:
    if mention.kind == "it":
        discourse.clause.it = resolve_it(discourse, mention, is_subject)
        return (discourse.clause.it,)
    is_the_two = mention.kind == "the" and mention.is_plural and not mention.head and not any(mention.phrase)
    if mention.kind in ("they", "both", "all") or is_the_two:
        return resolve_they(discourse, mention, is_subject)
    if mention.kind == "the other":
        return _the_other(discourse, mention)
    find_definite = _ordinal if mention.ordinal else _the
    if mention.kind == "the" and (found := find_definite(discourse, mention)):
        return found
    if discourse.clause.is_distributive and mention.kind != "the":
        raise refusal(mention, "State the relation of each object")
    if member := _group_member(discourse, mention):
        return member
    if mention.count is None:
        raise refusal(mention, "Say how many there are")
    phrase = _completed(discourse, mention, sibling)
    if mention.kind in ("a", "bare") and not (mention.choices or discourse.is_adding):
        # A repeated phrase is the same object, except within one statement: "a cube on a cube".
        same = [
            index
            for index, entity in enumerate(discourse.entities)
            if entity.known == phrase and not entity.mention.choices and index not in discourse.clause.mentioned
        ]
        if same:
            return (discourse.only(mention, same),)
    if listed := _listed_before(discourse, mention):
        return listed
    return discourse.introduce(mention, phrase)


def _listed_before(discourse: Discourse, mention: Mention) -> Members:
    """In "red cube, blue ball, cube behind ball", whose writer uses no articles, the nouns refer back to the list."""
    is_bare_noun = mention.kind == "bare" and mention.head == "noun" and not mention.choices
    if discourse.has_articles or not is_bare_noun or not discourse.clause.has_complement:
        return ()
    listed = [index for clause in discourse.clauses if not clause.has_complement for index in clause.mentioned]
    # As in "cube is red".
    described = [index for index, each in enumerate(discourse.entities) if each.phrase == mention.phrase != each.known]
    earlier = {*described, *(listed if len(listed) > 1 else ())}.difference(discourse.clause.mentioned)
    fitting = earlier.intersection(discourse.fitting(mention.phrase))
    return tuple(fitting) if len(fitting) == 1 else ()


def _with_same_attribute(discourse: Discourse, mention: Mention, name: str, sibling: Members) -> Mention:
    """A new object, with the one value that the objects just before it have for that attribute."""
    earlier = sibling or discourse.clause.mentioned or discourse.recent()
    values = {getattr(discourse.entities[index].known, name) for index in earlier}
    own = getattr(mention.phrase, name)
    if len(values) != 1 or None in values or own or mention.kind not in ("a", "another", "counted"):
        raise refusal(mention, f"Name the {name}")
    kind: Kind = "another" if mention.kind == "a" else mention.kind
    return replace(mention, kind=kind, phrase=mention.phrase._replace(**{name: values.pop()}))


def _completed(discourse: Discourse, mention: Mention, sibling: Members) -> Phrase:
    """With the noun that "one" stands for, or that was left out."""
    if mention.head == "noun":
        return mention.phrase
    is_copy = not any(mention.phrase) and not mention.choices
    if not is_copy and (shape := discourse.only_shape or mention.later_shape):
        return mention.phrase._replace(shape=shape)
    earlier = sibling or _antecedents(discourse, mention)
    is_elliptic = (
        mention.head or mention.kind in ("another", "counted", "the other") or mention.ordinal or discourse.groups
    )
    if not (earlier and is_elliptic):
        raise refusal(mention, "Add a noun, or 'object'")
    # In "the large cube is left of a sphere, and the small one ...", the contrast tells which noun is meant.
    earlier = [index for index in earlier if not discourse.entities[index].known.agrees_with(mention.phrase)] or earlier
    # "Another one" is like the first in every way; "a blue one" shares only its noun.
    models = {discourse.entities[index].known for index in earlier}
    if mention.ordinal and is_copy:  # "The first object is a red cube, and the second ..." says nothing of it yet.
        models = {discourse.entities[index].phrase for index in earlier}
    elif not is_copy:
        models = {Phrase(shape=each.shape) for each in models}
    if len(models) > 1:
        raise discourse.ambiguous(mention, earlier, "Add a noun")
    return mention.phrase.merged(models.pop())


def _antecedents(discourse: Discourse, mention: Mention) -> Sequence[int]:
    """The objects whose noun "one" may stand for. Where the wording is parallel, those in the same position."""
    clause = discourse.clause
    if clause.mentioned:  # "A cube left of a red sphere and behind a blue one".
        objects = [index for index in clause.mentioned if index not in clause.subject]
        return objects if objects and clause.mentioned[0] in clause.subject else clause.mentioned
    subject = discourse.clauses[-2].subject if len(discourse.clauses) > 1 else ()
    if mention.kind == "another" and len(subject) == 1 and discourse.entities[subject[0]].mention.kind == "counted":
        return subject  # "One cube is left of a sphere, and another is behind the sphere".
    return discourse.recent()


def _the(discourse: Discourse, mention: Mention) -> Members:
    """Nothing if no earlier object fits: then it is a new one."""
    phrase = mention.phrase._replace(shape=mention.phrase.shape or mention.later_shape)
    fitting = discourse.fitting(phrase)
    if not fitting and mention.up_to_noun:
        named = discourse.fitting(mention.up_to_noun)
        fitting = [index for index in named if discourse.entities[index].known.agrees_with(phrase)]
    if not fitting or not mention.is_plural:
        same = [index for index in fitting if discourse.entities[index].known == phrase and mention.head == "noun"]
        return (discourse.only(mention, same or fitting),) if fitting else ()
    if len(fitting) < 2 or mention.count not in (None, len(fitting)):
        raise refusal(mention, f"The description has named {len(fitting)} of them")
    return tuple(fitting)


def _ordinal(discourse: Discourse, mention: Mention) -> Members:
    if mention.head == "noun":
        twins = [index for index, entity in enumerate(discourse.entities) if entity.phrase == mention.phrase]
        pool = twins if len(twins) > 1 else discourse.fitting(mention.phrase)
    else:
        pool = list(discourse.groups[-1]) if discourse.groups else _enumerated(discourse)
    number = mention.ordinal or 1
    if mention.is_plural or number > len(pool) + (1 if mention.head == "noun" or pool else 0):
        raise refusal(mention, f"The description has named {len(pool)} of them")
    return tuple(pool[number - 1 : number])


def _the_other(discourse: Discourse, mention: Mention) -> Members:
    if mention.head == "noun" or (mention.head and any(mention.phrase)):
        pool = discourse.fitting(mention.phrase)
    elif discourse.groups:
        pool = list(discourse.groups[-1])
    else:
        pool = unique([*discourse.recent(), *discourse.clause.mentioned])
    last = next((index for index in reversed(discourse.history) if index in pool), None)
    rest = [index for index in pool if not discourse.entities[index].is_singled_out]
    rest = rest or [index for index in pool if index != last]
    if len(pool) == 1 and mention.count:  # "One cube on top of the other".
        return discourse.introduce(mention, _completed(discourse, mention, tuple(pool)))
    if last is None or not rest or mention.count not in (None, len(rest)):
        raise discourse.ambiguous(mention, rest)
    return tuple(rest)


def _group_member(discourse: Discourse, mention: Mention) -> Members:
    """The member of an earlier "two cubes" that "one", "one of them" or "another" picks out, if it does."""
    if not _is_part(discourse, mention) and (mention.is_plural or mention.kind not in ("counted", "another")):
        return ()
    groups = [group for group in discourse.groups if _can_be_member(discourse, mention, group)]
    free = [index for index in groups[-1] if not discourse.entities[index].is_singled_out] if groups else []
    if mention.kind == "another":
        return tuple(free[:1]) if free and len(free) < len(groups[-1]) else ()
    can_be_new = mention.head or (any(mention.phrase) and (discourse.groups or len(unique(discourse.recent())) < 2))
    if not groups and mention.kind == "counted" and can_be_new:
        return ()
    if len(free) < (mention.count or 1) or len(groups) > 1:
        raise refusal(mention, "Name the object that is meant")
    # After "two cubes left of a sphere", "one behind it" may be a third cube.
    clause = discourse.clauses[discourse.entities[free[0]].clause]
    is_clear = mention.kind == "one of" or clause.only_names or len(free) < len(groups[-1])
    if not is_clear and discourse.clause.joint.conjunction:
        raise refusal(mention, "Say 'one of them' or 'another'")
    return tuple(free[: mention.count])


def _is_part(discourse: Discourse, mention: Mention) -> bool:
    """Whether it counts some members of a group, as "two of them" or the "two" of "two are red" does."""
    is_only_number = mention.kind == "counted" and not mention.head and not any(mention.phrase)
    return mention.kind == "one of" or (is_only_number and any(discourse.is_earlier(each) for each in discourse.groups))


def _can_be_member(discourse: Discourse, mention: Mention, group: Members) -> bool:
    first = discourse.entities[group[0]]
    if mention.kind == "one of":
        return mention.phrase.fits(first.phrase)
    if not discourse.is_earlier(group):
        return False
    if mention.head == "noun":
        return mention.phrase == first.phrase
    return mention.phrase.agrees_with(first.phrase) and not (mention.head and any(mention.phrase))


def _enumerated(discourse: Discourse) -> list[int]:
    """What "the first" and "the latter" count: all objects, or nothing if the previous statement lacks some."""
    everything = list(range(len(discourse.entities)))
    return everything if {*discourse.recent(), *discourse.clause.mentioned} == set(everything) else []

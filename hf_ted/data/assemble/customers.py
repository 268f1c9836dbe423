"""Who the customer is: by a role, by the direction of a message, or by what the record says of its people."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from ...models.conversation import TurnRecord
from ..plan import Plan
from ..records import Fields
from ..vocabulary.names import AGENTS, has_named, named, plain_word, tidy_name
from ..vocabulary.roles import MORE_SIDES, side_of
from ..vocabulary.values import as_text, flattened


def spell_speakers_alike(turns: Sequence[TurnRecord]) -> None:
    """A no-break space, a separate accent or a full stop in one line's name makes no new speaker."""
    plain = {speaker: tidy_name(speaker) for speaker in {turn.get("speaker") for turn in turns} if speaker}
    if len(set(plain.values())) < len(plain):
        spellings = Counter(plain.values())
        for turn in turns:
            if (speaker := turn.get("speaker")) and spellings[plain[speaker]] > 1:
                turn["speaker"] = plain[speaker]


def has_customers_role(speaker: object, role: object, plan: Plan) -> bool:
    """By a row's role or direction, or else by a speaker's name that is a role."""
    side = side_of(str(role).strip()[:40].removesuffix(".0"), plan.columns.role)
    side = side_of(str(speaker).strip()[:40]) if side is None else side
    return bool(side) and not (plan.user_is_agent and plain_word(str(role or speaker)) == "user")


def customers_by(facts: Fields, turns: Sequence[TurnRecord]) -> list[str]:
    """Where no row has that role: those whom a conversation's facts name as the customer, or the one beside agents."""
    flat = flattened(facts)
    if not _tells_of_people(tuple(flat)):
        return _beside_helpdesk(turns)
    customers, agents = ({_key(flat[name]) for name in named(side, flat)} for side in ("customer", "agent"))
    # A heading may name in full an agent whose lines have only an initial.
    for name in facts.get(AGENTS, ()):
        agents |= {_key(name), _key(re.sub(r" (\w)\S*$", r" \1", name))}
    for people in (flat[name] for name in named("people", flat) if isinstance(flat[name], list)):
        for person in (person for person in people if isinstance(person, dict)):
            sides = {side_of(_key(person[name])) for name in named("role", person) + named("kind", person)}
            known_as = {_key(person[name]) for name in named("id", person) + named("person", person)}
            (customers if True in sides else agents if False in sides else set()).update(known_as)
    customers, agents = customers - {""}, agents - {""}
    if not customers and not agents:
        return []
    aliases: dict[str, set[str]] = {}
    for turn in turns:
        if (speaker := turn.get("speaker")) and speaker not in aliases:
            meta = turn.get("meta", {})
            aliases[speaker] = {_key(speaker), *(_key(meta[name]) for name in named("author", meta))}
    others = [speaker for speaker, names in aliases.items() if not names & agents and side_of(speaker) is not False]
    found = [speaker for speaker, names in aliases.items() if names & customers]
    return found or (others if agents and len(others) == 1 < len(aliases) else [])


def _beside_helpdesk(turns: Sequence[TurnRecord]) -> list[str]:
    """The models know only the commonest roles. Beside another word for the helpdesk, the customer must be stated."""
    speakers = {turn.get("speaker") or "" for turn in turns}
    others = [speaker for speaker in speakers if MORE_SIDES.get(plain_word(speaker)) is not False]
    is_pair = len(others) == 1 < len(speakers) and others[0] and side_of(others[0][:40]) is None
    return others if is_pair else []


@lru_cache(maxsize=256)
def _tells_of_people(names: tuple[str, ...]) -> bool:
    return AGENTS in names or has_named(names, "customer", "agent", "people")


def _key(value: object) -> str:
    return "" if isinstance(value, list | dict) else tidy_name(as_text(value)).casefold()

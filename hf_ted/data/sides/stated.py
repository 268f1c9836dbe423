"""The customer as the export states it, which `assemble/` asks of each conversation.

A record's own `customer` list counts first, then its rows' roles, then what it says of its people. A vendor's
`customer` expression arrives as a role, and a pair of question and answer columns as `user` and `assistant`.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ...models.conversation import TurnRecord
from ..journal import Journal, Place
from ..plan import Plan
from ..records import Fields, Json
from ..vocabulary.names import AGENTS, has_named, named, plain_word, tidy_name
from ..vocabulary.values import as_text, flattened, single_text
from .words import MORE_SIDES, side_of


def take_listed_customers(
    fields: Fields, turns: Sequence[TurnRecord], place: Place, journal: Journal
) -> list[str] | None:
    """A `customer` field that is neither a list nor a speaker stays among the fields."""
    names = fields.get("customer")
    if isinstance(names, str) and any(turn.get("speaker") == names for turn in turns):
        names = [names]
    if not isinstance(names, list):
        return None
    del fields["customer"]
    return [name if isinstance(name, str) else single_text(name, "customer", place, journal) for name in names]


def user_is_agent(roles: Iterable[Json]) -> bool:
    """Some helpdesks call their own staff users. Then the other side is a contact or a customer, and none an agent."""
    words = {plain_word(role) for role in roles if isinstance(role, str)}
    sides = [side_of(word) for word in words - {"user", "bot", "system", "lead", "human"}]
    return "user" in words and True in sides and False not in sides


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

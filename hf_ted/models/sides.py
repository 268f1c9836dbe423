"""Whether each turn is the customer's. Free of torch and transformers."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence

from .conversation import ConversationInput, Turn, name_of
from .errors import InputError
from .roles import CUSTOMER_ROLES, HELPDESK_ROLES

NO_LETTER = re.compile(r"[\W\d_]")

Customer = str | Iterable[str] | None  # the speaker or speakers whom the caller names as the customer


def known_side(speaker: object) -> bool | None:
    """True for a customer's role name, False for a helpdesk's, None for any other. "End-User" and "Agent 2" count."""
    role = NO_LETTER.sub("", str(speaker).casefold())
    return True if role in CUSTOMER_ROLES else False if role in HELPDESK_ROLES else None


def stated_sides(conversation: ConversationInput, turns: Sequence[Turn]) -> list[bool | None]:
    """As the record's `customer` list or the role names give them. No guess, so later turns cannot change one."""
    listed = _keys(conversation.get("customer")) if isinstance(conversation, Mapping) else set()
    return [_speaker_of(turn) in listed if listed else known_side(turn.speaker) for turn in turns]


def customer_turns(conversation: ConversationInput, turns: Sequence[Turn], customer: Customer = None) -> list[bool]:
    """For each turn, whether the customer speaks it.

    `customer` decides, then the record's own `customer` list, then the role names. Failing all three the first
    speaker is taken, with a warning.
    """
    if not turns:
        return []
    speakers = [_speaker_of(turn) for turn in turns]
    asked = _keys(customer)
    listed = _keys(conversation.get("customer")) if isinstance(conversation, Mapping) else set()
    if asked.intersection(speakers) or (listed and not asked):
        return [speaker in (asked or listed) for speaker in speakers]
    if asked and len(set(speakers)) > 1:
        raise InputError(
            f"No speaker of {name_of(conversation)} is the customer {sorted(asked)}: its speakers are "
            f"{sorted({str(turn.speaker) for turn in turns})}. Name one of them as the customer too."
        )
    if asked:
        return [False] * len(turns)

    sides = {speaker: known_side(speaker) for speaker in speakers}
    if True in sides.values():
        return [sides[speaker] is True for speaker in speakers]
    unknown = [speaker for speaker, side in sides.items() if side is None]
    if len(unknown) > 1 or len(unknown) == len(sides):
        warnings.warn(
            "The speakers' names do not say who the customer is, so the first speaker is guessed to be. "
            "Name the customer with `customer=` if that is wrong.",
            stacklevel=1,
        )
    return [speaker in unknown[:1] for speaker in speakers]


def _speaker_of(turn: Turn) -> str:
    return _key("AB"[turn.position % 2] if turn.speaker is None else turn.speaker)


def _key(speaker: object) -> str:
    return str(speaker).strip().casefold()


def _keys(names: str | int | Iterable[object] | None) -> set[str]:
    if names is None:
        return set()
    return {_key(names)} if isinstance(names, str | int) else {_key(name) for name in names}

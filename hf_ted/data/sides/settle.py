"""The reader's last word on sides. The first of these that names a customer holds:

1. `customer=`, here.
2. The conversation's `customer` list: the source's own, or what `stated.py` found as its messages were assembled.
3. `helpdesk=`, names that recur, or a greeting, in `inferred.py`.
4. A speaker's role, or else the first speaker, by `models/sides.py`, as for a conversation that no reader has seen.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...models.conversation import Conversation, read_turns
from ...models.sides import customer_turns, known_side
from ..journal import Journal, listed
from ..options import Options
from ..plan import Plan
from .inferred import Regulars

Planned = tuple[Conversation, Plan | None]


class Sides(NamedTuple):
    by_customer: list[bool]  # for each turn
    are_guessed: bool


def name_customers(
    read: Iterable[Planned], options: Options, journal: Journal
) -> Iterator[tuple[Conversation, bool, Plan | None]]:
    """Each conversation with its `customer` list, and whether that was inferred."""
    if options.customer:
        return _with_given(options.customer, read, journal)
    # A corpus and the native form are kept as they are.
    marked = ((each, bool(options.helpdesk or (plan and not plan.is_native)), plan) for each, plan in read)
    return Regulars(options.helpdesk).settled(marked)


def sides_of_turns(conversation: Conversation, is_inferred: bool) -> Sides:
    speakers = (turn.get("speaker") for turn in conversation["turns"])
    is_stated = conversation.get("customer") or any(known_side(speaker) is not None for speaker in speakers)
    return Sides(customer_turns(conversation, read_turns(conversation)), is_inferred or not is_stated)


def _with_given(
    customers: Sequence[str], read: Iterable[Planned], journal: Journal
) -> Iterator[tuple[Conversation, bool, Plan | None]]:
    wanted = {name.strip().casefold() for name in customers}
    speakers: dict[str, None] = {}
    is_empty, has_customer = True, False
    for conversation, plan in read:
        names = dict.fromkeys(filter(None, (turn.get("speaker") for turn in conversation["turns"])))
        conversation["customer"] = [name for name in names if name.strip().casefold() in wanted]
        is_empty, has_customer = False, has_customer or bool(conversation["customer"])
        speakers.update(names if len(speakers) < 100 else {})
        yield conversation, False, plan
    if not is_empty and not has_customer:
        raise journal.error(f"no speaker is the customer {listed(customers)}. Name one of {listed(speakers)}")

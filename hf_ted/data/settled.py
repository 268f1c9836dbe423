"""Conversations with a side and a time for each turn, so that nothing after the reader has to guess either."""

from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from typing import Any, NamedTuple

from ..models.conversation import Conversation
from .assemble.spool import Spool
from .assemble.timing import DateOrder, Readings, Timing
from .reading import Reading
from .sides.settle import sides_of_turns
from .vocabulary.times import EPOCH


class Settled(NamedTuple):
    conversation: Conversation
    sides: list[bool]  # for each turn, whether the customer speaks it
    sides_are_guessed: bool
    seconds: list[float | None]  # when each turn was sent. Only their differences have a meaning
    start: str | None  # such as "2026-03-02 09:09:27", in UTC if the export names a zone


def read_settled(source: Any, **options: Any) -> Iterator[Settled]:
    """As `read_conversations`. From a date such as 01/02/2026 on, conversations wait for the source's end."""
    reading = Reading(source, options)
    order = DateOrder(reading.options.date_order)
    timing = Timing(reading.options.time_column, order)
    with closing(Spool()) as waiting:
        is_waiting = False
        for conversation in reading.announced():
            sides = sides_of_turns(conversation, reading.is_inferred)
            found = conversation, *sides, *timing.of(conversation, reading.plan)
            if is_waiting := is_waiting or order.is_open:
                waiting.add("", [found])
            else:
                yield _settled(order, *found)
        order.settle()
        for _, rest in waiting.groups():
            yield from (_settled(order, *found) for found in rest)


def _settled(
    order: DateOrder,
    conversation: Conversation,
    sides: list[bool],
    sides_are_guessed: bool,
    times: list[Readings | None],
    start: Readings | None,
) -> Settled:
    *seconds, began = order.seconds([*times, start])
    written = None if began is None else f"{EPOCH + timedelta(seconds=began):%Y-%m-%d %H:%M:%S}"
    return Settled(conversation, sides, sides_are_guessed, seconds, written)

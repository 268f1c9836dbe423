"""From records to conversations. Each part of the plan is decided on the first records, and then applied to all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from ..models.conversation import Conversation
from .assemble.conversation_records import read_conversation_records
from .assemble.history import Logged, merged_history
from .assemble.message_rows import read_message_rows
from .assemble.reshaping import Reshaper
from .assemble.turn_rows import as_rows
from .assemble.unwrapping import unwrapped
from .detect.history import plan_history
from .detect.records import SAMPLE_CONVERSATIONS, RecordPlanner, are_conversations
from .detect.rows import plan_rows
from .detect.vendor import plan_vendor, plan_wrapping
from .journal import BadRecord, Journal
from .plan import Plan
from .records import Json, Record
from .sampling import PREVIEW_RECORDS, peek


def read_records(
    records: Iterable[Record], plan: Plan, journal: Journal, names: Iterable[Json] = ()
) -> Iterator[Conversation]:
    """A conversation's id is empty if the source gives none. `names` are the records of a vendor's `names_file`."""
    head, records = peek(islice(records, PREVIEW_RECORDS) if journal.is_preview else records, 20)
    if head and head[0].group is None and not plan.vendor:
        plan_wrapping(head, plan, journal)
    if plan.wrapping:
        head, records = peek(unwrapped(records, plan), 20)
        plan_vendor(head, plan)
    if plan.vendor:
        journal.chose(f"vendor {plan.vendor.name}")
        head, records = peek(Reshaper(plan.vendor, plan.given, journal).records(records, names), 20)
    if not head:
        return

    if are_conversations(head, plan, journal):
        head, records = peek(records, SAMPLE_CONVERSATIONS)
        with _naming_source(journal):
            planner = RecordPlanner(head, plan, journal)
        logged = read_conversation_records(records, plan, planner, journal)
    else:
        head, records = peek(as_rows(records, plan, journal))
        if not head:
            return
        with _naming_source(journal):
            plan_rows(head, plan, journal)
        logged = map(Logged, read_message_rows(records, plan, journal))
    first, logged = peek(logged, SAMPLE_CONVERSATIONS if plan.layout == "conversations" else 0)
    plan_history(first, plan, journal)

    journal.whole.plan = plan
    yield from merged_history(logged, journal) if plan.history == "merge" else (each.conversation for each in logged)


@contextmanager
def _naming_source(journal: Journal) -> Iterator[None]:
    try:
        yield
    except BadRecord as error:
        raise journal.error(error) from None

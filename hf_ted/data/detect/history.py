"""Whether each record repeats the conversation so far."""

from collections.abc import Sequence

from ..assemble.history import Logged, starts_of
from ..journal import Journal
from ..plan import Plan


def plan_history(head: Sequence[Logged], plan: Plan, journal: Journal) -> None:
    plan.history = plan.given.history or ("merge" if _repeats_history(head) else None)
    if plan.history == "merge":
        journal.chose("repeated history merged")


def _repeats_history(head: Sequence[Logged]) -> bool:
    """Without a session or an answer to show for it, chats that begin alike may be examples for training."""
    logged = [record for record in head if (record.session or record.is_call) and record.conversation["turns"]]
    if any(record.session and record.is_call for record in logged):
        return True
    starts = [(record.session, starts_of(record.conversation)) for record in logged]
    carried_on = {(session, start) for session, digests in starts for start in digests[:-1]}
    return any((session, digests[-1]) in carried_on for session, digests in starts)

"""Columns that the sample did not have. JSON leaves out what a row lacks, so the first label may come long after it."""

from collections.abc import Sequence

from ..journal import Journal
from ..plan import Plan
from ..vocabulary.names import named


def choose_late_columns(new: Sequence[str], plan: Plan, journal: Journal) -> None:
    """By name alone, and only for a purpose that neither the plan nor the user gave a column."""
    for purpose in ("speaker", "label", "signals"):
        is_open = getattr(plan.columns, purpose) is None and getattr(plan.given, f"{purpose}_column") is None
        if is_open and (found := named(purpose, new)):
            setattr(plan.columns, purpose, found[0])
            journal.chose(f"{purpose} {found[0]!r}")

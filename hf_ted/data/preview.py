"""The plan for a source, as TOML that can be saved, edited and passed back. Comments show what it leads to."""

from contextlib import closing
from itertools import islice
from typing import Any

from ..models.conversation import Conversation
from ..utils.notices import announce
from ..utils.terminal import printable
from .journal import Journal, listed
from .plan import Grouping, Plan
from .plan_file import plan_lines
from .reading import Reading
from .sampling import PREVIEW_RECORDS
from .sides.words import side_of

CONVERSATIONS, TURNS_SHOWN, WIDTH = 50, 12, 100


def preview(source: Any, **options: Any) -> str:
    """Text that is safe to print. Doubts are announced."""
    reading = Reading(source, options, is_preview=True)
    with closing(reading.conversations()) as stream:
        conversations = [next(stream)]
        plan = reading.plan
        conversations += islice(stream, CONVERSATIONS - 1)
    for doubt in reading.doubts():
        announce(doubt)
    lines = [
        f"# The plan for {reading.journal.name}",
        "# Save it, edit it, and pass it back, as in `hf-ted convert --plan FILE`. What it leaves out is guessed.",
    ]
    lines += (
        plan_lines(plan, "file" not in conversations[0].get("meta", ()))
        if plan
        else ["# It is a known corpus, and needs no plan."]
    )
    lines += ["", *(f"# {line}".rstrip() for line in _outcome(conversations, plan, reading.journal))]
    return "\n".join(printable(line.replace("\n", " ")) for line in lines)


def _outcome(conversations: list[Conversation], plan: Plan | None, journal: Journal) -> list[str]:
    sides: dict[bool | None, dict[str, None]] = {True: {}, False: {}, None: {}}
    for conversation in conversations:
        customers = conversation.get("customer")
        for speaker in (turn.get("speaker") or "" for turn in conversation["turns"]):
            sides[speaker in customers if customers else side_of(speaker)][speaker or "(no name)"] = None
    first = conversations[0]
    rows = {
        "Read": f"up to the first {CONVERSATIONS} conversations or {PREVIEW_RECORDS:,} records",
        "Plan of": first.get("meta", {}).get("file") if journal.remarks["files"] > 1 else "",
        "Unwrapped": plan and plan.wrapping,
        "Parted by": plan and plan.grouping not in (Grouping.COLUMN, Grouping.FORMAT) and plan.grouping,
        "Customer": listed(sides[True], 8) or "not found. Name them in `customers`, or the other side in `helpdesk`",
        "Other side": listed(sides[False], 8),
        "Side unknown": listed(sides[None], 8),
        "Left out": journal.reasons() if journal.skipped else "",
    }
    lines = [f"{title + ':':14}{text}" for title, text in rows.items() if text]
    lines += ["", f"Conversation {first['id']!r}, turns: {len(first['turns']):,}"]
    for turn in first["turns"][:TURNS_SHOWN]:
        words = " ".join(f"{turn.get('speaker') or '(no name)'}: {turn['text'][:1000]}".split())
        lines.append(f"  {words[:WIDTH]}{'...' * (len(words) > WIDTH)}")
    return lines

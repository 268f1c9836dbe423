"""The words for what is no turn: events, notes, and messages to a program."""

import re

from ...models.roles import MACHINE_ROLES

MACHINE, NOTE, EVENT, NO_TEXT = "system or tool messages", "internal notes", "events", "no text"
ABOVE_SPEAKERS, WITHDRAWN = "lines above the first speaker", "deleted or unsent messages"
SPEAKERS = MACHINE_ROLES | {"functioncall", "functionresponse", "toolcall", "toolresult", "observation", "ipython"}
REPEATS, REJECTED = "repeats of earlier messages", "answers that were not chosen"
EVENT_LINE = re.compile(
    r"\W*(?:[^\s:]+ ){1,4}(?:joined|left|entered) the (?:chat|conversation|call|room|meeting|session)\W*"
    r"|\W*(?:chat|conversation|call|session) (?:has )?(?:started|ended|closed)\W*"
    r"|(?:transcribed|transcript generated) (?:by|with) (?:https?://\S+|[\w-]+\.(?:ai|com|io))\W*",
    re.I,
)


def is_event(text: object) -> bool:
    """Whether words that nobody speaks announce a coming or going. "I left the chat" is a person's own."""
    return isinstance(text, str) and len(text) < 120 and not text.startswith("I ") and bool(EVENT_LINE.fullmatch(text))

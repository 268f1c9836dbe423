"""Rows that are no turns: system and tool messages, internal notes, and events."""

import re

from ..plan import Plan
from ..records import Fields
from ..vocabulary.names import SKIP, has_named, named, plain_word
from ..vocabulary.not_turns import EVENT, MACHINE, NO_TEXT, NOTE, REJECTED, SPEAKERS, WITHDRAWN, is_event
from ..vocabulary.values import TRUTHS

NOTE_KIND = re.compile("(internal|private)(note|comment|message|reply)?|(work|agent)?notes?|whisper|agents")
KINDS = {
    **dict.fromkeys(("event", "activity", "assignment", "typing", "lineitem"), EVENT),
    **dict.fromkeys(("systemevent", "systemeventmessage", "conversationupdate", "endofconversation"), EVENT),
    **dict.fromkeys(("system", "systemmessage", "reasoning", "itemreference"), MACHINE),
    "admm": EVENT,  # Sendbird's messages from an admin
}
YES, NO = ("|".join(word for word in TRUTHS if TRUTHS[word] is truth) for truth in (True, False))
# For each kind of column, the plain values that mark a row, and what as. A database dates a deletion.
FLAGS = {
    "public": (re.compile(NO), NOTE),
    "private": (re.compile(YES), NOTE),
    "chosen": (re.compile(NO), REJECTED),
    "withdrawn": (re.compile(rf"{YES}|.*20\d\d.*|1\d{{9,}}"), WITHDRAWN),
    "status": (re.compile("deleted|draft"), WITHDRAWN),
    "automatic": (re.compile(YES), EVENT),
}
COMINGS_AND_GOINGS = ("join", "joined", "leave", "left")
# A column called `type` may hold a ticket's subject, such as "service". These count only where it also says "message".
MESSAGE_KINDS = frozenset({"message", "text", "comment", "default", "chatmessage", "richtext"})
EVENT_KIND = re.compile(
    "service|trace|notice|notification|status|log|action|call|event.*|rating"
    "|.*(reaction|event|pinned(message)?|changed?|added|removed|transfer(red)?|assigned|opened|closed|started|ended)"
)
# The words of such a message are a caption, or only the file's name.
MEDIA_KINDS = frozenset({"file", "image", "photo", "video", "audio", "document", "attachment", "sticker", "media"})
CALL_NOTICE = re.compile(
    r"(?is)[\W\d]*|<.*>|(?!I )(\S+ ){0,3}((missed|incoming|outgoing|started an?|ended the) (\w+ )?call"
    r"|(voice|video) call|call (started|ended|lasted|declined|duration|from))\b.{0,40}|call|\d[\d :]*(s|sec|min)\w*"
)
FILE_NAME = re.compile(r"https?://\S+|[^\n/]{1,100}\.[a-z]\w{1,3}|\[\w+\]")


class NotTurns:
    """Says why a row is no turn."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.columns = plan.columns
        self.who = [name for name in dict.fromkeys((plan.columns.role, plan.columns.speaker)) if name]
        self.watch(sorted(plan.columns.seen))

    def watch(self, names: list[str]) -> None:
        names = [name for name in names if name not in (self.columns.text, self.columns.label)]
        # The type of a ticket is its subject, whatever the word.
        is_of_tickets = not self.who and has_named([self.columns.text], "complaint")
        self.kinds = [] if is_of_tickets else named("kind", names)
        self.flags = [(name, *FLAGS[purpose]) for purpose in FLAGS for name in named(purpose, names)]
        self.people = self.who + named("person", names)

    def is_own_event(self, row: Fields, text: str) -> bool:
        """Under Rob's name, "Rob left the chat" is an event. Under another's it may be a complaint."""
        return is_event(text) and any(text.startswith(f"{row.get(name)} ") for name in self.people)

    def is_open(self, row: Fields) -> bool:
        """Whether it takes the row's words to tell."""
        return any(plain_word(str(row.get(name))) in MEDIA_KINDS | {"call"} for name in self.kinds)

    def reason(self, row: Fields, by_customer: bool) -> str | None:
        for name in self.who:
            who = row.get(name)
            word = plain_word(who) if isinstance(who, str) else ""
            if word in ("action", "agentaction") or (
                word in SPEAKERS and not (word == "system" and self.plan.system_speaks)
            ):
                return MACHINE
            if name == self.columns.role and word in ("note", "internalnote", "privatenote", "event", "activity"):
                return KINDS.get(word, NOTE)
        if SKIP in row:
            return row[SKIP] or None
        for name in self.kinds:
            if isinstance(kind := row.get(name), str) and (reason := self._by_kind(row, name, kind)):
                return reason
        for name, marks, reason in self.flags:
            word = plain_word(str(row.get(name)))
            # A customer writes no internal note, and no answer to choose from. Their private message is a direct one.
            if marks.fullmatch(word) and not (
                reason in (NOTE, REJECTED) and (by_customer or (name, word) in self.plan.spoken_marks)
            ):
                return reason
        if self.who and not any(map(row.get, self.who)) and is_event(row.get(self.columns.text)):
            return EVENT
        return None

    def _by_kind(self, row: Fields, name: str, kind: str) -> str | None:
        word, text = plain_word(kind), row.get(self.columns.text)
        if kind.endswith(("_call", "_call_output")) and self.columns.text not in row or kind.startswith("mcp_"):
            return MACHINE
        if word in MEDIA_KINDS and FILE_NAME.fullmatch(str(text)):
            return NO_TEXT
        if word == "deleted":
            return WITHDRAWN
        if (name, word) in self.plan.spoken_marks or (word == "call" and not CALL_NOTICE.fullmatch(str(text or ""))):
            return None
        if NOTE_KIND.fullmatch(word):
            return NOTE
        if word in KINDS:
            return KINDS[word]
        is_typed = word not in MESSAGE_KINDS and name in self.plan.typed_columns
        return EVENT if word.endswith(COMINGS_AND_GOINGS) or (is_typed and EVENT_KIND.fullmatch(word)) else None

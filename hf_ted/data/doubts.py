"""Signs that a file was misread, each with the option that settles it."""

import re
from collections import Counter
from collections.abc import Iterator

from ..models.conversation import Conversation
from .assemble.history import starts_of
from .journal import Journal, listed
from .options import Options
from .plan import Grouping
from .sides.words import side_of
from .vocabulary.names import has_named
from .vocabulary.not_turns import ABOVE_SPEAKERS, EVENT, MACHINE, NO_TEXT, NOTE, WITHDRAWN

CONVERSATIONS_JUDGED = 200
CODE = re.compile(r'<(p|div|html|span)[ >].*>|\[?\s*\{\s*"\w+"\s*:.*[]}]', re.I | re.S)
BROKEN_CALL = re.compile(r'[\[{\s]+"(messages"\s*:\s*\[|(role|type)"\s*:\s*"(user|human|assistant|ai|system)")')


class Doubts:
    """Judges the first conversations as they pass. It keeps counts, since the caller may change what it is given."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.speakers: dict[str, None] = {}
        self.wholes: list[str] = []
        self.carried_on: set[str] = set()

    def see(self, conversation: Conversation) -> None:
        turns = conversation["turns"][:500]
        speakers = dict.fromkeys(turn.get("speaker") or "" for turn in turns)
        self.counts["seen"] += 1
        self.counts["code"] += sum(bool(CODE.fullmatch(turn["text"])) for turn in turns) * 2 > len(turns)
        self.counts["broken"] += any(BROKEN_CALL.match(turn["text"]) for turn in turns)
        if len(turns) < 2:
            # Many lines in the only turn are what a transcript of an unknown kind looks like.
            self.counts["one speaker" if turns and turns[0]["text"].count("\n") > 4 else "lone turn"] += 1
            return
        self.counts["one speaker" if len(speakers) == 1 else "exchange"] += 1
        # Beside a helpdesk's role, the one other speaker is the customer.
        others = [speaker for speaker in speakers if side_of(speaker) is not False]
        if len(others) > 1 and not conversation.get("customer"):
            self.counts["no customer"] += 1
            self.speakers.update(dict.fromkeys(filter(None, others[:10])))
        self.counts["only customers"] += len(speakers) > 1 and speakers.keys() <= set(conversation.get("customer", ()))
        self.counts["repetitive"] += len(turns) >= 6 and len({turn["text"] for turn in turns}) * 2 <= len(turns)
        *starts, whole = starts_of({"id": "", "turns": turns})
        self.wholes.append(whole)
        self.carried_on.update(starts)

    def found(self, turns: int, options: Options, journal: Journal) -> Iterator[str]:
        counts = self.counts
        judged = counts["one speaker"] + counts["exchange"]
        plan = journal.plan
        are_tickets = plan and (plan.grouping is Grouping.EACH_ROW or has_named([plan.columns.text], "complaint"))
        if counts["one speaker"] * 2 > judged and options.speaker_column is None:
            yield (
                "Most conversations have one speaker only. If that is wrong, give `speaker_column=` or "
                "`conversation_column=`, or for a transcript `speakers=`."
            )
        elif counts["lone turn"] > max(2, 9 * judged) and options.conversation_column is None and not are_tickets:
            yield "Nearly every conversation has one turn only. If that is wrong, give `conversation_column=`."
        is_unparted = plan and plan.pair and plan.grouping is Grouping.NONE and not plan.columns.time
        if is_unparted and turns > 2 and options.conversation_column is None:
            yield "All rows were read as one conversation. If each stands alone, give its id as `conversation_column=`."
        if counts["no customer"] * 2 > judged and not options.customer:
            yield f"No customer was found among {listed(self.speakers, 6)}. Give `customer=` or `role_column=`."
        if counts["only customers"] * 2 > judged and not options.customer:
            yield "Every speaker counts as the customer. If that is wrong, give `customer=` or `role_column=`."
        if counts["code"] * 2 > counts["seen"] and options.markup is None:
            yield "Most messages are HTML or JSON. If that is wrong, give `markup='html'` or `text_column=`."
        elif counts["broken"] and options.markup is None:
            yield "A message is a model's raw JSON, perhaps cut short. Fix it, or accept it with `markup='none'`."
        # A vendor's row knows its events, however many they are.
        reasons = (NO_TEXT,) if plan and plan.vendor else (NO_TEXT, MACHINE, NOTE, EVENT, ABOVE_SPEAKERS, WITHDRAWN)
        if sum(journal.skipped[reason] for reason in reasons) > turns:
            yield "Most records were skipped. If they are messages, give `text_column=` or `keep_notes=True`."
        if sum(whole in self.carried_on for whole in self.wholes) * 4 > judged and options.history is None:
            yield "The same turns come again and again. If each record repeats its history, give `history='merge'`."
        elif counts["repetitive"] * 2 > judged and options.history is None:
            yield (
                "The same turns come again and again. If each request logged its history, name the request's id "
                "with `conversation_column=`, and give `history='merge'`."
            )

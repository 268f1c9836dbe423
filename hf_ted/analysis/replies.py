"""How the other side answered: how soon, and whether a request was left with no answer."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile
from typing import TypedDict

from .chats import ChatTurn, tool_calls

ASSISTANTS = ("assistant", "ai", "gpt", "model")  # who answer every message, so that silence is a fault
QUESTION = re.compile(r"[?？؟]\W{0,9}$")  # at the end: one in the middle is often followed by a goodbye
THANKS = re.compile(r"\b(thank|thx|bye|goodbye)", re.I)
FEWEST_WORDS_OF_A_REQUEST = 3


class Times(TypedDict):
    """None where the export's times do not show it."""

    first_reply_seconds: float | None
    longest_wait_seconds: float | None
    duration_seconds: float | None


TIMES = tuple(Times.__annotations__)


def times_of(turns: Sequence[ChatTurn]) -> Times:
    """A wait runs from the first of the customer's messages in a row to the reply. A greeting before them is none."""
    firsts = [next(run) for _, run in groupby(turns, lambda turn: turn["is_customer"])]
    waits = [_between(asked, reply) for asked, reply in pairwise(firsts) if asked["is_customer"]]
    known = [turn["seconds"] for turn in turns if turn["seconds"] is not None]
    return {
        "first_reply_seconds": waits[0] if waits else None,
        "longest_wait_seconds": max((wait for wait in waits if wait is not None), default=None),
        "duration_seconds": round(max(known) - min(known), 3) if len(known) > 1 else None,
    }


def unanswered_turn(turns: Sequence[ChatTurn], export_has_replies: bool) -> int | None:
    """The customer's last words, if they ask for something and nobody answers. An export may hold one side only."""
    left = list(takewhile(lambda turn: turn["is_customer"], reversed(turns)))
    by_assistant = any(str(turn["speaker"]).casefold() in ASSISTANTS for turn in turns)

    def is_request(turn: ChatTurn) -> bool:
        if tool_calls(turn) or len(left) == len(turns) or QUESTION.search(turn["text"]):
            return True
        is_long = len(turn["text"].split()) >= FEWEST_WORDS_OF_A_REQUEST
        return by_assistant and is_long and not THANKS.search(turn["text"])

    last = next((turn for turn in left if turn["has_text"]), None)
    return last["turn"] if last and (export_has_replies or tool_calls(last)) and is_request(last) else None


def _between(asked: ChatTurn, reply: ChatTurn) -> float | None:
    if asked["seconds"] is None or reply["seconds"] is None or reply["seconds"] < asked["seconds"]:
        return None
    return round(reply["seconds"] - asked["seconds"], 3)

"""A conversation as the analysis holds it: its sides decided, and the user's own columns in one place."""

from statistics import fmean, mode
from typing import Any, NotRequired, TypedDict

from ..data.settled import Settled
from ..models.results import TurnResult
from .language import language_of

TOOL_CALLS = "tool_calls"


class ChatTurn(TypedDict):
    """`turn` is the turn's place in its conversation, from 1: its one key from here to the report."""

    turn: int
    speaker: str | None
    is_customer: bool
    seconds: float | None  # when it was sent. Only differences within a chat have a meaning
    text: str
    has_text: bool  # as it was read, whatever is shown
    columns: dict[str, object]
    result: NotRequired[TurnResult]  # with all its scores and its mood, once a model has read it


class Chat(TypedDict):
    """The pipelines read this as it is. `number` is its place in the input, since ids may repeat."""

    number: int
    id: str
    language: str
    started: str | None
    turns: list[ChatTurn]
    customer: list[str]
    customer_is_guessed: bool
    columns: dict[str, object]
    ratings: list[str]  # which of the columns are ratings


def chat_of(settled: Settled, number: int) -> Chat:
    conversation = settled.conversation
    said = zip(conversation["turns"], settled.sides, settled.seconds, strict=True)
    turns: list[ChatTurn] = [
        {
            "turn": place,
            "speaker": None if turn.get("speaker") is None else str(turn["speaker"]),
            "is_customer": is_customer,
            "seconds": seconds,
            "text": turn["text"],
            "has_text": bool(turn["text"].strip()),
            "columns": {
                "label": turn.get("label"),
                "signals": " ".join(turn.get("signals") or ()) or None,
                **(turn.get("meta") or {}),
            },
        }
        for place, (turn, is_customer, seconds) in enumerate(said, 1)
    ]
    ratings = {name: _rating(given) for name, given in (conversation.get("ratings") or {}).items() if given}
    return {
        "number": number,
        "id": str(conversation["id"]),
        "language": language_of((t["text"] for t in turns if t["is_customer"]), [t["text"] for t in turns]),
        "started": settled.start,
        "turns": turns,
        "customer": customer_names(turns),
        "customer_is_guessed": settled.sides_are_guessed,
        "columns": {"split": conversation.get("split"), **ratings, **(conversation.get("meta") or {})},
        "ratings": list(ratings),
    }


def _rating(given: list[Any]) -> float | str:
    """The raters' mean score, or the class that most of them named."""
    return mode(given) if isinstance(given[0], str) else round(fmean(given), 4)


def tool_calls(turn: ChatTurn) -> list[dict[str, Any]]:
    """Each has a `name`, `arguments`, a `result`, and whether it `failed`."""
    calls = turn["columns"].get(TOOL_CALLS)
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def customer_names(turns: list[ChatTurn]) -> list[str]:
    """The pipelines call speakers with no name A and B, by turns."""
    names = ("BA"[turn["turn"] % 2] if turn["speaker"] is None else turn["speaker"] for turn in turns)
    return list(dict.fromkeys(name for name, turn in zip(names, turns, strict=True) if turn["is_customer"]))

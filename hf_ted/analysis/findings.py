"""What the analysis has to say about one conversation, drawn from the models' results."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ..models.conversation import Conversation, read_turns
from ..models.sides import customer_turns
from .mood import DIGITS, CustomerTurn, Polarity, course_of, tone

QUOTE_LENGTH = 160


class TurnFinding(TypedDict):
    turn: int
    speaker: str | None
    is_customer: bool
    text: str
    emotion: str
    probability: float
    unsure: bool
    mood: float
    scores: dict[str, float]


class Finding(TypedDict):
    reason: str
    mood_start: float | None
    mood_end: float | None
    fell_at_turn: int | None
    quote: str | None
    quality: dict[str, float]
    turns: list[TurnFinding]


def finding_of(
    conversation: Conversation,
    emotions: Sequence[Mapping[str, Any]],
    quality: Mapping[str, Mapping[str, Any]],
    polarity: Polarity,
) -> Finding:
    """Turns are numbered from 1 here, since people read the numbers."""
    turns = read_turns(conversation)
    found: list[TurnFinding] = [
        {
            "turn": turn.position + 1,
            "speaker": None if turn.speaker is None else str(turn.speaker),
            "is_customer": is_customer,
            "text": turn.text,
            "emotion": result["label"],
            "probability": round(result["score"], DIGITS),
            "unsure": bool(result.get("unsure")),
            "mood": round(polarity.mood(result["scores"]), DIGITS),
            "scores": {label: round(score, DIGITS) for label, score in result["scores"].items()},
        }
        for turn, is_customer, result in zip(turns, customer_turns(conversation, turns), emotions, strict=True)
    ]
    counted = [turn for turn in found if counts_toward_mood(turn)]
    course = course_of([CustomerTurn(turn["turn"], turn["scores"]) for turn in counted], polarity)
    return {
        "reason": course.reason,
        "mood_start": course.start,
        "mood_end": course.end,
        "fell_at_turn": course.fell_at,
        "quote": _quote(counted) if counted else None,
        "quality": {criterion: round(result["score"], DIGITS) for criterion, result in quality.items()},
        "turns": found,
    }


def counts_toward_mood(turn: TurnFinding) -> bool:
    """An empty turn, such as an attachment, gets an emotion from its context alone, which shows nothing new."""
    return turn["is_customer"] and bool(turn["text"].strip())


def _quote(turns: Sequence[TurnFinding]) -> str:
    """The most negative turn. If none is negative, the longest is the likeliest to say what the matter was."""
    quoted = min(turns, key=lambda turn: turn["mood"])
    if tone(quoted["mood"]) != "negative":
        quoted = max(turns, key=lambda turn: len(turn["text"]))
    return shortened(quoted["text"], QUOTE_LENGTH)


def shortened(text: str, length: int) -> str:
    """One line of at most this length. `textwrap.shorten` would drop all of a text that has no spaces."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"

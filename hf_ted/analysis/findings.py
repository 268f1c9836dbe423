"""What the analysis has to say about one conversation. The tables and the report are made of nothing else."""

from collections.abc import Mapping, Sequence

from ..models.quality_results import QualityResult
from ..models.results import TurnResult
from .chats import Chat, ChatTurn
from .mood import DIGITS, Course, course_of, tone
from .predicting import Prediction, Scheme
from .ranking import OUTCOME_SCALE, Ranking
from .reasons import evidence
from .wording import shortened

QUOTE_LENGTH = 160


class TurnFinding(ChatTurn, total=False):
    """The turns of a conversation that is not judged have none of these."""

    emotion: str
    probability: float
    unsure: bool
    truncated: bool
    mood: float
    scores: dict[str, float]
    signals: list[str]
    signal_scores: dict[str, float]


class Finding(Chat, Course):
    """`badness`, `went_badly` and the moods are None where the customer says nothing, or no model has `read` it."""

    turns: list[TurnFinding]  # type: ignore[misc]
    rank: int | None  # given by the store, to all that are read
    read: bool
    badness: float | None
    went_badly: bool | None
    quote: str | None
    quality: dict[str, float]
    signals: list[str]


def finding_of(chat: Chat, prediction: Prediction | None, scheme: Scheme) -> Finding:
    turns: list[TurnFinding] = [{**turn} for turn in chat["turns"]]
    outcome, quality = {}, {}
    if prediction:
        for turn, result in zip(turns, prediction["emotions"], strict=True):
            _add_result(turn, result, scheme)
        outcome = _scores(prediction["outcome"])
        quality = outcome | _scores(prediction["quality"])
    counted = list(filter(counts_toward_mood, turns))
    course = course_of({turn["turn"]: turn["scores"] for turn in counted}, scheme.polarity)
    badness = went_badly = None
    if prediction is None:
        course["reason"] = f"Not judged: no model at hand reads its language ({chat['language']})"
    elif course["mood_end"] is not None:
        # The user's criterion takes the column of a starter's of the same name, but is no part of the outcome.
        scores = quality if scheme.ranking.scale else outcome
        badness, went_badly = scheme.ranking.verdict(scores, course["mood_end"])
        course["reason"] = _reason(turns, course["reason"], scores, went_badly, scheme.ranking)
    found = {name for turn in turns for name in turn.get("signals", ())}
    return {
        **chat,
        **course,
        "turns": turns,
        "rank": None,
        "read": prediction is not None,
        "badness": badness and round(badness, DIGITS + 2),
        "went_badly": went_badly,
        "quote": _quote(counted) or None if counted else None,
        "quality": quality,
        "signals": [name for name in scheme.signals if name in found],
    }


def counts_toward_mood(turn: TurnFinding) -> bool:
    """An empty turn, such as an attachment, gets an emotion from its context alone, which shows nothing new."""
    return turn["is_customer"] and turn["has_text"] and "mood" in turn


def _add_result(turn: TurnFinding, result: TurnResult, scheme: Scheme) -> None:
    turn["emotion"], turn["probability"] = result["label"], round(result["score"], DIGITS)
    turn["unsure"], turn["mood"] = bool(result.get("unsure")), round(scheme.polarity.mood(result["scores"]), DIGITS)
    turn["scores"], turn["signal_scores"] = _rounded(result["scores"]), _rounded(result.get("signal_scores", {}))
    turn["signals"] = result.get("signals", [])
    turn["truncated"] = result.get("truncated", False)


def _scores(result: QualityResult) -> dict[str, float]:
    return _rounded({name: each["score"] for name, each in result.items() if not isinstance(each, list)})


def _rounded(scores: Mapping[str, float]) -> dict[str, float]:
    return {name: round(score, DIGITS) for name, score in scores.items()}


def _reason(
    turns: Sequence[TurnFinding], of_mood: str, scores: Mapping[str, float], went_badly: bool, ranking: Ranking
) -> str:
    cited, warns = evidence(turns, with_mood=not ranking.by_mood)
    parts = [of_mood, *cited] if ranking.by_mood or not cited else cited
    if went_badly and not (ranking.by_mood or warns):
        # No turn shows it, so the reason says which score does.
        name = ranking.by if ranking.scale else min(("accomplishment", "satisfaction"), key=scores.__getitem__)
        _, highest = ranking.scale or OUTCOME_SCALE
        parts.append(f"low {name} ({scores[name]:.1f} of {highest:g}) by turn {len(turns)}")
    reason = "; ".join(parts)
    return reason[:1].upper() + reason[1:]


def _quote(turns: Sequence[TurnFinding]) -> str:
    """The most negative turn. If none is negative, the longest is the likeliest to say what the matter was."""
    quoted = min(turns, key=lambda turn: turn["mood"])
    if tone(quoted["mood"]) != "negative":
        quoted = max(turns, key=lambda turn: len(turn["text"]))
    return shortened(quoted["text"], QUOTE_LENGTH)

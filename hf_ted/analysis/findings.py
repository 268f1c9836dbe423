"""What the analysis has to say about one conversation. The tables and the report are made of nothing else."""

from collections.abc import Mapping, Sequence

from ..models.results import TurnResult
from .chats import Chat, ChatTurn
from .mood import DIGITS, Course, Polarity, course_of, tone
from .predicting import Prediction, Scheme
from .ranking import OUTCOME_SCALE, Ranking
from .reasons import ENDING, Evidence, signals_in
from .replies import Times, times_of
from .wording import shortened

QUOTE_LENGTH = 160
TOPIC = "topic"


class Finding(Chat, Course, Times):
    """`badness`, `went_badly` and the moods are None where the customer says nothing, or no model has `read` it."""

    rank: int | None  # given by the store, to all that are read
    read: bool
    badness: float | None
    went_badly: bool | None
    quote: str | None
    quality: dict[str, float]  # the score on each scale
    classes: dict[str, str]  # the label of each criterion with named classes, or "unclear"
    topic: str | None
    signals: list[str]  # at any turn


def with_results(chat: Chat, prediction: Prediction | None, polarity: Polarity) -> Chat:
    if prediction is None:
        return chat
    pairs = zip(chat["turns"], prediction["emotions"], strict=True)
    return {**chat, "turns": [{**turn, "result": _kept(result, polarity)} for turn, result in pairs]}


def finding_of(chat: Chat, prediction: Prediction | None, scheme: Scheme, unanswered: int | None = None) -> Finding:
    """From a chat `with_results`. `unanswered` is the turn of a request that got no answer."""
    turns, outcome = chat["turns"], _rounded(prediction["outcome"] if prediction else {})
    quality = outcome | _rounded(prediction["quality"] if prediction else {})
    counted = list(filter(counts_toward_mood, turns))
    course = course_of({turn["turn"]: turn["result"] for turn in counted}, scheme.polarity)
    badness = went_badly = None
    classes: dict[str, str] = {}
    if prediction is None:
        course["reason"] = f"Not judged: no model at hand reads its language ({chat['language']})"
    elif course["mood_end"] is not None:
        # The user's criterion takes the column of a starter's of the same name, but is no part of the outcome.
        scores, classes = quality if scheme.ranking.scale else outcome, prediction["classes"]
        badness, went_badly = scheme.ranking.verdict(scores, course["mood_end"])
        evidence = Evidence(turns, classes.get(ENDING), went_badly)
        low_score = _low_score(scores, scheme.ranking) if went_badly and not scheme.ranking.by_mood else None
        course["reason"] = _reason(evidence, unanswered, course["reason"], low_score, scheme.ranking.by_mood)
    found = {name for turn in turns for name in signals_in(turn)}
    return {
        **chat,
        **course,
        **times_of(turns),
        "rank": None,
        "read": prediction is not None,
        "badness": badness and round(badness, DIGITS + 2),
        "went_badly": went_badly,
        "quote": _quote(counted) or None if counted else None,
        "quality": quality,
        "classes": classes,
        "topic": None,
        "signals": [name for name in scheme.signals if name in found],
    }


def counts_toward_mood(turn: ChatTurn) -> bool:
    """An empty turn, such as an attachment, gets an emotion from its context alone, which shows nothing new."""
    return turn["is_customer"] and turn["has_text"] and "result" in turn


def classes_of(finding: Finding) -> dict[str, str]:
    """All that sorts a conversation into named kinds: the criteria with classes, and its topic."""
    return finding["classes"] | ({TOPIC: finding["topic"]} if finding["topic"] else {})


def _kept(result: TurnResult, polarity: Polarity) -> TurnResult:
    """Rounded, and with the mood by the labels that the user named."""
    return {
        **result,
        "score": round(result["score"], DIGITS),
        "mood": round(polarity.mood(result["scores"]), DIGITS),
        "scores": _rounded(result["scores"]),
        "signal_scores": _rounded(result.get("signal_scores", {})),
    }


def _rounded(scores: Mapping[str, float]) -> dict[str, float]:
    return {name: round(score, DIGITS) for name, score in scores.items()}


def _reason(evidence: Evidence, unanswered: int | None, of_mood: str, low_score: str | None, by_mood: bool) -> str:
    opening, warnings = evidence.opening(), evidence.warnings(unanswered, with_mood=not by_mood)
    cited = sorted(warnings + evidence.good_news())
    tells_mood = by_mood or not (opening or cited)
    # Where no turn shows why it went badly, the reason says which score does.
    parts = [opening, of_mood if tells_mood else None, *map(str, cited), None if warnings else low_score]
    reason = "; ".join(part[0].lower() + part[1:] for part in parts if part)
    return reason[0].upper() + reason[1:]


def _low_score(scores: Mapping[str, float], ranking: Ranking) -> str:
    name = ranking.by if ranking.scale else min(("accomplishment", "satisfaction"), key=scores.__getitem__)
    return f"low {name} ({scores[name]:.1f} of {(ranking.scale or OUTCOME_SCALE)[1]:g})"


def _quote(turns: Sequence[ChatTurn]) -> str:
    """The most negative turn. If none is negative, the longest is the likeliest to say what the matter was."""
    quoted = min(turns, key=lambda turn: turn["result"]["mood"])
    if tone(quoted["result"]["mood"]) != "negative":
        quoted = max(turns, key=lambda turn: len(_words_read(turn)))
    return shortened(_words_read(quoted), QUOTE_LENGTH)


def _words_read(turn: ChatTurn) -> str:
    """Without quoted mail or pasted text, which is not what the customer said."""
    edges = [0, *(part[edge] for part in turn["result"].get("unread", ()) for edge in ("start", "stop")), None]
    return " ".join(turn["text"][start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))

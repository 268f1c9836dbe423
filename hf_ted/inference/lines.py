"""A line of `hf-ted predict`, which is also the server's answer."""

from typing import Any, TypedDict

from ..models.conversation import Conversation, TurnRecord
from ..models.quality_results import CriterionResult, QualityResult, TurnAttentionResult
from ..models.results import TurnResult

Result = list[TurnResult] | QualityResult  # of one conversation


class TurnLine(TurnResult, total=False):
    text: str
    meta: dict[str, Any]


class Line(TypedDict, total=False):
    id: str
    turns: list[TurnLine]
    quality: dict[str, CriterionResult]
    attention: list[TurnAttentionResult]
    meta: dict[str, Any]


def line_of(conversation: Conversation, result: Result) -> Line:
    """A pipeline's result with the text and the user's own columns, so that it joins back to the input."""
    line: Line = {"id": conversation["id"]}
    if isinstance(result, list):
        line["turns"] = [_turn_line(conversation["turns"][answer["index"]], answer) for answer in result]
    else:
        line["quality"] = {name: value for name, value in result.items() if not isinstance(value, list)}
        if isinstance(attention := result.get("attention"), list):
            line["attention"] = attention
    if "meta" in conversation:
        line["meta"] = conversation["meta"]
    return line


def _turn_line(turn: TurnRecord, answer: TurnResult) -> TurnLine:
    line: TurnLine = {**answer, "text": turn["text"]}
    if meta := turn.get("meta"):
        line["meta"] = meta
        # The reader has dropped the system and tool messages, but noted each turn's place in the user's own list.
        if "row" in meta and isinstance(meta.get("position"), int):
            line["index"] = meta["position"]
    return line

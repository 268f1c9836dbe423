"""What /docs says of requests and answers. The readers and the predictors, not these classes, do the work."""

from typing import Any, Literal

from pydantic import BaseModel, Field

DESCRIPTION = """An emotion for every turn, and a quality score for every conversation.

Send the whole conversation so far each time. The server keeps no sessions, but what it has lately seen is not computed
again. The results are estimates from text, not grounds for judging a person."""

_MESSAGES = [
    {"role": "user", "content": "My parcel still has not come."},
    {"role": "assistant", "content": "Sorry about that! Could you give me the order number?"},
    {"role": "user", "content": "I already did, twice. This is useless!"},
]
_TEXT = {"type": "string"}
_CONTENT = {"type": ["string", "array", "null"], "items": {"type": "object"}}
_RECORD = {
    "type": "object",
    "description": "One conversation, with `messages` or with `turns`. Other fields come back under `meta`.",
    "properties": {
        "id": _TEXT,
        "messages": {"type": "array", "items": {"type": "object", "properties": {"role": _TEXT, "content": _CONTENT}}},
        "turns": {"type": "array", "items": {"type": "object", "properties": {"speaker": _TEXT, "text": _TEXT}}},
        "customer": {"type": "array", "items": _TEXT, "description": "The customer's names, if no role says so."},
    },
    "anyOf": [{"required": ["messages"]}, {"required": ["turns"]}],
}
_EXAMPLES = {
    "messages": {"value": {"messages": _MESSAGES}},
    "turns": {"value": {"id": "42", "turns": [{"speaker": x["role"], "text": x["content"]} for x in _MESSAGES]}},
}
REQUEST_BODY = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": _RECORD, "examples": _EXAMPLES}}}
}


class Unread(BaseModel):
    start: int = Field(description="In characters of the turn's text.")
    stop: int
    why: Literal["quotation", "pasted", "middle"]


class Turn(BaseModel):
    index: int = Field(description="The turn's place in the list that was sent.")
    speaker: str | None
    label: str
    score: float = Field(description="The label's probability.")
    unsure: bool
    mood: float | None = Field(None, description="From -1 to 1.")
    signals: list[str] | None = None
    scores: dict[str, float] | None = Field(None, description="With `top_k` above 1.")
    signal_scores: dict[str, float] | None = Field(None, description="With `top_k` above 1.")
    truncated: Literal[True] | None = Field(None, description="The turn's end was not read.")
    unread: list[Unread] | None = Field(None, description="The parts that the model left out, if any.")
    text: str
    meta: dict[str, Any] | None = None


class Emotions(BaseModel):
    id: str
    turns: list[Turn]
    meta: dict[str, Any] | None = None


class Criterion(BaseModel):
    label: str | None = Field(None, description="The likeliest class, where the criterion has named classes.")
    score: float = Field(description="The mean of a scale's distribution, or the label's probability.")
    distribution: dict[str, float]


class Quality(BaseModel):
    id: str
    quality: dict[str, Criterion]
    attention: list[dict[str, object]] | None = Field(None, description="Each turn's side, weight and sentences.")
    meta: dict[str, Any] | None = None


class Refusal(BaseModel):
    detail: str = Field(description="The cause.")


_CAUSES = {
    400: "The body is not JSON in UTF-8.",
    401: "The server wants a bearer token.",
    404: "The server has no such model.",
    408: "The body did not arrive in time.",
    413: "The request is over a limit.",
    422: "The body is no conversation, or an option is wrong.",
    503: "Too many requests are waiting. Try again after `Retry-After` seconds.",
}
REFUSALS: dict[int | str, dict[str, Any]] = {n: {"model": Refusal, "description": text} for n, text in _CAUSES.items()}

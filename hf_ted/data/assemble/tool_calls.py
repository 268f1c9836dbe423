"""An assistant's calls of tools, in any API's spelling. They are no speech, and are kept in a turn's `meta`."""

import json
import re
from collections import deque
from collections.abc import Iterable, Sequence

from ...models.conversation import TurnRecord
from ..records import Fields, Json
from ..vocabulary.names import TOOLS, plain_word
from ..vocabulary.values import as_plain, flattened, from_json, is_blank, is_yes

CALL_KINDS = frozenset({"tooluse", "servertooluse", "toolcall", "functioncall", "customtoolcall", "mcpcall"})
RESULT_KINDS = frozenset(
    {"tool", "function", "observation", "ipython", "toolresult", "toolreturn", "toolcallresponse", "functionresponse"}
    | {"functioncalloutput", "customtoolcalloutput", "toolmessage", "toolcallresult"}
)
CALLS_COLUMN = re.compile(r"(?i)(?:^|\.)(?:tool_?calls|function_call(?:\.\w+)?)$")
ERROR = re.compile(r"\W{0,3}(?:(?:tool )?error\b|\w*(?:Error|Exception)[:(]|traceback \(|failed\b)", re.I)
FAILURES = ("error", "failed", "failure")
# A call has `arguments`, and a result `result` and `failed`. Both have `id` and `name`, which may be empty.
Step = Fields


def tool_steps(row: Fields, role: object, content: Json, call_columns: Sequence[str]) -> list[Step]:
    """The calls that a message makes, and the results that it brings."""
    steps = list(row.get(TOOLS) or calls_in_parts(content))
    for name in (name for name in call_columns if name != TOOLS):
        calls = None if name.endswith(".arguments") else from_json(row.get(name))
        if isinstance(calls, list | dict):
            steps += [_call(each) for each in (calls if isinstance(calls, list) else [calls]) if isinstance(each, dict)]
        elif name.endswith(".name") and calls:
            steps.append(_call({"name": calls, "arguments": row.get(name.removesuffix("name") + "arguments")}))
    kinds = {plain_word(str(role)), plain_word(str(row.get("type")))}
    if steps or kinds.isdisjoint(CALL_KINDS | RESULT_KINDS):
        return steps
    fields = {key.removeprefix("data."): value for key, value in row.items()}
    if kinds & RESULT_KINDS:
        return [_result({"content": content} | fields)]
    call = inner if isinstance(inner := from_json(content), dict) and "name" in inner else {"input": content} | fields
    return [_call(call), *([_result(call)] if call.get("output") or call.get("error") else [])]


def calls_in_parts(parts: Json) -> list[Step]:
    """A part names its kind in `type`, or is an object under that name."""
    steps = []
    for part in parts if isinstance(parts, list) else ():
        if isinstance(part, dict):
            kind = str(part.get("type") or part.get("part_kind"))
            for key, fields in [(kind, part), *part.items()]:
                if isinstance(fields, dict) and (word := plain_word(str(key))) in CALL_KINDS | RESULT_KINDS:
                    steps.append(_call(fields) if word in CALL_KINDS else _result(fields))
                    break
    return steps


def attach_calls(messages: Iterable[tuple[TurnRecord | None, bool, list[Step] | None]]) -> None:
    """Each call goes to the answer that follows it. If the customer speaks first, or nobody, to the turn before it."""
    waiting: list[Fields] = []
    unanswered: deque[tuple[str, Fields]] = deque(maxlen=100)
    last: TurnRecord | None = None
    for turn, by_customer, steps in messages:
        for step in steps or ():
            call = _call_answered(step, unanswered) if "result" in step else None
            if call is None:
                call = {
                    "name": step["name"] or "tool",
                    "arguments": step.get("arguments", ""),
                    "result": None,
                    "failed": False,
                }
                waiting.append(call)
            if "result" in step:
                call.update(result=step["result"], failed=step["failed"])
            else:
                unanswered.append((step["id"], call))
        if turn:
            waiting = _handed(waiting, last if by_customer else turn)
            last = turn
    _handed(waiting, last)


def _handed(calls: list[Fields], turn: TurnRecord | None) -> list[Fields]:
    """The calls that still have no turn."""
    if calls and turn:
        earlier = turn["meta"].get("tool_calls")
        turn["meta"]["tool_calls"] = [*earlier, *calls] if isinstance(earlier, list) else calls
    return [] if turn else calls


def _call_answered(result: Step, unanswered: deque[tuple[str, Fields]]) -> Fields | None:
    by_id = [at for at, (key, _) in enumerate(unanswered) if key and key == result["id"]]
    by_name = [
        at
        for at, (key, call) in enumerate(unanswered)
        if not (key and result["id"]) and result["name"] in ("", call["name"])
    ]
    for at in by_id or by_name:
        call = unanswered[at][1]
        del unanswered[at]
        return call
    return None


def _call(fields: Fields) -> Step:
    fields = flattened(fields | {key: _text(fields[key]) for key in ("arguments", "args", "input") if key in fields})
    arguments = _first(fields, "function.arguments", "arguments", "args", "input")
    return {"id": _id(fields) or _text(fields.get("id")), "name": _name(fields), "arguments": _text(arguments)}


def _result(fields: Fields) -> Step:
    value = _first(fields, "output", "result", "response", "content", "error")
    value = value.get("value", value) if isinstance(value, dict) and "type" in value else value
    if isinstance(value, list) and value and all(isinstance(part, dict) and "text" in part for part in value):
        value = "\n".join(str(part["text"]) for part in value)
    inner = from_json(value)
    failed = _says_failure(fields) or (_says_failure(inner) if isinstance(inner, dict) else ERROR.match(_text(value)))
    return {"id": _id(fields), "name": _name(fields), "result": _text(value), "failed": bool(failed)}


def _says_failure(fields: Fields) -> bool:
    is_flagged = any(is_yes(fields.get(key)) for key in ("is_error", "isError", "error", "errors"))
    is_denied = fields.get("success") is False or fields.get("ok") is False
    return is_flagged or is_denied or str(fields.get("status")).lower() in FAILURES


def _id(fields: Fields) -> str:
    return _text(_first(fields, "tool_call_id", "call_id", "tool_use_id", "toolCallId", "toolUseId"))


def _name(fields: Fields) -> str:
    return _text(_first(fields, "function.name", "tool_name", "toolName", "name"))


def _first(fields: Fields, *keys: str) -> Json:
    return next((fields[key] for key in keys if not is_blank(fields.get(key))), None)


def _text(value: Json) -> str:
    return value or "" if isinstance(value, str | None) else json.dumps(as_plain(value), ensure_ascii=False)

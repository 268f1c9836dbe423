"""The spans of OpenTelemetry traces, in any exporter's spelling, each with its attributes as a plain object."""

import re
from collections.abc import Iterator
from itertools import islice

from ..records import Fields, Json
from ..vocabulary.values import from_json

NUMBERED_KEY = re.compile(r"(.+?)\.(\d{1,5})\.(?:message\.|message_content\.|tool_call\.)?(.+)")
SESSION_KEY = re.compile(r"(?i)(conversation|session|thread)[._]?id$")
# OTLP, as a collector and as Tempo write it, and Jaeger's export.
ENVELOPE_KEYS = ("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", "data", "spans")
OF_A_MODEL = ("gen_ai.", "llm.", "ai.")


def holds_spans(value: Json) -> bool:
    return any(
        span.keys() & {"spanId", "spanID", "span_id", "context"}
        and span.keys() & {"attributes", "tags"}
        and (span is not value or any(key.startswith(OF_A_MODEL) for key in _attributes(span)))
        for span, _ in islice(_spans(value, {}, 0), 20)
    )


def spans_in(value: Json) -> Iterator[Fields]:
    """A session may be named only on another span of the trace, such as that of the request."""
    found = [(span, _attributes(span), shared) for span, shared in _spans(value, {}, 0)]
    sessions = {_trace(span): name for span, own, shared in found if (name := _session(own) or _session(shared))}
    for span, own, _ in found:
        plain = {key: item for key, item in span.items() if not isinstance(item, list | dict)}
        session = _session(own) or sessions.get(_trace(span))
        yield plain | {"attributes": _from_events(span) | _nested(own), "session": session}


def _spans(value: Json, shared: Fields, depth: int) -> Iterator[tuple[Fields, Fields]]:
    """Each with the attributes of its resource."""
    if not isinstance(value, dict) or depth > len(ENVELOPE_KEYS):
        return
    shared = _attributes(value["resource"]) if isinstance(value.get("resource"), dict) else shared
    key = next((key for key in ENVELOPE_KEYS if isinstance(value.get(key), list)), None)
    if key is None:
        yield value, shared
    for inner in value[key] if key else ():
        yield from _spans(inner, shared, depth + 1)


def _attributes(holder: Fields) -> Fields:
    given = holder.get("attributes") or holder.get("tags")
    if isinstance(given, dict):
        return given
    return {str(pair["key"]): _value(pair.get("value")) for pair in _objects(given) if "key" in pair}


def _value(typed: Json, depth: int = 0) -> Json:
    """OTLP wraps each value in the name of its type."""
    if not isinstance(typed, dict) or depth > 20:
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    items = _objects(value.get("values")) if isinstance(value, dict) else []
    if kind == "kvlistValue":
        return {str(pair.get("key")): _value(pair.get("value"), depth + 1) for pair in items}
    return [_value(item, depth + 1) for item in items] if kind == "arrayValue" else value


def _nested(attributes: Fields, depth: int = 0) -> Fields:
    """`gen_ai.prompt.0.role` and its like as lists of objects."""
    plain: Fields = {}
    lists: dict[str, dict[int, Fields]] = {}
    for key, value in attributes.items():
        if depth < 3 and (found := NUMBERED_KEY.fullmatch(key)):
            lists.setdefault(found[1], {}).setdefault(int(found[2]), {})[found[3]] = value
        else:
            plain[key] = value
    for key, items in lists.items():
        plain["content" if key == "contents" else key] = [_nested(items[at], depth + 1) for at in sorted(items)]
    return plain


def _from_events(span: Fields) -> Fields:
    """Older conventions put the messages in the span's events, one in each or all in one."""
    found: Fields = {}
    for event in _objects(span.get("events")):
        name, own = str(event.get("name")), _attributes(event)
        body = from_json(own.get("gen_ai.event.content", own))
        if role := re.fullmatch(r"gen_ai\.(\w+)\.message", name):
            message = body if isinstance(body, dict) else {"content": body}
            found.setdefault("gen_ai.input.messages", []).append({"role": role[1]} | message)
        elif name == "gen_ai.choice" and isinstance(body, dict):
            found.setdefault("gen_ai.output.messages", from_json(body.get("message")) or body.get("content"))
        else:
            found |= {key: value for key, value in own.items() if key in ("gen_ai.prompt", "gen_ai.completion")}
    return found


def _session(attributes: Fields) -> Json:
    keys = sorted(filter(SESSION_KEY.search, attributes), key=lambda key: "conversation" not in key)
    return next(filter(None, map(attributes.get, keys)), None)


def _trace(span: Fields) -> str:
    return str(span.get("traceId") or span.get("traceID") or id(span))


def _objects(items: Json) -> list[Fields]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []

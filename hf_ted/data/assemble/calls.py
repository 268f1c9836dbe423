"""A logged call of a model: what was sent and what came back, in any library's wrapping, as chat messages."""

import json
import re
from contextlib import suppress

from ...models.roles import MACHINE_ROLES
from ..records import Fields, Json
from ..sides.words import side_of
from ..vocabulary.names import named

# Keys that only wrap messages. Of several answers to one request, the first is taken.
WRAPPERS = ("messages", "contents", "message", "kwargs", "data", "args", "body", "outputBodyJson")
ALTERNATIVES = ("choices", "generations", "candidates")
HISTORIES = ("chat_history", "chatHistory", "history")
CLASS_NAME = re.compile(r"(\w+?)Message(Chunk)?")
DEEPEST = 10


def logged_call(request: Json, answer: Json) -> list[Fields]:
    asked, answered = chat_messages(request, "user"), chat_messages(answer, "assistant")
    # An agent's final state holds its input again.
    contents = [message.get("content") for message in answered]
    return answered if asked and len(answered) > 1 and asked[-1].get("content") in contents[:-1] else asked + answered


def chat_messages(value: object, role: str, depth: int = 0) -> list[Fields]:
    """Messages with a `role` and a `content`. Bare text is said by `role`."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if value is None or depth > DEEPEST:
        return []
    if isinstance(value, list):
        if is_role_and_words(value):
            return [{"role": value[0], "content": value[1]}]
        return [message for item in value for message in chat_messages(item, role, depth + 1)]
    if not isinstance(value, dict):
        return [{"role": role, "content": value}]
    # LangChain names the role in `type`, or only in the name of the class.
    kind = CLASS_NAME.fullmatch(
        str(value["id"][-1] if isinstance(value.get("id"), list) and value["id"] else value.get("type"))
    )
    own_role = value.get("role") or (
        kind[1].lower() if kind else value["type"] if _is_role(value.get("type")) else None
    )
    content = next((key for key in ("content", "parts") if key in value), None)
    if str(value.get("type")).endswith(("_call", "_call_output")):
        return [value]
    if own_role and (content or "tool_calls" in value):
        rest = {key: item for key, item in value.items() if key not in ("parts", "type")}
        return [rest | {"role": own_role, "content": value.get(content or "")}]
    for key in (*ALTERNATIVES, *WRAPPERS):
        if (inner := value.get(key)) and isinstance(inner, list | dict):
            while key in ALTERNATIVES and isinstance(inner, list) and inner:
                inner = inner[0]
            return chat_messages(inner, own_role or role, depth + 1)
    history = [history_of(value[key], depth + 1) for key in HISTORIES if isinstance(value.get(key), list)]
    keys = named("question" if role == "user" else "answer", value) + named("text", value)
    return chat_messages([*history, [value[key] for key in keys[:1]]], own_role or role, depth + 1)


def is_exchange(value: object) -> bool:
    """Whether this is a question and its answer as Gradio keeps them, or a role and its words."""
    return isinstance(value, list) and len(value) == 2 and any(isinstance(item, str) for item in value)


def is_role_and_words(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and _is_role(value[0])


def exchanges(items: list[Json]) -> list[Json]:
    """The items, with each exchange as messages. Where a picture was sent, an exchange has a list or an object."""
    pairs = list(filter(is_exchange, items))
    has_roles = sum(map(is_role_and_words, pairs)) * 2 > len(pairs)
    messages = []
    for item in items if pairs else ():
        if not isinstance(item, list) or len(item) != 2:
            messages.append(item)
            continue
        for role, said in [item] if has_roles else zip(("user", "assistant"), item, strict=True):
            messages.append({"role": role, "content": said if has_roles or isinstance(said, str) else None})
    return messages or items


def history_of(items: list[Json], depth: int = 0) -> list[Fields]:
    """Earlier messages, of which each may also be an object with a question and its answer."""
    messages = []
    for item in exchanges(items):
        fields = {key.removesuffix("s"): part for key, part in item.items()} if isinstance(item, dict) else {}
        keys = [named(side, fields) for side in ("question", "answer")]
        parts = [fields[names[0]] for names in keys] if all(keys) else [item]
        for part, role in zip(parts, ("user", "assistant"), strict=False):
            messages += chat_messages(part, role, depth + 1)
    return messages


def _is_role(word: object) -> bool:
    return isinstance(word, str) and len(word) < 20 and (side_of(word) is not None or word in MACHINE_ROLES)

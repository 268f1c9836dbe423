"""What a conversation is: its turns in every form that a caller may hand over, and its ratings.

Free of torch and transformers.
"""

import re
import reprlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol, TypedDict, TypeGuard

from .errors import InputError
from .roles import CUSTOMER_ROLES, HELPDESK_ROLES, MACHINE_ROLES

PAIR_ROLES = CUSTOMER_ROLES | HELPDESK_ROLES | MACHINE_ROLES | {"ai", "model"}
LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "function"}
TEXT_PARTS = frozenset({"text", "input_text", "output_text"})
# What OpenAI's Responses API lists among the messages: these types, and those that start or end so.
RESPONSES_ITEM = re.compile(
    r"item_reference|program|(reasoning|compaction|mcp_).*|.*_(call|output|tools|update|reminder)"
)
TURN_FORMS = 'A turn is a string, {"speaker": ..., "text": ...}, {"role": ..., "content": ...} or ("user", ...).'

Criteria = Mapping[str, Sequence[Any]]  # each criterion's possible scores in rising order, or its classes' names


class PydanticMessage(Protocol):
    """A message of OpenAI, Anthropic or LangChain."""

    def model_dump(self) -> object: ...


# What a caller may hand over. The values in its records are checked as they are read.
TurnInput = str | Mapping[str, Any] | Sequence[object] | PydanticMessage  # see `TURN_FORMS`
ConversationInput = Iterable[TurnInput] | Mapping[str, Any]  # the turns, or a record with `turns` or `messages`
Inputs = ConversationInput | Iterable[ConversationInput]


class _TurnKeys(TypedDict):  # the required ones: Python 3.10 has no `NotRequired`
    text: str


class TurnRecord(_TurnKeys, total=False):
    """A turn in the native JSON Lines form."""

    speaker: str | None
    label: str
    signals: list[str]
    meta: dict[str, Any]


class _ConversationKeys(TypedDict):
    id: str
    turns: list[TurnRecord]


class Conversation(_ConversationKeys, total=False):
    """One line of the native JSON Lines form. Readers always give an `id`."""

    ratings: dict[str, list[Any]]  # each rater's score, or the name of a class
    split: str
    customer: list[str]
    meta: dict[str, Any]


class Turn(NamedTuple):
    """A turn as the models read it. `position` is its place in the caller's own list."""

    position: int
    speaker: str | int | None
    text: str
    label: object = None  # both are as the caller gave them, and are checked only for training
    signals: object = None  # a list is a full answer, and None is unlabelled


def message_text(content: object) -> str:
    """The text of an OpenAI message's `content`: null, a string, or a list of parts of which only text is kept."""
    if content is None or isinstance(content, str):
        return content or ""
    if not _is_collection(content):
        raise InputError(f"its content is {reprlib.repr(content)}, not a string, a list of parts or null")
    texts = []
    for part in map(_as_mapping, content):
        if isinstance(part, str):
            texts.append(part)
        elif not isinstance(part, Mapping):
            raise InputError(f"a part of its content is {reprlib.repr(part)}, not an object")
        elif part.get("type") == "refusal" and isinstance(part.get("refusal"), str):
            texts.append(part["refusal"])
        elif str(part.get("type") or "text") in TEXT_PARTS:
            if not isinstance(part.get("text"), str):
                raise InputError("a text part of its content has no `text` string")
            texts.append(part["text"])
    return "\n".join(texts)


def read_turn(turn: Any, position: int) -> Turn | None:
    """One turn in any form, or None for a message that is no turn (a system prompt, a tool call, an image)."""
    if isinstance(turn, str):
        return Turn(position, "AB"[position % 2], turn)
    if not isinstance(turn, dict):
        turn = {"role": turn[0], "content": turn[1]} if _is_role_pair(turn) else _as_mapping(turn)
        if not isinstance(turn, Mapping):
            raise InputError(f"it is {reprlib.repr(turn)}")
    # Arrow fills absent keys with None, so a key counts only when it has a value.
    text = turn.get("text")
    if isinstance(text, str):
        speaker = turn.get("speaker")
        if speaker is None:
            speaker = turn.get("role")
        if not isinstance(speaker, str | int | None):
            raise InputError(f"its speaker is {reprlib.repr(speaker)}, not a string")
        return Turn(position, speaker, text, turn.get("label"), turn.get("signals"))
    role, kind = turn.get("role"), str(turn.get("type"))
    if role is None and "content" in turn:
        role = LANGCHAIN_ROLES.get(kind.removesuffix("MessageChunk").lower())
    if isinstance(role, str) and text is None:
        if role.lower() in MACHINE_ROLES:
            return None
        if turn.keys() & {"content", "tool_calls", "function_call", "refusal", "audio"}:
            text = message_text(turn.get("content")) or message_text(turn.get("refusal"))
            return Turn(position, role, text, turn.get("label"), turn.get("signals")) if text.strip() else None
    if RESPONSES_ITEM.fullmatch(kind):
        return None
    if text is not None:
        raise InputError(f"its text is {reprlib.repr(text)}, not a string")
    if isinstance(role, str):
        raise InputError(f"it has a role but no `content`, only {list(turn)}")
    raise InputError("its text is None" if "text" in turn else f"it has no `text`, only {list(turn)}")


def items_of(conversation: ConversationInput) -> Iterable[TurnInput]:
    """A list of turns as it is, or the one that a record holds under `turns` or `messages`."""
    items: object = conversation
    if isinstance(conversation, Mapping):
        items = conversation.get("turns")
        if items is None:
            items = conversation.get("messages")
    if not _is_collection(items):
        raise InputError(
            f"A conversation is a list of turns, or a record with `turns`, but got {reprlib.repr(conversation)}. "
            "Put a single turn in a list."
        )
    return items


def read_turns(conversation: ConversationInput) -> list[Turn]:
    turns = []
    for position, item in enumerate(items_of(conversation)):
        try:
            turn = read_turn(item, position)
        except InputError as error:
            raise InputError(f"Cannot read turn {position} of {name_of(conversation)}: {error}. {TURN_FORMS}") from None
        if turn is not None:
            turns.append(turn)
    return turns


def name_of(conversation: ConversationInput) -> str:
    """How an error message refers to a conversation."""
    if isinstance(conversation, Mapping) and conversation.get("id") is not None:
        return f"conversation {conversation['id']!r}"
    return "the conversation"


def as_conversations(inputs: Any) -> tuple[Iterator[ConversationInput], bool]:
    """An iterator of conversations, and whether the caller gave just one. Reads no further than the first item."""
    if _is_data_frame(inputs):
        return iter(_read_data_frame(inputs)), False
    if not _is_collection(inputs):
        return iter([inputs]), True
    items = iter(inputs)
    try:
        first = next(items)
    except StopIteration:
        return iter([[]]), True
    if _is_role_pair(first):
        # JSON has no tuples, so lists count too. But ["agent", "One moment."] may be the first of many conversations.
        many = isinstance(first, list) and not (
            isinstance(inputs, Sequence) and all(_is_role_pair(item) or not _is_collection(item) for item in inputs)
        )
    elif isinstance(first, tuple) and len(first) == 2 and str(first[0]).isalpha() and " " in str(first[1]):
        raise InputError(
            f"{reprlib.repr(first)} could be a speaker with their text, or a conversation of two turns. Write a turn "
            'as {"speaker": ..., "text": ...}, and a conversation as a list.'
        )
    else:
        many = _is_collection(first) or (isinstance(first, Mapping) and bool(first.keys() & {"turns", "messages"}))
    return (chain([first], items), False) if many else (iter([[first, *items]]), True)


def _is_collection(value: object) -> TypeGuard[Iterable[Any]]:
    if isinstance(value, list):
        return True
    if isinstance(value, str | bytes | Mapping) or hasattr(value, "model_dump") or _is_data_frame(value):
        return False
    # torch datasets, KeyDataset among them, can be indexed but have no `__iter__`.
    return isinstance(value, Iterable) or (hasattr(value, "__len__") and hasattr(value, "__getitem__"))


def _is_role_pair(value: object) -> bool:
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    return isinstance(value[0], str) and value[0].casefold() in PAIR_ROLES


def _as_mapping(value: Any) -> Any:
    """A `PydanticMessage` iterates over its fields."""
    return dict(value) if hasattr(value, "model_dump") else value


def _is_data_frame(value: object) -> bool:
    return hasattr(type(value), "columns") and hasattr(type(value), "to_dict")


def _read_data_frame(frame: object) -> Iterable[Conversation]:
    # The readers do not travel with a checkpoint, which must open without the package.
    if (package := sys.modules.get("hf_ted")) is None:
        raise InputError("Reading a DataFrame needs the package: `import hf_ted` first, or give lists of turns.")
    return package.read_conversations(frame)

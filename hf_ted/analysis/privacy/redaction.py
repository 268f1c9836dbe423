"""A conversation with its customer's names and contact details replaced, wherever they stand."""

import html
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...data.schema.names import plain_word
from ...models.conversation import known_side
from ..chats import Chat, ChatTurn, customer_names
from .contact_details import ACCOUNT, CARD, KEEP, PHONE, Numbers, without_addresses

NAME, CUSTOMER = "[name]", "[customer]"
_WHO = (
    "(customer|client|(end)?user|requester|contact|visitor|caller|guest|member|buyer|lead|(account|card)holder|kunden?)"
)
_NAME = "((first|last|full|sur|given|family|middle|display|screen|user|nick|vor|nach)?name|handle)"
_NUMBER = "(number|nummer|no|nr|num)"
NAME_COLUMN = re.compile(f"({_WHO}|sender|author|from)({_NAME})?|(billing|shipping)?{_NAME}")
NUMBER_COLUMNS = {
    PHONE: re.compile(f".*(phone|mobile|cell|fax|telefon[eo]?|whatsapp|msisdn|callerid){_NUMBER}?[0-9]?|tel"),
    CARD: re.compile(f".*card({_NUMBER}|last4|lastfour)?"),
    ACCOUNT: re.compile(f".*(account|acct|iban|sortcode|routing|konto)({_NUMBER}|id)?|{_WHO}{_NUMBER}"),
    KEEP: re.compile(f".*(order|invoice|ticket|tracking|booking|case|reference)({_NUMBER}|id)?|row|position"),
}
# A word with its accents, which may be characters of their own. Placeholders are matched so as to be left alone.
WORD = re.compile(r"\[[a-z]+\]|(?:[^\W\d_][\u0300-\u036f]*)+")
UNSPACED_SCRIPT = re.compile("[\u0900-\u0eff\u3040-\ud7ff]")
NO_NAMES = frozenset(
    [
        "mr",
        "mrs",
        "ms",
        "miss",
        "dr",
        "the",
        "and",
        "of",
        "de",
        "da",
        "do",
        "del",
        "van",
        "von",
        "der",
        "den",
        "la",
        "le",
        "anonymous",
        "unknown",
        "speaker",
        "web",
        "end",
        "none",
        "null",
        "yes",
        "no",
        "true",
        "false",
        "me",
        "you",
    ]
)
# Names that are everyday words too, and so are replaced only where they have a capital.
ALSO_WORDS = frozenset(
    [
        "will",
        "may",
        "bill",
        "mark",
        "can",
        "an",
        "so",
        "in",
        "to",
        "he",
        "grant",
        "page",
        "long",
        "price",
        "day",
        "young",
        "white",
        "black",
        "case",
    ]
)
MOST_WORDS_IN_A_NAME = 4
MOST_BRACKETS = 200  # of a cell that is read as JSON, which bounds its depth
FullNames = set[tuple[str, ...]]  # each as its words


def full_names(chat: Chat) -> FullNames:
    return {words for name in _names(chat) if (words := _name_words(name))}


def redacted_file_name(name: str, known: FullNames) -> str:
    parts = {word for words in known for word in words}
    name = Numbers().redacted(without_addresses(name))
    return WORD.sub(lambda word: NAME if plain_word(word[0]) in parts else word[0], name)


class Redactor:
    def __init__(self, chat: Chat, known: FullNames) -> None:
        """`known` has every customer in the export, so that one is also found in another's conversation."""
        names = set(_names(chat))
        self._known = known
        self._parts = {word for name in names for word in _name_words(name)}
        self._parts |= {"".join(words) for words in map(_name_words, names) if len(words) > 1}
        # Handles such as zoe_m92, and names in scripts that put no spaces around them, are looked for as they are.
        whole = {part for name in names for part in name.split() if len(part) > 1 and UNSPACED_SCRIPT.search(part)}
        patterns = [re.escape(name) for name in sorted(whole, key=len, reverse=True)]
        patterns += [rf"(?<!\w){re.escape(name)}(?!\w)" for name in names if re.fullmatch(r"(?=.*\d)\S{4,}", name)]
        self._whole = re.compile("|".join(patterns), re.I) if patterns else None
        self._numbers = Numbers()
        for path, value in _leaves(chat, chat["turns"]):
            if kind := _number_kind(path):
                self._numbers.note(_as_text(value), kind)
        for turn, before in zip(chat["turns"], [None, *chat["turns"]], strict=False):
            self._numbers.learn(turn["text"], before["text"] if before else "")

    def chat(self, chat: Chat) -> Chat:
        turns: list[ChatTurn] = [
            {
                **turn,
                "speaker": self._speaker(turn),
                "text": self._text(turn["text"]),
                "columns": self._value("", turn["columns"]),
            }
            for turn in chat["turns"]
        ]
        for shown, turn in zip(turns, chat["turns"], strict=True):
            if "result" in turn and "unread" in turn["result"]:
                unread = [part | self._moved(part, turn["text"]) for part in turn["result"]["unread"]]
                shown["result"] = {**turn["result"], "unread": unread}
        name = self._text(chat["id"], is_id=True)
        return {
            **chat,
            # Two phone numbers as ids must not become one id.
            "id": name if name == chat["id"] else f"{name} #{chat['number'] + 1}",
            "turns": turns,
            "customer": customer_names(turns),
            "columns": self._value("", chat["columns"]),
        }

    def _moved(self, part: dict[str, Any], text: str) -> dict[str, int]:
        """Where a part of a text stands once that is redacted. Redacting piece by piece could cut a number in two."""
        return {edge: len(self._text(text[: part[edge]])) for edge in ("start", "stop")}

    def _speaker(self, turn: ChatTurn) -> str | None:
        speaker = turn["speaker"]
        if speaker is None or _is_role(speaker):
            return speaker
        return CUSTOMER if turn["is_customer"] else self._text(speaker)

    def _value(self, path: str, value: object) -> Any:
        if (parsed := _parsed(value)) is not value:
            redacted_json = self._value(path, parsed)
            return value if redacted_json == parsed else json.dumps(redacted_json, ensure_ascii=False)
        if isinstance(value, dict):
            # A column's own name is no one's, but a nested key may be an address.
            return {self._text(k) if path else k: self._value(f"{path}.{k}", item) for k, item in value.items()}
        if isinstance(value, list):
            return [self._value(path, item) for item in value]
        if value is None or isinstance(value, bool):
            return value
        text, kind = html.unescape(_as_text(value)), _number_kind(path)
        if kind not in (None, KEEP) and sum(map(str.isdecimal, text)) >= 4:
            return kind
        if kind == KEEP and text.isdecimal():
            return value
        self._numbers.learn(text)
        redacted = self._text(text, is_id=" " not in text and (kind == KEEP or plain_word(path).endswith("id")))
        return value if redacted == text else redacted

    def _text(self, text: str, is_id: bool = False) -> str:
        text = self._numbers.redacted(without_addresses(text), is_id)
        if self._whole:
            text = self._whole.sub(NAME, text)
        words = list(WORD.finditer(text))
        keys = ["" if word[0][0] == "[" else plain_word(word[0]) for word in words]
        hidden = {
            place
            for place, key in enumerate(keys)
            if key in self._parts and (key not in ALSO_WORDS or not words[place][0].islower())
        }
        for size in range(2, MOST_WORDS_IN_A_NAME + 1):
            for start in range(len(keys) - size + 1):
                if tuple(keys[start : start + size]) in self._known:
                    hidden.update(range(start, start + size))
        pieces, end = [], 0
        for place in sorted(hidden):
            pieces += [text[end : words[place].start()], NAME]
            end = words[place].end()
        return re.sub(r"\[name\](?:[ '’-]\[name\])+", NAME, "".join([*pieces, text[end:]]))


def _names(chat: Chat) -> Iterator[str]:
    """The customer's names as the export gives them: as speakers, or in columns that are named for them."""
    theirs = [turn for turn in chat["turns"] if turn["is_customer"] or chat["customer_is_guessed"]]
    given: list[object] = [turn["speaker"] for turn in theirs]
    given += [value for path, value in _leaves(chat, theirs) if NAME_COLUMN.fullmatch(_last_names(path))]
    # On the agent's rows, only a column that says whose name it is can be trusted.
    others = [turn for turn in chat["turns"] if not turn["is_customer"]]
    given += [
        value for path, value in _leaves(chat, others) if re.fullmatch(f"(?!user){_WHO}{_NAME}?", _last_names(path))
    ]
    for name in dict.fromkeys(given):
        if isinstance(name, str) and len(name) <= 100 and not _is_role(name):
            yield without_addresses(unicodedata.normalize("NFC", name)).strip()


def _name_words(name: str) -> tuple[str, ...]:
    words = (plain_word(word) for word in WORD.findall(name) if word[0] != "[")
    return tuple(word for word in words if len(word) > 1 and word not in NO_NAMES and known_side(word) is None)


def _is_role(speaker: str) -> bool:
    """Such as "customer" or "Agent 2", but not "user4471", which is someone's handle."""
    return known_side(speaker) is not None and sum(map(str.isdecimal, speaker)) < 3


def _leaves(chat: Chat, turns: list[ChatTurn]) -> Iterator[tuple[str, object]]:
    """Each plain value in the columns, however nested, with its dotted path."""
    pending: list[tuple[str, object]] = [("", chat["columns"]), *(("", turn["columns"]) for turn in turns)]
    while pending:
        path, value = pending.pop()
        value = _parsed(value)
        if isinstance(value, dict):
            pending += [(f"{path}.{key}", item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [(path, item) for item in value]
        elif value is not None:
            yield path, value


def _parsed(value: object) -> object:
    """A cell of JSON as its value, since its escapes would hide a name."""
    if isinstance(value, str) and value.startswith(("{", "[")) and value.count("[") + value.count("{") < MOST_BRACKETS:
        with suppress(ValueError):
            return json.loads(value)
    return value


def _last_names(path: str) -> str:
    return plain_word("".join([part for part in path.split(".") if part not in ("meta", "metadata")][-2:]))


def _number_kind(path: str) -> str | None:
    return next((kind for kind, pattern in NUMBER_COLUMNS.items() if pattern.fullmatch(_last_names(path))), None)


def _as_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

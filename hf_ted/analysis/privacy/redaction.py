"""A conversation with its customer's names and contact details replaced, wherever they stand."""

import html
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ...data.vocabulary.names import plain_word
from ...models.sides import known_side
from ..chats import Chat, ChatTurn, customer_names
from .contact_details import ACCOUNT, CARD, KEEP, PHONE, UNIX_TIME, Numbers, without_addresses
from .names import CUSTOMERS, NAME, WORD, FullNames, Names, is_name_column, name_words

CUSTOMER = "[customer]"
_NUMBER = "(number|nummer|no|nr|num)"
NUMBER_COLUMNS = {
    PHONE: re.compile(f".*(phone|mobile|cell|fax|telefon[eo]?|whatsapp|msisdn|callerid){_NUMBER}?[0-9]?|tel"),
    CARD: re.compile(f".*card({_NUMBER}|last4|lastfour)?"),
    ACCOUNT: re.compile(f".*(account|acct|iban|sortcode|routing|konto)({_NUMBER}|id)?|({CUSTOMERS}){_NUMBER}"),
    KEEP: re.compile(f".*(order|invoice|ticket|tracking|booking|case|reference)({_NUMBER}|id)?|row|position"),
}
WRAPPERS = ("meta", "metadata")
MOST_BRACKETS = 200  # of a cell that is read as JSON, which bounds its depth
SPEAKERS = ""  # where a name comes from that is in no column


def redacted_file_name(name: str, known: FullNames) -> str:
    parts = {word for words in known for word in words}
    name = Numbers().redacted(without_addresses(name))
    return WORD.sub(lambda word: NAME if plain_word(word[0]) in parts else word[0], name)


class Redactor:
    def __init__(self, chat: Chat, known: FullNames) -> None:
        self._given = {name for _, name in given_names(chat)}
        self._names = Names(self._given, known)
        self._numbers = Numbers()
        for path, value in _leaves(chat["columns"], *(turn["columns"] for turn in chat["turns"])):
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
        if (kind == KEEP and text.isdecimal()) or UNIX_TIME.fullmatch(text):
            return value
        if _as_name(text) in self._given and name_words(text) and is_name_column(_last_names(path), True):
            return NAME
        self._numbers.learn(text)
        redacted = self._text(text, is_id=" " not in text and (kind == KEEP or plain_word(path).endswith("id")))
        return value if redacted == text else redacted

    def _text(self, text: str, is_id: bool = False) -> str:
        return self._names.redacted(self._numbers.redacted(without_addresses(text), is_id))


def given_names(chat: Chat) -> Iterator[tuple[str, str]]:
    """The customer's names as the export gives them, each after the column that it is in, or `SPEAKERS`."""
    rows = [(True, chat["columns"])]
    given: list[tuple[str, object]] = []
    for turn in chat["turns"]:
        is_theirs = turn["is_customer"] or chat["customer_is_guessed"]
        given += [(SPEAKERS, turn["speaker"])] * is_theirs
        rows.append((is_theirs, turn["columns"]))
    for is_theirs, columns in rows:
        given += [(path[1:], x) for path, x in _leaves(columns) if is_name_column(_last_names(path), is_theirs)]
    for column, name in dict.fromkeys(given):
        if isinstance(name, str) and len(name) <= 100 and not _is_role(name):
            yield column, _as_name(name)


def _as_name(text: str) -> str:
    return without_addresses(unicodedata.normalize("NFC", text)).strip()


def _is_role(speaker: str) -> bool:
    """Such as "customer" or "Agent 2", but not "user4471", which is someone's handle."""
    return known_side(speaker) is not None and sum(map(str.isdecimal, speaker)) < 3


def _leaves(*rows: dict[str, object]) -> Iterator[tuple[str, object]]:
    """Each plain value in the columns, however nested, with its dotted path."""
    pending: list[tuple[str, object]] = [("", columns) for columns in rows]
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


@lru_cache(1024)
def _last_names(path: str) -> str:
    return plain_word("".join([part for part in path.split(".") if part not in WRAPPERS][-2:]))


@lru_cache(1024)
def _number_kind(path: str) -> str | None:
    return next((kind for kind, pattern in NUMBER_COLUMNS.items() if pattern.fullmatch(_last_names(path))), None)


def _as_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

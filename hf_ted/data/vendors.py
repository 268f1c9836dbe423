"""The table of what is particular to each program's export, and finding the row that fits a file."""

import base64
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from ..models.errors import InputError
from . import limits
from .journal import BadRecord, listed
from .options import Options
from .records import Fields, Json
from .vocabulary.names import plain_word, tidy_name
from .vocabulary.values import as_text, is_yes

PATTERN_KEYS = ("files", "side_files", "names_file", "line", "head_has", "agents", "mention", "remove", "event_text")
MESSAGES_TRIED = 50


@dataclass(frozen=True)
class Vendor:
    """A row of vendors.toml. `PATTERN_KEYS` hold regular expressions, and most others JMESPath expressions."""

    name: str = "your own"
    has: Sequence[str] = ()
    # In a folder or an archive.
    files: str = ""
    side_files: str = ""
    names_file: str = ""
    # Of a record.
    messages: str = ""
    request: str = ""
    answer: str = ""
    transcript: str = ""
    id: str = ""
    names: str = ""
    # Of a message, which sees its record as `record`.
    conversation: Sequence[str] = ()
    speaker: str = ""
    text: str = ""
    time: str = ""
    customer: str = ""
    note: str = ""
    event: str = ""
    drop: Sequence[str] = ()
    words: bool = False
    # Of lines of text, and of each message's words.
    line: str = ""
    head_has: str = ""
    agents: str = ""
    mention: str = ""
    remove: str = ""
    event_text: str = ""
    markup: str = "none"
    escaped_bytes: bool = False

    def fits(self, records: Iterable[Json]) -> bool:
        """Whether a message of these records has all that the row asks for."""
        for record in records:
            with suppress(BadRecord):
                messages = self.messages_of(record) if isinstance(record, dict) else None
                for message in [record] if messages is None else messages[:MESSAGES_TRIED] or [{}]:
                    if isinstance(message, dict) and self._has_all(Scope(message, record)):
                        return True
        return False

    def _has_all(self, scope: "Scope") -> bool:
        found = (value_of(expression, scope) for expression in self.has)
        return all(value is not False and value not in (None, "", [], {}) for value in found)

    def messages_of(self, record: Fields) -> list[Json] | None:
        """None if the record is itself a message."""
        found = value_of(self.messages, Scope(record, record)) if self.messages else None
        return found if isinstance(found, list) else None

    def messages_in(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Fields]]:
        """Each line that opens a message, with the lines below it. A message with no speaker is an event."""
        pattern, count = re.compile(self.line), 0
        opened: tuple[int, dict[str, str], list[str]] | None = None
        for number, line in lines:
            whole = composed(line)
            if found := pattern.match(whole.replace("\xa0", " ")):
                if opened:
                    yield _message(*opened)
                parts, count = {key: whole[slice(*found.span(key))] for key in pattern.groupindex}, count + 1
                if whole != line:
                    parts = {key: unicodedata.normalize("NFD", part) for key, part in parts.items()}
                opened = number, parts, []
            elif opened:
                opened[2].append(line)
            if opened and max(count, len(opened[2])) > limits.CONVERSATION_TURNS:
                raise BadRecord(limits.TOO_MANY_TURNS)
        if opened:
            yield _message(*opened)


def _message(number: int, parts: dict[str, str], below: list[str]) -> tuple[int, Fields]:
    """A `line` that has no group for the name stands above it."""
    name = parts["name"] if "name" in parts else below.pop(0) if below else ""
    text = "\n".join([parts.get("words", "").lstrip(" \t"), *below])
    time = parts.get("time", "").strip()
    return number, {"speaker": name.strip("\u200e\u202a\u202c ") or None, "time": time or None, "text": text}


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


class Scope(Fields):
    """A message as an expression sees it: with its `record`, and with its keys in any letter case and spacing."""

    def __init__(self, message: Fields, record: Fields) -> None:
        super().__init__(message, record=record)

    def get(self, key: str, default: Json = None) -> Json:
        if key == "record":
            return Scope(self[key], self[key])
        return self[key] if key in self else super().get(_spellings(tuple(self)).get(plain_word(key), key), default)


@lru_cache(maxsize=256)
def _spellings(keys: tuple[str, ...]) -> dict[str, str]:
    return {plain_word(str(key)): key for key in keys}


def value_of(expression: str, scope: Scope) -> Json:
    if expression.isidentifier():
        return scope.get(expression)
    try:
        return _interpreter().visit(compiled(expression).parsed, scope)
    except (ValueError, TypeError, RecursionError) as error:
        raise BadRecord(f"it does not fit {expression!r} ({error!s:.200}). Fix it, or give `vendor=''`") from None


def is_true(expression: str, scope: Scope) -> bool:
    return bool(expression) and is_yes(value_of(expression, scope))


@cache
def keys_in(expression: str) -> frozenset[str]:
    """The plain names of the keys that an expression may read."""
    return frozenset(plain_word(key) for key in re.findall(r"""(?<![\w.'])("[^"]+"|\w+)""", expression))


@cache
def compiled(expression: str) -> Json:
    import jmespath

    return jmespath.compile(expression)


@cache
def _interpreter() -> Json:
    """JMESPath with six more functions. For `one_of(value, words)`, "Note" is 'note' and 2.0 is '2'."""
    from jmespath import Options, functions, visitor

    class Functions(functions.Functions):
        @functions.signature({"types": []}, {"types": ["array"]})
        def _func_one_of(self, value: object, words: list[Json]) -> bool:
            return plain_word(as_text(value).removesuffix(".0")) in [plain_word(str(word)) for word in words]

        @functions.signature({"types": []})
        def _func_folded(self, value: object) -> str:
            return tidy_name(as_text(value)).casefold()

        @functions.signature({"types": []})
        def _func_yes(self, value: object) -> bool:
            return is_yes(value)

        @functions.signature({"types": ["array"]}, {"types": []})
        def _func_item(self, items: list[Json], index: object) -> Json:
            place = as_text(index)
            return items[int(place)] if place.isdecimal() and int(place) < len(items) else None

        @functions.signature({"types": []})
        def _func_from_json(self, value: object) -> Json:
            return json.loads(value) if isinstance(value, str) and value.strip() else value

        @functions.signature({"types": []})
        def _func_from_base64(self, value: object) -> str:
            return base64.urlsafe_b64decode(as_text(value) + "==").decode()

    return visitor.TreeInterpreter(Options(custom_functions=Functions()))


def vendors_for(options: Options) -> Sequence[Vendor]:
    """The rows to try. Whoever names the text column or the speakers reads the file by the general rules."""
    choice = options.vendor
    if options.own_rows:
        return options.own_rows
    if choice is None:
        return () if options.text_column or options.speakers else _built_in()
    chosen = [vendor for vendor in _built_in() if vendor.name == choice.lower()]
    if choice and not chosen:
        names = dict.fromkeys(vendor.name for vendor in _built_in())
        raise InputError(f"There is no vendor or file {choice!r}. Give a TOML file, or one of {listed(names, 100)}.")
    return chosen


@cache
def _built_in() -> list[Vendor]:
    rows = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["vendor"]
    return [Vendor(**row) for row in rows]

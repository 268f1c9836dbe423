"""A JSON file: a list of records, one conversation, or an object that wraps either."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager

from ..records import Fields, Json, Record
from ..sampling import peek
from ..vocabulary.names import SPLITS
from .json_scanner import Scanner
from .source import HEAD, Source

NAMES = ("json",)
SUFFIXES = (".json",)
# "[10:30] Ann: Hi" is a transcript.
START = re.compile(r'\{\s*(["}]|$)|\[\s*([\[{\]]|"|$)')
# An export that a web page shows is a script, which sets one variable.
ASSIGNMENT = re.compile(r"(?:(?:var|let|const) |window\.)[\w.$]{1,80} ?= ?(?=[\[{])")
OUTLINE_ITEMS, OUTLINE_KEYS, OUTLINE_DEPTH = 50, 1000, 3
Found = tuple[int, Json]  # a record after its line


def recognises(source: Source) -> bool:
    return START.match(source.head, _script_before(source)) is not None


def _script_before(source: Source) -> int:
    return found.end() if (found := ASSIGNMENT.match(source.head)) else 0


def records(source: Source) -> Iterator[Record]:
    for row, (place, value) in enumerate(_values(source), 1):
        yield Record(place, row, value)


def outline(source: Source) -> Fields:
    """The object that the document opens with, its long lists cut short. Records may start anywhere in it."""
    with _scanning(source) as scanner:
        if scanner.peek() != "{":
            return {}
        return scanner.value() if len(source.first_bytes) < HEAD else _outline(scanner, 0)


def _outline(scanner: Scanner, depth: int) -> Json:
    if scanner.peek() == "[":
        return [item for number, (_, item) in enumerate(_items(scanner)) if number < OUTLINE_ITEMS]
    if scanner.peek() != "{" or depth > OUTLINE_DEPTH:
        return scanner.value()
    fields: Fields = {}
    for key in _keys(scanner):
        if len(fields) < OUTLINE_KEYS:
            fields[key] = _outline(scanner, depth + 1)
        else:
            scanner.value()
    return fields


@contextmanager
def _scanning(source: Source) -> Iterator[Scanner]:
    with source.open() as file:
        scanner = Scanner(file, source)
        scanner.peek()
        scanner.at += _script_before(source)
        yield scanner


def _values(source: Source) -> Iterator[Found]:
    with _scanning(source) as scanner:
        ends = ("", ";") if _script_before(source) else ("",)
        if scanner.peek() == "[":
            head, items = peek(_items(scanner), 1)
            if head and isinstance(head[0][1], str):
                yield head[0][0], [item for _, item in items]
            else:
                yield from items
            if scanner.peek() not in ends:
                cause = "more follows the JSON list. Remove it, or give `format='jsonl'`"
                raise source.journal.error(cause, scanner.line)
        while scanner.peek() not in ends:
            line, rest = scanner.line, Fields()
            if not (yield from _records_inside(scanner, source.plan.records, "", rest)):
                yield line, rest
            elif rest:
                source.journal.skipped["keys beside the records"] += len(rest)


def _records_inside(scanner: Scanner, paths: Sequence[str], above: str, rest: Fields) -> Generator[Found, None, bool]:
    """Stream the records at these paths, put all else in `rest`, and return whether a path was there."""
    has_path = False
    for key in _keys(scanner):
        path, opening = above + key, scanner.peek()
        if f"{above}*" in paths:
            line, value, has_path = scanner.line, scanner.value(), True
            yield line, {"id": key, **(value if isinstance(value, dict) else {"messages": value})}
        elif opening == "[" and path in paths:
            has_path = True
            for line, item in _items(scanner):
                yield line, {"split": key, **item} if key in SPLITS and isinstance(item, dict) else item
        elif opening == "{" and any(each.startswith(f"{path}.") for each in paths):
            has_path |= yield from _records_inside(scanner, paths, f"{path}.", rest.setdefault(key, {}))
        else:
            rest[key] = [item for _, item in _items(scanner)] if opening == "[" else scanner.value()
    return has_path


def _keys(scanner: Scanner) -> Iterator[str]:
    """The caller reads the value of each."""
    for _ in scanner.members("{}"):
        if scanner.peek() != '"':
            scanner.take('"')
        key = scanner.value()
        scanner.take(":")
        yield key


def _items(scanner: Scanner) -> Iterator[Found]:
    for _ in scanner.members("[]"):
        scanner.peek()
        yield scanner.line, scanner.value()

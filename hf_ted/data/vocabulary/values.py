"""A cell or a JSON value as the text, number, split or plain data that it stands for."""

import json
import math
import re
import reprlib
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time

from ...models.conversation import message_text
from ...models.errors import InputError
from .. import limits
from ..journal import WRONG_COLUMN, BadRecord, Journal, Place
from ..records import Fields, Json
from .names import ENVELOPES, SPLITS, has_named, plain_word

# Only where a number is expected. As a message, a name or a label these are text like any other.
NO_NUMBER = frozenset({"", "na", "nan", "null", "none", "nat"})
TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "falsch", "faux", "falso"), False),
}
MOST_NESTED_COLUMNS = 100
# These show that a cell is a remark, and no list of names.
SMALL_WORDS = frozenset({"the", "is", "was", "are", "and", "of", "to", "in", "on", "at", "for", "with", "no", "not"})


class Shown(str):
    """A workbook's number or date as Excel shows it, which remembers the exact value."""

    value: object


def as_text(value: object) -> str:
    """Outer white space is dropped. 42.0 is "42", since a gap turns a whole column of ids into floats."""
    if isinstance(value, str):
        return value.strip()
    value = as_plain(value)
    if isinstance(value, list | dict):
        raise BadRecord(f"{reprlib.repr(value)} stands where a single value belongs{WRONG_COLUMN}")
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def single_text(value: object, name: str | None, place: Place, journal: Journal) -> str:
    """As `as_text`, for a cell that the reading can do without."""
    if isinstance(value, list | dict):
        journal.mend(f"its {name!r} is {reprlib.repr(value)}, not a single value", "it counts as empty", place)
        return ""
    return as_text(value)


def text_of(value: object) -> str:
    """A message's words, which may come in parts. A model's thoughts, pictures and calls of tools are left out."""
    if not isinstance(value, list | dict):
        return value if isinstance(value, str) else as_text(value)
    parts = []
    for part in as_plain(_as_list(value)):
        if isinstance(part, dict) and part.get("type") == "doc":
            part = _rich_text(part)
        elif isinstance(part, dict) and isinstance(part.get("transcript"), str):
            part = part["transcript"]
        elif isinstance(part, dict) and plain_word(str(part.get("type") or "text")) == "text":
            inner = part.get("text", part.get("content"))
            inner = inner.get("value", inner.get("content")) if isinstance(inner, dict) else inner
            if part.get("thought") or (inner is None and part.get("type") is None):
                continue
            part = {"text": inner}
        parts.append(part)
    try:
        return message_text(parts)
    except InputError as error:
        raise BadRecord(str(error)) from None


def is_parts(value: object) -> bool:
    """Whether this is a bot's answer in several bubbles, which name no speaker."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, str) or (
        isinstance(first, dict) and "text" in first and not has_named(first, "speaker", "role")
    )


def _rich_text(node: object) -> str:
    """A document of nested nodes, as Jira and editors built on ProseMirror keep it."""
    if not isinstance(node, dict):
        return ""
    if isinstance(node.get("content"), list):
        return "".join(map(_rich_text, node["content"])).removesuffix("\n") + "\n"
    flat = flattened(node)
    return "\n" if node.get("type") == "hardBreak" else str(flat.get("text") or flat.get("attrs.text") or "")


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_number(value: object) -> float | None:
    """An int where whole, and None for a gap. A comma is a decimal comma."""
    if isinstance(value, Shown):
        value = value.value
    text = as_text(value)
    if text.isdecimal() and len(text) < 30:
        return int(text)
    if plain_word(text) in NO_NUMBER:
        return None
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        number = math.inf
    if not math.isfinite(number) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise BadRecord(f"{reprlib.repr(text)} is not a plain number")
    return int(number) if number.is_integer() else number


def as_scores(value: object) -> list[float]:
    """The scores of one rater or several: 4, [4, 5], "[4, 5]" or "4;5"."""
    if isinstance(value, str) and not isinstance(value, Shown):
        text = value.strip()
        value = text[1:-1].split(",") if text.startswith("[") and text.endswith("]") else re.split("[;|]|, ", text)
    scores = (as_number(int(item) if isinstance(item, bool) else item) for item in _as_list(value))
    return [score for score in scores if score is not None]


def as_label(value: object) -> str:
    """A label is written to configs and cards as UTF-8, which cannot hold half an emoji. Its escape stands for it."""
    text = value if type(value) is str else as_text(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def as_signals(value: Json) -> list[str] | None:
    """The names in a list, or in a cell such as "a b", "a; b" or "['a', 'b']". None if it holds something else."""
    if isinstance(value, str):
        names = [name for name in re.split(r"[\s,;\[\]'\"]+", value) if name and name.lower() != "none"]
        is_names = all(re.fullmatch(r"[^\W\d][\w-]*", name) for name in names) and SMALL_WORDS.isdisjoint(names)
        return list(dict.fromkeys(names)) if is_names else None
    is_names = isinstance(value, list) and all(isinstance(name, str) and name.strip() for name in value)
    return list(map(as_label, value)) if is_names else None


def as_split(value: object) -> str | None:
    return SPLITS.get(plain_word(value)) if isinstance(value, str) else None


def note_unknown_split(value: object, place: Place, journal: Journal) -> None:
    cause = f"the split is {reprlib.repr(value)}, not train, validation or test"
    journal.mend(cause, "it stays in `meta`, and what has no split is trained on", place)


def as_plain(value: object, depth: int = 0) -> Json:
    """The value in types that JSON holds."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Shown):
        return as_plain(value.value) if isinstance(value.value, date | time) else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if depth > limits.JSON_DEPTH:
        raise BadRecord(limits.TOO_DEEP)
    if isinstance(value, Mapping):
        return {str(key): as_plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(item, depth + 1) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return as_plain(value.tolist(), depth + 1) if hasattr(value, "tolist") else str(value)


def flattened(fields: Fields, depth: int = 0) -> Fields:
    """The fields of inner objects as columns, such as `author.name`."""
    if dict not in map(type, fields.values()):
        return fields
    flat = {}
    for key, value in fields.items():
        if type(value) is dict and value.get("type") != "doc":
            inside = flattened(value, depth + 1) if key in ENVELOPES and depth < 2 else value
            flat.update({f"{key}.{inner}": item for inner, item in inside.items()})
            # An author may be wrapped once more, as in `from.user.displayName`.
            for name in (f"{key}.user", f"{key}.emailAddress"):
                if type(flat.get(name)) is dict:
                    flat.update({f"{name}.{inner}": item for inner, item in flat.pop(name).items()})
        else:
            flat[key] = value
    return flat


def _as_list(value: object) -> list[Json]:
    return value if isinstance(value, list) else [value]


def as_columns(fields: Fields, depth: int = 0) -> Fields:
    """Nested fields at any depth under their dotted names. An object with very many keys is data, and stays whole."""
    if dict not in map(type, fields.values()):
        return fields
    flat = {}
    for key, value in fields.items():
        if type(value) is dict and len(value) <= MOST_NESTED_COLUMNS and depth < 5:
            flat.update({f"{key}.{inner}": item for inner, item in as_columns(value, depth + 1).items()})
        else:
            flat[key] = value
    return flat


def from_json(cell: Json) -> Json:
    """The object or the list that a cell holds as JSON. Any other value is itself."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def is_yes(value: object) -> bool:
    """Whether a flag is set. Database dumps write false as f or 0, and nothing as \\N or NULL."""
    if isinstance(value, str):
        return TRUTHS.get(word := value.strip().lower(), word not in ("", "\\n", "null", "0.0", "{}", "[]"))
    return bool(value)

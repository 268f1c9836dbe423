"""What the user says about a source. Each option takes the place of one guess in the plan."""

import codecs
import difflib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from ..models.errors import InputError

if TYPE_CHECKING:
    from .vendors import Vendor

DATE_ORDERS = ("day-first", "month-first", "year-first")
MARKUPS = ("html", "entities", "slack", "json", "none")
LAYOUTS = ("messages", "pairs", "numbered-columns", "named-lines", "transcripts", "conversations")
LISTS = ("records", "rating_columns", "speakers", "customer", "helpdesk")
HISTORIES = ("merge", "keep")
CHOICES = {"layout": LAYOUTS, "date_order": DATE_ORDERS, "markup": MARKUPS, "history": HISTORIES}
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|"}


@dataclass(frozen=True)
class Options:
    """None leaves a choice to the content. An empty column name says that the file has no such column."""

    plan: str | None = None
    format: str | None = None
    vendor: str | None = None
    charset: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    records: Sequence[str] | None = None
    layout: str | None = None
    list_column: str | None = None
    conversation_column: str | None = None
    speaker_column: str | None = None
    role_column: str | None = None
    text_column: str | None = None
    answer_column: str | None = None
    turn_column: str | None = None
    time_column: str | None = None
    label_column: str | None = None
    signals_column: str | None = None
    split_column: str | None = None
    rating_columns: Sequence[str] | None = None
    date_order: str | None = None
    markup: str | None = None
    history: str | None = None
    speakers: Sequence[str] | None = None
    customer: Sequence[str] | None = None
    helpdesk: Sequence[str] | None = None
    keep_notes: bool = False
    skip_bad: bool = False
    corpus_variant: str | None = None
    own_rows: Sequence["Vendor"] = ()  # of the vendor table, from the file that `plan` or `vendor` names

    def describe_a_file(self) -> bool:
        """Whether the user says how the file is laid out, and so does not want it taken for a known corpus."""
        given = [name for name, value in vars(self).items() if value is not None]
        return any(name in ("format", "vendor", "layout") or "_column" in name for name in given)


OPTION_NAMES = tuple(field.name for field in fields(Options) if field.name != "own_rows")


def checked_options(given: dict[str, Any]) -> Options:
    """The caller's keywords as `Options`, refusing a misspelt name or an impossible value."""
    for name in given.keys() - set(OPTION_NAMES):
        close = ["charset"] if name == "encoding" else difflib.get_close_matches(name, OPTION_NAMES, 1)
        fix = f"Did you mean {close[0]!r}?" if close else f"The options are {', '.join(OPTION_NAMES)}."
        raise InputError(f"There is no reading option {name!r}. {fix}")
    values = {name: value for name, value in given.items() if value is not None}
    for name in values.keys() & set(LISTS):
        names = [values[name]] if isinstance(values[name], str | int) else values[name]
        values[name] = tuple(str(item) for item in names if item != "")
    for name, choices in CHOICES.items():
        if values.get(name, choices[0]) not in choices:
            raise InputError(f"{name} is {values[name]!r}, but must be one of {', '.join(choices)}.")
    values |= {name: str(values[name]) for name in values.keys() & {"plan", "vendor"}}
    if "delimiter" in values:
        delimiter = values["delimiter"] = DELIMITER_NAMES.get(values["delimiter"], values["delimiter"])
        if not isinstance(delimiter, str) or len(delimiter) != 1 or delimiter in '"\r\n':
            raise InputError(f"The delimiter is {delimiter!r}. Give one character, or comma, semicolon, tab or pipe.")
    if not isinstance(values.get("header_row", 0), int) or values.get("header_row", 0) < 0:
        raise InputError(f"The header row is {values['header_row']!r}. Count rows from 1, or give 0 for no header.")
    if "charset" in values:
        try:
            "a".encode(values["charset"])
        except (LookupError, TypeError, ValueError):
            raise InputError(f"There is no charset {values['charset']!r}. Try utf-8, utf-16 or cp1252.") from None
        values["charset"] = codecs.lookup(values["charset"]).name
    return Options(**values)

"""Every decision about how one file is read. `detect` fills it in, and `formats` and `assemble` follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from .options import Options
from .vendors import Vendor
from .vocabulary.names import COMPUTED

PURPOSES = ("text", "conversation", "speaker", "role", "turn", "time", "label", "signals", "split")


class Wrapping(StrEnum):
    """What lies around the records, and is taken off first."""

    NONE = ""
    COLUMNS = "a table stored by column"
    PAGES = "pages of records"
    REPLIES = "replies nested in what they answer"
    EXCHANGES = "pairs that are one chat"
    SPANS = "the spans of traces"


class Grouping(StrEnum):
    """What tells conversations apart, where a record is less than one."""

    COLUMN = "a column"
    FIRST_ROW = "an empty conversation id as the one above"
    REPLIES = "conversations from the links between replies"
    PEOPLE = "a conversation for each pair of people"
    EMPTY_ROWS = "an empty row ends a conversation"
    EACH_ROW = "a conversation for each row"
    FORMAT = "the format"
    NONE = "all rows as one conversation (see `conversation_column=`)"


class TurnColumn(NamedTuple):
    """One of several turns in a row. Its speaker is in a column, or else always the same."""

    text: str
    speaker: str
    speaker_column: str | None = None
    label_column: str | None = None


@dataclass
class Columns:
    """Which column of a message serves which purpose."""

    text: str
    conversation: str | None = None
    speaker: str | None = None
    role: str | None = None
    turn: str | None = None
    time: str | None = None
    date: str | None = None
    label: str | None = None
    signals: str | None = None
    split: str | None = None
    ratings: dict[str, str] = field(default_factory=dict)  # each with its kind
    id: str | None = None
    parent: str | None = None
    recipient: str | None = None
    content_type: str | None = None  # says of each message whether it is HTML
    signals_are_lists: bool = False
    # What the sample had: all its columns, those of its first message, and those that came beside a text.
    seen: set[str] = field(default_factory=set)
    first: list[str] = field(default_factory=list)
    beside_text: set[str] = field(default_factory=set)

    def chosen(self) -> dict[str, str]:
        """The file's own columns, by purpose."""
        names = {purpose: getattr(self, purpose) for purpose in (*PURPOSES, "date", "recipient")}
        return {purpose: name for purpose, name in names.items() if name and name not in COMPUTED}


@dataclass
class Plan:
    given: Options

    # From bytes to records.
    format: str | None = None
    charset: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    width: int = 0  # the cells of a whole row
    records: Sequence[str] = ()  # their paths in a JSON document. `*` stands for keys that are ids

    # From records to messages.
    wrapping: Wrapping = Wrapping.NONE
    page_path: str = ""
    vendor: Vendor | None = None
    layout: str | None = None  # one of `LAYOUTS`
    grouping: Grouping | None = None
    list_column: str | None = None
    is_native: bool = False
    id_column: str | None = None  # of a record that is a conversation
    id_is_on_messages: bool = False
    ratings: dict[str, str] = field(default_factory=dict)  # of such a record, each with its kind
    pair: tuple[str, str] | None = None
    turn_columns: Sequence[TurnColumn] = ()

    # From messages to turns.
    columns: Columns = field(default_factory=lambda: Columns(""))
    markup: str = "none"
    date_order: str | None = None
    history: str | None = None
    user_is_agent: bool = False
    system_speaks: bool = False
    typed_columns: set[str] = field(default_factory=set)  # those that say whether a row is a message or an event
    spoken_marks: set[tuple[str, str]] = field(default_factory=set)  # a column and a value that only look like a mark

    @property
    def is_table(self) -> bool:
        """Of cells, none of which holds an object."""
        return self.format in ("csv", "xlsx")

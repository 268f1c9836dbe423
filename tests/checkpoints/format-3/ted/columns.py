"""A dataset's columns that run parallel to its conversations, such as labels. Free of torch and transformers."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .conversation import ConversationInput, Inputs, as_conversations, items_of, name_of, read_turns
from .errors import InputError

Column = Iterable[Any] | None  # an entry for each conversation, or for a single conversation its own entry


def plain_values(values: Any) -> Any:
    """Python's own numbers and lists, from a dataset in numpy's or torch's format too."""
    return values.tolist() if hasattr(values, "tolist") else values


def with_columns(inputs: Inputs, **columns: Column) -> tuple[list[ConversationInput], bool]:
    """The conversations, and whether just one was given. `labels=` gives each turn its `label`, and `speakers=` its
    `speaker`."""
    conversations, single = as_conversations(inputs)
    given = [list(each) if isinstance(each, Iterator) else each for each in conversations]
    for name, column in columns.items():
        if column is not None:
            entries = one_each(name, column, len(given), single)
            given = [_with_field(each, name, entry) for each, entry in zip(given, entries, strict=True)]
    return given, single


def one_each(name: str, column: Any, count: int, single: bool) -> list[Any]:
    """A column's entry for each of `count` conversations."""
    column = [column] if single else plain_values(column)
    if isinstance(column, str) or not isinstance(column, Iterable):
        raise InputError(f"`{name}=` is {column!r}. Give the column itself, with an entry for each conversation.")
    entries = [plain_values(entry) for entry in column]
    if len(entries) != count:
        raise InputError(f"`{name}=` has {len(entries)} entries for {count} conversations. Give one for each.")
    return entries


def keys_in(records: Iterable[object]) -> list[str]:
    """The keys of those that have any, in the order in which they first appear."""
    return list({str(key): None for record in records if isinstance(record, Mapping) for key in record})


def _with_field(conversation: ConversationInput, name: str, values: object) -> ConversationInput:
    items = list(items_of(conversation))
    if values is None:
        values = [None] * len(items)
    if isinstance(values, str) or not isinstance(values, Sequence) or len(values) != len(items):
        raise InputError(
            f"`{name}=` has {reprlib.repr(values)} for {name_of(conversation)} {reprlib.repr(items)}. Give a list "
            f"with an entry for each of its {len(items)} turns."
        )
    for turn in read_turns(conversation):
        fields = {key: x for key, x in turn._asdict().items() if key != "position" and x is not None}
        items[turn.position] = {**fields, name.removesuffix("s"): plain_values(values[turn.position])}
    return {**conversation, "turns": items} if isinstance(conversation, Mapping) else items

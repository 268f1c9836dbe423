"""What a format hands on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .journal import Place

Json = Any  # a value of a user's file, of which nothing is known. `object` stands where it is only inspected
Fields = dict[str, Json]  # a row's cells by column, or a JSON object
Rows = Sequence[Fields]


class Record(NamedTuple):
    """A message or a conversation as the file has it.

    `place` is the line for an error to name, and `row` the number that joins a result back to the file. A format
    that knows where its conversations end counts them in `group`, and calls its fields `speaker` and `text`.
    """

    place: Place
    row: int
    value: Json
    group: int | None = None

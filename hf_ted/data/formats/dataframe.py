"""A pandas `DataFrame`."""

from collections.abc import Iterator
from typing import Any

from ..journal import BadRecord, Journal
from ..records import Record
from ..vocabulary.values import as_plain

ROWS_AT_A_TIME = 4096


def records(frame: Any, journal: Journal) -> Iterator[Record]:
    journal.unit = "row"
    names = [str(name).strip() for name in frame.columns]
    if len(set(names)) < len(names):
        raise journal.error(f"two columns are called {max(names, key=names.count)!r}. Rename one")
    # An index with a name is a column. One without only labels the rows, and `row` does as much.
    levels = [name for name in frame.index.names if name is not None and str(name) not in names]
    names = [*map(str, levels), *names]
    for start in range(0, len(frame), ROWS_AT_A_TIME):
        part = frame.iloc[start : start + ROWS_AT_A_TIME]
        part = part.reset_index(levels) if levels else part
        cells = part.astype(object).where(part.notna(), None)
        for number, row in enumerate(cells.itertuples(index=False, name=None), start + 1):
            try:
                fields = dict(zip(names, map(as_plain, row), strict=True))
            except BadRecord as error:
                journal.bad(error, number)
                continue
            yield Record(number, number, fields)

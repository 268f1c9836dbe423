"""Rows of cells, from a sheet or from delimited text: the cells named by the header."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ..journal import Journal
from ..records import Record
from ..vocabulary.names import has_named
from .source import Source

Cells = tuple[int, int, list[str]]  # the line, the number of the row, and its cells


def records_of(rows: Iterable[Cells], source: Source) -> Iterator[Record]:
    """In delimited text, a row wider than the header has been split in the wrong places."""
    journal, header_row, delimited = source.journal, source.plan.header_row, source.plan.delimiter is not None
    rows = iter(rows)
    for first in (row for row in rows if _is_filled(row[2], journal)):
        if first[1] >= (header_row or 0):
            break
        journal.skipped["rows above the header"] += 1
    else:
        return
    place, _, cells = first
    if header_row:
        header, names = cells, _names(cells, place, journal)
    else:
        header, names, rows = [], [str(number + 1) for number in range(len(cells))], chain([first], rows)
    width = len(names)
    unnamed = [name for name, cell in zip(names, header, strict=False) if not str(cell).strip()]
    new_tuple = tuple.__new__  # a third of the cost of `Record()`
    for place, row, cells in rows:
        if not (cells and cells[0].strip()) and not _is_filled(cells, journal):
            continue
        if cells == header:
            journal.skipped["repeated headers"] += 1
            continue
        fields = dict(zip(names, cells))  # noqa: B905  (`strict=` doubles the cost of this line)
        if len(cells) == width and not unnamed:
            yield new_tuple(Record, (place, row, fields, None))
            continue
        if len(cells) > width:
            beyond = {f"column {number}": cell for number, cell in enumerate(cells[width:], width + 1) if cell.strip()}
            if beyond and delimited:
                journal.bad(
                    f"it has {len(cells)} fields, but the header has {width}. Put quotes around text that holds "
                    "the delimiter",
                    place,
                )
                continue
            fields.update(beyond)
        elif len(cells) < width and delimited:
            journal.mend("it has fewer fields than the header", "the last ones count as empty", place)
        elif len(cells) < width:
            fields.update(dict.fromkeys(names[len(cells) :], ""))
        for name in unnamed:
            if fields.get(name) == "":
                del fields[name]
        yield Record(place, row, fields)


def _is_filled(cells: list[str], journal: Journal) -> bool:
    if not (is_filled := any(map(str.strip, cells))):
        journal.skipped["empty rows"] += 1
    return is_filled


def _names(header: list[str], place: int, journal: Journal) -> list[str]:
    cells = [cell.strip() for cell in header]
    while not cells[-1]:
        cells.pop()
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        if cell in names and has_named([cell], "text", "conversation", "speaker"):
            raise journal.error(f"two columns are called {cell!r}. Rename one", place)
        name = cell or f"column {number}"
        while name in names:
            name += f" {number}"
        names[name] = None
    return list(names)

"""CSV and TSV, with any common delimiter."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from .. import limits
from ..journal import BadRecord
from ..plan import Plan
from ..records import Record
from .grid import Cells, records_of
from .source import HEAD, Source

NAMES = ("csv", "tsv")
SUFFIXES = (".csv", ".tsv", ".tab")
EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*$', re.I)
UNCLOSED = "a quote opens in this row and does not close where its field ends. Close it, and double any quote inside"
STRAY = "a quote in this row does not close where its field ends"
# What may stand between a cell's quotes: doubled quotes only, or any that no delimiter follows.
QUOTED, LOOSELY_QUOTED = '((?:[^"]|"")*+)', "(.*?)"
PROSE_GOES_ON = r"(?! |(?<=\d,)\d{3}[ .])"  # after a delimiter: Yes, we are. It costs 1,200 dollars
TOO_LONG = f"a cell is longer than the limit of {limits.CELL_CHARACTERS:,} characters, or a quote never closes"


def records(source: Source) -> Iterator[Record]:
    return records_of(rows(source), source)


def rows(source: Source) -> Iterator[Cells]:
    """Each row after its line and its number. Lines come in batches, so that reading can resume inside a broken row."""
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    delimiter, width = source.plan.delimiter or ",", source.plan.width
    batches = source.batches_of_lines()
    lines = next(batches, [])
    above = int(bool(lines and EXCEL_HINT.match(lines[0])))
    lines, row, last_width = lines[above:], 0, 0
    while lines or (lines := next(batches, [])):
        reader = _reader(lines, delimiter)
        done = 0
        try:
            for cells in reader:
                end = reader.line_num
                if end > done + 1 and _swallows_rows(cells, delimiter):
                    raise BadRecord(UNCLOSED)
                # Some programs end every row with a delimiter.
                if len(cells) > width > 0 and (last_width == width or any(cells[width:])):
                    text = "".join(lines[done:end])
                    cells = _without_bare_delimiters(text, len(cells), above + done + 1, source) or cells
                row, last_width = row + 1, len(cells)
                yield above + done + 1, row, cells
                done = end
        except (csv.Error, BadRecord) as error:
            # A quoted cell may run on into the next batch. Twice the lines each time keeps that linear.
            if "end of data" in str(error) and (more := list(islice(batches, 1 + sum(map(len, lines[done:])) // HEAD))):
                lines += chain.from_iterable(more)
            else:
                done, row = done + 1, row + 1
                lines += next(batches, []) if done == len(lines) else []
                if cells := _with_stray_quotes(lines[done - 1], lines[done : done + 50], error, above + done, source):
                    yield above + done, row, cells
        above, lines = above + done, lines[done:]


def _reader(lines: list[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")


def _without_bare_delimiters(text: str, count: int, place: int, source: Source) -> list[str]:
    """A row that is too wide, if it fits once each delimiter inside a sentence is a part of its cell."""
    cells = _split(text, source.plan, QUOTED, is_prose=True)
    if not cells or source.plan.delimiter in ("\t", " "):
        return []
    cause = f"it has {count} fields, but the header has {len(cells)}"
    source.journal.mend(cause, "a delimiter inside a sentence is read as text", place)
    return cells


def _with_stray_quotes(line: str, below: list[str], error: Exception, place: int, source: Source) -> list[str]:
    """The cells of a line that the csv module refuses. There are none unless it is plainly one whole row."""
    delimiter, width = source.plan.delimiter or ",", source.plan.width
    unquoted = line.rstrip("\n").split("\t")
    # Many programs write tab-separated text with no quoting at all.
    is_unquoted = delimiter == "\t" and not any(cell.count('"') % 2 for cell in unquoted)
    if is_unquoted and "limit" not in str(error) and not isinstance(error, BadRecord):
        return unquoted
    cells = _split(line, source.plan, LOOSELY_QUOTED) or _split(line, source.plan, QUOTED)
    # A line below that is no whole row may be the rest of this one's cell.
    if cells and len(line) < limits.CELL_CHARACTERS and _opens_with_rows(below, delimiter, width):
        source.journal.mend(STRAY, "it is read as text", place)
        return cells
    source.journal.bad(TOO_LONG if "limit" in str(error) else UNCLOSED, place)
    return []


def _opens_with_rows(lines: list[str], delimiter: str, width: int) -> bool:
    with suppress(csv.Error):
        return all(len(cells) == width for cells in islice(filter(None, csv.reader(lines, delimiter=delimiter)), 3))
    return False


def _split(text: str, plan: Plan, quoted: str, is_prose: bool = False) -> list[str]:
    """The cells, if they make a whole row. One that does not match `quoted` is taken as it stands."""
    delimiter = plan.delimiter or ","
    cell = rf'(?s)(?: *"{quoted}"|(.*?)){re.escape(delimiter)}' + PROSE_GOES_ON * is_prose
    found = islice(re.finditer(cell, text.rstrip("\n") + delimiter), plan.width + 1)
    cells = [each[2] if each[1] is None else re.sub(r'["\\]"', '"', each[1]) for each in found]
    return cells if len(cells) == plan.width else []


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a stray quote was closed by another one further down: the cell's last line then starts like its row."""
    for index, cell in enumerate(cells):
        if index >= 2 and "\n" in cell:
            starts = [line.split(delimiter, index) for line in cell.split("\n")[1:]]
            like_rows = [start for start in starts if len(start) > index and " " not in start[0]]
            if like_rows and like_rows[-1] is starts[-1]:
                return any(a == b != "" for start in like_rows for a, b in zip(start[:index], cells, strict=False))
    return False

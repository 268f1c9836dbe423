"""CSV and TSV, with any common delimiter."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

from .. import limits
from ..journal import BadRecord
from ..records import Record
from .grid import Cells, records_of
from .source import HEAD, UNDECODABLE, Source

NAMES = ("csv", "tsv")
SUFFIXES = (".csv", ".tsv", ".tab")
EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*$', re.I)
UNCLOSED = "a quote opens in this row and does not close where its field ends. Close it, and double any quote inside"
TOO_LONG = f"a cell is longer than the limit of {limits.CELL_CHARACTERS:,} characters, or a quote never closes"


def records(source: Source) -> Iterator[Record]:
    return records_of(rows(source), source)


def rows(source: Source) -> Iterator[Cells]:
    """Each row after its line and its number. Lines come in batches, so that reading can resume inside a broken row."""
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    delimiter = source.plan.delimiter or ","
    batches = source.batches_of_lines()
    lines = next(batches, [])
    above = int(bool(lines and EXCEL_HINT.match(lines[0])))
    lines, row = lines[above:], 0
    while lines or (lines := next(batches, [])):
        reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")
        is_damaged = UNDECODABLE in "".join(lines)
        done = 0
        try:
            for cells in reader:
                end = reader.line_num
                if end > done + 1 and _swallows_rows(cells, delimiter):
                    raise BadRecord(UNCLOSED)
                row += 1
                if not is_damaged or source.is_decoded("".join(cells), above + done + 1):
                    yield above + done + 1, row, cells
                done = end
        except (csv.Error, BadRecord) as error:
            # A quoted cell may run on into the next batch. Twice the lines each time keeps that linear.
            if "end of data" in str(error) and (more := list(islice(batches, 1 + sum(map(len, lines[done:])) // HEAD))):
                lines += chain.from_iterable(more)
            else:
                done, row = done + 1, row + 1
                unquoted = lines[done - 1].rstrip("\n").split("\t")
                if "limit" in str(error):
                    source.journal.bad(TOO_LONG, above + done)
                # Many programs write tab-separated text with no quoting at all.
                elif delimiter != "\t" or isinstance(error, BadRecord) or any(cell.count('"') % 2 for cell in unquoted):
                    source.journal.bad(UNCLOSED, above + done)
                elif source.is_decoded("".join(unquoted), above + done):
                    yield above + done, row, unquoted
        above, lines = above + done, lines[done:]


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a stray quote was closed by another one further down: the cell's last line then starts like its row."""
    for index, cell in enumerate(cells):
        if index >= 2 and "\n" in cell:
            starts = [line.split(delimiter, index) for line in cell.split("\n")[1:]]
            like_rows = [start for start in starts if len(start) > index and " " not in start[0]]
            if like_rows and like_rows[-1] is starts[-1]:
                return any(a == b != "" for start in like_rows for a, b in zip(start[:index], cells, strict=False))
    return False

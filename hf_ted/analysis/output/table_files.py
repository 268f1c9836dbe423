"""A table as a CSV file for spreadsheets, or through Arrow as a Parquet file or a DataFrame for programs."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from ..user_columns import Cell
from .tables import Table

if TYPE_CHECKING:
    from pyarrow import RecordBatchReader

# Spreadsheets skip leading blanks, and those for East Asian languages take the full-width signs too.
FORMULA_START = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
# A spreadsheet that expects semicolons or tabs starts a cell after each, and after each line break, even in quotes.
# A dash there is mostly a list or a smiley, so only one that goes on to a call counts.
FORMULA_INSIDE = re.compile(r"""([;\t\r\n][ "]*)(?=[=＝](?!=)|[+\-@＋－＠][^;\t\r\n]*?(?:\w\(|\|)|[+\-][\d.]+[+*/^])""")
NEEDS_QUOTES = re.compile(r'[,;\t\r\n"]')
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
ROWS_A_GROUP = 10_000


def escape_formula(cell: Cell) -> Cell:
    """The cell, with an apostrophe before any text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or NEGATIVE_NUMBER.fullmatch(cell):
        return cell
    return "'" * bool(FORMULA_START.match(cell)) + FORMULA_INSIDE.sub(r"\1'", cell)


def write_csv(table: Table, path: Path) -> None:
    # Excel reads UTF-8 only after a byte order mark. Half of an emoji, which JSON can hold, has no UTF-8 form.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        file.writelines(map(_line, chain([table.columns], table.rows)))


def _line(cells: Iterable[Cell]) -> str:
    return ",".join(_field(x) if isinstance(x, str) else "" if x is None else str(x) for x in cells) + "\r\n"


def _field(cell: str) -> str:
    """The csv module cannot be told to quote a semicolon."""
    text = str(escape_formula(cell))
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def write_parquet(table: Table, path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    batches = to_arrow(table)
    with ParquetWriter(path, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def to_arrow(table: Table) -> "RecordBatchReader":
    import pyarrow

    arrow_types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
    schema = pyarrow.schema([(_text(name), arrow_types[kind]) for name, kind in table.columns.items()])

    def batches() -> Iterator[pyarrow.RecordBatch]:
        while rows := list(islice(table.rows, ROWS_A_GROUP)):
            columns = zip(table.columns.values(), zip(*rows, strict=True), strict=True)
            yield pyarrow.record_batch([list(map(_text, x)) if kind is str else x for kind, x in columns], schema)

    return pyarrow.RecordBatchReader.from_batches(schema, batches())


def _text(cell: Cell) -> str | None:
    return None if cell is None else str(cell).encode(errors="replace").decode()

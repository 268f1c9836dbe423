"""A table as a CSV file for spreadsheets, or as a Parquet file for programs."""

import csv
import re
from itertools import islice
from pathlib import Path

from .tables import Table
from .user_columns import Cell

# Spreadsheets skip leading blanks, and those for East Asian languages take the full-width signs too.
FORMULA_START = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
ROWS_A_GROUP = 10_000


def inert(cell: Cell) -> Cell:
    """The cell, with an apostrophe before any text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and FORMULA_START.match(cell) and not NEGATIVE_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def write_csv(table: Table, path: Path) -> None:
    # Excel reads UTF-8 only after a byte order mark. Half of an emoji, which JSON can hold, has no UTF-8 form.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(inert, table.columns))
        writer.writerows(map(inert, row) for row in table.rows)


def write_parquet(table: Table, path: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    arrow_types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
    schema = pyarrow.schema([(_text(name), arrow_types[kind]) for name, kind in table.columns.items()])
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while rows := list(islice(table.rows, ROWS_A_GROUP)):
            columns = [
                [_text(cell) for cell in cells] if kind is str else cells
                for kind, cells in zip(table.columns.values(), zip(*rows, strict=True), strict=True)
            ]
            writer.write_table(pyarrow.table(columns, schema=schema))


def _text(cell: Cell) -> str | None:
    return None if cell is None else str(cell).encode(errors="replace").decode()

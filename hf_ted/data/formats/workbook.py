"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice, repeat
from typing import Any

from ...models.errors import InputError
from .. import limits
from ..journal import listed
from ..names import named
from ..source import Record, Source
from .excel_display import shown
from .grid import HEADER_SEARCH_ROWS, Cells, header_score, records_of

NAMES = ("xlsx",)
SUFFIXES = (".xlsx", ".xlsm")
FORMULA_WITH_NO_RESULT = re.compile(rb"</f>(<v ?/>|<v></v>)?</c>")
ESCAPED_CHARACTER = re.compile("_x(00[01][0-9A-F]|005F)_")


def recognises(source: Source) -> bool:
    return source.first_bytes.startswith(b"PK\x03\x04")


def records(source: Source) -> Iterator[Record]:
    source.journal.unit = "row"
    return records_of(_cells(source), source.options, source.journal, delimited=False)


def _cells(source: Source) -> Iterator[Cells]:
    with _damage_named(source), ExitStack() as stack:
        has_bare_formulas = _inspect(source)
        sheet = _sheet(_open(source, stack, data_only=True), source)
        source.journal.chose(f"sheet {sheet.title!r}")
        # A program that writes the message "=)" makes it a formula, which has no result until Excel opens the file.
        formulas = _open(source, stack, data_only=False)[sheet.title] if has_bare_formulas else None
        for number, cells in enumerate(_rows(sheet, formulas), 1):
            if number > limits.SHEET_ROWS:
                raise source.journal.error(f"the sheet is longer than the limit of {limits.SHEET_ROWS:,} rows")
            yield Cells(number, number, cells)


@contextmanager
def _damage_named(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # On a damaged file the zip, XML and workbook layers raise nearly every built-in exception.
    except Exception as error:
        raise source.journal.error(f"the workbook is damaged or is no .xlsx ({error!r:.200}). Save it again") from None


def _inspect(source: Source) -> bool:
    """Refuse what is no workbook or too large. Say whether any formula lacks a stored result."""
    with zipfile.ZipFile(source.path) as archive:
        if not any(name.startswith("xl/workbook") and name.endswith(".xml") for name in archive.namelist()):
            raise source.journal.error(
                "it is a zip archive but no .xlsx workbook. Unpack it, or save it as .xlsx or text"
            )
        # zipfile unpacks no more than the size that is declared here.
        if sum(entry.file_size for entry in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise source.journal.error(
                f"the workbook unpacks to more than the limit of {limits.WORKBOOK_BYTES:,} bytes. Save the sheet as CSV"
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    tail = b""
                    for chunk in iter(partial(part.read, 2**20), b""):
                        if FORMULA_WITH_NO_RESULT.search(tail + chunk):
                            return True
                        tail = chunk[-20:]
    return False


def _open(source: Source, stack: ExitStack, data_only: bool) -> Any:
    import openpyxl

    # Given a path, openpyxl would insist on the file's extension. Its warnings are about styles and extensions.
    with warnings.catch_warnings(action="ignore"):
        file = stack.enter_context(source.path.open("rb"))
        book = openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
    return stack.enter_context(closing(book))


def _sheet(book: Any, source: Source) -> Any:
    if source.options.sheet is not None:
        for sheet in book.worksheets:
            if sheet.title.casefold() == str(source.options.sheet).casefold():
                return sheet
        raise source.journal.error(f"there is no sheet {source.options.sheet!r}, only {listed(book.sheetnames)}")
    heads = {
        sheet: list(islice(_rows(sheet), HEADER_SEARCH_ROWS))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    scores = {sheet: max((header_score(row, source.options) for row in heads[sheet]), default=0) for sheet in heads}
    best = max(scores, key=lambda sheet: (scores[sheet], sum(map(len, heads[sheet]))))
    rivals = [
        sheet.title for sheet, score in scores.items() if score >= max(3, scores[best] - 1) and _has_text(heads[sheet])
    ]
    if len(rivals) > 1:
        raise source.journal.error(f"several sheets hold messages: {listed(rivals)}. Choose one with --sheet")
    return book[rivals[0]] if rivals else best


def _has_text(rows: list[list[str]]) -> bool:
    return any(named("text", [cell for cell in row if len(cell) < 100]) for row in rows)


def _rows(sheet: Any, formulas: Any = None) -> Iterator[list[str]]:
    for each in filter(None, (sheet, formulas)):
        # Some programs declare a wrong size, to which openpyxl would cut or pad the rows.
        each.reset_dimensions()
    for row, written in zip(sheet.iter_rows(), formulas.iter_rows() if formulas else repeat(None), strict=False):
        if written:
            row = [
                other if cell.value is None and cell.data_type == "n" else cell
                for cell, other in zip(row, written, strict=True)
            ]
        yield [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return ESCAPED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), value) if "_x" in value else value
    return "" if value is None else shown(value, cell.number_format)

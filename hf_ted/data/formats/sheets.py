"""The sheets of an .xlsx archive as rows of text.

openpyxl reads the workbook's parts, styles and dates. The cells are streamed here, because its cell objects cost
several times the rest of reading, and hide a formula's text or else its result.
"""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import builtin_format_code, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring

from .excel_display import shown

VALUE, FORMULA, INLINE, TEXT, RUN, SHEET_DATA, STRINGS = (
    f"{{{SHEET_MAIN_NS}}}{name}" for name in ("v", "f", "is", "t", "r", "sheetData", "sst")
)
ESCAPED_CHARACTER = re.compile("_x(00[01][0-9A-F]|005F)_")


class Workbook:
    def __init__(self, file: IO[bytes]) -> None:
        # Its warnings are about styles and extensions.
        with warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(file, read_only=True, keep_links=False)
            reader.read_manifest()
            reader.read_workbook()
            sheets = [(sheet, link) for sheet, link in reader.parser.find_sheets() if "chartsheet" not in link.Type]
        self.archive = reader.archive
        self.epoch = reader.wb.epoch
        self.parts: dict[str, str] = {sheet.name: link.target for sheet, link in sheets}
        self.visible: list[str] = [sheet.name for sheet, _ in sheets if sheet.state == "visible"]
        self.formats = self._number_formats()
        strings = reader.package.find(SHARED_STRINGS)
        self.strings = [_string(item) for item in self._children(strings.PartName[1:], STRINGS)] if strings else []

    def rows(self, sheet: str) -> Iterator[tuple[int, list[str]]]:
        """Each row that the file stores, with its number."""
        number = 0
        for row in self._children(self.parts[sheet], SHEET_DATA):
            number = int(row.get("r") or number + 1)
            cells: list[str] = []
            for cell in row:
                if text := self._text(cell):
                    if reference := cell.get("r"):
                        cells += [""] * (column_index_from_string(reference.rstrip("0123456789")) - 1 - len(cells))
                    cells.append(text)
                elif not cell.get("r"):
                    cells.append("")
            yield number, cells

    def _text(self, cell: Element) -> str:
        kind = cell.get("t")
        if kind == "inlineStr":
            inline = cell.find(INLINE)
            return "" if inline is None else _string(inline)
        value = cell.findtext(VALUE)
        if not value:
            # A program that writes the message "=)" makes it a formula, with no result until Excel opens the file.
            formula = cell.findtext(FORMULA)
            return f"={formula}" if formula and kind != "str" else ""
        if kind == "s":
            return self.strings[int(value)]
        if kind in ("str", "e"):
            return _unescaped(value)
        number_format = self.formats.get(cell.get("s", "0"), "General")
        if kind == "d":
            return shown(from_ISO8601(value), number_format if _is_date(number_format) else "yyyy-mm-dd hh:mm:ss")
        return shown(value == "1" if kind == "b" else self._number(value, number_format), number_format)

    def _number(self, value: str, number_format: str) -> Any:
        number = int(value) if value.isdecimal() else float(value)
        if not _is_date(number_format) or not 0 <= number < 2_950_000:
            return number
        return from_excel(number, self.epoch, timedelta=is_timedelta_format(number_format))

    def _number_formats(self) -> dict[str, str]:
        """The number format of each cell style."""
        if ARC_STYLE not in self.archive.namelist():
            return {}
        styles = fromstring(self.archive.read(ARC_STYLE))
        custom = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
        ids = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {
            str(index): custom.get(id_) or builtin_format_code(int(id_)) or "General" for index, id_ in enumerate(ids)
        }

    def _children(self, part: str, parent_tag: str) -> Iterator[Element]:
        """The children of one element of a part, each dropped from the tree once it is whole."""
        builder = TreeBuilder()
        # The builder shows its tree only at the end, so the document is built inside an element that is already held.
        holder = builder.start("holder", {})
        parser, parent = XMLParser(target=builder), None
        with self.archive.open(part) as file:
            while chunk := file.read(2**16):
                parser.feed(chunk)
                parent = next(holder.iter(parent_tag), None) if parent is None else parent
                if parent is not None:
                    yield from parent[:-1]
                    del parent[:-1]
        parser.close()
        yield from () if parent is None else parent


_is_date = lru_cache(maxsize=256)(is_date_format)


def _string(item: Element) -> str:
    """Plain or rich text, without the phonetic guide that Japanese text carries."""
    text = item.findtext(TEXT)
    return _unescaped("".join(run.findtext(TEXT, "") for run in item.iterfind(RUN)) if text is None else text)


def _unescaped(text: str) -> str:
    return ESCAPED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text

"""Excel workbooks."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...models.errors import InputError
from .. import limits
from ..records import Record
from .grid import Cells, records_of
from .source import Source

if TYPE_CHECKING:
    from .sheets import Workbook

NAMES = ("xlsx",)
SUFFIXES = (".xlsx", ".xlsm")


def recognises(source: Source) -> bool:
    return source.first_bytes.startswith(b"PK\x03\x04")


def records(source: Source) -> Iterator[Record]:
    source.journal.unit = "row"
    return records_of(rows(source), source)


def rows(source: Source) -> Iterator[Cells]:
    with opened_workbook(source) as book:
        for number, cells in book.rows(source.plan.sheet or ""):
            yield number, number, cells


@contextmanager
def opened_workbook(source: Source) -> Iterator["Workbook"]:
    from .sheets import Workbook

    try:
        with source.binary() as file, zipfile.ZipFile(file) as archive:
            _check_archive(archive, source)
            source.parsed = source.parsed or Workbook(archive)
            source.parsed.archive = archive
            yield source.parsed
    except InputError:
        raise
    # On a damaged file the zip, XML and workbook layers raise nearly every built-in exception.
    except Exception as error:
        raise source.journal.error(f"the workbook is damaged or is no .xlsx ({error!r:.200}). Save it again") from None


def _check_archive(archive: zipfile.ZipFile, source: Source) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise source.journal.error("it is an office document but no .xlsx workbook. Save it as .xlsx or text")
    # zipfile unpacks no more than the size that is declared here.
    if sum(entry.file_size for entry in archive.infolist()) > limits.WORKBOOK_BYTES:
        raise source.journal.error(
            f"the workbook unpacks to more than the limit of {limits.WORKBOOK_BYTES:,} bytes. Save the sheet as CSV"
        )

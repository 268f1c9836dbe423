"""File formats. Each is a module with `NAMES`, `SUFFIXES`, `recognises(source)` and `records(source)`."""

import re
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from ..records import Record
from .json_document import START as JSON_START
from .source import Source

# The first that recognises a file reads it, so the surest signs come first.
MODULES = ("workbook", "parquet", "webvtt", "srt", "json_lines", "json_document", "delimited", "transcript")

_modules = [import_module(f".{name}", __name__) for name in MODULES]
FORMATS = {name: module for module in _modules for name in module.NAMES}
SUFFIXES = {suffix: module for module in _modules for suffix in module.SUFFIXES}

UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as a plain .xlsx or as CSV",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it first",
    b"Rar!\x1a": "a RAR archive. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first",
    b"%PDF-": "a PDF. Export the conversations as text or CSV",
    b"{\\rtf": "rich text. Save it as plain text",
    b"SQLite format": "a SQLite database. Export its messages as CSV",
    b"\x80\x04\x95": "a pickle, which could run code. Save the data as Parquet or JSON",
    b"\x80\x05\x95": "a pickle, which could run code. Save the data as Parquet or JSON",
}
# Sought in the decoded text and in lower case, so that no charset, byte order mark or blank line hides them.
UNREADABLE_TEXT = {
    ("```",): "in a Markdown code fence. Remove that",
    ("<?xml",): "XML. Export the conversations as CSV or JSON",
    ("<!doctype", "<html"): "a web page. Export the conversations as CSV or JSON",
}
# A fence that neither names a format of data nor opens on JSON.
FENCED_PROSE = re.compile(rf"```(?!json|ndjson|csv|tsv).*\n(?!\s*(?:{JSON_START.pattern}))", re.I)


def read_file(source: Source) -> Iterator[Record]:
    try:
        module = _format_of(source)
        source.journal.chose(module.NAMES[0])
        yield from module.records(source)
    except UnicodeError as error:
        raise source.journal.error(f"it is not {source.charset} ({error}). Give another `charset=`") from None


def _format_of(source: Source) -> ModuleType:
    options = source.options
    if options.format is not None:
        if options.format.lower() not in FORMATS:
            raise source.journal.error(f"there is no format {options.format!r}. Give one of {', '.join(FORMATS)}")
        return FORMATS[options.format.lower()]
    if source.first_bytes[257:262] == b"ustar":
        raise source.journal.error("it is a tar archive. Unpack it first, or pack it as a zip")
    for magic, description in UNREADABLE.items():
        if source.first_bytes.startswith(magic):
            raise source.journal.error(f"it is {description}")
    found = next((module for module in _modules if module.recognises(source)), None)
    if found is FORMATS["transcript"] and FENCED_PROSE.match(source.head):
        return found
    if found in (None, FORMATS["csv"], FORMATS["transcript"]):  # any text with commas or colons passes for these
        for openings, description in UNREADABLE_TEXT.items():
            if source.head.lower().startswith(openings):
                raise source.journal.error(f"it is {description}")
    # With no sign in the content, the format that the name suggests is best placed to say what is wrong.
    return found or SUFFIXES.get(source.path.suffix.lower() if source.first_bytes else "", FORMATS["csv"])

"""Bytes to records, as the plan says. Nothing here imports `detect` or `assemble`.

A format is a module with `NAMES`, `SUFFIXES` and `records(source)`. One that has a sure sign in its bytes also has
`recognises(source)`. Tables and transcripts have none, and `detect` tells them apart.
"""

from collections.abc import Iterator
from importlib import import_module

from ..records import Record
from .source import Source

# The first that recognises a file reads it, so the surest signs come first.
MODULES = ("workbook", "parquet", "subtitles", "json_lines", "json_document", "delimited", "transcript")

_modules = [import_module(f".{name}", __name__) for name in MODULES]
FORMATS = {name: module for module in _modules for name in module.NAMES}
SUFFIXES = {suffix: module for module in _modules for suffix in module.SUFFIXES}


def read_file(source: Source) -> Iterator[Record]:
    with source.naming_charset():
        yield from FORMATS[source.plan.format or ""].records(source)

"""The format of a file, and the settings that its reader needs."""

import re
from types import ModuleType

from ..formats import FORMATS, SUFFIXES
from ..formats.json_document import START as JSON_START
from ..formats.source import Source
from ..formats.speaker_lines import TurnFinder
from ..journal import Scratch
from .json_paths import record_paths
from .tables import is_table, plan_table
from .vendor import vendor_of_lines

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


def plan_file(source: Source) -> None:
    plan = source.plan
    with source.naming_charset(), source.sampling():
        plan.format = _format_of(source).NAMES[0]
        plan.charset = None if plan.format in ("xlsx", "parquet") else source.charset
        if plan.is_table:
            plan_table(source)
        elif plan.format == "json":
            plan.records = record_paths(source)
        elif plan.format == "transcript":
            plan.vendor = vendor_of_lines(source)
    source.journal.chose(
        plan.format, *(f"{key} {value!r}" for key in ("delimiter", "sheet") if (value := getattr(plan, key)))
    )
    source.journal.chose(*filter(None, [plan.charset]))
    if plan.charset and not source.options.charset and not plan.charset.startswith(("utf", "cp1252")):
        source.journal.doubts[f"{plan.charset} is a guess. If letters look wrong, give `charset=`."] = None
    source.journal.chose(
        *("keys as conversation ids" if "*" in path else f"records in {path!r}" for path in plan.records)
    )
    if plan.is_table:
        source.journal.chose(f"header in row {plan.header_row}" if plan.header_row else "no header")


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
    found = next((each for each in FORMATS.values() if hasattr(each, "recognises") and each.recognises(source)), None)
    found = found or (FORMATS["csv"] if is_table(source) else FORMATS["transcript"] if _is_transcript(source) else None)
    if found is FORMATS["transcript"] and FENCED_PROSE.match(source.head):
        return found
    if found in (None, FORMATS["csv"], FORMATS["transcript"]):  # any text with commas or colons passes for these
        for openings, description in UNREADABLE_TEXT.items():
            if source.head.lower().startswith(openings):
                raise source.journal.error(f"it is {description}")
    # With no sign in the content, the format that the name suggests is best placed to say what is wrong.
    return found or SUFFIXES.get(source.path.suffix.lower() if source.first_bytes else "", FORMATS["csv"])


def _is_transcript(source: Source) -> bool:
    finder = TurnFinder(source.options.speakers, Scratch())
    is_json = source.path.suffix.lower().startswith(".json") and re.search(r"(?m)^\s*[\[{]", source.head)
    has_names = any(each and each.name for each in finder.openings(source.head.split("\n")[:200]))
    return (has_names and not is_json) or vendor_of_lines(source) is not None

"""Transcripts of "Name: words" lines. A blank line, a rule or a heading separates one conversation from the next."""

import re
from collections.abc import Iterable, Iterator

from .. import limits
from ..journal import BadRecord, NoMessages, Scratch, listed
from ..records import Record
from ..sampling import peek
from ..vendors import Vendor
from ..vocabulary.not_turns import is_event
from .paragraphs import Paragraph, paragraphs, plain_lines
from .source import Source
from .speaker_lines import Said, TurnFinder

NAMES = ("transcript", "txt")
SUFFIXES = (".txt", ".log")
RULE = re.compile(r"(?:[-=*_#]{3,}|[-=*#]{2,} [^:]{1,80} [-=*#]{2,})$")
# Inside a paragraph, "Ticket 42" is a line of a message.
HEADING = re.compile(
    r"(?:#+ )?(?:conversation|chat|ticket|call|dialog(?:ue)?|session|transcript)(?: ?id)?[ :#]*[\w-]{0,40}\d[\w-]*:?$",
    re.I,
)
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"\t\n]|"")*)"(?![^\t\n])')


def records(source: Source) -> Iterator[Record]:
    speakers: dict[str | None, None] = {}
    vendor = source.plan.vendor
    for record in _by_vendor(source, vendor) if vendor else _by_names(source):
        if len(speakers) < 100 and record.value["speaker"]:
            speakers[record.value["speaker"]] = None
        yield record
    if not speakers and source.journal.skipped:
        raise source.journal.error(
            NoMessages(
                'no line starts like "Name: words", and there is no header with a text column. '
                "Name the speakers with `speakers=`, or give `format=`"
            )
        )
    source.journal.chose(f"speakers {listed(speakers, 6)}")


def _by_vendor(source: Source, vendor: Vendor) -> Iterator[Record]:
    """One conversation, in the order in which it is written."""
    is_quoted = _is_from_a_spreadsheet(source.head)
    lines = ((number, (_unquoted(line) if is_quoted else line).rstrip()) for number, line in plain_lines(source))
    try:
        for line, message in vendor.messages_in(lines):
            yield Record(line, line, message, 1)
    except BadRecord as error:
        raise source.journal.error(error) from None


def _is_from_a_spreadsheet(head: str) -> bool:
    """A log with tabs opens as a table. Saved again, its rows have one width, and each quote and comma is in quotes."""
    widths = {line.count("\t") for line in head.split("\n")[:-1]}
    if len(widths) != 1 or widths == {0}:
        return False
    whole_lines = head.rpartition("\n")[0]
    cells, rest = QUOTED_CELL.findall(whole_lines), QUOTED_CELL.sub("", whole_lines)
    # LibreOffice leaves commas bare.
    return '"' not in rest and any('""' in cell or ("," in cell and "," not in rest) for cell in cells)


def _unquoted(line: str) -> str:
    return QUOTED_CELL.sub(lambda cell: cell[1].replace('""', '"'), line)


def _by_names(source: Source) -> Iterator[Record]:
    for group, (heading, turns) in enumerate(_conversations(source), 1):
        yield from (Record(turn.line, turn.line, turn.fields() | {"heading": heading}, group) for turn in turns)


def _conversations(source: Source) -> Iterator[tuple[str | None, list[Said]]]:
    head, rest = peek(paragraphs(source), 100)
    finder = TurnFinder(source.options.speakers, source.journal)
    gap = _blank_lines_between_turns(head, source)
    heading = None
    for paragraph, above in _cut_at_headings(rest):
        openings = finder.openings(paragraph.lines)
        title = (above or "").strip("-=*_#: \n")
        # Words under a blank line or a bare rule are the rest of a message.
        is_separated = above is not None or paragraph.blank_lines_above > gap
        if finder.turns and (title or (is_separated and openings[0])):
            yield heading, finder.finish()
            heading = None
        if above is not None and not finder.turns:
            heading = title or heading
            source.journal.skipped["headings and rules"] += 1
        elif finder.turns:
            finder.turns[-1].lines.extend([""] * paragraph.blank_lines_above + ([] if above is None else [above]))
        finder.add(zip(paragraph.numbers, paragraph.lines, strict=True), openings)
        if len(finder.turns) > limits.CONVERSATION_TURNS:
            raise source.journal.error(limits.TOO_MANY_TURNS, finder.turns[0].line)
    yield heading, finder.finish()


def _blank_lines_between_turns(head: list[Paragraph], source: Source) -> int:
    """0, unless the turns are spaced out, each in a paragraph of its own."""
    finder = TurnFinder(source.options.speakers, Scratch())
    counts = [sum(bool(each and each.name) for each in finder.openings(paragraph.lines[:50])) for paragraph in head]
    gaps = [paragraph.blank_lines_above for paragraph, count in zip(head[1:], counts[1:], strict=True) if count]
    return min(gaps) if gaps and counts.count(1) > 4 * sum(count > 1 for count in counts) else 0


def _cut_at_headings(whole: Iterable[Paragraph]) -> Iterator[tuple[Paragraph, str | None]]:
    """Each run of lines with the heading or rule above it."""
    above: str | None = None
    for paragraph in whole:
        start, blank_lines = 0, paragraph.blank_lines_above
        for end, line in enumerate([*paragraph.lines, None]):
            if line is None or (RULE.match(line) and not is_event(line)) or (end == start and HEADING.match(line)):
                if start < end:
                    yield Paragraph(blank_lines, paragraph.numbers[start:end], paragraph.lines[start:end]), above
                    above, blank_lines = None, 0
                if line is not None:
                    above = line if above is None else f"{above}\n{line}"
                start = end + 1

"""Text as the runs of lines between its blank lines."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from .. import limits
from .source import COLOURS, Source

# A turn takes a line or a few, so a longer run than this cannot be one conversation.
MOST_LINES = 2 * limits.CONVERSATION_TURNS


class Paragraph(NamedTuple):
    blank_lines_above: int
    numbers: list[int]
    lines: list[str]


def plain_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Without a terminal's colours, or a last line that closes a Markdown code fence around the whole text."""
    is_fenced = source.head.startswith("```")
    held: list[tuple[int, str]] = []  # a fence and the blank lines after it, until more text follows
    for number, written in source.numbered_lines():
        line = COLOURS.sub("", written) if "\x1b" in written else written
        if held and line.strip():
            yield from held
            held = []
        if held or (is_fenced and line.strip() == "```"):
            held.append((number, line))
        else:
            yield number, line


def paragraphs(source: Source) -> Iterator[Paragraph]:
    blank_lines = 0
    for is_filled, run in groupby(plain_lines(source), lambda numbered: bool(numbered[1].strip())):
        if not is_filled:
            blank_lines = sum(1 for _ in run)
            continue
        numbers, lines = zip(*islice(run, MOST_LINES + 1), strict=True)
        if len(lines) > MOST_LINES:
            raise source.journal.error(limits.TOO_MANY_TURNS, numbers[0])
        yield Paragraph(blank_lines, list(numbers), list(map(str.rstrip, lines)))

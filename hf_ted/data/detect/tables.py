"""Whether a file is a table, and its delimiter, its sheet and its header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from ...models.sides import known_side
from ..formats import FORMATS, delimited, workbook
from ..formats.delimited import EXCEL_HINT
from ..formats.source import Source
from ..formats.speaker_lines import is_name, opening
from ..journal import Journal, listed
from ..options import Options
from ..vocabulary.names import find_column, has_named, named, rank
from .rows import turn_names

if TYPE_CHECKING:
    from ..formats.sheets import Workbook

DELIMITERS = ",;\t|"
# No column is called by a date with its time, or by an address.
VALUE = re.compile(r"\d+[./-]\d+[./-]\d+,?[ T]\d\d?:\d\d.*|[^\s@]+@[^\s@]+\.\w+")
HEADER_SEARCH_ROWS = 50
CERTAIN_HEADER_SCORE = 4
SIGNS_OF_A_HEADER = ("conversation", "speaker", "role", "person", "turn", "time", "label", "rating", "id")


class Row(NamedTuple):
    place: int
    row: int
    cells: list[str]


def plan_table(source: Source) -> None:
    plan, options = source.plan, source.options
    if plan.format == "csv":
        plan.delimiter = options.delimiter or _delimiter(source)[0]
    else:
        with workbook.opened_workbook(source) as book:
            plan.sheet = _sheet(book, source)
    filled = (Row(*row) for row in FORMATS[plan.format or ""].rows(source) if any(map(str.strip, row[2])))
    head = list(islice(filled, max(HEADER_SEARCH_ROWS, min(options.header_row or 0, 10_000))))
    header = _header(head, options, source.journal) if head else None
    plan.header_row = header.row if header else 0
    plan.width = len((header or head[0]).cells) if head else 0


def is_table(source: Source) -> bool:
    options = source.options
    delimiter, score = _delimiter(source)
    first_line, _, rest = source.head.partition("\n")
    # "Conversation" alone is as likely the title of a transcript.
    is_title = delimiter not in first_line and header_score([first_line], options) == score
    if (score >= 3 and not is_title) or options.delimiter or options.header_row is not None:
        return True
    if (turn := opening(first_line)) and (turn.time or (turn.spaced and is_name(turn.name or ""))):
        return False
    # Without a telling header, a table is known by its name, its quotes, or rows of one width.
    rows = _first_rows(source, delimiter)
    widths = {len(cells) for cells in (rows[:-1] if len(rows) > 3 else rows) if cells}
    is_steady = len(widths) == 1 and widths != {1}
    return source.path.suffix.lower() in delimited.SUFFIXES or is_steady or (score >= 2 and rest.startswith('"'))


def _first_rows(source: Source, delimiter: str) -> list[list[str]]:
    try:
        return list(
            islice(csv.reader(io.StringIO(source.head), delimiter=delimiter, skipinitialspace=True), HEADER_SEARCH_ROWS)
        )
    except csv.Error:
        return []


def _delimiter(source: Source) -> tuple[str, int]:
    """The delimiter that gives the best header, or else the steadiest width, and the score of that header."""
    hint = EXCEL_HINT.match(source.head.partition("\n")[0])
    ranked = []
    for delimiter in hint[1] if hint and hint[1] != '"' else DELIMITERS:
        rows = _first_rows(source, delimiter)
        score = max((header_score(cells, source.options) for cells in rows), default=0)
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        is_one_column = score == 2 and len(rows[0]) == 1 and header_score(rows[0], source.options) == 2
        steadiness = 0 if is_one_column else max(widths.values(), default=0) / max(len(rows), 1)
        ranked.append((score, steadiness, delimiter))
    score, _, delimiter = max(ranked, key=lambda entry: entry[:2])
    return delimiter, score


def header_score(cells: Sequence[str], options: Options) -> int:
    """How much a row looks like the header of a table of messages. A text column counts for 2, any other for 1."""
    names = [cell.strip() for cell in cells[:500] if isinstance(cell, str) and 0 < len(cell) < 100]
    if names and (re.search(r":\s|：", names[0]) or any(map(VALUE.fullmatch, names))):
        return 0
    has_text = find_column(options.text_column, names) if options.text_column else named("text", names)
    has_turns = (named("question", names) and named("answer", names)) or len(turn_names(names)) > 1
    is_of_tickets = len(names) > 2 and named("complaint", names)
    return 2 * bool(has_text or has_turns or is_of_tickets) + sum(
        bool(named(purpose, names)) for purpose in SIGNS_OF_A_HEADER
    )


def _header(head: list[Row], options: Options, journal: Journal) -> Row | None:
    if options.header_row is not None:
        header = next((row for row in head if row.row == options.header_row), None)
        if header is None and options.header_row:
            raise journal.error(f"row {options.header_row} is empty or missing. Give another `header_row=`")
        return header
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in head]
    usual_width = Counter(filled).most_common(1)[0][0]
    first = next(row for row, width in zip(head, filled, strict=True) if width >= usual_width)
    # Below the first full row, a message that happens to be "text" or "comment" must not pass for the header.
    scores = [header_score(row.cells, options) for row in head]
    best = head[scores.index(max(scores))]
    # A column called `agent` may hold `Bot`, so several column names outweigh one word that is also a role.
    if max(scores) >= CERTAIN_HEADER_SCORE:
        return best
    if max(scores) >= (2 if best.row <= first.row else 3) and not _is_data(best, head):
        return best
    return None if _is_data(first, head) else first


def _is_data(row: Row, head: list[Row]) -> bool:
    """Whether a row has a time, or an id or a role as those below it do in the same column, and so is no header."""
    if any(VALUE.fullmatch(cell) or re.fullmatch(r"\d\d?:\d\d(:\d\d)?", cell) for cell in row.cells[:500]):
        return True
    below = [other.cells for other in head if other.row > row.row and other.cells != row.cells]
    shared = (cell for cells in below[:1] for cell, under in zip(row.cells, cells, strict=False) if cell == under)
    # pandas numbers the columns that have no name.
    if any(re.search(r"\d", cell) for cell in shared) and not "".join(row.cells).isdigit():
        return True
    return any(
        known_side(cell[:40]) is not None
        and (rank("person", cell) is None or any(map(str.isdigit, "".join(row.cells))))
        and any(known_side(cells[index][:40]) is not None for cells in below if index < len(cells))
        for index, cell in enumerate(row.cells[:500])
    )


def _sheet(book: "Workbook", source: Source) -> str:
    if source.options.sheet is not None:
        for sheet in book.parts:
            if sheet.casefold() == str(source.options.sheet).casefold():
                return sheet
        raise source.journal.error(f"there is no sheet {source.options.sheet!r}, only {listed(book.parts)}")
    heads = {sheet: [cells for _, cells in islice(book.rows(sheet), HEADER_SEARCH_ROWS)] for sheet in book.visible}
    scores = {sheet: max((header_score(row, source.options) for row in heads[sheet]), default=0) for sheet in heads}
    best = max(scores, key=lambda sheet: (_has_text(heads[sheet]), scores[sheet], sum(map(len, heads[sheet]))))
    rivals = [sheet for sheet in heads if scores[sheet] >= max(3, scores[best] - 1) and _has_text(heads[sheet])]
    if len(rivals) > 1:
        raise source.journal.error(f"several sheets hold messages: {listed(rivals)}. Choose one with `sheet=`")
    return best


def _has_text(rows: list[list[str]]) -> bool:
    return any(has_named([cell for cell in row if len(cell) < 100], "text", "complaint") for row in rows)

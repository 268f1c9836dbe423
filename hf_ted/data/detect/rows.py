"""The plan for records that are rows: how many turns a row holds, and which rows make a conversation."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, pairwise

from ..assemble.cell_transcripts import turns_in
from ..assemble.turn_rows import Pair, numbered_turns, turn_rows, two_turns
from ..journal import BadRecord, Journal, Scratch, listed
from ..options import Options
from ..plan import Columns, Grouping, Plan, TurnColumn
from ..records import Record, Rows
from ..sampling import SAMPLE_ROWS
from ..sides.stated import user_is_agent
from ..sides.words import side_of
from ..vocabulary.names import (
    SPEAKER,
    TEXT,
    column_names,
    existing_column,
    has_named,
    named,
    numbered,
    plain_word,
    rank,
)
from ..vocabulary.times import NUMERIC_DATE
from ..vocabulary.values import is_blank, is_parts
from .columns import choose_columns, doubt_unread, holds_prose
from .markup import plan_markup
from .not_turns import plan_not_turns


def plan_rows(head: list[Record], plan: Plan, journal: Journal) -> None:
    sample, options = [record.value for record in head], plan.given
    if head[0].group is not None:
        plan.columns, plan.grouping = Columns("text", speaker="speaker"), Grouping.FORMAT
        plan_messages(plan, sample, journal)
        return
    if options.layout in (None, "numbered-columns") and (turns := _turn_columns(sample, options)):
        plan.layout, plan.turn_columns = "numbered-columns", turns
        journal.chose(f"turns in {listed((turn.text for turn in turns), 4)}")
        plan.columns = _columns_of_turns(sample, plan, journal)
    elif options.layout in (None, "pairs") and (pair := pair_columns(sample, options)):
        plan.layout, plan.pair = "pairs", pair
        plan.columns = _columns_of_pairs(sample, pair, options, journal)
    elif options.layout in ("pairs", "numbered-columns"):
        fix = (
            "Name them with `text_column=` and `answer_column=`" if options.layout == "pairs" else "Leave out `layout=`"
        )
        raise BadRecord(f"no columns fit the layout {options.layout!r}. {fix}")
    else:
        plan.columns = choose_columns(sample, options, journal)
        plan.layout = options.layout or _layout_of_cells(sample, plan.columns, options)
        if plan.layout != "messages":
            journal.chose("speakers named in the text")
            plan.columns = _columns_of_cells(plan)
    plan.grouping, plan.history = _grouping(head, plan), options.history
    if plan.grouping is Grouping.EACH_ROW and options.conversation_column is None and not plan.columns.conversation:
        plan.columns.conversation = next(iter(named("id", sample[0])), None)
    if plan.grouping is not Grouping.COLUMN:
        journal.chose(plan.grouping)
    plan_messages(plan, [record.value for record in islice(turn_rows(head, plan, Scratch()), SAMPLE_ROWS)], journal)


def plan_messages(plan: Plan, sample: Rows, journal: Journal) -> None:
    """What is left once the columns are chosen and a row is one message: markup, dates and sides."""
    columns = plan.columns
    columns.seen = set(column_names(sample))
    columns.first = next((list(row) for row in sample if columns.text in row), [])
    columns.beside_text = set(column_names(row for row in sample if columns.text in row))
    columns.signals_are_lists = any(isinstance(row.get(columns.signals or ""), list) for row in sample)
    chosen = dict(zip(("question", "answer"), plan.pair or (), strict=False)) | columns.chosen()
    journal.chose(*(f"{key} {name!r}" for key, name in chosen.items() if key != "role" or name != columns.speaker))
    journal.chose(*(f"rating {name!r}" for name in columns.ratings))
    who = columns.role or columns.speaker
    plan.user_is_agent = who is not None and user_is_agent(row.get(who) for row in sample)
    journal.chose(*["'user' as the helpdesk"] * plan.user_is_agent)
    plan_not_turns(plan, sample, journal)
    plan_markup(plan, sample)
    plan.date_order = plan.given.date_order or _date_order(sample, columns.date or columns.time)
    journal.chose(
        *[f"markup {plan.markup}"] * (plan.markup != "none"), *[f"{plan.date_order} dates"] * bool(plan.date_order)
    )


def _date_order(sample: Rows, column: str | None) -> str | None:
    cells = (row.get(column or "") for row in sample)
    dates = [found for cell in cells if type(cell) is str and (found := NUMERIC_DATE.search(cell))]
    lead = sum((int(date[1]) > 12) - (int(date[2]) > 12) for date in dates)
    return "day-first" if lead > 0 else "month-first" if lead else None


def _grouping(head: list[Record], plan: Plan) -> Grouping:
    columns, sample = plan.columns, [record.value for record in head]
    if plan.layout in ("transcripts", "numbered-columns"):
        return Grouping.EACH_ROW
    if columns.conversation:
        return Grouping.FIRST_ROW if _id_on_first_row_only(sample, columns.conversation) else Grouping.COLUMN
    if columns.recipient:
        return Grouping.PEOPLE
    # Examples for training are called instructions, and each stands alone.
    if plan.pair and plain_word(plan.pair[0]) == "instruction" and not (columns.time or columns.parent):
        return Grouping.EACH_ROW
    if plan.given.conversation_column == "":
        return Grouping.NONE
    if columns.parent:
        return Grouping.REPLIES
    if _are_tickets(sample, plan):
        return Grouping.EACH_ROW
    return Grouping.EMPTY_ROWS if _is_parted(head, columns) else Grouping.NONE


def _are_tickets(sample: Rows, plan: Plan) -> bool:
    """A row with no speaker, whose words are a description or stand under a subject of their own."""
    if plan.columns.speaker and not plan.pair:
        return False
    subjects = ({str(row.get(name)) for row in sample} for name in named("subject", sample[0]))
    text = plan.pair[0] if plan.pair else plan.columns.text
    return has_named([text], "complaint") or any(len(each) * 2 > len(sample) > 1 for each in subjects)


def _is_parted(head: list[Record], columns: Columns) -> bool:
    """Whether empty rows part the rows into exchanges. A lone one proves nothing where times or numbers run on."""
    starts = [0, *(at for at, (above, record) in enumerate(pairwise(head), 1) if record.row > above.row + 1), len(head)]
    blocks = [[record.value for record in head[start:end]] for start, end in pairwise(starts)]
    if columns.turn:
        return len(blocks) > 1 and len({str(block[0].get(columns.turn)) for block in blocks}) * 2 <= len(blocks)
    exchanges = sum(len(block) > 1 for block in blocks)
    return len(blocks) > 1 + bool(columns.time) and exchanges >= 0.75 * len(blocks)


def _id_on_first_row_only(sample: Rows, column: str | None) -> bool:
    """As in a sheet with merged cells. A stray gap among ids that repeat is a mistake instead."""
    if column is None or is_blank(sample[0].get(column) if sample else None):
        return False
    ids = [str(row[column]) for row in sample if not is_blank(row.get(column))]
    return len(set(ids)) == len(ids) <= len(sample) / 2


def pair_columns(rows: Rows, options: Options) -> Pair | None:
    """The columns of the question and of the answer, if the rows have both."""
    names = column_names(rows)
    if options.answer_column == "" or TEXT in names or (options.text_column and not options.answer_column):
        return None

    def likely(purpose: str) -> list[str]:
        """A column such as `user`, `agent` or `reply` may as well hold a name or a code."""
        filled = [name for name in named(purpose, names) if any(_is_words(row.get(name)) for row in rows)]
        return [name for name in filled if rank(purpose, name) == 0 or holds_prose(rows, name)]

    texts = named("text", names)
    questions = [existing_column(options.text_column, names)] if options.text_column else likely("question")
    if options.answer_column:
        answer = existing_column(options.answer_column, names)
        return next(((question, answer) for question in questions + texts if question != answer), None)
    answers = likely("answer")
    if not questions:
        questions, answers = texts, [name for name in answers if holds_prose(rows, name)]
    is_message = texts and has_named(names, "speaker", "role")
    return (questions[0], answers[0]) if questions and answers and not is_message else None


def _is_words(value: object) -> bool:
    return is_parts(value) or (isinstance(value, str) and not is_blank(value))


def _columns_of_pairs(sample: Rows, pair: Pair, options: Options, journal: Journal) -> Columns:
    """Where no column names the conversation, each user has one."""
    questions = [next(two_turns(row, pair, options)) for row in sample]
    columns = choose_columns(questions, replace(options, text_column=None, speaker_column=None), journal)
    # Another answer, or one more exchange, such as `followup_answer`.
    others = (
        name
        for name in column_names(questions)
        if rank("answer", name) == 0 or (len(pair[1]) > 1 and plain_word(name).endswith(plain_word(pair[1])))
    )
    if options.answer_column is None and (
        unread := next((name for name in others if holds_prose(questions, name)), "")
    ):
        doubt_unread(unread, journal)
    if not (columns.conversation or columns.parent) and options.conversation_column is None:
        people = named("person", sample[0]) + named("speaker", sample[0])
        filled = [name for name in people if name not in pair and not any(is_blank(row.get(name)) for row in sample)]
        columns.conversation = next((name for name in filled if plain_word(name) != "name"), None)
    return columns


def turn_names(names: Iterable[str]) -> dict[str, tuple[str, int]]:
    """Columns such as `turn1` and "Agent reply 2", each with its stem and its number."""
    found = {name: parts for name in names if (parts := numbered(name))}
    return {
        name: (stem, number)
        for name, (stem, number) in found.items()
        if stem == "turn" or has_named([stem], "text", "question", "answer") or side_of(stem) is not None
    }


def _turn_columns(sample: Rows, options: Options) -> list[TurnColumn]:
    names = column_names(sample)
    found = turn_names(names)
    has_text = options.text_column or TEXT in names or any(holds_prose(sample, name) for name in named("text", names))
    if len(found) < 2 or (not options.layout and (has_text or sum(holds_prose(sample, name) for name in found) < 2)):
        return []
    beside = {name: parts for name in names if name not in found and (parts := numbered(name))}
    turns = []
    for position, name in enumerate(sorted(found, key=lambda name: found[name][1])):
        stem, number = found[name]
        asks, answers = (
            has_named([stem], "question") or side_of(stem),
            has_named([stem], "answer") or side_of(stem) is False,
        )
        speaker, label = (
            next((each for each, (kind, at) in beside.items() if at == number and has_named([kind], *purposes)), None)
            for purposes in (("speaker", "role"), ("label",))
        )
        turns.append(
            TurnColumn(name, "user" if asks else "assistant" if answers else "AB"[position % 2], speaker, label)
        )
    return turns


def _columns_of_turns(sample: Rows, plan: Plan, journal: Journal) -> Columns:
    """What else the row says is about the whole conversation."""
    rows = [turn for row in sample[:200] for turn in numbered_turns(row, plan)]
    options = replace(plan.given, text_column=None, speaker_column=None, turn_column="", time_column="", role_column="")
    if options.label_column is None and not any(turn.label_column for turn in plan.turn_columns):
        options = replace(options, label_column="")
    chosen = choose_columns(rows, options, journal)
    names = [
        name for name in [chosen.conversation] if options.conversation_column or named("conversation", [name or ""])
    ]
    return replace(chosen, conversation=next(iter(names), None), recipient=None, id=None, parent=None)


def _layout_of_cells(sample: Rows, columns: Columns, options: Options) -> str:
    """A cell may hold a whole transcript, or one line that opens with its speaker."""
    if options.speaker_column or columns.text == TEXT:
        return "messages"
    cells = [cell for row in sample[:200] if isinstance(cell := row.get(columns.text), str) and cell.strip()]
    transcripts = [turns_in(cell, options, Scratch()) for cell in cells]
    exchanges = sum(len({turn.speaker for turn in turns}) > 1 for turns in transcripts)
    if cells and exchanges * 2 >= len(cells) and (columns.speaker is None or _one_row_each(sample, columns)):
        return "transcripts"
    opened = sum(bool(turns) and turns[0].line == 0 for turns in transcripts)
    return "named-lines" if cells and columns.speaker is None and opened >= 0.8 * len(cells) else "messages"


def _columns_of_cells(plan: Plan) -> Columns:
    columns = plan.columns
    if plan.layout == "named-lines":
        return replace(columns, speaker=SPEAKER)
    # What the row says of its speaker, time or label is about the whole conversation.
    return Columns(columns.text, columns.conversation, SPEAKER, split=columns.split, ratings=columns.ratings)


def _one_row_each(sample: Rows, columns: Columns) -> bool:
    return columns.conversation is None or len({str(row.get(columns.conversation)) for row in sample}) == len(sample)

"""Rows that hold several turns, as a row for each."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from ..journal import Journal
from ..options import Options
from ..plan import Plan
from ..records import Fields, Record
from ..sampling import peek
from ..vocabulary.names import ROLE, SPEAKER, TEXT, find_column, named, plain_word
from ..vocabulary.values import flattened, from_json, is_blank
from .cell_transcripts import rows_of_turns

Pair = tuple[str, str]


def as_rows(records: Iterable[Record], plan: Plan, journal: Journal) -> Iterator[Record]:
    """Flat rows. A table keeps nested fields as JSON in a cell."""
    head, records = peek(records, 1)
    cells = named("metadata", head[0].value) if plan.is_table and head else []
    if (plan.is_table and not cells) or (head and head[0].group is not None):
        return records
    return _flat(records, cells, journal)


def _flat(records: Iterable[Record], cells: list[str], journal: Journal) -> Iterator[Record]:
    for record in records:
        if not isinstance(row := record.value, dict):
            journal.bad("it is not an object with the fields of a message, as the first is. Remove it", record.place)
            continue
        flat = flattened(with_objects(row, cells) if cells else row)
        yield record if flat is row else record._replace(value=flat)


def with_objects(row: Fields, names: Iterable[str]) -> Fields:
    return row | {name: inner for name in names if isinstance(inner := from_json(row.get(name)), dict)}


def turn_rows(records: Iterable[Record], plan: Plan, journal: Journal) -> Iterable[Record]:
    options, text = plan.given, plan.columns.text
    if plan.layout in ("transcripts", "named-lines"):
        return rows_of_turns(records, text, plan.layout == "transcripts", options, journal)
    if pair := plan.pair:
        return (Record(at, row, turn) for at, row, fields, _ in records for turn in two_turns(fields, pair, options))
    if plan.turn_columns:
        return (record._replace(value=turn) for record in records for turn in numbered_turns(record.value, plan))
    return records


def numbered_turns(row: Fields, plan: Plan) -> Iterator[Fields]:
    """A label for the whole row is its last turn's."""
    own = {name for turn in plan.turn_columns for name in (turn.text, turn.speaker_column, turn.label_column)}
    rest = {name: value for name, value in row.items() if name not in own}
    label = find_column(plan.given.label_column or "", list(rest))
    filled = [turn for turn in plan.turn_columns if not is_blank(row.get(turn.text))] or plan.turn_columns[:1]
    for turn in filled:
        said = rest | {TEXT: row.get(turn.text), SPEAKER: row.get(turn.speaker_column or "") or turn.speaker}
        if turn.label_column:
            said["label"] = row.get(turn.label_column)
        elif label and turn is not filled[-1]:
            said[label] = None
        yield said


def two_turns(row: Fields, pair: Pair, options: Options) -> Iterator[Fields]:
    """The row's label and signals are the question's."""
    rest = {name: value for name, value in row.items() if name not in pair}
    yield rest | {TEXT: row.get(pair[0]), SPEAKER: "user", ROLE: "user"}
    for name in _labelling_columns(tuple(rest), options.label_column, options.signals_column):
        del rest[name]
    yield rest | {TEXT: row.get(pair[1]), SPEAKER: "assistant", ROLE: "assistant"}


@lru_cache(maxsize=256)
def _labelling_columns(names: tuple[str, ...], *given: str | None) -> set[str]:
    words = {plain_word(name) for name in given if name}
    return {*named("label", names), *named("signals", names), *(name for name in names if plain_word(name) in words)}

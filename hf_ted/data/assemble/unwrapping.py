"""Records with their wrapping taken off."""

from collections.abc import Iterable, Iterator

from ..plan import Plan, Wrapping
from ..records import Fields, Json, Record
from ..vocabulary.names import named
from .message_lists import at_path, is_columnar, is_message, rows_of, with_replies
from .spans import spans_in


def unwrapped(records: Iterable[Record], plan: Plan) -> Iterator[Record]:
    if plan.wrapping is Wrapping.EXCHANGES:
        first, *rest = records
        yield first._replace(value=[record.value for record in (first, *rest)])
    elif plan.wrapping is Wrapping.COLUMNS:
        rows = ((each.place, row) for each in records for row in rows_of_columns(each.value) or [each.value])
        yield from (Record(place, number, row) for number, (place, row) in enumerate(rows, 1))
    else:
        yield from (record._replace(value=value) for record in records for value in _inside(record, plan))


def _inside(record: Record, plan: Plan) -> Iterable[Json]:
    value = record.value
    if plan.wrapping is Wrapping.REPLIES:
        return with_replies([value], f"{record.row}.")
    if plan.wrapping is Wrapping.SPANS:
        return spans_in(value)
    if not isinstance(items := at_path(value, plan.page_path), list):
        return [value]
    shared = {name: value[name] for name in named("conversation", value) if name != plan.page_path.split(".")[0]}
    return (shared | item if shared and is_message(item) else item for item in items)


def rows_of_columns(fields: Json) -> list[Fields]:
    """A table stored column by column, as pandas does by default, or as a list of cells for each row."""
    if not isinstance(fields, dict):
        return []
    columns = list(fields.values())
    for rows in (fields.get(key) for key in ("data", "values", "rows")):
        if isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows):
            header, *rows = [fields["columns"], *rows] if isinstance(fields.get("columns"), list) else rows
            if named("text", map(str, header)):
                return [dict(zip(map(str, header), row, strict=False)) for row in rows]
    if not named("text", fields):
        return []
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        is_indexed = all(map(str.isdigit, columns[0]))
        return [{name: column[index] for name, column in fields.items()} for index in columns[0] if is_indexed]
    if named("conversation", fields) and len(fields) > 1 and is_columnar(fields):
        return rows_of(fields)
    return []

"""What wraps the records, and which row of the vendor table fits them."""

import re
from collections.abc import Sequence
from functools import cache

from ...models.sides import known_side
from ..assemble.calls import exchanges, is_exchange
from ..assemble.message_lists import inner_lists, is_message, replies_key
from ..assemble.spans import holds_spans
from ..assemble.unwrapping import rows_of_columns
from ..formats.source import Source
from ..journal import Journal
from ..options import Options
from ..plan import Plan, Wrapping
from ..records import Json, Record
from ..vendors import Vendor, composed, vendors_for
from ..vocabulary.names import plain_word
from .lists import holds_named_list


def plan_wrapping(head: list[Record], plan: Plan, journal: Journal) -> None:
    """Records that have no wrapping get their vendor here, since only a file that no row fits may be pages."""
    values, history = [record.value for record in head], plan.given.history
    if plan.format == "json" and not plan.records and rows_of_columns(values[0]):
        plan.wrapping = Wrapping.COLUMNS
    elif any(replies_key(value) and is_message(value) for value in values):
        plan.wrapping = Wrapping.REPLIES
    elif len(values) > 1 and all(map(is_exchange, values)):
        # Two strings may as well be a conversation of their own. A gap, or a role before each, shows that they are not.
        if history == "merge" or any(None in pair for pair in values) or len(exchanges(values)) == len(values):
            plan.wrapping = Wrapping.EXCHANGES
        elif history is None:
            journal.doubts["Each pair was read as a conversation. If all are one chat, give `history='merge'`."] = None
    elif not plan.is_table and plan.given.vendor != "" and any(map(holds_spans, values)):
        plan.wrapping = Wrapping.SPANS
    else:
        plan.vendor = find_vendor(values, plan.given)
        if not plan.vendor and (path := _page_path(values[0], plan.given)):
            plan.wrapping, plan.page_path = Wrapping.PAGES, path


def plan_vendor(head: list[Record], plan: Plan) -> None:
    """Of unwrapped records. The first spans of a trace may have nothing to do with a model."""
    if plan.wrapping is Wrapping.SPANS and (plan.given.own_rows or not plan.given.vendor):
        plan.vendor = (plan.given.own_rows or vendors_for(Options(vendor="opentelemetry")))[0]
    else:
        plan.vendor = find_vendor([record.value for record in head], plan.given)


def find_vendor(records: Sequence[Json], options: Options) -> Vendor | None:
    """A row of the user's own needs no `has`."""
    keys = {plain_word(str(key)) for record in records if isinstance(record, dict) for key in record}
    for vendor in vendors_for(options):
        if options.own_rows:
            is_tried = bool(vendor.has or vendor.transcript or not vendor.line)
        else:
            # Compiling every row's expressions would take longer than reading a small file.
            is_tried = bool(vendor.has) and not keys.isdisjoint(_words_in(f"{vendor.has[0]} {vendor.messages}"))
        if is_tried and vendor.fits(records):
            return vendor
    return None


@cache
def _words_in(expression: str) -> set[str]:
    return set(map(plain_word, re.findall(r'"[^"]+"|\w+', expression)))


def vendor_of_lines(source: Source) -> Vendor | None:
    """The row whose `line` opens the text. No messenger calls the speakers of its timed lines by their roles."""
    lines = [line.rstrip() for line in composed(source.head).replace("\xa0", " ").split("\n")]
    head, lines = "\n".join(lines), lines[:200]
    for vendor in vendors_for(source.options):
        if vendor.line and not vendor.transcript:
            found = [each for line in lines if (each := re.match(vendor.line, line))]
            top = lines[: 12 if vendor.head_has else 3]
            is_likely = found and found[0].string in top and re.search(vendor.head_has, head)
            sides = {known_side(each.groupdict().get("name")) for each in found if "time" in each.re.groupindex}
            if found and (source.options.vendor or (is_likely and not {True, False} <= sides)):
                return vendor
    return None


def _page_path(record: Json, options: Options) -> str | None:
    """An API's answers, saved one to a line, each hold a list of conversations, or of one's messages."""
    if not isinstance(record, dict) or is_message(record):
        return None
    deeper = {".".join(path): value for path, value in inner_lists(record, ()) if path[-1] == "conversations"}
    for path, value in (record | deeper).items():
        first = value[0] if isinstance(value, list) and value else None
        if isinstance(first, dict) and (find_vendor([first], options) or holds_named_list(first)):
            return path
    return None

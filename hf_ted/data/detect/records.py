"""The plan for records that are each a whole conversation."""

from contextlib import suppress
from dataclasses import replace

from ..assemble.conversation_records import id_key, is_kept_as_it_is, record_columns, record_parts
from ..assemble.message_lists import is_message, lifted
from ..assemble.turn_rows import two_turns
from ..journal import BadRecord, Journal, listed
from ..plan import Columns, Plan
from ..records import Fields, Json, Record
from ..vocabulary.names import (
    CONVERSATION,
    TEXT,
    column_names,
    existing_column,
    find_column,
    has_named,
    named,
    plain_word,
    rank,
)
from ..vocabulary.ratings import THUMBS, criterion, is_rating, kind_of_rating
from ..vocabulary.values import as_columns, flattened
from .columns import choose_columns
from .lists import find_list
from .rows import pair_columns, plan_messages

SAMPLE_CONVERSATIONS = 50


def are_conversations(head: list[Record], plan: Plan, journal: Journal) -> bool:
    if plan.given.layout and head and head[0].group is None:
        return plan.given.layout == "conversations"
    votes = 0
    for place, _, value, group in head:
        try:
            is_object = isinstance(value, dict) and group is None and TEXT not in value
            votes += find_list(value, plan.given) is not None if is_object else isinstance(value, list)
        except BadRecord as error:
            raise journal.error(error, place) from None
    return votes * 2 >= len(head) or bool(plan.given.list_column)


class RecordPlanner:
    """Fills in the plan from the sample, and makes another for a later record whose messages lie under another key."""

    def __init__(self, head: list[Record], plan: Plan, journal: Journal) -> None:
        self.plan = plan
        self.options = plan.given
        self.journal = journal
        self.plans: dict[str, Plan] = {}
        self.sample: list[tuple[str, list[Json], Fields]] = []
        if plan.given.list_column:
            wanted = plan.given.list_column
            existing_column(
                wanted,
                column_names(lifted(each.value, wanted) for each in head if isinstance(each.value, dict)) or [wanted],
            )
        for record in head:
            with suppress(BadRecord):  # which is named when the record is read
                self.sample.append(record_parts(record.value, None, self))
        plan.layout = "conversations"
        self._plan_fields()
        for key, messages, _ in [each for each in self.sample if each[1]][:1] or self.sample[:1]:
            plan.list_column, plan.is_native = key, is_kept_as_it_is(key, messages, self.options)
            if plan.is_native:
                journal.chose("native form")
            elif messages:
                with suppress(BadRecord):
                    self.plan_for(key, [])

    def list_in(self, record: Fields) -> str:
        key = find_list(record, self.options)
        if key is None:
            has = f"only {listed(record)}" if record else "nor any other field"
            raise BadRecord(f"it has no list of messages, such as `turns` or `messages`, {has}. Add one")
        return key

    def plan_for(self, key: str, messages: list[Json]) -> Plan:
        if key in self.plans:
            return self.plans[key]
        plan = self.plan if key == self.plan.list_column else replace(self.plan, list_column=key)
        messages = [*messages, *(each for its, those, _ in self.sample if its == key for each in those[:1000])]
        rows = [flattened(message) for message in messages[:2000] if isinstance(message, dict)]
        names_list = plain_word(self.options.text_column or "") == plain_word(key) and not self.options.list_column
        options = replace(
            self.options,
            text_column=None if names_list else self.options.text_column,
            conversation_column="",
            split_column="",
            rating_columns=self.ratings_of_messages,
        )
        self.journal.chose(f"messages in {key!r}")
        plan.pair = pair_columns(rows, options)
        if plan.pair:
            rows = [turn for row in rows for turn in two_turns(row, plan.pair, options)]
            plan.columns = choose_columns(rows, replace(options, text_column=None, speaker_column=None), self.journal)
        elif any(map(is_message, rows)) or options.text_column or not any("role" in row for row in rows):
            plan.columns = choose_columns(rows, options, self.journal)
        else:
            plan.columns = Columns("content", speaker="role")
        # A score on a message, such as a search result's, is no rating of the conversation. A thumb is.
        if options.rating_columns is None:
            plan.columns.ratings = {
                name: kind
                for name, kind in plan.columns.ratings.items()
                if kind == THUMBS or has_named([name], "thumbs")
            }
        plan_messages(plan, rows, self.journal)
        self.plans[key] = plan
        return plan

    def _plan_fields(self) -> None:
        """A named column is the conversation's if the records have it, and else its messages'."""
        plan, options = self.plan, self.options
        records = [record_columns(fields) for _, _, fields in self.sample]
        stated = [as_columns({key: fields.get(key) for key in ("meta", "ratings")}) for _, _, fields in self.sample]
        names = column_names([*records, *(filter(lambda name: "." in name, each) for each in stated)])
        if options.split_column and self.sample:
            existing_column(options.split_column, names)
        self._plan_id(names)
        self.ratings_of_messages: list[str] | None = None
        rated = list(filter(is_rating, column_names(records)))
        if options.rating_columns is not None:
            by_criterion = {criterion(name): name for name in reversed(names)} | {name: name for name in names}
            found = {wanted: find_column(wanted, list(by_criterion)) for wanted in options.rating_columns}
            self.ratings_of_messages = [wanted for wanted, name in found.items() if name is None]
            rated = [by_criterion[name] for name in found.values() if name]
        for name in rated:
            cells = [(record | own).get(name) for record, own in zip(records, stated, strict=True)]
            kind = kind_of_rating(name, cells, options.rating_columns is not None)
            if kind is not None and not any(name in own for own in stated if name.startswith("ratings.")):
                plan.ratings[name] = kind
                self.journal.chose(f"rating {criterion(name)!r}")

    def _plan_id(self, names: list[str]) -> None:
        plan, wanted = self.plan, self.options.conversation_column
        if wanted == "" or not self.sample:
            return
        _, messages, fields = self.sample[0]
        on_messages = column_names(message for message in messages[:50] if isinstance(message, dict))
        if wanted:
            plan.id_column = existing_column(wanted, list(dict.fromkeys([*names, *on_messages])))
        elif CONVERSATION not in fields:
            # Unlike a tool's `call_id`, the conversation's id is the same on all of its messages.
            values = {
                name: {str(m.get(name)) for m in messages if isinstance(m, dict)}
                for name in named("conversation", on_messages)
            }
            shared = (name for name, ids in values.items() if len(ids) == 1 and not ids & {"None", ""})
            plan.id_column = id_key(fields) or next(
                (name for name in shared if (rank("conversation", name) or 0) < 3), None
            )
        plan.id_is_on_messages = plan.id_column is not None and plan.id_column not in names

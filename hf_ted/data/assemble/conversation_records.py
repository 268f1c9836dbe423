"""Conversations from a record for each: the native form, OpenAI, ShareGPT, WhisperX and their like."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from ...models.conversation import Conversation
from ..journal import BadRecord, Journal, Place
from ..options import Options
from ..plan import Plan
from ..records import Fields, Json, Record
from ..sides.stated import take_listed_customers
from ..vocabulary.names import AGENTS, CALL, CONVERSATION, find_column, named, plain_word
from ..vocabulary.ratings import criterion
from ..vocabulary.values import as_columns, as_split, as_text, flattened, is_blank, note_unknown_split, single_text
from .history import Logged
from .message_lists import at_path, from_strings, lifted, list_rank, take_messages
from .messages import MessageReader
from .native import is_native, native_turn, with_meta
from .ratings import Rated, Ratings, stated_ratings
from .turn_rows import two_turns, with_objects


class Planner(Protocol):
    """Records need not be alike. One of a shape that the sample lacked gets a plan of its own."""

    def list_in(self, record: Fields) -> str: ...
    def plan_for(self, key: str, messages: list[Json]) -> Plan: ...


def read_conversation_records(
    records: Iterable[Record], plan: Plan, planner: Planner, journal: Journal
) -> Iterator[Logged]:
    reader = _RecordReader(plan, planner, journal)
    for record in records:
        try:
            logged = reader.read(record)
        except BadRecord as error:
            journal.bad(error, record.place)
            continue
        if logged:
            yield logged


def record_parts(value: object, planned: str | None, planner: Planner) -> tuple[str, list[Json], Fields]:
    """The key of a record's messages, the messages, and its other fields."""
    fields = {"messages": value} if isinstance(value, list) else dict(value) if isinstance(value, dict) else {}
    if planned and type(messages := fields.get(planned)) is list and messages and list_rank(planned) == 0:
        key = planned
    elif planned and is_blank(fields.get(planned, 0)) and not any(isinstance(each, list) for each in fields.values()):
        key, fields[planned] = planned, []
    else:
        fields = lifted(fields, key := planner.list_in(fields))
    messages = take_messages(fields, key)
    if any(isinstance(message, str) for message in messages):
        messages = from_strings(messages, fields)
    return key, messages, fields


def is_kept_as_it_is(key: str, messages: list[Json], options: Options) -> bool:
    if key != "turns":
        return False
    text = options.text_column if plain_word(options.text_column or "") != "turns" else None
    of_turns = (options.speaker_column, options.role_column, options.turn_column, options.time_column)
    is_overridden = any(name is not None for name in (text, *of_turns, options.label_column, options.signals_column))
    return not is_overridden and is_native(messages)


def id_key(fields: Fields) -> str | None:
    if not isinstance(fields.get("id"), list | dict | None):
        return "id"
    singles = [key for key, value in fields.items() if not isinstance(value, list | dict | None)]
    return next(iter(named("conversation", singles) + named("id", singles)), None)


def record_columns(fields: Fields) -> Fields:
    """The fields that are not the native form's own, the nested ones under dotted names."""
    rest = {key: value for key, value in fields.items() if not (key in ("meta", "ratings") and isinstance(value, dict))}
    return as_columns(with_objects(rest, named("metadata", rest)))


class _RecordReader:
    def __init__(self, plan: Plan, planner: Planner, journal: Journal) -> None:
        self.plan = plan
        self.planner = planner
        self.options = plan.given
        self.journal = journal
        self.readers: dict[str, MessageReader] = {}
        self.ratings = Ratings(plan.ratings, plan.given, journal)
        self.names: set[str] = set()

    def read(self, record: Record) -> Logged | None:
        key, messages, fields = record_parts(record.value, self.plan.list_column, self.planner)
        conversation: Conversation | None
        is_call = bool(fields.pop(CALL, False))
        session = ""
        if is_kept_as_it_is(key, messages, self.options):
            conversation = {"id": "", "turns": [native_turn(turn, record.place, self.journal) for turn in messages]}
        else:
            if self.plan.id_is_on_messages:
                ids = (message.get(self.plan.id_column) for message in messages if isinstance(message, dict))
                fields[CONVERSATION] = next((each for each in ids if not is_blank(each)), None)
            conversation = self._from_messages(key, messages, record, fields)
            session = self._session(fields) if is_call or not self.plan.vendor else ""
        if not conversation:
            return None
        self._describe(conversation, fields, record.place)
        return Logged(conversation, session, is_call)

    def _session(self, fields: Fields) -> str:
        flat = flattened(fields)
        # A vendor's row has the last word, even where it finds no session: LangSmith's `session_id` is the project.
        names = [CONVERSATION] if CONVERSATION in flat else named("conversation", flat)
        if self.options.conversation_column is not None and not self.plan.id_is_on_messages:
            names = [self.plan.id_column or ""]
        return next((as_text(flat[name]) for name in names if isinstance(flat.get(name), str | int)), "")

    def _from_messages(self, key: str, messages: list[Json], record: Record, fields: Fields) -> Conversation | None:
        if not messages:
            self.journal.skipped["conversations with no turns"] += 1
            return None
        if key not in self.readers:
            self.readers[key] = MessageReader(self.planner.plan_for(key, messages), self.journal)
        reader, read = self.readers[key], []
        pair = reader.plan.pair
        for position, message in enumerate(messages):
            try:
                if not isinstance(message, dict):
                    raise BadRecord("it is neither an object nor a string. Remove it")
                row = flattened(message)
                for turn in two_turns(row, pair, self.options) if pair else [row]:
                    read.append(reader.read(turn, record.place, {"row": record.row, "position": position}))
            except BadRecord as error:
                raise BadRecord(f"in message {position + 1} of {key!r}, {error}") from None
        return reader.assemble(read, fields)

    def _describe(self, conversation: Conversation, fields: Fields, place: Place) -> None:
        """Move the record's id, ratings, split and customers onto the conversation. The rest is its `meta`."""
        fields.pop(AGENTS, None)
        given = fields.pop(CONVERSATION, None)
        if self.options.conversation_column is not None and not self.plan.id_is_on_messages:
            name = self.plan.id_column or ""
            given = fields.pop(name) if name in fields else at_path(fields, name or "\0")
        elif given is None:
            given = fields.pop(id_key(fields) or "", None)
        conversation["id"] = str(given) if isinstance(given, str) else single_text(given, "id", place, self.journal)
        split = self._take_split(fields, place)
        customers = take_listed_customers(fields, conversation["turns"], place, self.journal)
        meta = fields.get("meta") if isinstance(fields.get("meta"), dict) else None
        columns = record_columns(fields) if fields else {}
        if ratings := self._take_ratings(fields, columns, place):
            conversation["ratings"] = conversation.get("ratings", {}) | ratings
        if split:
            conversation["split"] = split
        if customers is not None:
            conversation["customer"] = customers
        if (merged := with_meta(columns, meta)) or meta is not None:
            conversation["meta"] = merged

    def _take_split(self, fields: Fields, place: Place) -> str | None:
        wanted = self.options.split_column
        name = "split" if wanted is None else find_column(wanted, list(fields)) or ""
        if is_blank(value := fields.get(name)) or as_split(value):
            return as_split(fields.pop(name, None))
        note_unknown_split(value, place, self.journal)
        return None

    def _take_ratings(self, fields: Fields, columns: Fields, place: Place) -> Rated:
        if not self.names.issuperset(columns) and len(self.names) < 10_000:
            self.ratings.meet(columns.keys() - self.names)
            self.names.update(columns)
        ratings, wanted = {}, self.options.rating_columns
        if isinstance(stated := fields.get("ratings"), dict):
            asked = [
                name
                for name in stated
                if wanted is None or self.options.plan or find_column(name, [*map(criterion, wanted)])
            ]
            ratings = stated_ratings({name: stated[name] for name in asked}, place, self.journal)
        # What is in `meta` was set aside, and stays so when a converted file is read again, unless it is named.
        row = columns | as_columns({"meta": fields.get("meta")}) if wanted else columns
        for name, scores in self.ratings.of(row, place).items():
            columns.pop(name, None)
            if scores:
                ratings[criterion(name)] = scores
        return ratings

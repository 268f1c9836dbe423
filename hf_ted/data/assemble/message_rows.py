"""Conversations from a row for each message, in whatever order the rows come."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby, islice
from operator import itemgetter

from ...models.conversation import Conversation
from .. import limits
from ..journal import BadRecord, Journal
from ..plan import Grouping, Plan
from ..records import Fields, Record
from ..vocabulary.names import tidy_name
from ..vocabulary.roles import REPEATS
from ..vocabulary.values import as_split, as_text
from .messages import Message, MessageReader
from .replies import Threads
from .spool import Spool
from .turn_rows import turn_rows

# The split is part of a conversation's key, since corpora number each split's conversations from the start.
KEY_JOINT = "/"


def read_message_rows(records: Iterable[Record], plan: Plan, journal: Journal) -> Iterator[Conversation]:
    reader = MessageReader(plan, journal)
    if plan.grouping is Grouping.FORMAT:
        return _each_group(records, reader, journal)
    return _Gatherer(reader, plan, journal).conversations(turn_rows(records, plan, journal))


def _each_group(records: Iterable[Record], reader: MessageReader, journal: Journal) -> Iterator[Conversation]:
    for _, group in groupby(records, lambda record: record.group):
        messages = []
        for record in group:
            try:
                messages.append(reader.read(record.value, record.place, {"row": record.row}))
            except BadRecord as error:
                journal.bad(error, record.place)
        if conversation := reader.assemble(messages):
            yield conversation


class _Gatherer:
    """The step for what only the whole file can tell: which rows belong together, and where a thread begins."""

    def __init__(self, reader: MessageReader, plan: Plan, journal: Journal) -> None:
        self.reader = reader
        self.plan = plan
        self.columns = plan.columns
        self.journal = journal
        self.threads = Threads() if plan.grouping is Grouping.REPLIES else None
        self.last_id = ""
        self.last_row = self.empty_rows = 0

    def conversations(self, records: Iterable[Record]) -> Iterator[Conversation]:
        with closing(Spool()) as spool:
            self._fill(spool, records)
            if threads := self.threads:
                spool.rename(lambda key: _with_root(key, threads))
            for key, items in spool.groups():
                messages = list(islice(items, limits.CONVERSATION_TURNS + 1))
                try:
                    conversation = self._conversation(key, messages)
                except BadRecord as error:
                    self.journal.bad(error, messages[0][0])
                    continue
                if conversation:
                    yield conversation

    def _fill(self, spool: Spool, records: Iterable[Record]) -> None:
        last_key, length = "", 0
        run: list[Message] = []
        column, split = self.columns.conversation or "", self.columns.split
        is_plain = self.plan.grouping is Grouping.COLUMN and not split
        last_id = key = None
        read = self.reader.read
        for place, row, fields, group in records:
            try:
                message = read(fields, place, {"row": row})
                # Rows of one conversation mostly lie together.
                if not (is_plain and last_id and fields.get(column) == last_id):
                    last_id, key = None, self._key(fields, row, group, message)
                    last_id = fields.get(column) if key and group is None else None
            except BadRecord as error:
                self.journal.bad(error, place)
                continue
            if key is None:
                continue
            if key != last_key or len(run) == 100:
                spool.add(last_key, run)
                last_key, run, length = key, [], (length + len(run)) * (key == last_key)
                if length > limits.CONVERSATION_TURNS and not self.journal.skip_bad:
                    self.journal.bad(limits.TOO_MANY_TURNS, place)
            run.append(message)
        spool.add(last_key, run)

    def _key(self, fields: Fields, row: int, group: int | None, message: Message) -> str | None:
        columns, grouping = self.columns, self.plan.grouping
        name = as_text(fields.get(columns.conversation)) if columns.conversation else ""
        if self.threads:
            name, parent = message[-1] or ("", "")
            self.threads.add(name, parent)
        elif grouping is Grouping.PEOPLE:
            ends = (as_text(fields.get(key or "")) for key in (columns.speaker, columns.recipient))
            name = " ".join(sorted(map(tidy_name, ends)))
        elif grouping is Grouping.EMPTY_ROWS:
            group = self.empty_rows = self.empty_rows + (row > self.last_row + 1)
            self.last_row = row
        elif grouping is Grouping.EACH_ROW:
            group = row
        elif grouping is Grouping.FIRST_ROW:
            name = self.last_id = name or self.last_id
        if columns.conversation and not name and group is None:
            if message[1] is None:
                return None
            raise BadRecord(f"its {columns.conversation!r} is empty, so it is in no conversation. Fill it in")
        split = as_split(fields.get(columns.split)) if columns.split else None
        return f"{split or ''}{KEY_JOINT}{'' if name else group}{KEY_JOINT}{name}"

    def _conversation(self, key: str, messages: list[Message]) -> Conversation | None:
        if len(messages) > limits.CONVERSATION_TURNS:
            raise BadRecord(limits.TOO_MANY_TURNS)
        split, _, name = key.split(KEY_JOINT, 2)
        if not name and _starts_again([number for _, turn, number, *_ in messages if turn and number is not None]):
            raise BadRecord(
                f"the numbers in {self.columns.turn!r} start again, but no column tells the conversations apart. "
                "Name one with `conversation_column=`"
            )
        if self.plan.layout == "transcripts" and self.plan.history != "keep":
            messages = self._without_repeats(messages)
        conversation = self.reader.assemble(messages)
        if conversation:
            conversation["id"] = name
            if split:
                conversation["split"] = split
        return conversation

    def _without_repeats(self, messages: list[Message]) -> list[Message]:
        """Each row may hold the chat so far."""
        cells = [list(run) for _, run in groupby(messages, itemgetter(0))]
        said = [[turn and turn["text"] for _, turn, *_ in cell] for cell in cells]
        longest = max(said, key=len)
        kept = [cell for cell, own in zip(cells, said, strict=True) if own is longest or own != longest[: len(own)]]
        if repeats := len(messages) - sum(map(len, kept)):
            self.journal.skipped[REPEATS] += repeats
        return list(chain.from_iterable(kept))


def _with_root(key: str, threads: Threads) -> str:
    split, group, name = key.split(KEY_JOINT, 2)
    return KEY_JOINT.join((split, group, threads.root(name)))


def _starts_again(numbers: Sequence[float]) -> bool:
    return sum(number == numbers[0] for number, _ in groupby(numbers)) > 1

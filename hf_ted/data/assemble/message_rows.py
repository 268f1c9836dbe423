"""Conversations from a row for each message, in whatever order the rows come."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from typing import NamedTuple

from ...models.conversation import Conversation
from .. import limits
from ..journal import BadRecord, Journal
from ..plan import Grouping, Plan
from ..records import Fields, Record
from ..vocabulary.names import tidy_name
from ..vocabulary.not_turns import REPEATS
from ..vocabulary.values import as_split, note_unknown_split, single_text
from .messages import Message, MessageReader
from .replies import Threads
from .spool import Spool
from .turn_rows import turn_rows

RUN_ROWS = 100


class Key(NamedTuple):
    """What a conversation's rows share. The split is a part of it, since corpora number each split's from the start."""

    split: str  # as the file has it, if it is none that is known
    name: str
    group: int | None = None  # tells apart the conversations that have no name

    def spelt(self) -> str:
        return f"{self.split}\0{self.group}\0{self.name}"


Run = tuple[Key, list[Message]]  # rows that follow each other, and share their key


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
            self._fill(spool, self._adopted(self._runs(records)))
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

    def _fill(self, spool: Spool, runs: Iterable[Run]) -> None:
        last_key, length = None, 0
        for key, run in runs:
            length, last_key = length * (key == last_key) + len(run), key
            if length > limits.CONVERSATION_TURNS and not self.journal.skip_bad:
                self.journal.bad(limits.TOO_MANY_TURNS, run[-1][0])
            spool.add(key.spelt(), run)

    def _runs(self, records: Iterable[Record]) -> Iterator[Run]:
        last_key = key = Key("", "")
        run: list[Message] = []
        column = self.columns.conversation or ""
        is_plain = self.plan.grouping is Grouping.COLUMN and not self.columns.split
        read = self.reader.read
        for place, row, fields, group in records:
            try:
                message = read(fields, place, {"row": row})
                if self.threads:
                    message = self._linked(message, row, self.threads)
                cell = fields.get(column)
                if not (is_plain and type(cell) is str and (name := cell.strip())):
                    key = self._key(fields, row, group, message)
                elif name != key.name:  # the same as `_key` gives, but sooner
                    key = tuple.__new__(Key, ("", name, None))
            except BadRecord as error:
                self.journal.bad(error, place)
                continue
            if message[1] is None and self._lacks_id(key):
                continue
            if run and (key != last_key or len(run) == RUN_ROWS):
                yield last_key, run
                run = []
            last_key = key
            run.append(message)
        if run:
            yield last_key, run

    def _linked(self, message: Message, row: int, threads: Threads) -> Message:
        name, parent = message[-1] or ("", "")
        if not name:
            name = f"row {row}"
            self.journal.mend(f"its {self.columns.id!r} is empty", "no reply can be linked to it", message[0])
        threads.add(name, parent)
        return *message[:-1], (name, parent)

    def _key(self, fields: Fields, row: int, group: int | None, message: Message) -> Key:
        columns, grouping, place = self.columns, self.plan.grouping, message[0]
        name = single_text(fields.get(columns.conversation or "\0"), columns.conversation, place, self.journal)
        if self.threads and message[-1]:
            name = message[-1][0]
        elif grouping is Grouping.PEOPLE:
            ends = (
                single_text(fields.get(key or ""), key, place, self.journal)
                for key in (columns.speaker, columns.recipient)
            )
            name = " ".join(sorted(map(tidy_name, ends)))
        elif grouping is Grouping.EMPTY_ROWS:
            group = self.empty_rows = self.empty_rows + (row > self.last_row + 1)
            self.last_row = row
        elif grouping is Grouping.EACH_ROW:
            group = row
        elif grouping is Grouping.FIRST_ROW:
            name = self.last_id = name or self.last_id
        split = single_text(fields.get(columns.split), columns.split, place, self.journal) if columns.split else ""
        return Key(as_split(split) or split.replace("\0", ""), name, None if name else group)

    def _lacks_id(self, key: Key) -> bool:
        return not key.name and key.group is None and bool(self.columns.conversation)

    def _adopted(self, runs: Iterable[Run]) -> Iterator[Run]:
        """Rows that lack an id or a known split get the key of their neighbours, where these leave no doubt."""
        above = edge = Key("", "", -1)
        for (key, run), (below, _) in pairwise(chain(runs, [(edge, [])])):
            place = run[0][0]
            if not key.name and self._lacks_id(key):
                key = above if above == below != edge else key._replace(name=f"{self.journal.unit} {place}")
                outcome = "joins the conversation around it" if key == above else "is a conversation of its own"
                for message in run:
                    self.journal.mend(f"its {self.columns.conversation!r} is empty", f"the row {outcome}", message[0])
            elif self.columns.split and not as_split(key.split):
                # Several rows of an unknown split may be another conversation of the same number.
                kin = [each for each in (above, below) if each[1:] == key[1:] and as_split(each.split)]
                if kin and (not key.split or len(run) == 1):
                    if key.split:
                        self.journal.mend(f"the split is {key.split!r:.40}", "the row has its conversation's", place)
                    key = kin[0]
                elif key.split:
                    note_unknown_split(key.split, place, self.journal)
            yield key, run
            above = key

    def _conversation(self, key: str, messages: list[Message]) -> Conversation | None:
        if len(messages) > limits.CONVERSATION_TURNS:
            raise BadRecord(limits.TOO_MANY_TURNS)
        split, _, name = key.split("\0", 2)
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
            if as_split(split):
                conversation["split"] = split
            elif split:
                conversation["meta"] = {"split": split}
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
    split, group, name = key.split("\0", 2)
    return "\0".join((split, group, threads.root(name)))


def _starts_again(numbers: Sequence[float]) -> bool:
    return sum(number == numbers[0] for number, _ in groupby(numbers)) > 1

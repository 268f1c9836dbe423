"""One row or message object as a turn, and the turns of one conversation put together."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from operator import itemgetter
from typing import Any

from ...models.conversation import Conversation, TurnRecord
from .. import limits
from ..formats.markup import THOUGHTS, decoded
from ..formats.speaker_lines import TIME_FIRST
from ..journal import BadRecord, Journal, Place, Scratch
from ..plan import Plan
from ..records import Fields
from ..sides.stated import customers_by, has_customers_role
from ..vocabulary.names import COMPUTED, SKIP, TOOLS, has_named, named
from ..vocabulary.not_turns import EVENT, NO_TEXT, REPEATS
from ..vocabulary.times import Moment, on_date
from ..vocabulary.values import (
    as_columns,
    as_label,
    as_number,
    as_plain,
    as_signals,
    flattened,
    is_blank,
    single_text,
    text_of,
)
from .cell_transcripts import turns_in
from .late_columns import choose_late_columns
from .not_turns import FLAGS, NotTurns
from .ordering import Calendar, turn_order
from .ratings import Rated, Ratings
from .replies import Link, branch_to, is_edited_chat, link, outranked, parents_first
from .speakers import spell_speakers_alike
from .tool_calls import CALLS_COLUMN, Step, attach_calls, tool_steps

# Plain tuples, since a million of them are made and spooled: the place, the turn, its number and its time, whether the
# customer says it, and the row's ratings, tool calls and links. A row that is no turn may still have the last three.
Message = tuple[
    Place, TurnRecord | None, float | None, Moment | None, bool, Rated | None, list[Step] | None, Link | None
]


class MessageReader:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self.plan = plan
        self.columns = plan.columns
        self.options = plan.given
        self.journal = journal
        self.calendar = Calendar(plan, journal)
        self.not_turns = NotTurns(plan)
        self.ratings = Ratings(plan.columns.ratings, plan.given, journal)
        self.longest = limits.MESSAGE_CHARACTERS
        self.has_calls = False
        self.names = set(plan.columns.seen)
        self.id_name = next(iter(named("id", self.names - {plan.columns.conversation})), None)
        self._settle_columns()

    def read(self, row: Fields, place: Place, meta: Fields) -> Message:
        """`meta` holds the row's position in the source, and becomes the turn's."""
        if not self.names.issuperset(row):
            self._meet_columns(row)
        columns = self.columns
        ratings = self.ratings.of(row, place) if columns.ratings else None
        links = (link(row.get(columns.id or "")), link(row.get(columns.parent))) if columns.parent else None
        try:
            reason, speaker, by_customer = self.voices[self.voice_of(row)]
        except (KeyError, TypeError):
            reason, speaker, by_customer = self._voice(row, place)
        text, steps = row.get(columns.text), None
        if reason or type(text) is not str or (self.call_columns and any(map(row.get, self.call_columns))):
            steps = tool_steps(row, row.get(columns.role or columns.speaker or ""), text, self.call_columns)
            self.has_calls = self.has_calls or bool(steps)
        is_plain = type(text) is str and self.plan.markup == "none" and "\r" not in text and len(text) <= self.longest
        text = "" if reason else text.strip() if is_plain else self._text(row, place)  # type: ignore[union-attr]
        if text.startswith("<think") and not by_customer and self.options.markup != "none":
            text = THOUGHTS.sub("", text)
        if ("ed the " in text or "left the " in text) and self.not_turns.is_own_event(row, text):
            text, reason = (text, None) if self.options.keep_notes else ("", EVENT)
        if not text:
            self.journal.skipped[reason or NO_TEXT] += 1
            if not steps:
                return place, None, None, None, False, ratings, None, links

        moment = self.calendar.read(row.get(columns.time), place) if columns.time else None
        if columns.date:
            moment = on_date(self.calendar.read(row.get(columns.date), place), moment)
        number = self._number(row, place) if columns.turn else None
        if not text:
            return place, None, number, moment, False, ratings, steps, links
        turn: TurnRecord = {"speaker": speaker, "text": text}
        if columns.label and (label := single_text(row.get(columns.label), columns.label, place, self.journal)):
            turn["label"] = as_label(label)
        consumed = self.consumed
        if steps:
            consumed = consumed.union(self.call_columns)
        for name, value in row.items():
            if name not in consumed and value is not None:
                while name in meta:
                    name += "_column"
                meta[name] = value if type(value) is str else as_plain(value)
        for name in ratings or ():
            meta.pop(name, None)
        if columns.signals and columns.signals in row:
            self._take_signals(row[columns.signals], turn, meta, place)
        turn["meta"] = as_columns(meta) if self.is_nested else meta
        return place, turn, number, moment, by_customer, ratings, steps, links

    def assemble(self, messages: Sequence[Message], facts: Fields | None = None) -> Conversation | None:
        """The conversation, still without its id, or None if none of the messages is a turn.

        `facts` are the other fields of its record. A table repeats them on each row.
        """
        kept = self._along_links(messages, facts or {}) if self.columns.parent else self._by_time(messages)
        if self.has_calls:
            attach_calls(map(itemgetter(1, 4, 6), kept))
        spoken = [message for message in kept if message[1]] if self.has_calls or self.columns.parent else kept
        if not spoken:
            self.journal.skipped["conversations with no turns"] += 1
            return None
        turns = self._once_each([message[1] for message in spoken])
        spell_speakers_alike(turns)
        customers = {turn["speaker"]: None for _, turn, _, _, by_customer, _, _, _ in spoken if by_customer}
        if "(" in [turn["text"][0] for turn in turns]:
            turns = [
                each for turn in turns for each in ([turn] if turn["speaker"] in customers else self._chat_in(turn))
            ]
        conversation: Conversation = {"id": "", "turns": turns}
        if self.columns.ratings and (ratings := self.ratings.agreed([(m[0], m[1], m[5]) for m in messages if m[5]])):
            conversation["ratings"] = ratings
        if names := list(customers) or customers_by(facts or turns[0]["meta"], turns):
            conversation["customer"] = names
        return conversation

    def _once_each(self, turns: list[TurnRecord]) -> list[TurnRecord]:
        """Exports and pages overlap. An id that stands for several texts is no message's, and shows nothing."""
        if not self.id_name or self.options.history == "keep":
            return turns
        first: dict[tuple[str, str | None], TurnRecord] = {}
        for turn in turns:
            name = str(turn["meta"].get(self.id_name, ""))
            earlier = first.setdefault((name, turn["speaker"]), turn)
            if not name or (earlier is not turn and earlier | {"meta": {}} != turn | {"meta": {}}):
                return turns
        if len(first) < len(turns) and len({name for name, _ in first}) > 1:
            self.journal.skipped[REPEATS] += len(turns) - len(first)
            return list(first.values())
        return turns

    def _chat_in(self, turn: TurnRecord) -> list[TurnRecord]:
        """A helpdesk files a live chat as one comment of its ticket, in lines of "(10:30:05) Name: words"."""
        is_open = self.options.markup != "none" and "label" not in turn and turn["text"][0] == "("
        said = turns_in(turn["text"], self.options, Scratch()) if is_open else []
        if len({each.speaker for each in said if each.time}) < 2 or not TIME_FIRST.match(turn["text"]):
            return [turn]
        if not self.options.customer:
            self.journal.doubts["A message held a whole chat. If its customer was missed, give `customer=`."] = None
        parts = [(each.speaker, each.fields()["text"]) for each in said]
        return [{"speaker": speaker, "text": text, "meta": dict(turn["meta"])} for speaker, text in parts if text]

    def _along_links(self, messages: Sequence[Any], facts: Fields) -> list[Any]:
        """Replies after their parents. Of a chat that forks, the branch that was kept, ranked best, or latest."""
        _, turns, *_, links = zip(*messages, strict=True)
        flat = flattened(flattened(facts))
        branch = next((branch_to(link(flat[name]), links) for name in named("leaf", flat)), None)
        if not branch:
            ordered = self._by_time([messages[at] for at in parents_first(links)])
            if not any(turns) or not is_edited_chat(links, [turn and turn["speaker"] for turn in turns]):
                return ordered
            name = next(iter(named("preference", self.names)), "")
            lost = outranked(links, [turn and turn["meta"].get(name) for turn in turns])
            ends = [message[-1][0] for message in ordered if message[1]]
            branch = branch_to(next((end for end in reversed(ends) if end not in lost), ends[-1]), links)
        if others := sum(map(bool, turns)) - sum(bool(turns[at]) for at in branch):
            self.journal.skipped["messages on abandoned branches"] += others
        return [messages[at] for at in branch]

    def _by_time(self, messages: Sequence[Message]) -> list[Any]:
        """The messages that are turns or call tools, in their order."""
        kept = [message for message in messages if message[1] or message[6]]
        if len(kept) < 2 or not (self.columns.turn or self.columns.time):
            return kept
        places, _, numbers, moments = islice(zip(*kept, strict=True), 4)
        return list(map(kept.__getitem__, turn_order(numbers, moments, places, self.calendar)))

    def _voice(self, row: Fields, place: Place) -> tuple[str | None, str | None, bool]:
        """Why the row is no turn, who speaks, and whether that is the customer. Rows that agree in these share it."""
        columns = self.columns
        speaker, role = (row.get(name) if name else None for name in (columns.speaker, columns.role))
        by_customer = has_customers_role(speaker, role, self.plan)
        if reason := None if self.options.keep_notes else self.not_turns.reason(row, by_customer):
            return reason, None, False
        # A helpdesk may name only its own people.
        name = single_text(speaker, columns.speaker, place, self.journal)
        voice = None, name or ("customer" if by_customer else None), by_customer
        # With no speaker, or with a file, the words themselves may make it no turn.
        if not ((columns.speaker and not voice[1]) or self.not_turns.is_open(row)) and columns.text in row:
            if len(self.voices) > 10_000:
                self.voices.clear()
            with suppress(KeyError, TypeError):
                self.voices[self.voice_of(row)] = voice
        return voice

    def _settle_columns(self) -> None:
        columns, not_turns = self.columns, self.not_turns
        self.consumed = {columns.text, columns.conversation, columns.speaker, columns.label, columns.split, *COMPUTED}
        self.call_columns = [name for name in sorted(self.names) if name == TOOLS or CALLS_COLUMN.search(name)]
        self.is_nested = any("." in name for name in self.names)
        flags = [name for name, _, _ in not_turns.flags]
        voiced = [columns.speaker, columns.role, *not_turns.kinds, *flags, SKIP if SKIP in self.names else None]
        self.voice_of: Callable[[Any], Any] = itemgetter(*filter(None, voiced)) if any(voiced) else type
        self.voices: dict[Any, tuple[str | None, str | None, bool]] = {}

    def _meet_columns(self, row: Fields) -> None:
        new = [name for name in row if name not in self.names]
        self.names.update(new)
        choose_late_columns(new, self.plan, self.journal)
        self.ratings.meet(name for name in new if not self.plan.list_column or has_named([name], "thumbs"))
        if has_named(new, "kind", *FLAGS):
            self.not_turns.watch(sorted(self.names))
        self._settle_columns()

    def _text(self, row: Fields, place: Place) -> str:
        text = row.get(self.columns.text)
        if type(text) is not str:
            try:
                text = text_of(self._in_place_of_text(row) if text is None else text)
            except BadRecord as error:
                self.journal.mend(error, "the message is left out", place)
                return ""
        if len(text) > limits.MESSAGE_CHARACTERS:
            raise BadRecord(limits.TOO_LONG)
        text = text.replace("\r\n", "\n").strip()
        is_plain = (kind := self.columns.content_type) and "html" not in str(row.get(kind))
        return text if self.plan.markup == "none" or is_plain else decoded(text, self.plan.markup)

    def _in_place_of_text(self, row: Fields) -> Any:
        """JSON leaves out the text of a picture or an event. A row that ends early, or has a slip for it, is broken."""
        column, first = self.columns.text, self.columns.first
        if isinstance(row.get("refusal"), str):
            return row["refusal"]
        # In one list, `content` may be now a string and now an object with a `text`.
        for name in named("text", row):
            if name != column and name.split(".")[0] == column.split(".")[0]:
                return row.pop(name)
        is_cut_short = len(row) < len(first) and list(row) == first[: len(row)]
        if column not in row and (
            is_cut_short or get_close_matches(column, row.keys() - self.columns.beside_text, 1, 0.8)
        ):
            raise BadRecord(f"it has no {column!r}, only {row!r:.150}")
        return None

    def _take_signals(self, value: object, turn: TurnRecord, meta: Fields, place: Place) -> None:
        """An empty cell says "no signal", unless its row has no label either, and so was never looked at."""
        if value is None and self.columns.signals_are_lists:
            return
        signals = as_signals("" if value is None else value)
        if signals is None and self.options.signals_column and not self.options.plan:
            cause = f"its signals are {value!r:.60}, not names between spaces, commas or semicolons"
            self.journal.mend(cause, "they stay in `meta`", place)
            return
        if signals is None:
            self.journal.remarks[f"values of {self.columns.signals!r} that are no signals, and stay in `meta`"] += 1
            return
        meta.pop(self.columns.signals or "", None)
        if not is_blank(value) or "label" in turn or not self.columns.label:
            turn["signals"] = signals

    def _number(self, row: Fields, place: Place) -> float | None:
        try:
            return as_number(row.get(self.columns.turn or ""))
        except BadRecord as error:
            self.journal.odd(f"the turn number {error}", "its turn counts as having no number", place)
            return None

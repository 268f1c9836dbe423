"""When a conversation began and when each turn was sent, from the columns that were kept in `meta`."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from ...models.conversation import Conversation
from ...utils.notices import announce
from ..journal import BadRecord
from ..plan import Plan
from ..records import Fields
from ..vocabulary.names import column_names, find_column, named, plain_word
from ..vocabulary.times import DAY, DOTTED_DATE, Moment, on_date, read_moment

OF_A_CONVERSATION = re.compile(
    "(conversation|chat|ticket|call|case|session)?(start(ed)?|open(ed)?|created?)?(at|on|date|time|datetime)?(utc)?"
)
# A value with no year, such as "Monday" or "2 March", would be given one.
HAS_YEAR_OR_IS_CLOCK = re.compile(r"\d{4}|\d\D{1,2}\w+\D{1,2}\d\d|^\d+:\d\d")
UNIX_SECONDS = (1e9, 4e9)  # 2001 to 2096: a smaller number counts from the start of a recording
REAL_DATES = (4e7, 4e9)  # from 1971: databases write 1970-01-01, 0001-01-01 or 9999-12-31 for no date
Readings = tuple[float | None, float | None]  # seconds, with the day read first and with the month read first


class DateOrder:
    """Which way round a source writes 01/02/2026, as all its dates together show."""

    def __init__(self, given: str | None) -> None:
        self.given = given
        self.is_dotted = False
        self._reading = int(given == "month-first")
        self._differ = False
        self._impossible = [0, 0]
        self._earliest, self._latest = [math.inf] * 2, [-math.inf] * 2

    @property
    def is_open(self) -> bool:
        return self._differ and not self.given

    def learn(self, readings: Readings) -> None:
        self._differ |= readings[0] != readings[1]
        for way, seconds in enumerate(readings):
            if seconds is None:
                self._impossible[way] += 1
            else:
                self._earliest[way] = min(self._earliest[way], seconds)
                self._latest[way] = max(self._latest[way], seconds)

    def settle(self) -> None:
        if self.is_open and any(self._impossible):
            self._reading = int(self._impossible[0] > self._impossible[1])
        elif self.is_open and not self.is_dotted:
            day_first, month_first = (late - early for early, late in zip(self._earliest, self._latest, strict=True))
            self._reading = int(month_first < day_first)
            taken, other = ("month", "day") if self._reading else ("day", "month")
            announce(
                f"The dates can be read either way round. The {taken} is taken to come first, which gives the shorter "
                f'span. If that is wrong, give `date_order="{other}-first"`.'
            )

    def seconds(self, times: Sequence[Readings | None]) -> list[float | None]:
        """One conversation's times, all read one way: the source's, unless only the other is possible."""
        way = self._reading
        if any(each and each[way] is None for each in times):
            way = 1 - way
        return [each[way] if each else None for each in times]


class Timing:
    def __init__(self, column: str | None, order: DateOrder) -> None:
        self.column = column
        self.order = order

    def of(self, conversation: Conversation, plan: Plan | None) -> tuple[list[Readings | None], Readings | None]:
        """Each turn's time, and the date on which the conversation began."""
        rows = [turn.get("meta") or {} for turn in conversation["turns"]]
        times: list[Readings | None] = [None] * len(rows)
        dates: list[Readings | None] = []
        order, ordered_by = (plan.date_order, plan.columns.time) if plan else (None, None)
        for name in sorted(_time_columns(tuple(column_names(rows)), self.column), key=lambda name: name != ordered_by):
            moments = [self._moment(row, name) for row in rows]
            found = [_in_order(_date(moment), order) for moment in moments]
            if _tell_turns_apart(found):
                times = dates = found
                break
            dates = dates if any(dates) else found
            if not any(times) and _tell_turns_apart(elapsed := _elapsed(moments, rows, name)):
                times = elapsed
        facts = conversation.get("meta") or {}
        own = (_date(self._moment(facts, name)) for name in _time_columns(tuple(facts), self.column))
        start = next(filter(None, dates), None) or next(filter(None, own), None)
        # The last turn may show the order where no first turn does.
        for readings in filter(None, [start, *dates[-1:]]):
            self.order.learn(readings)
        return times, start

    def _moment(self, row: Fields, name: str) -> Moment | None:
        moment = self._read(row.get(name))
        if moment and moment[0] == "clock":
            return on_date(next((self._read(row[day]) for day in named("date", row) if day != name), None), moment)
        return moment

    def _read(self, value: object) -> Moment | None:
        if not HAS_YEAR_OR_IS_CLOCK.search(text := str(value)):
            return None
        self.order.is_dotted |= bool(DOTTED_DATE.match(text))
        try:
            return read_moment(value, self.order.given == "year-first")
        except BadRecord:
            return None


@lru_cache(maxsize=256)
def _time_columns(names: tuple[str, ...], given: str | None) -> list[str]:
    if given is not None:
        return [name for name in [find_column(given, names)] if name]
    others = (name for name in names if plain_word(name) and OF_A_CONVERSATION.fullmatch(plain_word(name)))
    return list(dict.fromkeys([*named("time", names), *named("date", names), *others]))


def _date(moment: Moment | None) -> Readings | None:
    if moment and moment[0] == "date" and REAL_DATES[0] < (moment[1] or moment[2] or 0) < REAL_DATES[1]:
        return moment[1], moment[2]
    if moment and moment[0] == "number":
        for seconds in ((moment[1] or 0) / unit for unit in (1, 1e3, 1e6, 1e9)):
            if UNIX_SECONDS[0] <= seconds < UNIX_SECONDS[1]:
                return seconds, seconds
    return None


def _in_order(readings: Readings | None, order: str | None) -> Readings | None:
    """As the turns were ordered, if the plan knows how."""
    if not (readings and order):
        return readings
    seconds = readings[order == "month-first"]
    return None if seconds is None else (seconds, seconds)


def _tell_turns_apart(times: Sequence[Readings | None]) -> bool:
    """Bare days, or the ticket's time repeated on each row, would say that every reply came at once."""
    seconds = {each[0] or each[1] or 0 for each in times if each}
    return len(seconds) > 1 and any(each % DAY for each in seconds)


def _elapsed(moments: Sequence[Moment | None], rows: Sequence[Fields], name: str) -> list[Readings | None]:
    """Times with no date, where their unit is sure: 10:30 may be hours or minutes, and a whole 900 milliseconds."""
    values = [row.get(name) for row in rows]
    if name == "start" and all(isinstance(value, float) for value in values):
        return [(value, value) for value in values]
    clocks = [each[1] or 0 for each in moments if each and each[0] == "clock" and each[1] == each[2]]
    if len(clocks) < len(moments):
        return [None] * len(moments)
    days, seconds = 0, clocks[:1]
    for earlier, later in pairwise(clocks):
        days += earlier - later > DAY / 2
        seconds.append(later + days * DAY)
    return [(each, each) for each in seconds]

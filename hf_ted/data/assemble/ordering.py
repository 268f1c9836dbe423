"""The order of a conversation's turns: by number, else by time, else as in the file. Ties keep the file's order."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ..journal import BadRecord, Journal, Place, are_too_many
from ..plan import Plan
from ..vocabulary.times import (
    DAY,
    DOTTED_DATE,
    Moment,
    is_ascending,
    iso_moment,
    later,
    order_shown,
    read_moment,
    sorted_places,
)

HOUR = 3600
PLAIN_DAY = re.compile(r"\d+[/.-]\d+[/.-]\d+,?")
MINUTES = {f"{minute // 60:02}:{minute % 60:02}": 60 * minute for minute in range(24 * 60)}
SECONDS = {"": 0} | {f":{second:02}": second for second in range(60)}


class Calendar:
    """Reads a file's times. If the sample left open whether the day comes first, a later date may show it."""

    def __init__(self, plan: Plan, journal: Journal) -> None:
        self.plan = plan
        self.journal = journal
        self.shown_by = "`date_order=`" if plan.given.date_order else "most of the file"
        self.is_sure = plan.date_order is not None
        self.dotted = False
        self.midnights: dict[str, Moment] = {}
        self.count = self.odd = 0

    def read(self, value: object, place: Place) -> Moment | None:
        """Most times are a day that has been met and a plain clock, which take three look-ups."""
        self.count += 1
        if type(value) is not str:
            return self._read(value, place)
        day, _, clock = value.rpartition(" ")
        minutes, seconds = MINUTES.get(clock[:5]), SECONDS.get(clock[5:])
        if minutes is None or seconds is None:
            return iso_moment(value) or self._read(value, place)
        if (midnight := self.midnights.get(day)) is None:
            moment = self._read(value, place)
            if moment and PLAIN_DAY.fullmatch(day) and len(self.midnights) < 20_000:
                self.midnights[day] = self._read(f"{day} 00:00", place) or moment
            return moment
        return later(midnight, minutes + seconds)

    def readings(self) -> tuple[int, ...]:
        """Which readings of a date are still possible. Those who write dates with dots put the day first."""
        if self.plan.date_order is None and not self.dotted:
            return 1, 2
        return (2,) if self.plan.date_order == "month-first" else (1,)

    def _read(self, value: object, place: Place) -> Moment | None:
        known = self.plan.date_order
        try:
            moment = read_moment(value, known == "year-first")
        except BadRecord as error:
            self._do_without(error, "Fix it, or keep the file's order with `time_column=''`", place)
            return None
        if moment is None or moment[0] != "date" or moment[1] == moment[2]:
            return moment
        order = order_shown(moment)
        if order is None:
            self.dotted = self.dotted or bool(DOTTED_DATE.search(str(value)))
        elif known is None:
            self.plan.date_order, self.shown_by = order, f"{self.journal.unit} {place}"
            self.journal.chose(f"{order} dates")
        elif order != known:
            cause = f"the date {value!r} is {order}, but {self.shown_by} is {known}"
            # Where one date stands against one other, nothing says which is the slip.
            if not self.is_sure and self.count < 10:
                raise BadRecord(f"{cause}. Give `date_order=`, or spell all dates one way")
            self._do_without(cause, "Spell all dates one way", place)
            return None
        return moment

    def _do_without(self, cause: object, fix: str, place: Place) -> None:
        self.odd += 1
        if are_too_many(self.odd, self.count):
            raise BadRecord(f"{cause}. {fix}")
        self.journal.odd(cause, "its turn counts as having no time", place)


def turn_order(
    numbers: Sequence[float | None], moments: Sequence[Moment | None], places: Sequence[Place], calendar: Calendar
) -> Sequence[int]:
    if None not in numbers and len(set(numbers)) > 1:
        return sorted_places(numbers)
    if len({moment[0] for moment in moments if moment}) > 1:
        kinds = [moment[0] for moment in moments if moment]
        usual = max(dict.fromkeys(kinds), key=kinds.count)
        odd = next(place for place, moment in zip(places, moments, strict=True) if moment and moment[0] != usual)
        calendar.journal.odd(f"its time is no {usual}, as the others are", "its turn counts as having no time", odd)
        moments = [moment if moment and moment[0] == usual else None for moment in moments]
    if None not in moments:
        order = _by_time(moments, calendar)
        if is_ascending(order) or (blank := _blank_time(moments)) is None:
            return order
        cause = "its time is a bare day or a placeholder, and the other rows of its conversation are in order"
        calendar.journal.odd(cause, "its turn counts as having no time", places[blank])
        return range(len(moments))
    by_number = len(set(numbers) - {None}) > 1
    keys = numbers if by_number else moments
    known = [at for at, key in enumerate(keys) if key is not None]
    present = [keys[at] for at in known]
    order = [known[at] for at in (sorted_places(present) if by_number else _by_time(present, calendar))]
    if order == known:
        return range(len(keys))
    if order == known[::-1] and len(known) > 2:
        return range(len(keys))[::-1]
    cause = f"it has no {'turn number' if by_number else 'time'}, and its conversation's rows are out of order"
    calendar.journal.odd(cause, "it follows the row above it", places[keys.index(None)])
    ranks = {at: rank for rank, at in enumerate(order)}
    filled = [-1]
    for at in range(len(keys)):
        filled.append(ranks.get(at, filled[-1]))
    return sorted_places(filled[1:])


def _blank_time(moments: Sequence[Any]) -> int | None:
    """The first date with no clock, as 1970-01-01 is, if such dates alone put the rows out of order."""
    if moments[0][0] != "date":
        return None
    seconds = [second if first is None else first for _, first, second in moments]
    blanks = [each < DAY or not each % DAY for each in seconds]
    known = [each for each, is_blank in zip(seconds, blanks, strict=True) if not is_blank]
    is_in_order = 0 < sum(blanks) < len(known) and known[0] < known[-1] and is_ascending(known)
    return blanks.index(True) if is_in_order else None


def _by_time(moments: Sequence[Any], calendar: Calendar) -> Sequence[int]:
    if len(moments) < 2:
        return range(len(moments))
    kind = moments[0][0]
    if kind == "clock":
        return _by_clock(moments)
    readings = calendar.readings() if kind == "date" else (1,)
    orders = [sorted_places([moment[reading] for moment in moments]) for reading in readings]
    if orders[0] != orders[-1]:
        raise BadRecord(
            "this conversation's dates can be read day first or month first, and the order of its turns depends on it. "
            "Give `date_order='day-first'` or `date_order='month-first'`"
        )
    return orders[0]


def _by_clock(moments: Sequence[Any]) -> Sequence[int]:
    """Times with no date may pass midnight, or the first hour of a call, without being out of order."""
    as_hours, as_minutes = ([moment[reading] for moment in moments] for reading in (1, 2))
    if as_minutes != as_hours and is_ascending(as_minutes):
        return range(len(moments))
    # On a dial of twelve hours, 1:00 comes a minute after 12:59.
    elapsed = sum((later - earlier) % (12 * HOUR) for earlier, later in pairwise(as_hours))
    if min(as_hours) >= HOUR and max(as_hours) < 13 * HOUR and elapsed < 3 * HOUR:
        return range(len(moments))
    if max(as_hours) < DAY:
        # The conversation starts after the longest silence on the dial.
        dial = sorted(as_hours)
        silence, start = max((later - earlier, later) for earlier, later in pairwise(dial))
        if silence > DAY * 3 / 4:
            as_hours = [(seconds - start) % DAY for seconds in as_hours]
    return sorted_places(as_hours)

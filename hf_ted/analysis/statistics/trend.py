"""The share that went badly, period by period, and what changed between the last two periods."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import accumulate, takewhile
from statistics import median
from typing import NamedTuple, TypedDict

from ...utils.notices import counted
from ..findings import Finding
from ..settings import PERIODS
from ..wording import UNCLEAR
from .shares import ENOUGH, FALSE_ALARMS, Share, Tally, chance_of_excess, chance_of_worse, share_in_words, share_of

NO_TIMES = "The export has no dates, so there is no trend. If a column holds them, name it as the time column."
MOST_DAYS, MOST_WEEKS = 9, 26
STRAYS = 0.05  # this share of the conversations at either end does not count toward the export's span
SLIVER = 0.1  # a period with under this share of the usual number is not compared
# A first or last day is partial if this share of the other days' conversations began in hours that it lacks.
MISSING_HOURS = 0.25
SATURDAY, BUSY_WEEKEND_DAY = 5, 0.05


class Period(NamedTuple):
    name: str
    tally: Tally
    partial: bool


class Rise(TypedDict):
    """`column` is "signal", "topic", or a criterion with classes such as "ending"."""

    column: str
    value: str
    before: Share
    last: Share
    text: str


class Trend(NamedTuple):
    unit: str
    periods: list[Period]
    change: str | None  # of the later of the two `compared`: "worse", "better" or "unclear"
    sentence: str
    compared: tuple[str, str] | None
    rises: list[Rise]


class Days:
    def __init__(self) -> None:
        self._tallies: defaultdict[date, Tally] = defaultdict(Tally)
        self._hours: defaultdict[date, Counter[int]] = defaultdict(Counter)
        self._undated = 0

    def add(self, finding: Finding, tally: Tally) -> None:
        if finding["started"] is None:
            self._undated += 1
        else:
            started = datetime.fromisoformat(finding["started"])
            self._tallies[started.date()].add(tally)
            self._hours[started.date()][started.hour] += 1

    def trend(self, unit: str | None) -> Trend:
        if not self._tallies:
            return Trend(unit or "day", [], None, NO_TIMES, None, [])
        unit = unit or self._usual_unit()
        periods = self._periods(unit)
        undated = f" Left out for lack of a date: {counted(self._undated, 'conversation')}." * bool(self._undated)
        judged = [period for period in periods if period.tally.judged]
        if len(judged) < 2:
            sentence = f"The judged conversations cover less than two {unit}s, so there is nothing to compare."
            return Trend(unit, periods, None, sentence + undated, None, [])
        before, last = full[-2:] if len(full := _full(judged)) > 1 else judged[-2:]
        change, sentence = _change(before, last, unit)
        if later := sum(period.tally.judged for period in judged if period.name > last.name):
            sentence += f" Too few to compare came after: {counted(later, 'conversation')}."
        return Trend(unit, periods, change, sentence + undated, (before.name, last.name), _rises(before, last, unit))

    def _usual_unit(self) -> str:
        """One that suits the span, or a longer one if only that gives two periods with enough to compare."""
        days = sorted(self._tallies)
        span = (self._first_but_strays(days[::-1]) - self._first_but_strays(days)).days + 1
        units = PERIODS[(span > MOST_DAYS) + (span > 7 * MOST_WEEKS) :]
        return next((unit for unit in units if len(_full(self._periods(unit))) > 1), units[0])

    def _first_but_strays(self, days: list[date]) -> date:
        sums = list(accumulate(self._tallies[day].conversations for day in days))
        return next(day for day, so_far in zip(days, sums, strict=True) if so_far > STRAYS * sums[-1])

    def _periods(self, unit: str) -> list[Period]:
        """Those with no conversation are listed too, so that a chart's axis is even."""
        first, last = min(self._tallies), max(self._tallies)
        tallies = {period_name(first + timedelta(n), unit): Tally() for n in range((last - first).days + 1)}
        for day, tally in self._tallies.items():
            tallies[period_name(day, unit)].add(tally)
        ends = ((first, -1), (last, 1))
        partial = {period_name(day, unit) for day, outward in ends if self._is_cut_short(day, outward, unit)}
        return [Period(name, tally, name in partial) for name, tally in tallies.items()]

    def _is_cut_short(self, day: date, outward: int, unit: str) -> bool:
        """Whether the export stops at `day` before its period does. `outward` is -1 at the start and 1 at the end."""
        if unit != "day":
            beyond = (day + timedelta(outward * n) for n in range(1, 32))
            missing = takewhile(lambda other: period_name(other, unit) == period_name(day, unit), beyond)
            return any(self._is_working_day(other.weekday()) for other in missing)
        others = sum((hours for other, hours in self._hours.items() if other != day), Counter())
        edge = max(outward * hour for hour in self._hours[day])
        return sum(count for hour, count in others.items() if outward * hour > edge) > MISSING_HOURS * others.total()

    def _is_working_day(self, weekday: int) -> bool:
        counts = [(day.weekday(), tally.conversations) for day, tally in self._tallies.items()]
        on_that_day = sum(count for other, count in counts if other == weekday)
        return weekday < SATURDAY or on_that_day > BUSY_WEEKEND_DAY * sum(count for _, count in counts)


def period_name(day: date, unit: str) -> str:
    """A week is named by its Monday.

    >>> [period_name(date(2026, 3, 4), unit) for unit in ("day", "week", "month")]
    ['2026-03-04', '2026-03-02', '2026-03']
    """
    return day.isoformat()[:7] if unit == "month" else (day - timedelta(day.weekday() * (unit == "week"))).isoformat()


def _full(periods: list[Period]) -> list[Period]:
    """Without those that hold a few strays, such as the minutes after the last midnight."""
    enough = [period for period in periods if period.tally.judged >= ENOUGH]
    least = SLIVER * median(period.tally.judged for period in enough) if enough else 0
    return [period for period in enough if period.tally.judged >= least]


def _when(period: Period, unit: str) -> str:
    return f"{ {'day': 'on', 'week': 'in the week of', 'month': 'in'}[unit] } {period.name}"


def _change(before: Period, last: Period, unit: str) -> tuple[str, str]:
    if chance_of_worse(last.tally, before.tally) <= FALSE_ALARMS:
        change, words = "worse", f"The last {unit} is worse than the one before"
    elif chance_of_worse(before.tally, last.tally) <= FALSE_ALARMS:
        change, words = "better", f"The last {unit} is better than the one before"
    elif min(last.tally.judged, before.tally.judged) < ENOUGH:
        change, words = UNCLEAR, f"Too few conversations to tell whether the last {unit} is worse"
    else:
        change, words = UNCLEAR, f"The last {unit} is not clearly worse or better than the one before"
    now, then = (_when(period, unit) + " (only partly covered)" * period.partial for period in (last, before))
    return change, f"{words}: {last.tally} went badly {now}, against {before.tally} {then}."


def _rises(before: Period, last: Period, unit: str) -> list[Rise]:
    """All that either period has are tested as one family (Bonferroni). The surest comes first."""
    then, now, sizes = dict(_counts(before.tally)), dict(_counts(last.tally)), (before.tally.judged, last.tally.judged)
    chances = {kind: chance_of_excess(count, sizes[1], then.get(kind, 0), sizes[0]) for kind, count in now.items()}
    rises: list[Rise] = []
    for column, value in sorted(chances, key=lambda kind: (chances[kind], kind)):
        if chances[column, value] * len(then | now) <= FALSE_ALARMS:
            earlier, later = (then.get((column, value), 0), sizes[0]), (now[column, value], sizes[1])
            text = (
                f"The {column} “{value}” rose to {share_in_words(*later)} {_when(last, unit)}, "
                f"from {share_in_words(*earlier)}."
            )
            rises.append(Rise(column=column, value=value, before=share_of(*earlier), last=share_of(*later), text=text))
    return rises


def _counts(tally: Tally) -> Iterator[tuple[tuple[str, str], int]]:
    yield from ((kind, count) for kind, count in tally.classes.items() if kind[1] != UNCLEAR)
    yield from ((("signal", name), count) for name, count in tally.signals.items())

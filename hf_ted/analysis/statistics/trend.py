"""The share that went badly, period by period, and whether the last period is worse."""

from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from typing import NamedTuple

from ...utils.notices import counted
from ..findings import Finding
from .shares import ENOUGH, Tally

NO_TIMES = "The export has no dates, so there is no trend. If a column holds them, name it as the time column."
MOST_DAYS, MOST_WEEKS = 21, 26
# A first or last day is partial if this share of the other days' conversations began in hours that it lacks.
MISSING_HOURS = 0.25


class Period(NamedTuple):
    name: str
    tally: Tally
    partial: bool


class Trend(NamedTuple):
    unit: str
    periods: list[Period]
    change: str | None  # of the last period: "worse", "better" or "unclear"
    sentence: str


class Days:
    def __init__(self) -> None:
        self._tallies: defaultdict[date, Tally] = defaultdict(Tally)
        self._hours: defaultdict[date, Counter[int]] = defaultdict(Counter)
        self._undated = 0

    def add(self, finding: Finding) -> None:
        if finding["started"] is None:
            self._undated += 1
        else:
            started = datetime.fromisoformat(finding["started"])
            self._tallies[started.date()].add(finding)
            self._hours[started.date()][started.hour] += 1

    def trend(self, unit: str | None) -> Trend:
        if not self._tallies:
            return Trend(unit or "day", [], None, NO_TIMES)
        days = sorted(self._tallies)
        first, last = days[0], days[-1]
        span = (last - first).days + 1
        unit = unit or ("day" if span <= MOST_DAYS else "week" if span <= 7 * MOST_WEEKS else "month")
        # Periods with no conversation are listed too, so that a chart's axis is even.
        members: dict[str, list[Tally]] = {period_name(first + timedelta(n), unit): [] for n in range(span)}
        for day in days:
            members[period_name(day, unit)].append(self._tallies[day])
        ends = ((first, -1), (last, 1))
        partial = {period_name(day, unit) for day, outward in ends if self._is_cut_short(day, outward, unit)}
        periods = [Period(name, sum(tallies, Tally()), name in partial) for name, tallies in members.items()]
        change, sentence = _last_change([period for period in periods if period.tally.judged], unit)
        if self._undated:
            sentence += f" Left out for lack of a date: {counted(self._undated, 'conversation')}."
        return Trend(unit, periods, change, sentence)

    def _is_cut_short(self, day: date, outward: int, unit: str) -> bool:
        """Whether the export stops at `day` before its period does. `outward` is -1 at the start and 1 at the end."""
        if unit != "day":
            return period_name(day + timedelta(outward), unit) == period_name(day, unit)
        others = sum((hours for other, hours in self._hours.items() if other != day), Counter())
        edge = max(outward * hour for hour in self._hours[day])
        return sum(count for hour, count in others.items() if outward * hour > edge) > MISSING_HOURS * others.total()


def period_name(day: date, unit: str) -> str:
    """A week is named by its Monday.

    >>> [period_name(date(2026, 3, 4), unit) for unit in ("day", "week", "month")]
    ['2026-03-04', '2026-03-02', '2026-03']
    """
    return day.isoformat()[:7] if unit == "month" else (day - timedelta(day.weekday() * (unit == "week"))).isoformat()


def _last_change(periods: list[Period], unit: str) -> tuple[str | None, str]:
    if len(periods) < 2:
        return None, f"The judged conversations cover less than two {unit}s, so there is nothing to compare."
    before, last = periods[-2:]
    if last.tally.is_worse_than(before.tally):
        change, words = "worse", f"The last {unit} is worse than the one before"
    elif before.tally.is_worse_than(last.tally):
        change, words = "better", f"The last {unit} is better than the one before"
    elif min(last.tally.judged, before.tally.judged) < ENOUGH:
        change, words = "unclear", f"Too few conversations to tell whether the last {unit} is worse"
    else:
        change, words = "unclear", f"The last {unit} is not clearly worse or better than the one before"

    def when(period: Period) -> str:
        preposition = {"day": "on", "week": "in the week of", "month": "in"}[unit]
        return f"{preposition} {period.name}{' (only partly covered)' * period.partial}"

    return change, f"{words}: {last.tally} went badly {when(last)}, against {before.tally} {when(before)}."

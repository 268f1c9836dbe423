"""Times in any spelling, as numbers that sort. 01/02/2025 is read both ways until the file shows which is meant."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from ..journal import BadRecord
from .names import plain_word
from .values import NO_NUMBER, Shown, as_number, as_text

# The kind, then two readings in seconds. A "date" is read day first and month first, and lacks a reading that is
# impossible. A "clock" such as 10:30 is read as hours and minutes, and as minutes and seconds. A "number" has one.
Moment = tuple[str, float | None, float | None]

DAY = 86_400
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
CLOCK = re.compile(r"(?<![\d:+])(\d{1,3}):(\d\d)(?::(\d\d))?(?:[.,](\d+))?(?:\s*([ap])\.?\s?m\b\.?)?", re.I)
NUMERIC_DATE = re.compile(r"(?<![\d/.-])(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)(?!\d)")
DOTTED_DATE = re.compile(r"\d\. ?\d\d?\. ?\d")
MONTHS = (
    "jan|jän|ene|gen|янв|sty|oca feb|f[eé]v|фев|lut|şub mar|mär|mrt|maa|мар apr|a[bv]r|апр|kwi|nis "
    "may|ma[igj]|mei|ма[йя] jun|juin|giu|июн|cze|haz jul|juil|lug|июл|lip|tem aug|ag[ou]|ao[uû]|авг|sie|ağu "
    "sep|set|сен|wrz|eyl oct|o[kut]t|окт|paź|eki nov|ноя|lis|kas dec|de[sz]|dic|déc|дек|gru|ara"
)
# How other locales spell a time, each with the spelling that is read here.
SPELLINGS = [
    (re.compile(pattern, re.I), english)
    for pattern, english in (
        ("[\u200e\u200f]", ""),
        (r"\s+", " "),
        (r"^/Date\((\d+)(?:[+-]\d{4})?\)/$", r"\1"),
        # A weekday or a zone's name adds nothing, and dateutil takes GMT+1 to be behind GMT.
        (r" ?[(（\[][^\d()]+[)）\]]|(?:GMT|UTC)(?=[+-]\d)", ""),
        (r"^[^\W\d][^\s\d]*,? (?=\d\d?\.? [^\W\d]{2,}.* \d{4}|\d+[./-]\d+[./-]\d)", ""),
        (r"(?<=/\d{4}):(?=\d\d:\d\d:)", " "),
        (r"(\d{4})(?:[年년]|\.) ?(\d\d?)(?:[月월]|\.) ?(\d\d?)(?:[日일]|\.)?", r"\1-\2-\3 "),
        (r"(?<=\d) ?h ?(?=\d\d\b)", ":"),
        (r"(?<=[\d,] )(\d\d?)\.(\d\d)\.(\d\d)\b(?!\.)(?= ?\D*$)", r"\1:\2:\3"),
        (r"(?<=[\d,] )(\d\d?)\.(\d\d)(?= ?\D*$)", r"\1:\2"),
        (r"(?:上午|午前|오전) ?([\d:]+)|([\d:]+) ?vorm\.", r" \1\2 AM"),
        (r"(?:下午|午後|오후) ?([\d:]+)|([\d:]+) ?nachm\.", r" \1\2 PM"),
        (r"(?<= )(?:uhr|um|de|à|às|a las|alle|om|kl\.?|klo|pukul|г\.,?|в)(?= |$)", ""),
        *((rf"(?<=\d)\.? +(?:{names})[^\W\d]*\.?,? +(?=\d{{4}})", f" {names[:3]} ") for names in MONTHS.split()),
    )
]
EPOCH_SECONDS = re.compile(r"[0-9]{10}(?:\.[0-9]+)?")
USUAL_SPELLING = re.compile(r"[0-9/.-]*(?:,? ?[0-9]+:[0-9:.]+(?: ?[AP]M)?)?")


def read_moment(value: object, year_first: bool = False) -> Moment | None:
    text = as_text(value.value if isinstance(value, Shown) else value)
    try:
        if len(text) > 100:
            raise ValueError(text)
        if EPOCH_SECONDS.fullmatch(text):
            return "number", (number := float(text)), number
        return iso_moment(text) or _spelt(_in_english(text), year_first)
    except (ValueError, ArithmeticError):
        raise BadRecord(f"{reprlib.repr(text)} is not a time") from None


def order_shown(moment: Moment | None) -> str | None:
    """The order of day and month, if this date can be read only one way."""
    if moment is None or moment[0] != "date":
        return None
    return "month-first" if moment[1] is None else "day-first" if moment[2] is None else None


def on_date(day: Moment | None, clock: Moment | None) -> Moment | None:
    """The moment that a date column and a time column give together."""
    if day is None or clock is None or (day[0], clock[0]) != ("date", "clock"):
        return clock
    return later(day, clock[1] or 0)


def later(moment: Moment, seconds: float) -> Moment:
    kind, first, second = moment
    return kind, None if first is None else first + seconds, None if second is None else second + seconds


def _in_english(text: str) -> str:
    if not USUAL_SPELLING.fullmatch(text):
        text = unicodedata.normalize("NFC", text)
        for pattern, english in SPELLINGS:
            text = pattern.sub(english, text)
    return text.strip()


def iso_moment(text: str) -> Moment | None:
    if text[4:5] != "-" and text[8:9] != "T":
        return None
    try:
        seconds = _seconds(datetime.fromisoformat(text))
    except ValueError:
        return None
    return "date", seconds, seconds


def _spelt(text: str, year_first: bool) -> Moment | None:
    clock = CLOCK.search(text)
    if clock is None:
        if not text or plain_word(text) in NO_NUMBER:
            return None
        if re.fullmatch(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?", text):
            number = as_number(text.replace(",", "."))
            return "number", number, number
        return "date", *_midnights(text, year_first)
    is_alone = len(clock[0]) == len(text)  # then its first number may count minutes
    is_on_the_dial = int(clock[2]) < 60 and int(clock[3] or 0) <= 60 and (is_alone or int(clock[1]) <= 24)
    if text[clock.end() : clock.end() + 1].isdigit() or not is_on_the_dial:
        raise ValueError(text)
    since_midnight, as_minutes = _clock_readings(*clock.groups())
    if is_alone:
        return "clock", since_midnight, as_minutes
    # dateutil is slow, but a file has few distinct days: it reads each once, with the clock set to midnight.
    midnights = _midnights(f"{text[: clock.start()]}00:00:00{text[clock.end() :]}", year_first)
    return later(("date", *midnights), since_midnight)


def _clock_readings(hours: str, minutes: str, seconds: str, fraction: str, half: str) -> tuple[float, float]:
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    part = float(f".{fraction}") if fraction else 0
    since_midnight = hour * 3600 + int(minutes) * 60 + int(seconds or 0) + part
    return since_midnight, since_midnight if seconds or half else hour * 60 + int(minutes) + part


@lru_cache(maxsize=16_384)
def _midnights(text: str, year_first: bool) -> tuple[float | None, float | None]:
    numeric = None if year_first else NUMERIC_DATE.search(text)
    if numeric is None:
        start = _parse(text, yearfirst=year_first)
        return start, start
    first, second = int(numeric[1]), int(numeric[2])
    if min(first, second) > 12:
        raise ValueError(text)
    return (
        _parse(text, dayfirst=True) if second <= 12 else None,
        _parse(text, dayfirst=False) if first <= 12 else None,
    )


def _parse(text: str, **order: Any) -> float:
    """A zone's bare name, such as CET, is taken to be the same on every row, where it cannot change the order."""
    from dateutil import parser

    return _seconds(parser.parse(text, default=datetime(2000, 1, 1), tzinfos=lambda _, offset: offset or 0, **order))


def _seconds(moment: datetime) -> float:
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH).total_seconds()


def written_order(times: Sequence[str | None]) -> Sequence[int]:
    """A transcript is in order as written, unless its times only ever fall, however they are read."""
    as_written = range(len(times))
    try:
        if len(times) < 2 or None in times or not _falling([read_moment(times[0]), read_moment(times[-1])]):
            return as_written
        moments: list[Any] = [read_moment(time) for time in times]
    except BadRecord:
        return as_written
    readings = _falling(moments)
    return sorted_places([moment[readings[0]] for moment in moments]) if readings else as_written


def _falling(moments: Sequence[Any]) -> list[int]:
    """The possible readings of the times, if they fall in all of them. A clock that passes midnight does not fall."""
    readings = [reading for reading in (1, 2) if all(moment[reading] is not None for moment in moments)]
    for reading in readings:
        times = [moment[reading] for moment in reversed(moments)]
        if not is_ascending(times) or not 0 < times[-1] - times[0] < (
            DAY / 2 if moments[0][0] == "clock" else math.inf
        ):
            return []
    return readings


def sorted_places(keys: Sequence[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def is_ascending(values: Sequence[float]) -> bool:
    return list(values) == sorted(values)

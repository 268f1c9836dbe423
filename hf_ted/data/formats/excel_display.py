"""A number or a date as Excel shows it. A message such as 007, 50% or 10:30 is stored as one, beside its format."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import Any

from ..vocabulary.values import Shown

LITERAL = r'"[^"]*"|\\.|\[[^\]]*\]|[_*].'
NUMBER_PARTS = re.compile(rf"({LITERAL})|([#0][#0,]*(?:\.[#0]*)?)|(.)", re.S)
DATE_PARTS = re.compile(rf"(\[h+\]|am/pm|y+|m+|d+|h+|s+)|({LITERAL}|.)", re.I | re.S)


def shown(value: Any, number_format: str) -> Shown:
    if isinstance(value, bool):
        text = str(value).upper()
    elif isinstance(value, int | float):
        text = _number(value, number_format)
    else:
        text = _moment(value, number_format)
    cell = Shown(text)
    cell.value = value
    return cell


def _number(value: float, number_format: str) -> str:
    if number_format == "General":
        return _general(value)
    sections = number_format.split(";")
    has_own_sign = value < 0 and len(sections) > 1
    parts = NUMBER_PARTS.findall(sections[has_own_sign])
    patterns = [digits for _, digits, _ in parts if digits]
    signs = {other for _, _, other in parts}
    if not patterns or signs & set("Ee/?") or not abs(value) < 1e21:
        return _general(value)
    amount = abs(Decimal(_general(value))) * (100 if "%" in signs else 1)
    if len(patterns) > 1:
        # A telephone number or a code: the digits fill the places from the right.
        digits = str(int(amount)).zfill(sum(map(len, patterns)))
        filled = []
        for pattern in reversed(patterns[1:]):
            digits, last = digits[: -len(pattern)], digits[-len(pattern) :]
            filled.append(last)
        filled.append(digits)
    else:
        filled = [_digits(amount, patterns[0])]
    text = "".join(filled.pop() if digits else _literal(quoted or other) for quoted, digits, other in parts)
    return ("-" if value < 0 and not has_own_sign else "") + text.strip()


def _general(value: float) -> str:
    return str(value) if isinstance(value, int) else str(int(value)) if value.is_integer() else f"{value:.15g}"


def _digits(amount: Decimal, pattern: str) -> str:
    whole, _, places = pattern.partition(".")
    rounded = amount.quantize(Decimal(1).scaleb(-len(places[:30])), ROUND_HALF_UP, Context(prec=60))
    before, _, after = format(rounded, ",f" if "," in whole else "f").partition(".")
    after = after.rstrip("0").ljust(places.count("0"), "0")
    return before.zfill(whole.count("0")) + (f".{after}" if after else "")


def _literal(part: str) -> str:
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    return part if len(part) == 1 else part.strip('"') if part[0] == '"' else part[1] if part[0] == "\\" else ""


@lru_cache(maxsize=256)
def _date_template(number_format: str) -> str:
    """The format as a template for `str.format`."""
    # Excel shows its default date format in the reader's locale, which the file does not record.
    section = "yyyy-mm-dd" if number_format == "mm-dd-yy" else number_format.split(";")[0]
    parts = [(code.lower(), other) for code, other in DATE_PARTS.findall(section)]
    codes = ["", *(code for code, _ in parts if code), ""]
    hour = "hour12" if "am/pm" in codes else "at.hour"
    template, position = "", 0
    for code, other in parts:
        if not code:
            template += _literal(other).replace("{", "{{").replace("}", "}}")
            continue
        position += 1
        width = f":0{min(len(code), 2)}"
        if code[0] == "m" and ("h" in codes[position - 1] or codes[position + 1].startswith("s")):
            field = f"at.minute{width}"
        elif code[0] in "md" and len(code) > 2:
            field = "at:%" + {"m": "bB", "d": "aA"}[code[0]][len(code) > 3]
        else:
            field = {
                "y": "at.year" if len(code) > 2 else "at:%y",
                "m": f"at.month{width}",
                "d": f"at.day{width}",
                "h": f"{hour}{width}",
                "s": f"at.second{width}",
                "[": "hours",
                "a": "half",
            }[code[0]]
        template += f"{{{field}}}"
    return template


def _moment(value: date | time | timedelta, number_format: str) -> str:
    start = datetime(1900, 1, 1)
    if isinstance(value, timedelta):
        at = start + value
    elif isinstance(value, time):
        at = datetime.combine(start, value)
    else:
        at = value if isinstance(value, datetime) else datetime.combine(value, time())
    hours = (at.replace(tzinfo=None) - start) // timedelta(hours=1)
    half = "AM" if at.hour < 12 else "PM"
    return _date_template(number_format).format(at=at, hour12=at.hour % 12 or 12, hours=hours, half=half)

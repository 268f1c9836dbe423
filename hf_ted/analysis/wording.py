"""Numbers and text as the summary and the report both write them."""

CAUTION = "These are estimates from text, not grounds for judging a person."
UNCLEAR = "unclear"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def duration(seconds: float) -> str:
    unit, size = next(each for each in (("days", 86400), ("h", 3600), ("min", 60), ("s", 0)) if seconds >= 2 * each[1])
    return f"{seconds / (size or 1):.0f} {unit}"


def two_decimals(number: float) -> float:
    """Cut toward zero. Rounded, a neutral mood of -0.247 would show as the -0.25 that is called negative."""
    return int(round(number * 100, 6)) / 100


def shortened(text: str, length: int) -> str:
    """One line of at most this length. `textwrap.shorten` would drop all of a text that has no spaces."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"

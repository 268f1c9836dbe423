"""report.html: one file that needs no network."""

import base64
import hashlib
from calendar import month_abbr
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ...utils.notices import counted
from ..mood import NOTICEABLE, tone
from ..predicting import Scheme
from ..reasons import signal_of
from ..settings import Settings
from ..statistics.agreement import in_words
from ..statistics.overview import BARS_A_SIDE, Overview
from ..statistics.shares import ENOUGH
from ..statistics.trend import Trend
from ..store import Store
from ..wording import CAUTION, percent, shortened
from .entries import CELL_LENGTH, entries_of

LISTED = 10_000
PERIODS_CHARTED = 120
# In the order in which they are joined into the page's one script.
SCRIPTS = ("elements", "data", "search", "view", "mood-line", "list", "corrections", "transcript", "main")


def write_report(
    store: Store, overview: Overview, trend: Trend, scheme: Scheme, settings: Settings, title: str, path: Path
) -> None:
    """The charts count every conversation. The list and the transcripts carry the first ranks only."""
    columns, breakdowns = list(overview.columns.of_conversations()), overview.breakdowns()
    transcripts = 0 if settings.no_text else min(settings.transcripts, store.size)
    listed = min(store.size, max(LISTED, transcripts))
    periods = trend.periods[-PERIODS_CHARTED:]
    script = "\n".join(['"use strict";', *(_asset(f"scripts/{name}.js") for name in SCRIPTS)])
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {"counted": counted, "percent": percent, "short": lambda text: shortened(text, CELL_LENGTH)}
    page = environment.from_string(_asset("report.html")).generate(
        title=title,
        caution=CAUTION,
        enough=ENOUGH,
        scheme=scheme,
        signal_of=signal_of,
        overview=overview,
        histogram=list(_histogram(overview)),
        trend=trend,
        period_label=_period_label,
        periods=periods,
        highest=max((tally.interval()[1] for _, tally, _ in periods if tally.judged), default=1),
        breakdowns=breakdowns,
        agreements=[in_words(found) for found in overview.ratings.agreements()],
        listed=listed,
        transcripts=transcripts,
        redacted=settings.redact,
        settings={
            "columns": columns,
            "ratings": [name for name in columns if name in overview.rating_columns],
            "criteria": [{"name": name, "scale": list(scale)} for name, scale in scheme.scales.items()],
            "labels": scheme.labels,
            "signals": [{"name": name, **signal_of(name)._asdict()} for name in scheme.signals],
            "breakdowns": [
                {"column": column, "values": [shortened(group.value, CELL_LENGTH) for group in groups]}
                for column, groups, _ in breakdowns
            ],
            "period": trend.unit,
            "noticeable": NOTICEABLE,
            "byMood": scheme.ranking.by_mood,
            "threshold": scheme.ranking.threshold,
            "order": scheme.ranking.order,
            "listsAll": listed == store.size,
            "noText": settings.no_text,
        },
        entries=entries_of(store.by_rank(listed), transcripts, columns, scheme.scales, breakdowns, trend.unit),
        style=_asset("report.css"),
        script=script,
        # The page's policy lets this one script run and nothing load, a second guard behind the escaping.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(page)


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", *name.split("/")).read_text(encoding="utf-8")


def _period_label(name: str) -> str:
    """Short enough to stand under a bar."""
    year, month, *day = map(int, name.split("-"))
    return f"{day[0]} {month_abbr[month]}" if day else f"{month_abbr[month]} ’{year % 100:02}"


def _histogram(overview: Overview) -> Iterator[dict[str, object]]:
    for position, count in enumerate(overview.histogram):
        low = (position - BARS_A_SIDE) * NOTICEABLE
        high = low + NOTICEABLE
        # A bar holds its edge that is nearer to zero.
        edges = (low + 0.01 * (low > -1), high - 0.01 * (high == 0)) if low < 0 else (low, high - 0.01 * (high < 1))
        yield {"range": "{:+.2f} to {:+.2f}".format(*edges), "count": count, "tone": tone((low + high) / 2)}

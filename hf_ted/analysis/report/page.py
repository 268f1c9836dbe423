"""report.html: one file that needs no network."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ...utils.notices import counted
from ..findings import TOPIC
from ..mood import NOTICEABLE
from ..output.summary import Summary
from ..predicting import Scheme
from ..reasons import signal_of
from ..settings import PERIODS, Settings
from ..statistics.agreement import in_words
from ..statistics.groups import FOUND
from ..statistics.overview import Overview
from ..statistics.shares import ENOUGH
from ..store import Store
from ..topics.kept import OTHER_NAME
from ..wording import CAUTION
from .entries import ROW_KEYS, Entries
from .teaching import Teaching
from .verdicts import breakdown_on_page, comparison_on_page, time_name, trend_on_page

LISTED = 10_000
# In the order in which they are joined into the page's one script.
SCRIPTS = (
    *("elements", "data", "search", "matching", "answers", "view"),
    *("charts", "mood-line", "list", "corrections", "transcript", "main"),
)


def write_report(
    store: Store,
    overview: Overview,
    summary: Summary,
    scheme: Scheme,
    settings: Settings,
    title: str,
    teaching: Teaching,
    path: Path,
) -> None:
    """The charts count every conversation. The list and the transcripts carry the first ranks only."""
    transcripts = 0 if settings.no_text else min(settings.transcripts, store.size)
    listed = min(store.size, max(LISTED, transcripts))
    columns, found_topics = list(overview.columns.of_conversations()), summary["topics"]
    topics = {row["topic"]: row["typical_message"] for row in found_topics["found"]}
    times = [key for key, median in summary["times"].items() if median is not None]
    # Topics and classes have charts of their own, so the chart of groups opens on another column.
    found = [FOUND.format(name) for name in (TOPIC, *scheme.classes)]
    breakdowns = sorted(overview.breakdowns(), key=lambda breakdown: breakdown.column in found)
    entries = Entries(scheme, columns, breakdowns, list(topics), times)
    unit = summary["trend"]["period"]
    for_script = _of_scheme(scheme, summary) | {
        "rowKeys": ROW_KEYS,
        "columns": columns,
        "ratings": [name for name in columns if name in overview.rating_columns],
        "topics": [{"name": name, "typical": said, "isOther": name == OTHER_NAME} for name, said in topics.items()],
        "times": list(map(time_name, times)),
        "breakdowns": [breakdown_on_page(breakdown, overview.total, scheme) for breakdown in breakdowns],
        "unit": unit,
        "trends": {each: trend_on_page(overview.days.trend(each), scheme, list(topics)) for each in PERIODS if unit},
        "noText": settings.no_text,
    }
    for_script["edition"] = hashlib.sha256(json.dumps([for_script, summary]).encode()).hexdigest()[:16]

    script = "\n".join(['"use strict";', *(_asset(f"scripts/{name}.js") for name in SCRIPTS)])
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {"counted": counted, "with_code": _with_code}
    page = environment.from_string(_asset("report.html")).generate(
        title=title,
        caution=CAUTION,
        scheme=scheme,
        summary=summary,
        comparison=summary["comparison"] and comparison_on_page(summary["comparison"], scheme, times),
        topics_notice=found_topics["notice"],
        agreements=list(map(in_words, summary["agreement"])),
        listed=listed,
        transcripts=transcripts,
        redacted=settings.redact,
        commands=teaching.commands(summary["languages"], title),
        loaded=teaching.loaded,
        settings=for_script,
        rows=map(entries.row, store.by_rank()),
        entries=(entries.listed(finding, n < transcripts) for n, finding in enumerate(store.by_rank(listed))),
        style=_asset("report.css"),
        script=script,
        # The page's policy lets this one script run and nothing load, a second guard behind the escaping.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(page)


def _of_scheme(scheme: Scheme, summary: Summary) -> dict[str, object]:
    tones = dict.fromkeys(scheme.polarity.negative, "negative") | dict.fromkeys(scheme.polarity.positive, "positive")
    return {
        "criteria": [{"name": name, "scale": list(scale)} for name, scale in scheme.scales.items()],
        "classes": [
            {
                "name": name,
                "classes": labels,
                "shown": [x for x, n in summary["classes"][name].items() if n or x in labels],
            }
            for name, labels in scheme.classes.items()
        ],
        "labels": scheme.labels,
        "labelTones": [tones.get(label, "neutral") for label in scheme.labels],
        "signals": [{"name": name, **signal_of(name)._asdict()} for name in scheme.signals],
        "enough": ENOUGH,
        "noticeable": NOTICEABLE,
        "byMood": scheme.ranking.by_mood,
        "threshold": scheme.ranking.threshold,
        "order": scheme.ranking.order,
    }


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", *name.split("/")).read_text(encoding="utf-8")


def _with_code(text: str) -> Markup:
    """A notice is written for a terminal, with its commands between backticks."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in parts)

"""The report's part in teaching a model: the answers given so far, and the commands that learn from them."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from ...data.settled import Settled, read_settled
from ...models.errors import InputError
from ...starters.registry import MULTILINGUAL_STARTER, QUALITY, STARTERS
from ..chats import Chat, chat_of
from ..language import ENGLISH
from ..privacy.policy import Privacy
from ..settings import Settings

FILE = "corrections.jsonl"
MOSTLY_ENGLISH = 0.9
SINGULAR = {"rating_columns": "rating_column", "speakers": "speaker"}
NAME_PEOPLE = ("customer", "speakers")


class Teaching:
    """`source`, `starter` and `reading_options` are as `analyze` was given them."""

    def __init__(
        self, settings: Settings, source: Any, starter: str | None, reading_options: Mapping[str, Any]
    ) -> None:
        self._settings, self._options = settings, reading_options
        self._export = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        self._starter = starter if starter in STARTERS and QUALITY in STARTERS[starter].tasks else None
        self._polarity: Mapping[str, Any] = {}
        self._answered: list[Settled] = []
        self._milliseconds = 0
        self.loaded: dict[str, object] | None = None

    def read(self, corrections: str | os.PathLike[str], privacy: Privacy) -> None:
        """Before `privacy` settles, so that it knows these customers too."""
        if self._settings.no_text or not self._settings.transcripts:
            raise InputError("`corrections=` are shown in the report's transcripts, and this report would have none.")
        path = Path(corrections).expanduser()
        if not path.is_file():
            raise InputError(
                f"`corrections=` names {path}, which is no file. Give the {FILE} that a report downloaded."
            )
        self._answered, self._milliseconds = list(read_settled(path)), round(1000 * path.stat().st_mtime)
        for settled in self._answered:
            privacy.learn(_without_answers(settled, 0))

    def settle(self, privacy: Privacy) -> None:
        hides = self._settings.redact or self._settings.drop_column
        records = (_shown(each, n, privacy) if hides else each.conversation for n, each in enumerate(self._answered))
        if lines := [json.dumps(record, ensure_ascii=False, default=str) for record in records]:
            self.loaded = {"text": "\n".join(lines), "time": self._milliseconds}

    def go_on_from(self, joint_model: str, **polarity: Any) -> None:
        """The next model has this one's labels, so it needs the same `negative` and `positive`."""
        self._starter, self._polarity = joint_model, polarity

    def commands(self, languages: Mapping[str, int], title: str) -> list[str]:
        """They read the export as this run did. A redacted report names no folder and no speaker."""
        redact, is_english = (
            self._settings.redact,
            languages.get(ENGLISH, 0) >= MOSTLY_ENGLISH * sum(languages.values()),
        )
        starter = self._starter or ("support" if is_english else MULTILINGUAL_STARTER)
        ours = next(name for n in count(1) if not Path(name := f"ours-{n}" if n > 1 else "ours").exists())
        export = (title if redact else self._export) or "EXPORT"
        options = {name: value for name, value in self._options.items() if not (redact and name in NAME_PEOPLE)}
        options |= {"redact": redact, "drop_column": self._settings.drop_column, **self._polarity}
        train = {
            "starter": Path(starter).name if redact and Path(starter).is_absolute() else starter,
            "output_dir": ours,
        }
        analyze = {"model": ours, "corrections": FILE, "output_dir": f"{ours}-results", **options}
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return [
            join(["hf-ted", "train", "joint", FILE, *_flags(train)]),
            join(["hf-ted", "analyze", export, *_flags(analyze)]),
        ]


def _flags(keywords: Mapping[str, Any]) -> Iterator[str]:
    for name, given in keywords.items():
        flag = "--" + SINGULAR.get(name, name).replace("_", "-")
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is True:
                yield flag
            elif value is not None and value is not False:
                yield from [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def _without_answers(settled: Settled, number: int) -> Chat:
    """Its columns are then its `meta` and nothing else."""
    chat, record = chat_of(settled, number), settled.conversation
    for turn, given in zip(chat["turns"], record["turns"], strict=True):
        turn["columns"] = dict(given.get("meta") or {})
    return {**chat, "columns": dict(record.get("meta") or {}), "ratings": []}


def _shown(settled: Settled, number: int, privacy: Privacy) -> dict[str, Any]:
    chat = privacy.shown(_without_answers(settled, number))
    turns = [
        _filled({**given, "speaker": turn["speaker"], "text": turn["text"], "meta": turn["columns"] or None})
        for turn, given in zip(chat["turns"], settled.conversation["turns"], strict=True)
    ]
    changes = {"id": chat["id"], "turns": turns, "customer": chat["customer"], "meta": chat["columns"] or None}
    return _filled({**settled.conversation, **changes})


def _filled(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}

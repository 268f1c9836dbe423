"""Writing an analysis's files together, and only over its own earlier ones."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ...models.errors import InputError
from ...utils.atomic import atomic_path

SUMMARY = "summary.json"
MADE_BY = "hf-ted analyze"
FIRST_COLUMNS = {
    "conversations": "id,rank,reason,mood_start,mood_end,fell_at_turn,quote,turns",
    "turns": "id,rank,turn,speaker,is_customer,text,emotion,probability,unsure,mood",
    "groups": "column,value,conversations,judged",
    "trend": "period,conversations,judged,partial,went_badly",
}
# The second is how reports began before they named their generator.
REPORT_MARKS = (b'<meta name="generator" content="hf-ted">', b'initial-scale=1">\n<title>Customer mood: ')


def file_names(parquet: bool) -> list[str]:
    tables = [
        "conversations.csv",
        "turns.csv",
        "trend.csv",
        "groups.csv",
        *["conversations.parquet", "turns.parquet"] * parquet,
    ]
    return ["report.html", *tables, SUMMARY]


def check_output(folder: Path, parquet: bool, source: Path | None) -> None:
    elsewhere = "Move it, or choose another `output_dir=`."
    if source and source.is_dir() and folder.resolve().is_relative_to(source):
        raise InputError(f"The next run would read the results as input. Choose an `output_dir=` outside {source}.")
    digests = _earlier_summary(folder).get("files", {})
    for path in (folder / name for name in file_names(parquet)):
        if path.is_dir():
            raise InputError(f"{path} is a folder, so it cannot be written. {elsewhere}")
        if not path.is_file():
            continue
        if source and source.exists() and path.samefile(source):
            raise InputError(f"{path} is the input, and the results would replace it. Choose another `output_dir=`.")
        if not _looks_like_ours(path):
            raise InputError(f"{path} is not as an earlier analysis wrote it, so it is not replaced. {elsewhere}")
        if path.name in digests and digests[path.name] != _digest(path):
            raise InputError(f"{path} has been changed since it was written, so it is not replaced. {elsewhere}")


@contextmanager
def written_together(folder: Path, names: list[str], summary: Mapping[str, object]) -> Iterator[dict[str, Path]]:
    """No file takes its name until all are whole, so a failure does not leave two runs' files side by side."""
    with ExitStack() as stack:
        summary_path = stack.enter_context(atomic_path(folder / SUMMARY))
        paths = {name: stack.enter_context(atomic_path(folder / name)) for name in names if name != SUMMARY}
        yield paths
        digests = {name: _digest(path) for name, path in paths.items() if path.is_file()}
        summary_path.write_text(json.dumps({"made_by": MADE_BY, **summary, "files": digests}, indent=2) + "\n")
        # The summary is renamed last. The earlier one's digests would disown the files of a run killed before that.
        if (folder / SUMMARY).is_file():
            (folder / SUMMARY).resolve().unlink()


def _earlier_summary(folder: Path) -> dict[str, Any]:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes()) if (folder / SUMMARY).is_file() else None
    except (ValueError, RecursionError):
        return {}
    return summary if isinstance(summary, dict) and summary.get("made_by") == MADE_BY else {}


def _looks_like_ours(path: Path) -> bool:
    if path.name == SUMMARY:
        return bool(_earlier_summary(path.parent))
    if path.suffix == ".parquet":
        from pyarrow import ArrowException, parquet

        try:
            return ",".join(parquet.read_schema(path).names).startswith(FIRST_COLUMNS[path.stem])
        except ArrowException:
            return False
    with path.open("rb") as file:
        start = file.read(1000)
    if path.suffix == ".csv":
        return start.startswith(FIRST_COLUMNS[path.stem].encode("utf-8-sig"))
    return any(mark in start for mark in REPORT_MARKS)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""Writing an analysis's files together, and only over its own earlier ones."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ...utils.notices import announce
from ...utils.overwrite import OwnFiles, check_apart
from ..settings import Settings
from ..topics import kept

SUMMARY, COMMAND = "summary.json", "hf-ted analyze"
FILES = ("report.html", "conversations.csv", "turns.csv", "trend.csv", "groups.csv", "topics.csv", kept.FILE)
PARQUET_FILES = ("conversations.parquet", "turns.parquet")


def file_names(settings: Settings) -> list[str]:
    """Beside the summary, which holds their digests."""
    return [*FILES, *PARQUET_FILES * settings.parquet]


def check_output(folder: Path, settings: Settings) -> None:
    names = file_names(settings) + _left_over(folder, settings) * settings.hides
    check_apart(settings.source, [folder, *(folder / name for name in (*names, SUMMARY))], "output_dir")
    OwnFiles(folder / SUMMARY, COMMAND).check(names)


@contextmanager
def written_together(folder: Path, settings: Settings, summary: Mapping[str, object]) -> Iterator[dict[str, Path]]:
    """What an earlier run wrote and this one does not is deleted if it may hold what this one leaves out."""
    check_output(folder, settings)
    names, left_over = file_names(settings), _left_over(folder, settings)
    with OwnFiles(folder / SUMMARY, COMMAND).replacing(names, summary) as paths:
        yield paths
        for name in left_over * settings.hides:
            (folder / name).unlink()
    announce(f"Wrote {', '.join([*names, SUMMARY])} in {folder}.")
    if left_over:
        fate = "Deleted, since they may hold what this run leaves out" if settings.hides else "Left from an earlier run"
        announce(f"{fate}: {', '.join(left_over)}.")


def _left_over(folder: Path, settings: Settings) -> list[str]:
    earlier = {*OwnFiles(folder / SUMMARY, COMMAND).written(), *(x for x in PARQUET_FILES if (folder / x).is_file())}
    return sorted(earlier - set(file_names(settings)))

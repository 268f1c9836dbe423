"""The exports among the files of a folder or an archive."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from ..journal import Journal
from ..options import Options
from ..vendors import vendors_for
from ..vocabulary.names import SPLITS
from . import SUFFIXES, archives
from .archives import File

ABOUT_THE_DATA = frozenset({"readme", "license", "licence"})
HIDDEN = (".", "~$", "__MACOSX")


def files_in(folder: Path, inner: PurePosixPath = PurePosixPath()) -> Iterator[File]:  # noqa: B008
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            yield from () if path.name.startswith(HIDDEN) else files_in(path, inner / path.name)
        elif path.is_file():
            yield File(inner / path.name)


def exports_among(files: Iterable[File], journal: Journal) -> list[File]:
    """In the order in which people count. An archive that lies beside its unpacked copy, or in another, is skipped."""
    shown = [file for file in files if not any(part.startswith(HIDDEN) for part in file.name.parts)]
    unpacked = {name for file in shown for name in (file.name, *file.name.parents)}
    exports = []
    odd = [file for file in shown if file.name.suffix.lower() not in SUFFIXES]
    known = {file for vendor in vendors_for(Options()) if vendor.files for file in matching(odd, vendor.files)}
    for file in sorted(shown, key=lambda file: list(map(_as_people_count, file.name.parts))):
        name = file.name
        if name.suffix.lower() in archives.SUFFIXES and file.opener is None and name.with_suffix("") not in unpacked:
            name = name.with_suffix(".csv" if name.suffix.lower() == ".zip" else "")
        if (name.suffix.lower() in SUFFIXES or file in known) and name.stem.lower() not in ABOUT_THE_DATA:
            exports.append(file)
        else:
            journal.skipped[f"{file.name.suffix.lower() or 'other'} files"] += 1
    return exports


def splits_of(files: list[File]) -> list[str | None]:
    """The split that each name gives. Names say so only where one of them is `train`."""
    splits = [_split_named(file.name) for file in files]
    return splits if "train" in splits else [None] * len(files)


def matching(files: Iterable[File], pattern: str) -> list[File]:
    return [file for file in files if pattern and re.search(f"(?:^|/)(?:{pattern})$", str(file.name))]


def _as_people_count(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def _split_named(path: PurePosixPath) -> str | None:
    path = path.with_suffix("") if path.suffix.lower() in archives.SUFFIXES else path
    names = (*path.parts[:-1], re.sub(r"-\d+-of-\d+$", "", path.stem))
    return next((SPLITS[name.lower()] for name in names if name.lower() in SPLITS), None)

"""Where predictions may be written: never over or among their input, and over no file but earlier predictions."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from ..data.formats.folders import exports_among, files_in
from ..data.journal import Journal
from ..models.errors import InputError
from ..utils.overwrite import check_file

COMMAND = "hf-ted predict"


def check_output(source: str, output: Path | None) -> None:
    """With no `output`, the file is the one that the shell has sent standard output to."""
    folder = Path(source).expanduser()
    if output is not None and output.is_dir():
        raise InputError(f"{output} is a folder. Name a file, such as {output / 'predictions.jsonl'}.")
    if output is not None and source != "-" and folder.is_dir() and output.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{output} is in the input folder, so a later run would read it. Write outside {source}.")
    written = _regular_file(sys.stdout if output is None else output)
    if written and any(read and os.path.samestat(read, written) for read in map(_regular_file, _inputs(source))):
        raise InputError(f"{output or 'Standard output'} is the input, or a part of it. Write to another file.")
    if output is not None:
        check_file(output, COMMAND)


def _inputs(source: str) -> Iterator[Path | TextIO]:
    path = Path(source).expanduser()
    if source == "-":
        yield sys.stdin
    elif path.is_dir():  # it may hold a link to the output
        yield from (path / file.name for file in exports_among(files_in(path), Journal(source, skip_bad=True)))
    else:
        yield path


def _regular_file(path_or_stream: Path | TextIO) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):
        found = os.stat(path_or_stream if isinstance(path_or_stream, Path) else path_or_stream.fileno())
        return found if stat.S_ISREG(found.st_mode) else None
    return None

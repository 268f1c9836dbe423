"""Where predictions may be written: never over or among their input, and over no file but earlier predictions."""

import sys
from pathlib import Path

from ..data.formats.folders import exports_among, files_in
from ..data.journal import Journal
from ..models.errors import InputError
from ..utils.overwrite import check_apart, check_file

COMMAND = "hf-ted predict"


def check_output(source: str, output: Path | None) -> None:
    """With no `output`, the file is the one that the shell has sent standard output to."""
    folder = Path(source).expanduser()
    if output is not None and output.is_dir():
        raise InputError(f"{output} is a folder. Name a file, such as {output / 'predictions.jsonl'}.")
    # A folder may hold a link to the output.
    inside = exports_among(files_in(folder), Journal(source, skip_bad=True)) if folder.is_dir() else []
    for read in (source, *(folder / file.name for file in inside)):
        check_apart(read, [output or sys.stdout], "output")
    if output is not None:
        check_file(output, COMMAND)

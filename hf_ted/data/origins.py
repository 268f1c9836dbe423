"""Where conversations come from: a file, a folder, an archive, standard input, a corpus, a DataFrame or a dataset."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from ..models.conversation import Conversation
from ..models.errors import InputError
from . import hub_datasets
from .files import Folder, read_corpus, read_one_file
from .formats import dataframe
from .formats.folders import files_in
from .formats.source import Source
from .journal import Journal
from .options import Options
from .pipeline import read_records
from .plan import Plan
from .records import Record
from .vocabulary.names import SPLITS, plain_word

DATASETS = ("Dataset", "DatasetDict", "IterableDataset", "IterableDatasetDict")


def name_of_source(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fsdecode(source)
    if isinstance(source, list | tuple | Generator):
        return "the list"
    if _is_a(source, "pandas", "DataFrame") or _is_a(source, "datasets", *DATASETS):
        return f"the {type(source).__name__}"
    raise InputError(f"Cannot read a {type(source).__name__}. Give a path, a list, a DataFrame, a Dataset or a Hub id.")


def read_source(source: Any, options: Options, journal: Journal) -> Iterator[Conversation]:
    if _is_a(source, "pandas", "DataFrame"):
        return read_records(dataframe.records(source, journal), Plan(options), journal)
    if isinstance(source, list | tuple | Generator):
        journal.unit = "item"
        return read_records(_numbered(map(_as_json, source)), Plan(options), journal)
    if not isinstance(source, str | os.PathLike):
        return _read_dataset(source, options, journal)
    if source == "-":
        return _read_stream(partial(nullcontext, getattr(sys.stdin, "buffer", sys.stdin)), options, journal)
    path = Path(source).expanduser()
    if not os.fspath(source) or not path.exists():
        if isinstance(source, str) and hub_datasets.looks_like_hub_id(source):
            return _read_dataset(source, options, journal)
        raise journal.error("there is no such file or folder. Check the path")
    if not path.is_dir() and not path.is_file():
        return _read_stream(partial(path.open, "rb"), options, journal)
    return _read_path(path, options, journal)


def _is_a(value: Any, module: str, *classes: str) -> bool:
    """Without importing the library: if it is not loaded, nothing is an instance of its classes."""
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], name) for name in classes))


def _read_path(path: Path, options: Options, journal: Journal) -> Iterator[Conversation]:
    if corpus := read_corpus(path, options, journal):
        return corpus
    if path.is_file():
        return read_one_file(Source(path, options, journal))
    if hub_datasets.is_dataset_folder(path):
        return _read_dataset(path, options, journal)
    return Folder(path, options, journal).read(files_in(path))


def _read_stream(opener: Callable[[], Any], options: Options, journal: Journal) -> Iterator[Conversation]:
    """The charset is judged on the whole input, and workbooks are read from their end, so it goes to a file first."""
    with opener() as stream, tempfile.TemporaryDirectory(prefix="hf-ted-") as folder:
        path = Path(folder, "input")
        with path.open("wb") if isinstance(stream.read(0), bytes) else path.open("w", encoding="utf-8") as copy:
            shutil.copyfileobj(stream, copy)
        yield from read_one_file(Source(path, options, journal))


def _read_dataset(source: Any, options: Options, journal: Journal) -> Iterator[Conversation]:
    for name, dataset in hub_datasets.open_splits(source).items():
        part = journal.part(journal.name if name is None else f"{journal.name}, split {name!r}")
        part.unit = "row"
        split = SPLITS.get(plain_word(name or ""))
        for conversation in read_records(_numbered(hub_datasets.plain_rows(dataset)), Plan(options), part):
            if split:
                conversation.setdefault("split", split)
            elif name is not None:
                conversation.setdefault("meta", {}).setdefault("part", name)
            yield conversation
        journal.absorb(part)


def _as_json(record: Any) -> Any:
    """JSON has no tuples, and a conversation may be a list of ("user", "Hi")."""
    is_list = isinstance(record, list | tuple)
    return [list(item) if isinstance(item, tuple) else item for item in record] if is_list else record


def _numbered(rows: Iterable[Any]) -> Iterator[Record]:
    return (Record(number, number, row) for number, row in enumerate(rows, 1))

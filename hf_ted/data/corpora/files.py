"""Finding and opening the files of a release."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from operator import itemgetter
from pathlib import Path

from ...models.conversation import Conversation, TurnRecord
from ...models.errors import InputError
from ..detect.file import plan_file
from ..formats import read_file
from ..formats.source import Source
from ..journal import Journal, Place
from ..options import Options
from ..records import Json
from ..vocabulary.names import plain_word

SPLITS = ("train", "validation", "test")
SPLIT_WORDS = {"trn": "train", "dev": "validation", "tst": "test"} | {split: split for split in SPLITS}
FRESH_COPY = "Fix the file, or take a fresh copy of the release."
HEAD_BYTES = 1 << 16


def split_of(file: Path) -> str | None:
    """The split that a word of the file's name stands for."""
    return next((SPLIT_WORDS[word] for word in re.findall("[a-z]+", file.name.lower()) if word in SPLIT_WORDS), None)


def release_files(path: Path, names: Sequence[str], fits: Callable[[Path], bool]) -> list[Path]:
    """The file itself, or the folder's files that have one of the release's `names` (globs), if their content `fits`.

    Training files come first. One fitting file vouches for its siblings, so that a damaged split gets an error and
    is not left out in silence.
    """
    if path.is_file():
        return [path] if fits(path) else []
    for name in names:
        files = [file for file in path.glob(name) if file.is_file() and not file.name.startswith(".")]
        if any(fits(file) for file in files):
            return sorted(files, key=lambda file: ((*SPLITS, None).index(split_of(file)), file.name))
    return []


def head(file: Path) -> str:
    """The start of a file, for recognising it. Empty if it cannot be opened."""
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            return stream.read(HEAD_BYTES).decode("utf-8-sig", errors="replace")
    except (OSError, EOFError, zlib.error):
        return ""


def tables_with(columns: Collection[str], *names: str) -> Callable[[Path], list[Path]]:
    """A `locate` for tables whose header names all these columns, also as a spreadsheet may have saved it again."""
    # No closure, since a corpus travels with its splits to the processes of parallel runs.
    return partial(release_files, names=names, fits=partial(_has_columns, set(map(plain_word, columns))))


def _has_columns(wanted: set[str], file: Path) -> bool:
    lines = re.split("[\r\n]+", head(file).replace("\0", ""), maxsplit=10)[:10]
    return any(wanted.issubset(map(plain_word, re.split("[,;\t|]", line[:2000]))) for line in lines)


def is_json_with(file: Path, opening: str, *patterns: str) -> bool:
    """Whether a file starts with this bracket and shows every pattern near its start."""
    start = head(file)
    return start.lstrip().startswith(opening) and all(re.search(pattern, start) for pattern in patterns)


def decode(content: bytes, name: object) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} of {name} is not UTF-8. Save the file as UTF-8, as it was released.") from None


def read_text(file: Path) -> str:
    content = file.read_bytes()
    with expecting_release(file):
        content = gzip.decompress(content) if file.suffix == ".gz" else content
    if not content.strip():
        raise InputError(f"{file} is empty. {FRESH_COPY}")
    return decode(content, file)


def split_lines(text: str) -> list[str]:
    """Lines without their ends. `str.splitlines` would also break at U+0085 and U+2028, which occur inside turns."""
    return re.split("\r\n|\r|\n", text)


def numbered_lines(file: Path) -> Iterator[tuple[int, str]]:
    return enumerate(split_lines(read_text(file)), start=1)


def read_json(file: Path) -> Json:
    with expecting_release(file):
        return json.loads(read_text(file))


class _ReleaseJournal(Journal):
    """A corpus with a row missing would give figures that nobody else gets, so none is skipped."""

    def bad(self, cause: object, place: Place) -> None:
        raise self.error(f"{str(cause).partition('. ')[0]}. {FRESH_COPY}", place)


def csv_rows(file: Path, columns: Collection[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that is not blank, after its place in the file. `columns` are found in any letter case and spacing."""
    if not head(file).strip():
        raise InputError(f"{file} is empty. {FRESH_COPY}")
    journal = _ReleaseJournal(str(file), skip_bad=False)
    spellings = {plain_word(name): name for name in columns}
    source = Source(file, Options(format="csv"), journal)
    plan_file(source)
    for place, _, row, _ in read_file(source):
        yield f"line {place} of {file}", {spellings.get(plain_word(name), name): cell for name, cell in row.items()}


def numbered_dialogues(
    file: Path, columns: Collection[str], read_row: Callable[[dict[str, str]], tuple[str, TurnRecord]]
) -> Iterator[Conversation]:
    """A table in MELD's layout. Its time stamps are out of order in places, and its `Utterance_ID`s are not."""
    dialogues: dict[str, list[tuple[int, TurnRecord]]] = {}
    for place, row in csv_rows(file, columns):
        with expecting_release(place):
            name, turn = read_row(row)
            dialogues.setdefault(name, []).append((whole_number(row["Utterance_ID"]), turn))
    for name, turns in dialogues.items():
        yield conversation_in(split_of(file), name, [turn for _, turn in sorted(turns, key=itemgetter(0))])


@contextmanager
def expecting_release(place: object) -> Iterator[None]:
    """Turn the failure to pick a record apart into an error that names its place."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, EOFError, gzip.BadGzipFile, zlib.error) as e:
        cause = f"{e} is missing" if isinstance(e, KeyError) else str(e)
        raise InputError(f"Cannot read {place}: {cause}. {FRESH_COPY}") from None


def checked_label(label: str, labels: Sequence[str]) -> str:
    """The corpus's own spelling of a label. For use under `expecting_release`, like the three functions below."""
    for known in labels:
        if label.strip().casefold() == known.casefold():
            return known
    raise ValueError(f"the label {label!r} is none of {', '.join(labels)}")


def numbered_label(number: int | str, labels: Sequence[str]) -> str:
    return labels[checked_score(number, range(len(labels)))]


def checked_score(score: float | str, scale: Sequence[int]) -> int:
    if (number := whole_number(score)) not in scale:
        raise ValueError(f"{score!r} is not a whole number from {scale[0]} to {scale[-1]}")
    return number


def whole_number(value: float | str) -> int:
    """Also from "3.0", as a table has it once pandas has saved it."""
    with suppress(ValueError):
        if float(value).is_integer():
            return int(float(value))
    raise ValueError(f"{value!r} is not a whole number")


def conversation_in(split: str | None, name: str, turns: list[TurnRecord]) -> Conversation:
    return {"id": name, "turns": turns, "split": split} if split else {"id": name, "turns": turns}


def every_fifth_is_test(number: int) -> str:
    """The split of a corpus that was released without one, from a dialogue's number in its file."""
    return "test" if number % 5 == 4 else "train"

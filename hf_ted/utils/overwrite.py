"""The guard against overwriting. A command never writes over or among its input, and replaces only what it wrote."""

import hashlib
import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from ..models.errors import InputError
from .atomic import atomic_path

ADVICE = "Move or delete it, or write somewhere else."


def check_apart(source: object, outputs: Iterable[Path | TextIO], option: str) -> None:
    """Refuse an output that is the source, under any name, or lies in it. `option` is the one that names the output."""
    if not isinstance(source, str | os.PathLike):
        return
    given = sys.stdin if source == "-" else Path(source).expanduser()
    folder = given.resolve() if isinstance(given, Path) and given.is_dir() else None
    read = _regular_file(given)
    for output in outputs:
        if folder and isinstance(output, Path) and output.resolve().is_relative_to(folder):
            raise InputError(
                f"{output} is in the input folder, so a later run would read it as input. "
                f"Choose an `{option}=` outside {source}."
            )
        if read and (written := _regular_file(output)) and os.path.samestat(read, written):
            name = output if isinstance(output, Path) else "Standard output"
            raise InputError(f"{name} is the input, or a part of it. Choose another `{option}=`.")


def check_empty(folder: Path, beside: Iterable[str] = ()) -> None:
    """Refuse a folder that holds anything but the command's own working files, which are named in `beside`."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a new or empty folder.")
    if present := {path.name for path in folder.glob("*")}.difference(beside):
        raise InputError(f"{folder} already holds {min(present)}. Name a new or empty folder.")


def not_ours(path: Path, command: str, advice: str = ADVICE) -> InputError:
    """The refusal of a file that no record shows to be the command's own."""
    return InputError(f"{path} is not known to be from {command}, so it is not replaced. {advice}")


@dataclass(frozen=True)
class OwnFiles:
    """The files beside `record`, a JSON object whose `files` has the SHA-256 of each that `command` wrote."""

    record: Path
    command: str

    def check(self, names: Iterable[str]) -> None:
        """Raise `InputError` unless each of these may be replaced. An empty file holds nothing to lose."""
        earlier = self._read()
        for path in (self.record, *map(self.record.with_name, names)):
            if path.is_dir():
                raise InputError(f"{path} is a folder, so it cannot be written. {ADVICE}")
            if not path.is_file() or not path.stat().st_size or (path == self.record and earlier):
                continue
            digests = [earlier[key][path.name] for key in ("files", "pending") if path.name in earlier.get(key, ())]
            if not digests:
                raise not_ours(path, self.command)
            if _digest(path) not in digests:
                raise InputError(f"{path} has been changed since it was written, so it is not replaced. {ADVICE}")

    def written(self) -> list[str]:
        """The names of the earlier files that are still there."""
        return [name for name in self._read().get("files", ()) if self.record.with_name(name).is_file()]

    @contextmanager
    def replacing(self, names: list[str], about: Mapping[str, object] | None = None) -> Iterator[dict[str, Path]]:
        """Yield a temporary path for each name. `about` joins the record.

        None takes its name until all are whole, and the first takes it last.
        """
        self.check(names)
        with ExitStack() as stack:
            paths = {name: stack.enter_context(atomic_path(self.record.with_name(name))) for name in names}
            yield paths
            self.check(names)  # a run may take hours, in which a file can appear or be edited
            new = {name: _digest(path) for name, path in paths.items() if path.is_file()}
            earlier = {name: self._read()["files"][name] for name in self.written()}
            earlier |= {name: _digest(path) for name in new if (path := self.record.with_name(name)).is_file()}
            # A run that is killed between two renames leaves some old files and some new, and all are its own.
            self._write({"files": earlier, "pending": new})
        self._write({**(about or {}), "files": earlier | new})

    def _read(self) -> dict[str, Any]:
        try:
            found = json.loads(self.record.read_bytes()) if self.record.is_file() else {}
            is_ours = found["made_by"] == self.command and all(Path(name).name == name for name in found["files"])
        except (ValueError, RecursionError, KeyError, TypeError):
            return {}
        return found if is_ours else {}

    def _write(self, content: Mapping[str, object]) -> None:
        with atomic_path(self.record) as path:
            path.write_text(json.dumps({"made_by": self.command, **content}, indent=2) + "\n", encoding="utf-8")


def check_file(path: Path, command: str) -> None:
    """As `OwnFiles.check`, for a command with one output. Its digest is kept in a hidden file beside it."""
    if not _is_device(path):
        _owner(path, command).check([path.resolve().name])


@contextmanager
def replacing_file(path: Path, command: str) -> Iterator[Path]:
    """As `OwnFiles.replacing`, for one output. A device or a pipe, such as /dev/stdout, is yielded as it is."""
    if _is_device(path):
        yield path
        return
    name = path.resolve().name
    with _owner(path, command).replacing([name]) as paths:
        yield paths[name]


def _owner(path: Path, command: str) -> OwnFiles:
    return OwnFiles(path.resolve().with_name(f".{path.resolve().name}.digest"), command)


def _is_device(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def _regular_file(path_or_stream: Path | TextIO) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):
        found = os.stat(path_or_stream if isinstance(path_or_stream, Path) else path_or_stream.fileno())
        return found if stat.S_ISREG(found.st_mode) else None
    return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

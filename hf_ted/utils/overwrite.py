"""The guard against overwriting: a command replaces only what it wrote itself, and what nobody has changed since."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..models.errors import InputError
from .atomic import atomic_path

ADVICE = "Move or delete it, or write somewhere else."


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
                raise InputError(f"{path} is not known to be from {self.command}, so it is not replaced. {ADVICE}")
            if _digest(path) not in digests:
                raise InputError(f"{path} has been changed since it was written, so it is not replaced. {ADVICE}")

    def written(self) -> list[str]:
        """The names of the earlier files that are still there."""
        return [name for name in self._read().get("files", ()) if self.record.with_name(name).is_file()]

    @contextmanager
    def replacing(self, names: list[str], about: Mapping[str, object] | None = None) -> Iterator[dict[str, Path]]:
        """Yield a temporary path for each name. None takes its name until all are whole. `about` joins the record."""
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


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""A file being read: its bytes as lines of text."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import chain
from pathlib import PurePath
from typing import IO, Any, TextIO

from .. import limits
from ..journal import Journal, Scratch, are_too_many
from ..options import Options
from ..plan import Plan
from .charset import charset_of

HEAD = 2**16
PREVIEW_LINES = 20_000
# No codec yields a lone surrogate, so one can stand for bytes that do not decode until their line is known.
UNDECODABLE = "\udfff"
codecs.register_error("hf_ted.mark", lambda error: (UNDECODABLE, getattr(error, "end", 0)))
CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# A log that was saved from a terminal keeps the codes that colour it, and that clear the rest of a line.
COLOURS = re.compile(r"\x1b\[[\d;:]*[mK]")
Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class Source:
    """A file inside an archive has an `opener`, and its `path` is only a name."""

    def __init__(self, path: PurePath, options: Options, journal: Journal, opener: Opener | None = None) -> None:
        self.path = path
        self.opener = opener
        self.options = options
        self.journal = journal
        self.plan = Plan(options)
        self.parsed: Any = None  # what a format worked out for the sample, and needs again

    @cached_property
    def first_bytes(self) -> bytes:
        with self.binary() as file:
            return file.read(HEAD)

    @cached_property
    def charset(self) -> str:
        with self.binary() as file:
            most_lines = PREVIEW_LINES if self.journal.is_preview else None
            return self.options.charset or charset_of(self.first_bytes, file, most_lines)

    @cached_property
    def head(self) -> str:
        """The opening of the text, from its first character that is not blank, by which a format knows itself."""
        with self.open() as file:
            text = file.read(HEAD)
        if len(CONTROL_CHARACTER.findall(text)) > max(2, len(text) // 20):
            raise self.journal.error(f"it is binary, or text in another charset than {self.charset}. Give `charset=`")
        return COLOURS.sub("", text).lstrip("\ufeff").lstrip()

    def binary(self) -> AbstractContextManager[IO[bytes]]:
        return self.opener() if self.opener else open(self.path, "rb")

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text, with every kind of line end as LF."""
        with self.binary() as file, io.TextIOWrapper(file, self.charset, "hf_ted.mark") as text:
            yield text

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(self.batches_of_lines())

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines(), 1)

    def batches_of_lines(self) -> Iterator[list[str]]:
        limit, count = limits.RECORD_CHARACTERS, 0
        with self.open() as file:
            while text := file.read(HEAD) + file.readline(limit):
                text = self.mended(text, count + 1)
                lines = [line + "\n" for line in text.split("\n")]
                lines[-1:] = [] if text.endswith("\n") else [lines[-1][:-1]]
                if len(text) >= limit and (long := [len(line) >= limit for line in lines]).count(True):
                    cause = f"the line is longer than the limit of {limit:,} characters"
                    raise self.journal.error(cause, count + long.index(True) + 1)
                count += len(lines)
                # Files that were joined end to end have a mark at each seam.
                yield [line.lstrip("\ufeff") for line in lines] if "\ufeff" in text else lines

    @contextmanager
    def sampling(self) -> Iterator[None]:
        journal, self.journal = self.journal, Scratch(self.journal.name, self.journal.is_preview)
        try:
            yield
        finally:
            self.journal = journal

    @contextmanager
    def naming_charset(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise self.journal.error(f"it is not {self.charset} ({error}). Give another `charset=`") from None

    def mended(self, text: str, first_line: int) -> str:
        """The text with U+FFFD for the bytes that did not decode. Many of them show that the charset is wrong."""
        if UNDECODABLE not in text:
            return text
        cause = f"it has bytes that are not {self.charset}"
        last_line = first_line + text.count("\n")
        for number in (number for number, line in enumerate(text.split("\n"), first_line) if UNDECODABLE in line):
            count = self.journal.mend(cause, "they are read as \ufffd (see `charset=`)", number)
            if are_too_many(count, last_line) and not self.journal.skip_bad:
                fix = "Give `charset=`, or save the file again"
                raise self.journal.error(f"{cause}, as do lines above it. {fix}", number)
        return text.replace(UNDECODABLE, "\ufffd")

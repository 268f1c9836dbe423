"""JSON text taken one value at a time, so that a list of any length is read in flat memory, with line numbers.

Not ijson, which is no faster, names no line, refuses pandas' NaN, a raw tab and a 20-digit id, and turns half an
emoji into "?".
"""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from ...models.errors import InputError
from .. import limits
from ..records import Json
from .source import Source

CHUNK = 2**18
NOT_SPACE = re.compile(r"[^ \t\n\ufeff]")
# People's exports have raw tabs and line breaks inside strings, and pandas writes NaN for a gap.
DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def invalid(error: ValueError) -> str:
    cause = (
        error.msg.removesuffix(" at").removesuffix(" starting") if isinstance(error, json.JSONDecodeError) else error
    )
    return f"it is not valid JSON ({cause!s:.100}). Fix it, or export it again"


class Scanner:
    def __init__(self, file: TextIO, source: Source) -> None:
        self.file = file
        self.source = source
        self.text = ""
        self.at = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not space, or "" at the end."""
        while (found := NOT_SPACE.search(self.text, self.at)) is None:
            self._advance(len(self.text))
            if not self._read_more():
                return ""
        self._advance(found.start())
        return found[0]

    def take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            met = repr(found) if found else "the end of the file"
            cause = ValueError(f"expecting {' or '.join(map(repr, expected))}, but found {met}")
            raise self.source.journal.error(invalid(cause), self.line)
        self.at += 1
        return found

    def members(self, brackets: str) -> Iterator[None]:
        """Stop before each member of the list or object that starts here. The caller reads the member."""
        self.take(brackets[0])
        if self.peek() == brackets[1]:
            self.take(brackets[1])
            return
        yield
        while self.take("," + brackets[1]) == ",":
            yield

    def value(self) -> Json:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, self.at)
                # A number at the edge of what has been read may have more digits to come.
                if end < len(self.text) - 8 or not self._read_more():
                    break
            except RecursionError:
                raise self.source.journal.error(limits.TOO_DEEP, self.line) from None
            except InputError:
                raise
            except ValueError as error:
                position = getattr(error, "pos", self.at)
                is_cut_off = position > len(self.text) - 16 or "Unterminated" in str(error)
                if not (is_cut_off and self._read_more()):
                    line = self.line + self.text.count("\n", self.at, position)
                    raise self.source.journal.error(invalid(error), line) from None
        self._advance(end)
        return value

    def _advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def _read_more(self) -> bool:
        pending = len(self.text) - self.at
        if pending > limits.RECORD_CHARACTERS:
            cause = f"the JSON value is longer than the limit of {limits.RECORD_CHARACTERS:,} characters. Split it"
            raise self.source.journal.error(cause, self.line)
        more = self.file.read(max(CHUNK, pending))
        if more:
            more = self.source.mended(more, self.line + self.text.count("\n", self.at))
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

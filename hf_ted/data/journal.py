"""What was chosen and what was left out while reading one source, and the errors that name a place in it."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..models.errors import InputError
from ..utils.notices import announce, counted

if TYPE_CHECKING:
    from .plan import Plan

MOST_CHOICES = 24
# The number of a line or a row, with its file if a source has several.
Place = int | str


class BadRecord(InputError):
    """A cause and its fix, raised where the place is not known. `Journal.bad` adds the place."""


class NoMessages(BadRecord):
    """The file is sound, but nothing in it looks like a message."""


class NoSuchColumn(BadRecord):
    """The file lacks a column that the user named."""


class Journal:
    def __init__(self, name: str, skip_bad: bool, is_preview: bool = False) -> None:
        self.name = name
        self.skip_bad = skip_bad
        self.is_preview = is_preview
        self.unit = "line"
        self.whole = self  # the journal of the folder or dataset that this source is a part of
        self.plan: Plan | None = None  # by which the latest records of the whole were read
        self.choices: dict[str, None] = {}
        self.doubts: dict[str, None] = {}
        self.skipped: Counter[str] = Counter()
        self.remarks: Counter[str] = Counter()

    def chose(self, *choices: str) -> None:
        self.choices.update(dict.fromkeys(choices))

    def odd(self, cause: object, outcome: str, place: Place) -> None:
        """A cell that cannot be read, and that the reading can do without. The first of each kind is named."""
        self.remarks[f"odd cells ({outcome})"] += 1
        if self.remarks[f"odd cells ({outcome})"] == 1:
            self.doubts[f"{self.error(cause, place)} {outcome.capitalize()}."] = None

    def error(self, cause: object, place: Place | None = None) -> InputError:
        """An error that ends the reading of this source."""
        where = self.name if place is None else f"{self.name}, {self.unit} {place}"
        kind = type(cause) if isinstance(cause, NoMessages | NoSuchColumn) else InputError
        return kind(f"{where}: {str(cause).rstrip('.')}.")

    def bad(self, cause: object, place: Place) -> None:
        """Stop at a broken record, or list it and go on if the user asked for that."""
        error = self.error(cause, place)
        if not self.skip_bad:
            raise InputError(f"{error} `skip_bad=True` goes on without it.") from None
        announce(f"Skipped {error}")
        self.skipped["broken"] += 1

    def part(self, name: str) -> "Journal":
        part = Journal(name, self.skip_bad, self.is_preview)
        part.whole = self.whole
        return part

    def absorb(self, part: "Journal") -> None:
        self.doubts.update(part.doubts)
        self.choices.update(part.choices)
        self.skipped.update(part.skipped)
        self.remarks.update(part.remarks)

    def reasons(self) -> str:
        counts = ", ".join(f"{reason}: {count:,}" for reason, count in self.skipped.items())
        return f"skipped {self.skipped.total():,}" + (f" ({counts})" if counts else "")

    def summary(self, conversations: int, turns: int) -> str:
        choices = list(self.choices)
        if len(choices) > MOST_CHOICES:
            choices[MOST_CHOICES:] = [f"and {len(choices) - MOST_CHOICES} more choices"]
        remarks = [f"{remark}: {count:,}" for remark, count in self.remarks.items()]
        parts = [", ".join(choices), self.reasons(), *remarks]
        return f"{self.name}: read {counted(conversations, 'conversation')}, {counted(turns, 'turn')}; " + "; ".join(
            filter(None, parts)
        )


class Scratch(Journal):
    """For a look at a sample. What is broken in it is named when the records are read."""

    def __init__(self, name: str = "", is_preview: bool = False) -> None:
        super().__init__(name, True, is_preview)

    def bad(self, cause: object, place: Place) -> None:
        pass


def listed(names: Iterable[object], most: int = 30) -> str:
    """Names for a message, quoted and cut short."""
    shown = [repr(str(name)[:40]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")

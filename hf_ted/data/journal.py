"""What was chosen and what was left out while reading one source, and the errors that name a place in it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..models.errors import InputError
from ..utils.notices import announce, counted

if TYPE_CHECKING:
    from .plan import Plan

MOST_CHOICES, MOST_PLACES = 24, 10
WRONG_COLUMN = ". Check the choice of columns"
# The number of a line or a row, with its file if a source has several.
Place = int | str


class BadRecord(InputError):
    """A cause and its fix, raised where the place is not known. `Journal.bad` adds the place."""


class NoMessages(BadRecord):
    """The file is sound, but nothing in it looks like a message."""


class NoSuchColumn(BadRecord):
    """The file lacks a column that the user named."""


@dataclass
class Oddity:
    """Odd cells of one kind: what is wrong with the first, and where the next ones are."""

    first: str
    unit: str
    places: list[Place]
    count: int = 0

    def __str__(self) -> str:
        others = ", ".join(map(str, self.places[1:]))
        more = f" and {self.count - len(self.places):,} more" * (len(self.places) == MOST_PLACES < self.count)
        return f"{self.first} Likewise {self.unit} {others}{more}." if others else self.first


class Journal:
    """One that `is_heard` is read out to the user, so the reading may mend what is odd and say so here."""

    def __init__(self, name: str, skip_bad: bool, is_preview: bool = False, is_heard: bool = False) -> None:
        self.name = name
        self.skip_bad = skip_bad
        self.is_preview = is_preview
        self.is_heard = is_heard
        self.unit = "line"
        self.whole = self  # the journal of the folder or dataset that this source is a part of
        self.plan: Plan | None = None  # by which the latest records of the whole were read
        self.choices: dict[str, None] = {}
        self.doubts: dict[str, None] = {}
        self.oddities: dict[tuple[str, str], Oddity] = {}  # by the file and the outcome
        self.skipped: Counter[str] = Counter()
        self.remarks: Counter[str] = Counter()

    def chose(self, *choices: str) -> None:
        self.choices.update(dict.fromkeys(choices))

    def odd(self, cause: object, outcome: str, place: Place) -> int:
        """Note a cell that the reading can do without, and return how many of its kind this file has had."""
        if (oddity := self.oddities.get((self.name, outcome))) is None:
            first = f"{self.error(str(cause).removesuffix(WRONG_COLUMN), place)} {outcome[0].upper()}{outcome[1:]}."
            oddity = self.oddities[self.name, outcome] = Oddity(first, self.unit, [])
        if len(oddity.places) < MOST_PLACES and place not in oddity.places:
            oddity.places.append(place)
        oddity.count += 1
        self.remarks[f"odd cells ({outcome})"] += 1
        return oddity.count

    def mend(self, cause: object, outcome: str, place: Place) -> int:
        """As `odd`, for a fault whose mending may change the words or the labels. Unheard, it is a broken record."""
        if not self.is_heard:
            self.bad(cause, place)
        return self.odd(cause, outcome, place)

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
        part = Journal(name, self.skip_bad, self.is_preview, self.is_heard)
        part.whole = self.whole
        return part

    def absorb(self, part: "Journal") -> None:
        self.doubts.update(part.doubts)
        self.oddities.update(part.oddities)
        self.choices.update(part.choices)
        self.skipped.update(part.skipped)
        self.remarks.update(part.remarks)

    def checks(self) -> list[str]:
        """What the user should look at."""
        lines = [*list(self.doubts)[:5], *map(str, list(self.oddities.values())[:MOST_PLACES])]
        more = len(self.oddities) - MOST_PLACES
        return lines + [f"There are {more:,} more such notes. Read one file at a time to see them."] * (more > 0)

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


def are_too_many(odd: int, seen: int) -> bool:
    """More than a tenth are no slips, but a form that is not understood."""
    return odd > 2 + seen / 10


def listed(names: Iterable[object], most: int = 30) -> str:
    """Names for a message, quoted and cut short."""
    shown = [repr(str(name)[:40]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")

"""Conversations side by side, by the value of a column."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...models.conversation import known_side
from ..findings import Finding
from ..user_columns import Cell
from .shares import ENOUGH, Tally

# A column with more values than this is an id or a free text, and makes no groups.
MOST_GROUPS = 500
# Columns that every export has. The spaces keep them apart from the user's own `language`.
ANSWERED_BY, LANGUAGE = "who answered", "language found"


class Group(NamedTuple):
    value: str  # empty for the conversations that have none
    tally: Tally


class Breakdown(NamedTuple):
    """The groups that are most surely bad come first, and those too small to tell last."""

    column: str
    groups: list[Group]
    worst: Group | None  # only if it is worse than the rest by more than chance


def group_values(finding: Finding, cells: dict[str, Cell]) -> dict[str, str]:
    speakers = (turn["speaker"] for turn in finding["turns"] if not turn["is_customer"])
    names = sorted({name for name in speakers if name and (known_side(name) is None or not name.isalpha())})
    ours: dict[str, Cell] = {ANSWERED_BY: ", ".join(names), LANGUAGE: finding["language"]}
    return {name: str(cell) for name, cell in (ours | cells).items() if cell != ""}


class Groups:
    def __init__(self) -> None:
        self._tallies: defaultdict[str, defaultdict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))

    def add(self, finding: Finding, cells: dict[str, Cell]) -> None:
        for column, value in group_values(finding, cells).items():
            if len(self._tallies[column]) <= MOST_GROUPS:
                self._tallies[column][value].add(finding)

    def breakdowns(self, columns: Iterable[str], total: Tally) -> Iterator[Breakdown]:
        for column in dict.fromkeys([*columns, ANSWERED_BY, LANGUAGE]):
            tallies = self._tallies[column]
            groups = [Group(*item) for item in (*tallies.items(), ("", total - sum(tallies.values(), Tally())))]
            groups = [group for group in groups if group.tally.conversations]
            if len(tallies) <= MOST_GROUPS and 1 < len(groups) < total.conversations:
                groups.sort(key=lambda group: (group.tally.judged < ENOUGH, -round(group.tally.interval()[0], 9)))
                first, compared = groups[0].tally, sum(group.tally.judged >= ENOUGH for group in groups)
                stands_out = first.is_worse_than(total - first, max(compared, 1))
                yield Breakdown(column, groups, groups[0] if stands_out else None)

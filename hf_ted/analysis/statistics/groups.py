"""Conversations side by side, by the values of a column. One that has several counts for each."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...models.sides import known_side
from ..chats import Chat
from ..findings import TOPIC, Finding, classes_of
from ..user_columns import distinct_values
from .shares import ENOUGH, FALSE_ALARMS, Tally, chance_of_worse

# A column with more values than this is an id or a free text, and makes no groups.
MOST_GROUPS = 500
# Columns that the analysis adds. The spaces keep them apart from the user's own `language` or `topic`.
ANSWERED_BY, LANGUAGE, FOUND = "who answered", "language found", "{} found"


class Group(NamedTuple):
    value: str  # as it was first spelt; empty for the conversations that have none
    tally: Tally


class Breakdown(NamedTuple):
    """The groups that are most surely bad come first, and those too small to tell last."""

    column: str
    groups: list[Group]
    worst: Group | None  # only if it is worse than the rest by more than chance


def group_key(value: str) -> str:
    return " ".join(value.casefold().split())


def chat_values(chat: Chat) -> dict[str, list[str]]:
    """Each column's values in the conversation, once each in any letter case."""
    speakers = (turn["speaker"] for turn in chat["turns"] if not turn["is_customer"])
    names = [name for name in speakers if name and (known_side(name) is None or not name.isalpha())]
    found: dict[str, list] = {ANSWERED_BY: names, LANGUAGE: [chat["language"]], **distinct_values(chat)}
    keyed = {column: {group_key(str(x)): str(x).strip() for x in values} for column, values in found.items()}
    return {column: listed for column, values in keyed.items() if (listed := [x for x in values.values() if x])}


def group_values(finding: Finding) -> dict[str, list[str]]:
    return {FOUND.format(name): [label] for name, label in classes_of(finding).items()} | chat_values(finding)


class Groups:
    def __init__(self) -> None:
        self._groups: defaultdict[str, dict[str, Group]] = defaultdict(dict)
        self._with_a_value: defaultdict[str, Tally] = defaultdict(Tally)
        self._classes: dict[str, None] = {}

    def add(self, finding: Finding, tally: Tally) -> None:
        self._classes |= dict.fromkeys(classes_of(finding))
        for column, values in group_values(finding).items():
            groups = self._groups[column]
            if len(groups) <= MOST_GROUPS:
                self._with_a_value[column].add(tally)
                for value in values:
                    if (key := group_key(value)) not in groups:
                        groups[key] = Group(value, Tally())
                    groups[key].tally.add(tally)

    def breakdowns(self, columns: Iterable[str], total: Tally) -> list[Breakdown]:
        """Every group of every column has a chance to look bad, so all are tested as one family (Bonferroni)."""
        found = [FOUND.format(name) for name in self._classes]
        names = dict.fromkeys([*columns, ANSWERED_BY, *found, LANGUAGE])
        listed = {column: groups for column in names if (groups := self._listed(column, total))}
        # That the unsolved went badly is no news: one model said both.
        circular = set(found) - {FOUND.format(TOPIC)}
        chances = [
            (chance_of_worse(group.tally, Tally(0, total.judged - judged, total.went_badly - bad)), column, group)
            for column, groups in listed.items()
            for group in groups
            for judged, bad in [(group.tally.judged, group.tally.went_badly)]
            if column not in circular and ENOUGH <= judged <= total.judged - ENOUGH
        ]
        clear = sorted((each for each in chances if each[0] * len(chances) <= FALSE_ALARMS), key=lambda x: -x[0])
        worst = {column: group for _, column, group in clear}
        breakdowns = [Breakdown(column, groups, worst.get(column)) for column, groups in listed.items()]
        return sorted(breakdowns, key=lambda breakdown: breakdown.worst is None)

    def _listed(self, column: str, total: Tally) -> list[Group]:
        groups = [*self._groups[column].values(), Group("", total - self._with_a_value[column])]
        groups = [group for group in groups if group.tally.conversations]
        if len(self._groups[column]) > MOST_GROUPS or not 1 < len(groups) < total.conversations:
            return []
        return sorted(groups, key=lambda group: (group.tally.judged < ENOUGH, -round(group.tally.interval()[0], 9)))

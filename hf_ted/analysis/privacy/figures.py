"""`no_text`: of the user's columns only numbers stay, and values that many conversations share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...data.vocabulary.names import plain_word
from ...models.sides import known_side
from ..chats import TOOL_CALLS, Chat, ChatTurn, tool_calls

MANY = 5  # conversations
MOST_VALUES = 10_000  # that are counted in a column
SPEAKERS = "\0speakers"  # counted as a column is
# A longer number may be a date of birth or a national id.
FIGURE = re.compile(r"[-+]?\d{1,6}([.,]\d+)?(e-\d+)?%?")
PERSONAL = re.compile(
    "birth|born|dob$|geburt|address|street|zip|post(al)?code|plz|ssn|passport|pin$|lat(itude)?$|(lon|lng|longitude)$"
)
# A serial number with its prefix, or a hash. Any other id may be a subject line or someone's name.
PLAIN_ID = re.compile(
    r"[A-Za-z]{0,4}[-_#:. ]?\d[\d_#:.-]*|(?i:chat|conv|ticket|session|thread|trace)[a-z]*[-_# ]\w+"
    r"|(?=.*\d)([\w-]*[-_])?[\da-f]{8,}(-[\da-f]+)*"
)


class Figures:
    """`learn` from every chat and `settle`, then ask what is `shown` of each."""

    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[int]] = defaultdict(Counter)  # by the hash of a value
        self._totals: Counter[str] = Counter()
        self._categories: set[str] = set()

    def learn(self, chat: Chat) -> None:
        for column, key in {(column, _key(value)) for column, value in _values(chat) if not _is_figure(column, value)}:
            self._totals[column] += 1
            if key in self._counts[column] or len(self._counts[column]) < MOST_VALUES:
                self._counts[column][key] += 1

    def settle(self) -> list[str]:
        """Returns the columns that lose values. One customer who writes often makes no column a category."""
        shared = {column: sum(n for n in counts.values() if n >= MANY) for column, counts in self._counts.items()}
        self._categories = {x for x in shared if 2 * shared[x] > self._totals[x] and not _is_personal(x)}
        whole = {SPEAKERS, *(column for column in self._categories if shared[column] == self._totals[column])}
        return sorted(shared.keys() - whole)

    def shown(self, chat: Chat) -> Chat:
        name = chat["id"] if PLAIN_ID.fullmatch(chat["id"]) else f"#{chat['number'] + 1}"
        return {
            **chat,
            "id": name,
            "columns": self._kept(chat["columns"]),
            "turns": list(map(self._turn, chat["turns"])),
        }

    def _turn(self, turn: ChatTurn) -> ChatTurn:
        shown: ChatTurn = {**turn, "text": "", "columns": self._kept(turn["columns"])}
        if calls := tool_calls(turn):
            shown["columns"][TOOL_CALLS] = [{key: call.get(key) for key in ("name", "failed")} for call in calls]
        speaker = turn["speaker"]
        if not (turn["is_customer"] or speaker is None or self._stays(SPEAKERS, speaker)):
            shown["speaker"] = speaker if speaker.isalpha() and known_side(speaker) is False else "agent"
        return shown

    def _kept(self, columns: dict[str, object]) -> dict[str, object]:
        kept: dict[str, object] = {}
        for column, value in columns.items():
            if items := [item for item in _items(value) if self._stays(column, item)]:
                kept[column] = items if isinstance(value, list) else value
        return kept

    def _stays(self, column: str, value: object) -> bool:
        if isinstance(value, dict | list):
            return False
        return _is_figure(column, value) or (column in self._categories and self._counts[column][_key(value)] >= MANY)


def _values(chat: Chat) -> Iterator[tuple[str, object]]:
    for columns in (chat["columns"], *(turn["columns"] for turn in chat["turns"])):
        yield from ((column, item) for column, value in columns.items() for item in _items(value))
    yield from ((SPEAKERS, turn["speaker"]) for turn in chat["turns"] if not turn["is_customer"])


def _items(value: object) -> list[object]:
    return [item for item in (value if isinstance(value, list) else [value]) if item not in (None, "")]


def _key(value: object) -> int:
    return hash(str(value).strip().casefold())


def _is_personal(column: str) -> bool:
    return bool(PERSONAL.search(plain_word(column)))


def _is_figure(column: str, value: object) -> bool:
    return isinstance(value, bool) or bool(FIGURE.fullmatch(str(value))) and not _is_personal(column)

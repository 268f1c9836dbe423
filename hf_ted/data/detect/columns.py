"""Which column serves which purpose: as the user says, else by its name, else by what it holds."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, groupby, pairwise

from ...models.roles import MACHINE_ROLES
from ..assemble.not_turns import FLAGS
from ..journal import BadRecord, Journal, NoMessages, listed
from ..options import Options
from ..plan import PURPOSES, Columns
from ..records import Json, Rows
from ..sides.words import DIRECTIONS, side_of
from ..vocabulary.names import COMPUTED, column_names, existing_column, has_named, named, plain_word, rank
from ..vocabulary.ratings import is_rating, kind_of_rating
from ..vocabulary.times import CLOCK, read_moment
from ..vocabulary.values import as_number, as_signals, as_split, as_text, flattened, is_blank, text_of

Test = Callable[[Json], object]  # of a cell. One that raises `BadRecord` has failed


def holds_prose(rows: Rows, name: str) -> bool:
    values = [row[name] for row in rows if not is_blank(row.get(name))]
    return _at_least(max(0.4 * len(values), 1), _is_prose, values)


def choose_columns(rows: Rows, options: Options, journal: Journal) -> Columns:
    return _Chooser(rows, options).choose(journal)


class _Chooser:
    def __init__(self, rows: Rows, options: Options) -> None:
        self.rows = rows
        self.names = column_names(rows)
        self.values: dict[str, list[Json]] = {}
        self.given: dict[str, str | None] = {name[1:]: name for name in self.names if name in COMPUTED}
        self.given |= {
            purpose: existing_column(wanted, self.names) if wanted else None
            for purpose in PURPOSES
            if (wanted := getattr(options, f"{purpose}_column")) is not None
        }
        ratings = options.rating_columns
        self.given_ratings = ratings and [existing_column(name, self.names) for name in ratings]
        taken = {*COMPUTED, *self.given.values(), *(self.given_ratings or ())}
        self.free = [name for name in self.names if name not in taken]
        self.has_answer = options.answer_column is not None

    def choose(self, journal: Journal) -> Columns:
        role = self._take("role", self._role())
        speaker = self._take("speaker", self._speaker(role))
        if speaker is None and "speaker" not in self.given:
            speaker = role
        text = self._take("text", self._text(speaker is not None))
        if text is None:
            raise NoMessages(
                f"no column holds the text of the messages. The columns are {listed(self.names)}. {self._advice()}"
            )
        if all(isinstance(value, list | dict) and not _holds(text_of, value) for value in self._values(text) or [""]):
            self.free = [name for name in self.names if name not in COMPUTED]
            raise NoMessages(f"the column {text!r} holds no text. {self._advice()}")
        columns = Columns(text, speaker=speaker, role=role)
        columns.time = self._take("time", self._time())
        if columns.time and self._mostly(columns.time, _is_time_of("clock")):
            columns.date = self._take("date", self._first("date", _is_time_of("date")))
        counter = self._first("counter", _is_number)
        counter = counter if not columns.time or (counter and self._numbers_turns(counter, columns.time)) else None
        columns.turn = self._take("turn", self._first("turn", _is_number) or counter)
        columns.label = self._take("label", self._first("label", _is_single))
        columns.signals = self._take("signals", self._first("signals", lambda cell: as_signals(cell) is not None, 0.9))
        columns.split = self._take("split", self._first("split", as_split))
        columns.ratings = self._ratings()
        columns.conversation = self._take("conversation", self._conversation(text))
        columns.id = self.given.get("id") or self._first("id", _is_single)
        columns.parent = self.given.get("parent") or self._first("parent", lambda value: not isinstance(value, dict))
        if not (columns.id and columns.parent):
            columns.id = columns.parent = None
        if columns.conversation is None and columns.parent is None and "conversation" not in self.given:
            columns.recipient = self._recipient(speaker, role)
            columns.conversation = None if columns.recipient else self._repeating_id(speaker)
        if speaker is None and "speaker" not in self.given and not has_named([text], "complaint"):
            columns.speaker = self._take("speaker", self._taking_turns(columns.conversation))
        if not self.has_answer and (unread := self._unread(text)):
            doubt_unread(unread, journal)
        return columns

    def _advice(self) -> str:
        """Only what can be followed: a list of objects is no text, but one of their keys may be."""
        lists = (value for name in self.free for value in self._values(name)[:20] if isinstance(value, list))
        items = (item for value in lists for item in value[:20])
        keys = [key for key, value in _strings_in(items, 0) if " " in value.strip()]
        if keys:
            return f"Name the key of each message's words with `text_column=`: {listed(dict.fromkeys(keys))}"
        return "Name one with `text_column=`, or export the messages themselves"

    def _numbers_turns(self, counter: str, time: str) -> bool:
        """Whether the numbers start again in each conversation, and rise with nearly all of the times."""
        pairs = [(row.get(counter), _moment(row.get(time))) for row in self.rows]
        keys = [(as_number(n) or 0, at[1] or at[2] or 0) for n, at in pairs if at and _holds(_is_number, n)]
        rising = [before[1] <= after[1] for before, after in pairwise(keys) if after[0] == before[0] + 1]
        starts_again = sum(number == keys[0][0] for number, _ in keys) > 1
        return starts_again and len(rising) * 2 >= len(keys) and sum(rising) >= 0.8 * len(rising)

    def _taking_turns(self, conversation: str | None) -> str | None:
        """A column of any name in which two short values take turns."""
        rows = sorted(self.rows, key=lambda row: str(row.get(conversation or "")))
        chats = [row.get(conversation or "") for row in rows]
        shares = {}
        for name in self.free:
            if has_named([name], "kind", "status", *FLAGS) or len(self._values(name)) < len(rows):
                continue
            values = [str(row[name]) for row in rows]
            if max(map(len, values)) > 40 or holds_prose(rows, name) or (not conversation and len(set(values)) > 2):
                continue
            back = [
                values[at] == values[at - 2] != values[at - 1]
                for at in range(2, len(rows))
                if chats[at] == chats[at - 2]
            ]
            shares[name] = sum(back) / len(back) if sum(back) > 1 else 0
        return max(shares, key=shares.__getitem__) if max(shares.values(), default=0) >= 0.4 else None

    def _take(self, purpose: str, guess: str | None) -> str | None:
        name = self.given.get(purpose, guess)
        if name in self.free:
            self.free.remove(name)
        return name

    def _values(self, name: str) -> list[Json]:
        if name not in self.values:
            self.values[name] = [row[name] for row in self.rows if not is_blank(row.get(name))]
        return self.values[name]

    def _mostly(self, name: str, fits: Test, share: float = 0.5) -> bool:
        """Whether the column's values fit. An empty column does, as its values may come later in the file."""
        values = self._values(name)
        return _at_least(share * len(values), fits, values)

    def _filled(self, names: Sequence[str], fits: Test, share: float = 0.5) -> list[str]:
        return [name for name in names if self._values(name) and self._mostly(name, fits, share)]

    def _first(self, purpose: str, fits: Test, share: float = 0.5) -> str | None:
        fitting = [name for name in named(purpose, self.free) if self._mostly(name, fits, share)]
        return next(filter(self._values, fitting), fitting[0] if fitting else None)

    def _text(self, has_speaker: bool) -> str | None:
        prose = [name for name in self.free if holds_prose(self.rows, name)]
        candidates = named("text", self.free)
        filled = [name for name in candidates if self._values(name)]
        for name in filled:
            # Beside a column of words, a `message` may be an id, and a `chat` the name of the conversation.
            is_id = named("text", prose) and self._mostly(name, _is_code, 0.9)
            is_title = prose and name not in prose and rank("conversation", name) is not None
            if not (is_id or is_title or (name not in prose and named("complaint", prose))):
                return name
        if complaints := named("complaint", prose):
            return complaints[0]
        if has_speaker and len(prose) == 1 and filled == candidates:
            return prose[0]
        return candidates[0] if candidates else None

    def _role(self) -> str | None:
        found = [
            name
            for name in named("role", self.free)
            if self._filled([name], _is_single if (rank("role", name) or 0) < 2 else partial(_is_role, column=name))
        ]
        # A `type` may be the direction, which says more than a role that only one side has.
        directions = [name for name in named("kind", self.free) if self._goes_both_ways(name)]
        if directions and "speaker" not in self.given and not (found and len(self._values(found[0])) == len(self.rows)):
            return directions[0]
        # Of `from` and `sender`, one may hold names and the other roles.
        return next(iter(found or self._filled(named("speaker", self.free)[1:], _is_role, 1)), None)

    def _goes_both_ways(self, name: str) -> bool:
        ways = [DIRECTIONS.get(plain_word(str(value))) for value in self._values(name)]
        return len(set(ways) - {None}) == 2 and ways.count(None) * 2 < len(ways)

    def _speaker(self, role: str | None) -> str | None:
        """A name if the rows have one, as it tells two agents apart. The role then says who the customer is."""
        names = self._filled(named("speaker", self.free), _is_single)
        if role is not None:
            names = [name for name in names if len(self._values(name)) * 2 > len(self.rows)]
            # To a forum or a messenger everyone is of the type "user".
            is_of_all = rank("role", role) == 1 or "." in role
            if is_of_all and {plain_word(str(each)) for each in self._values(role)} - MACHINE_ROLES == {"user"}:
                names += self._filled(named("person", self.free), _is_single)
            if names or (rank("role", role) or 0) < 2:
                return names[0] if names else None
        by_content = self._filled(self.free, _is_role, 0.9)
        people = self._filled(named("person", self.free), _is_single)
        varied = [name for name in by_content if sum(map(_is_role, set(map(str, self._values(name))))) > 1]
        return next(iter(names + varied + people), None)

    def _time(self) -> str | None:
        candidates = [
            name
            for name in named("time", self.free)
            if self._mostly(name, lambda value: _is_single(value) and re.search(r"\d", as_text(value)))
        ]
        if named("date", candidates):
            candidates = self._filled(candidates, _is_time_of("clock")) or candidates
        if len(candidates) == 1:
            return candidates[0]
        # The time at which the ticket was opened, repeated on each row, orders nothing.
        return max(candidates, key=lambda name: len(set(map(repr, map(_moment, self._values(name))))), default=None)

    def _ratings(self) -> dict[str, str]:
        is_given = self.given_ratings is not None
        names = self.given_ratings or () if is_given else filter(is_rating, self.free)
        kinds = {name: kind_of_rating(name, self._values(name), is_given) for name in names}
        self.free = [name for name in self.free if kinds.get(name) is None]
        return {name: kind for name, kind in kinds.items() if kind is not None}

    def _conversation(self, text: str) -> str | None:
        """An id that only rows with no text have, such as a tool call's `call_id`, is not the conversation's."""
        spoken = [row for row in self.rows if not is_blank(row.get(text))]
        for name in named("conversation", self.free):
            if spoken and self._values(name) and all(is_blank(row.get(name)) for row in spoken):
                self.free.remove(name)
        return self._first("conversation", _is_id)

    def _recipient(self, speaker: str | None, role: str | None) -> str | None:
        """In a log of text messages, those who are written to also write. "Everyone" does not.

        A column of directions shows such a log even where its first rows all go one way.
        """
        senders = set(map(str, self._values(speaker))) if speaker else set()
        for name in named("recipient", self.free) if senders else ():
            share = 0 if role and (rank("role", role) or 0) >= 2 else 0.6
            if len(self._values(name)) >= 0.9 * len(self.rows) and self._mostly(
                name, lambda to: str(to) in senders, share
            ):
                return name
        return None

    def _unread(self, text: str) -> str | None:
        """Words that change from row to row, and are not the text again in another form."""
        rows = self.rows[:100]
        for name in self.free if text not in COMPUTED else ():
            pairs = [(row[name], str(row.get(text) or "")) for row in rows if isinstance(row.get(name), str)]
            others = {
                words for words, said in pairs if words and not (said and plain_word(said[:20]) in plain_word(words))
            }
            if (
                len(others) > 0.6 * len(rows)
                and (len(others) > 1 or named("answer", [name]))
                and holds_prose(rows, name)
            ):
                return name
        return None

    def _repeating_id(self, speaker: str | None) -> str | None:
        """A column of any name whose ids each gather an exchange between speakers, or a run of rows."""
        for name in sorted(self.free, key=lambda name: rank("id", name) is None):
            is_counterpart = speaker is not None and rank("counterpart", name) is not None
            is_speaker = speaker is None and rank("person", name) is not None
            is_key = plain_word(name) == "id" and self._mostly(name, _is_id, 1)
            if is_speaker or not (is_counterpart or is_key or self._mostly(name, _is_code, 1)):
                continue
            ids = [str(row.get(name)) for row in self.rows]
            distinct = len(set(ids))
            voices = len({(key, str(row.get(speaker or "")).strip()) for key, row in zip(ids, self.rows, strict=True)})
            if len(self._values(name)) < len(ids) or distinct == len(ids):
                continue
            if plain_word(name) == "id":
                return name
            in_runs = distinct == sum(1 for _ in groupby(ids)) and distinct * 2 <= len(ids)
            called_id = is_counterpart or re.search(r"(?i:[\W_]id)$|[a-z]I[dD]$", name)
            if distinct > 1 and (in_runs or called_id) and (voices >= 1.5 * distinct if speaker else in_runs):
                return name
        return None


def doubt_unread(name: str, journal: Journal) -> None:
    journal.doubts[
        f"The column {name!r} also holds text, and was not read. If it is the reply, "
        "name it with `answer_column=`; if it is the message, with `text_column=`."
    ] = None


def _strings_in(items: Iterable[Json], depth: int) -> Iterator[tuple[str, str]]:
    for item in items:
        for key, value in flattened(item).items() if isinstance(item, dict) else ():
            if isinstance(value, str):
                yield key, value
            elif isinstance(value, list) and depth < 1:
                yield from _strings_in(value[:20], depth + 1)


def _at_least(count: float, fits: Test, values: list[Json]) -> bool:
    """Each text is tested once, and none after the answer is known."""
    texts = Counter(value for value in values if type(value) is str)
    found, left = 0, len(values)
    for value, times in chain(texts.items(), ((value, 1) for value in values if type(value) is not str)):
        if not found < count <= found + left:
            break
        found, left = found + times * _holds(fits, value), left - times
    return found >= count


def _holds(fits: Test, value: object) -> bool:
    try:
        return bool(fits(value))
    except BadRecord:
        return False


def _moment(value: object) -> Json:
    with suppress(BadRecord):
        return read_moment(value)
    return None


def _is_single(value: object) -> bool:
    return not isinstance(value, list | dict)


def _is_id(value: object) -> bool:
    return len(as_text(value)) <= 200 and "\n" not in as_text(value)


def _is_code(value: object) -> bool:
    text = as_text(value)
    is_time = re.search(r"\d[:/.-]\d+[:/.-]\d|\d:\d", text) and _moment(text)
    return bool(re.fullmatch(r"\S{0,60}\d\S{0,60}", text)) and not is_time


def _is_prose(value: object) -> bool:
    """Three words, or five letters of a script that has no spaces."""
    text = as_text(value)[:200]
    has_words = " " in text and len(re.findall(r"[^\W\d]{2,}", text)) >= 3
    return (has_words or len(re.findall("[\u3040-\ud7ff]", text)) >= 5) and not (CLOCK.search(text) and _moment(text))


def _is_role(value: object, column: str | None = None) -> bool:
    text = as_text(value)
    return side_of(text[:40], column) is not None or plain_word(text) in MACHINE_ROLES


def _is_number(value: object) -> bool:
    return as_number(value) is not None


def _is_time_of(kind: str) -> Test:
    return lambda value: (read_moment(value) or "-")[0] == kind

"""Why a conversation has its rank: how it ended, and the evidence that still stands at its end.

A wrong accusation is worse than silence, so a signal is cited only where the rest of the conversation bears it out.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .chats import ChatTurn, tool_calls
from .mood import tone
from .wording import UNCLEAR, shortened

ENDING, SOLVED = "ending", "solved"
MOST_WARNINGS = 2
CLOSING_TURNS = 2  # of the customer's
PLAINLY_UNHAPPY = -0.6  # a mood that is only just negative is mostly a plain report of a fault
TOOL_NAME_LENGTH = 40


class Signal(NamedTuple):
    words: str
    by_customer: bool | None
    is_good: bool = False


class Ending(NamedTuple):
    words: str
    shown_by: tuple[str, ...]  # the signals that give it a turn, the surest first


class Clause(NamedTuple):
    turn: int
    words: str

    def __str__(self) -> str:
        return f"{self.words} at turn {self.turn}"


# The starters' signals, the most telling first.
SIGNALS = {
    "may_leave": Signal("threatened to leave or complain", True),
    "wants_human": Signal("asked for a person", True),
    "unresolved": Signal("still unresolved", True),
    "refused": Signal("the agent said no", False),
    "frustrated": Signal("frustrated", True),
    "misunderstood": Signal("the agent misunderstood", False),
    "repeating": Signal("had said or tried it before", True),
    "timed_out": Signal("had stopped answering", False),
    "deferred": Signal("the agent put it off or passed it on", False),
    "waiting": Signal("chased a reply", True),
    "resolved": Signal("said it was solved", True, is_good=True),
    "fixed": Signal("the agent said it was done", False, is_good=True),
}
ENDINGS = {
    SOLVED: Ending("Solved", ("resolved", "fixed")),
    "handed_on": Ending("Handed on", ("deferred",)),
    "refused": Ending("Refused", ("refused",)),
    "unsolved": Ending("Not solved", ()),
    "broke_off": Ending("Broke off", ("timed_out",)),
    UNCLEAR: Ending("Ending unclear", ()),
}
# Each of these says how it ended. Where the model names endings, they only give the named one its turn.
ENDING_SIGNALS = {name for ending in ENDINGS.values() for name in ending.shown_by}
DEMANDS = ("may_leave", "wants_human")  # these stand until the matter is solved
COMPLAINTS = ("unresolved", "repeating", "frustrated", "wants_human")


def signal_of(name: str) -> Signal:
    """A signal of the user's own is cited by its name."""
    return SIGNALS.get(name) or Signal(name.replace("_", " "), None)


def ending_words(label: str) -> str:
    return ENDINGS[label].words if label in ENDINGS else label.replace("_", " ").capitalize()


def signals_in(turn: ChatTurn) -> list[str]:
    """Those that the turn's side can give: only an agent refuses, and only a customer asks for a person."""
    found = turn["result"].get("signals", ()) if turn["has_text"] and "result" in turn else ()
    return [name for name in found if signal_of(name).by_customer in (None, turn["is_customer"])]


class Evidence:
    """What the turns show, given the `ending` (None if the model names none) and whether it went badly.

    >>> turns = [
    ...     {"turn": number, "is_customer": by_customer, "has_text": True, "result": {"mood": 0, "signals": [name]}}
    ...     for number, by_customer, name in [(7, True, "wants_human"), (14, False, "deferred")]
    ... ]
    >>> evidence = Evidence([turn | {"columns": {}} for turn in turns], "handed_on", went_badly=False)
    >>> evidence.opening(), *map(str, evidence.warnings(None, with_mood=True))
    ('Handed on at turn 14', 'asked for a person at turn 7')
    """

    def __init__(self, turns: Sequence[ChatTurn], ending: str | None, went_badly: bool) -> None:
        self._turns, self._ending, self._went_badly = turns, ending, went_badly
        self._customer = [turn for turn in turns if turn["is_customer"] and turn["has_text"]]
        self._closing = self._customer[-CLOSING_TURNS:][0]["turn"]
        self._found: dict[str, list[int]] = {}
        for turn in turns:
            for name in signals_in(turn):
                self._found.setdefault(name, []).append(turn["turn"])
        # An agent's "done" is a claim. It settles what came before only if the ending agrees.
        self._settled = self._last("resolved")
        if ending == SOLVED:
            self._settled = max(self._settled, self._last("fixed")) or self._customer[-1]["turn"] - 1

    def opening(self) -> str | None:
        if self._ending is None:
            return None
        shown_by = ENDINGS[self._ending].shown_by if self._ending in ENDINGS else ()
        turn, words = next(filter(None, map(self._surest, shown_by)), None), ending_words(self._ending)
        return str(Clause(turn, words)) if turn else words

    def warnings(self, unanswered: int | None, with_mood: bool) -> list[Clause]:
        """The most telling, in the order of their turns. What the log itself records comes before any estimate."""
        found = [*self._failed_calls(), *([Clause(unanswered, "no answer to the request")] if unanswered else [])]
        for name in dict.fromkeys([*SIGNALS, *self._found]):
            is_warning = not signal_of(name).is_good and not (self._ending and name in ENDING_SIGNALS)
            if is_warning and (turn := self._standing(name)):
                found.append(Clause(turn, signal_of(name).words))
        last = self._customer[-1]
        is_unhappy = with_mood and last["result"]["mood"] <= PLAINLY_UNHAPPY
        if is_unhappy and last["turn"] > self._settled and not self._standing("frustrated"):
            found.append(Clause(last["turn"], "sounded unhappy"))
        return sorted(found[:MOST_WARNINGS])

    def good_news(self) -> list[Clause]:
        """Where no ending is named. The customer's word comes before the agent's."""
        found = [(self._standing(name), SIGNALS[name].words) for name in ENDINGS[SOLVED].shown_by]
        return [Clause(turn, words) for turn, words in found if turn and self._ending is None][:1]

    def _standing(self, name: str) -> int | None:
        """The turn at which to cite a signal, if nothing after it has overtaken it."""
        turns = [turn for turn in self._found.get(name, ()) if self._stands(name, turn)]
        return (turns[0] if name in DEMANDS else turns[-1]) if turns else None

    def _surest(self, name: str) -> int | None:
        """Of the turns at which a signal stands, the one that shows it best. A goodbye often echoes a hand-over."""
        scores = {x["turn"]: x["result"].get("signal_scores", {}).get(name, 0) for x in self._turns if "result" in x}
        standing = [turn for turn in self._found.get(name, ()) if self._stands(name, turn)]
        return max(reversed(standing), key=scores.__getitem__, default=None)

    def _stands(self, name: str, turn: int) -> bool:
        if signal_of(name).is_good:
            return turn >= max(map(self._last, COMPLAINTS)) and (name == "resolved" or not self._went_badly)
        if name not in SIGNALS:  # nothing is known of what would overtake one of the user's own
            return True
        if turn < self._settled or (turn == self._settled and name != "may_leave"):
            return False
        reply = next((each for each in self._customer if each["turn"] > turn), None)
        match name:
            case "timed_out":
                return not any(each["is_customer"] and each["turn"] > turn for each in self._turns)
            case "waiting":
                return not any(not each["is_customer"] and each["turn"] > turn for each in self._turns)
            case "refused" | "deferred":
                return self._ending is not None or turn >= self._last("fixed")
            case "misunderstood" if not (reply and (_is_negative(reply) or set(signals_in(reply)) & set(COMPLAINTS))):
                return False
            case "unresolved" if self._ending == SOLVED or (self._last("fixed") > turn and not self._went_badly):
                return False
            case "unresolved":
                return turn >= self._closing or self._ending == "unsolved"
        return name in DEMANDS or self._went_badly or turn >= self._closing

    def _failed_calls(self) -> Iterator[Clause]:
        """The last of the tools whose own last call failed, unless the customer then said that all was well."""
        last = {str(call.get("name")): (turn["turn"], call) for turn in self._turns for call in tool_calls(turn)}
        failed = [(turn, name) for name, (turn, call) in last.items() if call.get("failed")]
        if failed and max(failed)[0] > self._last("resolved"):
            turn, name = max(failed)
            yield Clause(turn, f"the tool {shortened(name, TOOL_NAME_LENGTH)} failed")

    def _last(self, name: str) -> int:
        return self._found.get(name, [0])[-1]


def _is_negative(turn: ChatTurn) -> bool:
    return tone(turn["result"]["mood"]) == "negative"

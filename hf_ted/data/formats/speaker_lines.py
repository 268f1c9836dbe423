"""Text in which "Name: words" opens a turn, with or without a time, and other lines carry it on."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...models.sides import known_side
from ..journal import Journal
from ..vocabulary.names import plain_word
from ..vocabulary.not_turns import ABOVE_SPEAKERS, EVENT, SPEAKERS, is_event
from ..vocabulary.times import written_order

_HALF = r"[AaPp]\.?\s?[Mm]\b\.?|Uhr\b"
_CLOCK = rf"(?:(?:[上下]午|午[前後]|오[전후])\s?)?\d{{1,3}}:\d\d(?::\d\d)?(?:[.,]\d{{1,6}})?(?:\s?(?:{_HALF}))?"
_MONTH = r"[^\W\d]{3,10}\.?"
_DATE = (
    r"(?:\d{1,4}[/.-] ?\d\d?[/.-] ?\d{1,4}\.?|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]"
    rf"|\d\d?\.? {_MONTH} \d{{4}}|(?:[A-Z][a-z]{{2,8}}, )?{_MONTH} \d\d?, \d{{4}})"
)
# 10.30 and 10h30 are times only after a date or in brackets.
_LOCAL_CLOCK = rf"\d\d?[.h]\d\d(?:\.\d\d)?(?:\s?(?:{_HALF}))?"
_TIME = (
    rf"(?:(?:{_DATE}(?:,?\s(?:at )?|T))?{_CLOCK}(?:Z| ?(?:UTC|GMT)|[+-]\d\d:?\d\d(?=[\])\s]))?"
    rf"|{_DATE},?\s{_LOCAL_CLOCK})"
)
_ELAPSED = r"\d+[hms](?: ?\d+[ms]){0,2}"
_IN_BRACKETS = rf"{_TIME}|{_CLOCK}, {_DATE}|(?:{_LOCAL_CLOCK}|{_ELAPSED})(?= ?[\])] [^:]{{1,60}}:)"
TIME_FIRST = re.compile(
    rf"(?:[\[(] ?({_IN_BRACKETS})(?: ?(?:-->|-|–) ?{_CLOCK})? ?[\])]\s*|({_TIME}),?\s+)(?:[-–—|]\s+)?"
    r"(?:(?:[\w.]+ - )?\[?(?:INFO|DEBUG)\]?:?\s+(?:[-|]\s+)?)?"  # as a program's log has it
)
NAME = re.compile(
    rf"(?:\*\*|\[)?([^\s:：\[\]*][^:：\[\]*\n]{{0,59}}?)(?:\*\*|\])?(?:\s*[\[(]({_TIME})[\])])?\s?[:：](?:\*\*)?(\s*)"
)
NAME_ABOVE_WORDS = re.compile(
    rf"([^\s:][^:]{{0,59}}?)(?:(?: {{2,}}|\t|(?<=Speaker \d) )({_CLOCK})"
    rf"|(?:,? +\[| — (?:(?:Today|Yesterday) at )?)({_TIME})\]?)\s*$"
)
HAS_CLOCK = re.compile(r"[:.h]\d\d")  # far quicker than the pattern above
NAME_IN_BRACKETS = re.compile(r"[\[(]([^\[\]():]{1,60})[\])]\s(?=\S)")
_MEDIA = "image|photo|video|audio|sticker|GIF|document|file|attachment|voice message"
NO_WORDS = re.compile(
    rf"<Media omitted>|<attached: .*>|({_MEDIA}) omitted|\[({_MEDIA}|(message )?deleted)\]|This message was deleted\.?"
    r"|.+\nURL: \S+\nType: \S+\nSize: \d+",
    re.I,
)
PARTICLES = frozenset(
    {"de", "del", "der", "den", "van", "von", "da", "di", "la", "le", "du", "bin", "al", "of", "from"}
)
OTHER_ROLES = SPEAKERS | {"supervisor", "manager", "rep", "representative", "advisor", "ai", "me", "you"}
# A line such as "Order number: 12" or "Note: ..." belongs to the message above it.
CAPTIONS = frozenset(
    re.findall(
        r"\w+",
        "account address amount answer code date details duration edit email error example fyi http https id issue "
        "item link model name nb note notes number option options order password phone price problem ps question "
        "re reason ref reference status step steps subject summary tel ticket time tip title topic total update "
        "url version warning",
    )
)
_cached_side = lru_cache(maxsize=4096)(known_side)


class Opening(NamedTuple):
    """A line that may open a turn. One with no name is an event."""

    name: str | None
    time: str | None
    words: str
    spaced: bool = True


class Said(NamedTuple):
    line: int
    speaker: str | None
    time: str | None
    lines: list[str]

    def fields(self) -> dict[str, str | None]:
        text = "\n".join(self.lines).strip()
        return {"speaker": self.speaker, "text": "" if NO_WORDS.fullmatch(text) else text, "time": self.time}


def opening(line: str) -> Opening | None:
    line = line.lstrip(" \t\u200e\u200f")
    stamp = TIME_FIRST.match(line)
    time, rest = (stamp[1] or stamp[2], line[stamp.end() :]) if stamp else (None, line)
    if not stamp and HAS_CLOCK.search(line) and (above := NAME_ABOVE_WORDS.match(line)) and is_name(above[1]):
        return Opening(above[1], above[2] or above[3], "")
    if stamp and (inside := NAME_IN_BRACKETS.match(rest)) and inside[1].lower().startswith("speaker"):
        return Opening(inside[1], time, rest[inside.end() :])
    found = NAME.match(rest)
    is_clock = found and not found[3] and found[1][-1].isdigit() and rest[found.end() :][:2].isdigit()
    if found and not is_clock and len(found[1].split()) <= 6 and (found[3] or not is_event(rest)):
        words = rest[found.end() :].lstrip("\u200e")
        return Opening(
            found[1].strip().removesuffix(" uploaded"),
            time or found[2],
            words,
            bool(found[3]) or not words or "：" in found[0],
        )
    is_stamped = stamp and (stamp[1] or re.match(_DATE, stamp[2]))
    return Opening(None, time, rest) if is_stamped or is_event(rest) else None


def _time_and_name(line: str) -> Opening | None:
    """A line such as "[10:30] Ann", which opens a turn only where the words stand below it."""
    stamp = TIME_FIRST.match(line)
    name = line[stamp.end() :].strip() if stamp else ""
    is_speaker = len(name) <= 60 and not re.search(r"[:：]|\.$", name) and is_name(name) and not is_event(name)
    return Opening(name, stamp[1] or stamp[2], "") if stamp and is_speaker else None


@lru_cache(maxsize=4096)
def is_role(name: str) -> bool:
    return known_side(name) is not None or plain_word(name) in OTHER_ROLES


@lru_cache(maxsize=4096)
def is_name(name: str) -> bool:
    """Whether this could be what a speaker is called, rather than the start of a sentence or a caption."""
    words = re.sub(r"\(.*\)", "", name).split()
    if is_role(name):
        return True
    if not words or re.search(r'[!?;"<>={}|\t]|,\S|^[-#•]|^\d+[.)] |^\d{1,3}$', name):
        return False
    if plain_word(words[0]) in CAPTIONS or plain_word(words[-1]) in CAPTIONS:
        return False
    return len(words) == 1 or not any(word[0].islower() and word not in PARTICLES for word in words)


class TurnFinder:
    """Collects the turns of one conversation from its paragraphs."""

    def __init__(self, speakers: Sequence[str] | None, journal: Journal) -> None:
        self.only = {name.casefold() for name in speakers or ()}
        self.journal = journal
        self.turns: list[Said] = []
        self.known: set[str] = set()

    def openings(self, lines: Sequence[str]) -> list[Opening | None]:
        """For each line of a paragraph, the turn or the event that it opens."""
        found = [opening(line) for line in lines]
        top_line = _time_and_name(lines[0]) if len(lines) > 1 and not (found[0] and found[0].name) else None
        if top_line and lines[1].strip() and (found[1] is None or (top_line.name in self.known and not found[1].time)):
            found = [_time_and_name(line) or each for line, each in zip(lines, found, strict=True)]
        if self.only:
            return [each if each and (not each.name or each.name.casefold() in self.only) else None for each in found]
        counts = Counter(each.name for each in found if each and each.name)
        total = counts.total()
        both_sides = {True, False} <= set(map(_cached_side, counts))
        # Once a turn has had a time, a line without one opens a turn only for a speaker who is already known.
        timed = bool(self.turns and self.turns[-1].time) and sum(map(is_name, counts)) < 2
        # Above the first timed turn, "Chat started: ..." is a heading.
        stamped = [each.name for each in found if each and each.name and each.time]
        top = next((index for index, each in enumerate(found) if each and each.name and each.time), 0)
        above = [each.name for each in found[:top] if each and each.name]
        if not self.turns and len(stamped) >= max(2, len(above)) and not all(map(is_role, above)):
            speaking = set(stamped)
            found[:top] = [each if each and each.name in speaking else None for each in found[:top]]
        for index, each in enumerate(found):
            if each is None or each.name is None:
                continue
            name = each.name
            if each.time:
                opens = timed = timed or is_name(name) or counts[name] > 1 or bool(re.match(_DATE, each.time))
            elif name in self.known or is_role(name):
                opens = True
            elif timed:
                opens = False
            elif _recurs(name, counts[name], total):
                opens = each.spaced or is_name(name)
            else:
                # Beside a customer and an agent, or under "Two options:", a name that comes once is an item.
                is_listed = index > 0 and lines[index - 1].rstrip().endswith(":")
                opens = each.spaced and is_name(name) and not (counts[name] == 1 and (both_sides or is_listed))
            if opens:
                self.known.add(name)
            else:
                found[index] = None
        return found

    def add(self, numbered: Iterable[tuple[int, str]], openings: Sequence[Opening | None]) -> None:
        for (number, line), found in zip(numbered, openings, strict=True):
            if found and found.name is None:
                self.journal.skipped[EVENT] += 1
            elif found:
                self.turns.append(Said(number, found.name, found.time, [found.words]))
            elif self.turns:
                self.turns[-1].lines.append(line)
                if (doubt := opening(line)) and doubt.name and doubt.spaced and is_name(doubt.name):
                    self.journal.remarks["lines like 'Name: ...' read as text (see `speakers=`)"] += 1
            elif line.strip():
                self.journal.skipped[ABOVE_SPEAKERS] += 1

    def finish(self) -> list[Said]:
        """The turns, oldest first, after which the finder is ready for the next conversation."""
        turns, self.turns, self.known = self.turns, [], set()
        return [turns[index] for index in written_order([turn.time for turn in turns])]


def _recurs(name: str, count: int, total: int) -> bool:
    """Whatever opens a good share of the lines is a speaker, however it is spelt."""
    is_caption = not CAPTIONS.isdisjoint(map(plain_word, name.split()))
    return count >= max(2, total / 4) and not is_caption and not name.isdigit()

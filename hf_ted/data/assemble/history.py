"""Logs in which every record repeats the conversation so far, put together so that each message counts once."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from ...models.conversation import Conversation, TurnRecord
from .. import limits
from ..journal import BadRecord, Journal
from ..vocabulary.names import named, tidy_name
from ..vocabulary.not_turns import REPEATS
from ..vocabulary.times import read_moment
from .speakers import spell_speakers_alike
from .spool import SeenIds, Spool


class Logged(NamedTuple):
    """A record's conversation, the session that it says it is of, and whether it is a request with its answer."""

    conversation: Conversation
    session: str = ""
    is_call: bool = False


def merged_history(records: Iterable[Logged], journal: Journal) -> Iterator[Conversation]:
    with closing(Spool()) as spool, closing(SeenIds()) as carried_on, closing(SeenIds()) as openings:
        for conversation, session, _ in records:
            if session:
                spool.add(f"+{session}", [conversation])
                continue
            # A record takes the place of the first one that it carries on.
            *starts, whole = starts_of(conversation) or [""]
            opening = next((start for start in starts if start in openings), whole)
            openings.add(opening)
            spool.add(f"-{opening}", [conversation])
            for start in starts:
                carried_on.add(start)
        for key, parts in spool.groups():
            if key[0] == "+":
                yield _session(key[1:], list(parts), journal)
                continue
            for part in parts:
                if part["turns"] and starts_of(part)[-1] in carried_on:
                    journal.skipped[REPEATS] += len(part["turns"])
                else:
                    yield part


def starts_of(conversation: Conversation) -> list[str]:
    """A digest of the first turn, of the first two, and so on."""
    digest, starts = hashlib.blake2b(digest_size=12), []
    for turn in conversation["turns"]:
        digest.update(ascii(_words(turn)).encode())
        starts.append(digest.hexdigest())
    return starts


def _session(name: str, parts: list[Conversation], journal: Journal) -> Conversation:
    # Where each record holds one exchange, a question that comes again was asked again.
    has_history = any(sum(_is_asked(turn, part) for turn in part["turns"]) > 1 for part in parts)
    is_timed = None not in map(_time, parts)
    parts.sort(key=lambda part: (_time(part) if is_timed else 0, len(part["turns"]) * has_history))
    whole: Conversation = {**parts[0], "id": name, "turns": []}
    turns = whole["turns"]
    for part in parts:
        new = list(map(_words, part["turns"]))
        start, end = (list(map(_words, side)) for side in (turns[: len(new)], turns[-len(new) :]))
        shared = next((index for index, text in enumerate(start) if text != new[index]), len(start)) * has_history
        sizes = range(min(len(end), len(new) - (not has_history)), 0, -1)
        overlap = next((size for size in sizes if end[-size] == new[0] and end[-size:] == new[:size]), 0)
        if overlap < shared < len(new) and any(_is_asked(turn, part) for turn in part["turns"][:shared]):
            # The question was edited, or the answer made again.
            turns[shared:] = part["turns"][shared:]
        elif shared < len(new):
            if overlap and any("tool_calls" in turn.get("meta", ()) for turn in part["turns"][overlap - 1 :]):
                turns[-1] = part["turns"][overlap - 1]  # calls that had no answer yet have one now
            turns += part["turns"][overlap:]
        if part.get("customer"):
            whole["customer"] = list(dict.fromkeys([*whole.get("customer", ()), *part["customer"]]))
        if len(turns) > limits.CONVERSATION_TURNS:
            raise journal.error(f"in the session {name!r}, {limits.TOO_MANY_TURNS}")
    if ratings := _ratings(parts):
        whole["ratings"] = ratings
    if repeats := sum(len(part["turns"]) for part in parts) - len(turns):
        journal.skipped[REPEATS] += repeats
    spell_speakers_alike(turns)
    if customers := whole.get("customer"):
        names = {turn.get("speaker") for turn in turns}
        whole["customer"] = list(dict.fromkeys(name if name in names else tidy_name(name) for name in customers))
    return whole


def _ratings(parts: list[Conversation]) -> dict[str, list[Any]]:
    """The latest of each. Thumbs that differ are about one answer each, and all count."""
    given: dict[str, list[list[Any]]] = {}
    for part in parts:
        for name, scores in part.get("ratings", {}).items():
            given.setdefault(name, []).append(scores)
    are_thumbs = {name for name, lists in given.items() if set(map(tuple, lists)) == {(0,), (1,)}}
    return {name: [vote for [vote] in lists] if name in are_thumbs else lists[-1] for name, lists in given.items()}


def _words(turn: TurnRecord) -> str:
    """An app may tidy an answer's white space before it sends it back as history."""
    return " ".join(turn["text"].split())


def _is_asked(turn: TurnRecord, conversation: Conversation) -> bool:
    customers, speaker = conversation.get("customer"), turn.get("speaker")
    return speaker in customers if customers else speaker == conversation["turns"][0].get("speaker")


def _time(conversation: Conversation) -> float | None:
    meta = conversation.get("meta", {})
    try:
        moment = next((read_moment(meta[key]) for key in named("time", meta)), None)
    except BadRecord:
        return None
    return moment[1] if moment and moment[1] == moment[2] else None

"""The customer where the export does not state one. The helpdesk's names come back chat after chat, and it greets."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from ...models.conversation import Conversation
from ...models.sides import known_side

WINDOW_CONVERSATIONS, WINDOW_TURNS = 200, 4000
MOST_NAMES = 50_000
# A transcriber's labels stand for other people in each call.
LABEL = re.compile(r"(?i)(speaker|spk|person|channel|ch|s)?[\W_]*(\d{1,2}|[a-z])")
GREETING = re.compile(
    r"(?i)how (can|may) (I|we) (help|assist|be of)|what can (I|we) (do for|help) you"
    r"|thank(s| you) for (contacting|calling)|wie (kann|darf) ich (Ihnen |dir )?(helfen|behilflich)"
    r"|comment puis-je vous aider|(qué|cómo) (le |te )?puedo ayudar"
)
Item = TypeVar("Item")


class Regulars:
    """`customer` is written only where it is not simply the first speaker, whom the models take in any case."""

    def __init__(self, helpdesk: Sequence[str] | None) -> None:
        self.given = set(map(_folded, helpdesk or ()))
        self.chats: Counter[str] = Counter()  # in how many each name speaks
        self.recur: bool | None = None  # whether the helpdesk can be told so, once a window has been seen

    def settled(self, items: Iterable[tuple[Conversation, bool, Item]]) -> Iterator[tuple[Conversation, bool, Item]]:
        """The flag says whether a conversation may be changed, and then whether its customer was inferred."""
        window: deque[tuple[Conversation, list[str], Item]] = deque()
        turns = 0
        for conversation, is_open, item in items:
            names = _open_names(conversation, bool(self.given)) if is_open else []
            window.append((conversation, names, item))
            turns += len(conversation["turns"])
            if names and self.recur is not False:
                self._count(names)
            while window and (
                not window[0][1] or self.recur is False or len(window) > WINDOW_CONVERSATIONS or turns > WINDOW_TURNS
            ):
                turns -= len(window[0][0]["turns"])
                yield self._next(window)
        while window:
            yield self._next(window)

    def _count(self, names: list[str]) -> None:
        self.chats.update(names)
        if len(self.chats) > MOST_NAMES:
            self.chats = Counter(dict(self.chats.most_common(MOST_NAMES // 2)))

    def _next(self, window: deque[tuple[Conversation, list[str], Item]]) -> tuple[Conversation, bool, Item]:
        if window[0][1] and self.recur is None:
            self.recur = self._helpdesk_recurs([(each, names) for each, names, _ in window if names])
        conversation, names, item = window.popleft()
        others = [name for name in names if name not in self.given]
        if len(others) < len(names):
            conversation["customer"] = _as_spelt(others, conversation)
        elif customer := names and ((self.recur and self._rarest(names)) or _greeted(conversation, names)):
            conversation["customer"] = _as_spelt([customer], conversation)
            return conversation, True, item
        return conversation, False, item

    def _rarest(self, names: list[str]) -> str | None:
        """The one speaker who is in at most half as many chats as each of the others."""
        rarest, next_rarest = sorted(names, key=self.chats.__getitem__)[:2]
        return rarest if max(self.chats[rarest], 1) * 2 <= self.chats[next_rarest] else None

    def _helpdesk_recurs(self, chats: list[tuple[Conversation, list[str]]]) -> bool:
        """Many rare names meet a few others, who often open. Among friends, each is now the one and now the other."""
        clear = [
            (each, names, rarest) for each, names in chats if len(names) in (2, 3) and (rarest := self._rarest(names))
        ]
        customers = {rarest for _, _, rarest in clear}
        helpdesk = {name for _, names, rarest in clear for name in names if name != rarest}
        openings = [each["turns"][0]["text"] for each, names, rarest in clear if names[0] != rarest]
        is_enough = len(clear) > 2 or len(set(openings)) < len(openings)
        is_apart = len(customers) > len(helpdesk) >= 10 * len(customers & helpdesk)
        return bool(openings) and is_enough and is_apart and len(clear) * 2 >= len(chats)


def _folded(name: str | None) -> str:
    return (name or "").strip().casefold()


def _as_spelt(names: list[str], conversation: Conversation) -> list[str]:
    speakers = dict.fromkeys(turn.get("speaker") for turn in conversation["turns"])
    return [speaker for speaker in speakers if speaker and _folded(speaker) in names]


def _open_names(conversation: Conversation, with_labels: bool) -> list[str]:
    """The speakers in their order, if there are several and nothing says whose side they are on."""
    if conversation.get("customer"):
        return []
    names = list(dict.fromkeys(_folded(turn.get("speaker")) for turn in conversation["turns"]))
    if len(names) < 2 or "" in names or with_labels:
        return names * (with_labels and len(names) > 1)
    return [] if len(names) > 20 or any(map(_says_enough, names)) else names


@lru_cache(maxsize=4096)
def _says_enough(name: str) -> bool:
    """A role settles its side, and a label is nobody's name."""
    return known_side(name) is not None or LABEL.fullmatch(name) is not None


def _greeted(conversation: Conversation, names: list[str]) -> str | None:
    return names[1] if len(names) == 2 and GREETING.search(conversation["turns"][0]["text"][:300]) else None

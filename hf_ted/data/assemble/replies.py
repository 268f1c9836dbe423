"""Links from each message to the one that it answers: threads, their order, and the branch of a chat that was kept."""

from collections.abc import Sequence

from ..vocabulary.names import plain_word
from ..vocabulary.values import as_text

NO_PARENT = ("", "0", "NULL", "null", "None", "NA", "nan")
CHAT_ROLES = frozenset({"user", "human", "prompter", "assistant", "ai", "model", None})
# A message's id, and its parent's.
Link = tuple[str, str]


def link(value: object) -> str:
    """A message's id. Written by pandas, a column of parents has gaps and so holds 12.0 for 12."""
    if isinstance(value, list):  # of ancestors
        value = value[-1] if value else None
    return as_text(value).removesuffix(".0")


class Threads:
    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        self.depths: dict[str, int] = {}  # replies between the root and each message whose root has been asked for

    def add(self, message: str, parent: str) -> None:
        if parent not in (*NO_PARENT, message):
            self.parents[message] = parent

    def root(self, message: str) -> str:
        """The first message of the thread, even if the file lacks it. A circle of replies is cut where it closes."""
        path: dict[str, None] = {}
        while message in self.parents and message not in path:
            path[message] = None
            message = self.parents[message]
        if message in path:
            del self.parents[message], path[message]
        depth = 0
        for step in reversed(path):
            depth += self.depths.get(step, 1)
            self.parents[step], self.depths[step] = message, depth
        return message


def parents_first(links: Sequence[Link]) -> Sequence[int]:
    """The order that is left when there are no times, or when they tie: the file's, unless a reply comes too early."""
    places = {message: place for place, (message, _) in enumerate(links) if message}
    if all(places.get(parent, place) <= place or parent == message for place, (message, parent) in enumerate(links)):
        return range(len(links))
    threads = Threads()
    for message, parent in links:
        if message:
            threads.add(message, parent)
    for message, _ in links:
        threads.root(message)
    return sorted(range(len(links)), key=lambda place: threads.depths.get(links[place][0], 0))


def is_edited_chat(links: Sequence[Link], speakers: Sequence[str | None]) -> bool:
    """Whether this is a chat with a model that forks where a question was edited or an answer made again.

    In a forum or a ticket every reply was really said, and so it is where only the answers have a parent.
    """
    ids, speakers = {message for message, _ in links}, [speaker and plain_word(speaker) for speaker in speakers]
    if len(ids) < len(links) or not CHAT_ROLES.issuperset(speakers):
        return False
    children: dict[str, list[str | None]] = {}
    for (_, parent), speaker in zip(links, speakers, strict=True):
        children.setdefault(parent if parent in ids else "", []).append(speaker)
    linked = {speaker for parent, names in children.items() if parent for speaker in names if speaker}
    forks = [names for names in children.values() if len(names) > 1]
    forks = [[name for name in names if name] or names for names in forks]
    return len(linked) > 1 and bool(forks) and all(len(set(names)) == 1 for names in forks)


def outranked(links: Sequence[Link], ranks: Sequence[object]) -> set[str]:
    """The messages that people ranked below another answer to the same message, and all that follows from them."""
    numbers = [int(text) if (text := link(rank)).isdecimal() and len(text) < 9 else None for rank in ranks]
    best: dict[str, int] = {}
    for (_, parent), number in zip(links, numbers, strict=True):
        if number is not None:
            best[parent] = min(number, best.get(parent, number))
    lost = set()
    for at in parents_first(links):
        message, parent = links[at]
        if parent in lost or (parent in best and numbers[at] != best[parent]):
            lost.add(message)
    return lost


def branch_to(leaf: str, links: Sequence[Link]) -> list[int]:
    """The places of the messages from the root down to this one."""
    places = {message: place for place, (message, _) in enumerate(links) if message}
    branch = []
    while leaf in places:
        branch.append(places.pop(leaf))
        leaf = links[branch[-1]][1]
    return branch[::-1]

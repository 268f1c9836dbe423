"""From turns to what takes one slot of a row: a turn or a sentence, in tokens. Free of torch and transformers."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .conversation import ConversationInput, Turn, read_turns
from .layout import Layout
from .own_words import Unread, own_words, with_shouting_marked
from .quotations import plain
from .sentences import split_sentences
from .sides import stated_sides
from .vocabulary import Vocabulary

RECENT_TURNS = 8  # how far back a repeat is recognised as a quotation
LONGEST_SENTENCE = 64  # tokens. Text with no full stops is read in pieces, or a mean would hide its sharp part
Pool = Sequence[ConversationInput]  # conversations that are tokenised and batched together
SidesOf = Callable[[ConversationInput, Sequence[Turn]], Sequence[bool | None]]  # whether each turn is the customer's


class Unit(NamedTuple):
    """What takes one slot of a row: a turn, or with `unit="sentence"` one of its sentences."""

    turn: Turn
    text: str
    ids: list[int]
    speaker: int
    side: bool | None
    unread: Sequence[Unread] = ()  # of the whole turn


@dataclass
class History:
    """What reading a turn needs to know of those before it."""

    speakers: dict[str | tuple[str, int], int] = field(default_factory=dict)
    recent: list[tuple[int, str]] = field(default_factory=list)  # speakers and their `plain` texts

    def number(self, turn: Turn) -> int:
        """Speakers are numbered as they appear, in any letter case. Turns with none alternate between two."""
        key = ("unnamed", turn.position % 2) if turn.speaker is None else str(turn.speaker).strip().casefold()
        return self.speakers.setdefault(key, len(self.speakers))

    def read(self, layout: Layout, turn: Turn, side: bool | None) -> list[Unit]:
        """The turn's units, as yet without tokens."""
        speaker = self.number(turn)
        others = [text for theirs, text in self.recent if theirs != speaker]
        parts, unread = own_words(layout, turn.text, side is False, others)
        if layout.skip_quotes:
            self.recent = [*self.recent, (speaker, plain(turn.text))][-RECENT_TURNS:]
        if layout.unit == "sentence":
            texts = [sentence for part in parts for sentence in split_sentences(part)] or [""]
        else:
            texts = ["\n".join(parts)]
        return [Unit(turn, text, [], speaker, side, unread) for text in texts]


def read_units(
    layout: Layout, vocabulary: Vocabulary, pool: Pool, sides_of: SidesOf = stated_sides
) -> list[list[Unit]]:
    """Each conversation's units. HAN needs every side decided, by a guess if need be, and so gives `customer_turns`."""
    return split_turns(layout, vocabulary, [(x, read_turns(x), History()) for x in pool], sides_of)


def split_turns(
    layout: Layout,
    vocabulary: Vocabulary,
    conversations: Sequence[tuple[ConversationInput, Sequence[Turn], History]],
    sides_of: SidesOf = stated_sides,
) -> list[list[Unit]]:
    """The units of these turns of each conversation, tokenised all at once."""
    longest, read = layout.longest_turn, []
    for number, (conversation, turns, history) in enumerate(conversations):
        sides = sides_of(conversation, turns) if layout.speaker_marks == "side" else [None] * len(turns)
        for turn, side in zip(turns, sides, strict=True):
            read += [(number, unit) for unit in history.read(layout, turn, side)]
    texts = [with_shouting_marked(unit.text) if layout.marks_shouting else unit.text for _, unit in read]
    units: list[list[Unit]] = [[] for _ in conversations]
    for (number, unit), ids in zip(read, vocabulary.encode(texts), strict=True):
        if layout.unit == "sentence":
            step = min(longest, LONGEST_SENTENCE)
            units[number] += [unit._replace(ids=ids[at : at + step]) for at in range(0, len(ids) or 1, step)]
            continue
        if len(ids) > longest:
            warnings.warn(f"A turn is longer than a row, so it is cut to its first {longest} tokens.", stacklevel=1)
        units[number].append(unit._replace(ids=ids))
    return units

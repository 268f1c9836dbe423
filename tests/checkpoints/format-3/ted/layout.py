"""Which turns go into which row: the two encodings, the window and its context. Free of torch and transformers."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .errors import InputError

SIDES = (True, False, None)  # what the three speaker tokens of "side" stand for: customer, agent, not stated
MIN_WINDOW = 16
DEFAULT_OVERLAP = 128
CHOICES: dict[str, tuple[object, ...]] = {
    "encoding": ("shared", "per_turn"),
    "context": ("past", "future", "both", "none"),
    "pooling": ("mean", "first_token"),
    "unit": ("turn", "sentence"),
    "speaker_marks": ("order", "side"),
    "skip_quotes": (False, True),
    "skip_pasted": (False, True),
    "marks_shouting": (False, True),
}
# The settings that say which words are read, and with how much context. A HAN that shares a TED's encoder has them too.
READING = ("skip_quotes", "skip_pasted", "longest_answer", "marks_shouting", "overlap")

Tokens = Sequence[list[int]]  # each turn's own token ids


class Piece(NamedTuple):
    """A turn, or the part of it that a row has room for."""

    turn: int
    ids: list[int]


class Row(NamedTuple):
    pieces: list[Piece]
    answers: range  # the turns that this row classifies; its other pieces are context


class Layout(NamedTuple):
    """The settings on which a tokenizer and a model must agree."""

    encoding: str
    context: str
    window: int
    pooling: str
    speaker_tokens: int
    unit: str = "turn"
    speaker_marks: str = "order"
    skip_quotes: bool = False
    skip_pasted: bool = False
    longest_answer: int = 0
    marks_shouting: bool = False
    overlap: int = DEFAULT_OVERLAP

    @classmethod
    def of(cls, owner: object) -> "Layout":
        """The layout of a config or a tokenizer."""
        return cls(**{name: getattr(owner, name) for name in cls._fields if hasattr(owner, name)})

    def to_numbers(self) -> list[int]:
        """The form in which the layout travels with every row, so that a model can refuse the wrong rows."""
        return [CHOICES[name].index(value) if name in CHOICES else value for name, value in self._asdict().items()]

    @classmethod
    def from_numbers(cls, numbers: Sequence[int]) -> "Layout":
        # The rows of earlier formats have fewer.
        values: dict[str, Any] = dict(zip(cls._fields, numbers, strict=False))
        return cls(**{name: CHOICES[name][value] if name in CHOICES else value for name, value in values.items()})

    def require_same(self, tokenizers: "Layout") -> None:
        differences = [
            f"{name}={theirs!r} where the model has {ours!r}"
            for name, ours, theirs in zip(self._fields, self, tokenizers, strict=True)
            if ours != theirs
        ]
        if differences:
            raise InputError(
                f"The tokenizer does not match the model: it has {', and '.join(differences)}. Use the tokenizer "
                "saved with the model, or `TedTokenizer.from_encoder(name, config=model.config)`."
            )

    @property
    def is_bare(self) -> bool:
        """The paper's baseline reads `<s> turn </s>`, with none of CUST's markers."""
        return self.context == "none" and self.pooling == "first_token"

    @property
    def grows(self) -> bool:
        """Whether no token of a row depends on a later turn, so that the row can be continued from a cache."""
        return (self.encoding, self.context) == ("shared", "past")

    @property
    def markers_per_turn(self) -> int:
        return (not self.is_bare) + (self.speaker_tokens > 0)

    @property
    def room(self) -> int:
        """Tokens in a row for turns and their markers: all but `<s>`, and for `per_turn` `</s>` and two `[SEP]`."""
        return self.window - (1 if self.encoding == "shared" else 2 if self.is_bare else 4)

    @property
    def longest_turn(self) -> int:
        return self.room - self.markers_per_turn

    def rows(self, tokens: Tokens, start: int = 0) -> Iterator[Row]:
        """Rows that answer for each turn from `start` on exactly once."""
        if self.encoding == "per_turn":
            for current in range(start, len(tokens)):
                yield self._around(tokens, current)
            return
        while start < len(tokens):
            row = self._window(tokens, start)
            yield row
            start = row.answers.stop

    def _whole(self, tokens: Tokens, turn: int) -> Piece:
        return Piece(turn, tokens[turn][: self.longest_turn])

    def _size(self, piece: Piece) -> int:
        return len(piece.ids) + self.markers_per_turn

    def _around(self, tokens: Tokens, current: int) -> Row:
        """The current turn and its nearest whole turns. A side ends at its first turn that does not fit."""
        pieces = [self._whole(tokens, current)]
        free = self.room - self._size(pieces[0])
        steps = {"past": [-1], "future": [1], "both": [-1, 1], "none": []}[self.context]
        distance = 1
        while steps:
            for step in tuple(steps):
                turn = current + step * distance
                if 0 <= turn < len(tokens) and len(tokens[turn]) + self.markers_per_turn <= free:
                    pieces.append(Piece(turn, tokens[turn]))
                    free -= self._size(pieces[-1])
                else:
                    steps.remove(step)
            distance += 1
        return Row(sorted(pieces), range(current, current + 1))

    def _window(self, tokens: Tokens, start: int) -> Row:
        """The window whose first answer is `start`. With past context, nothing here looks at a later turn to place
        an earlier one, which is what lets a live conversation agree with a finished one."""
        overlap = min(self.overlap, self.window // 4)
        first = self._whole(tokens, start)
        pieces = [*self._context(tokens, start, -1, min(overlap, self.room - self._size(first))), first]
        free = self.room - sum(map(self._size, pieces))
        stop = start + 1
        while stop < len(tokens) and len(tokens[stop]) + self.markers_per_turn <= free:
            pieces.append(Piece(stop, tokens[stop]))
            free -= self._size(pieces[-1])
            stop += 1
        if self.context == "both" and stop < len(tokens):
            # The last turns become context, and are answered by the next window, which sees their future.
            while stop - start > 1 and free < overlap:
                free += self._size(pieces.pop())
                stop -= 1
            pieces += self._context(tokens, stop - 1, 1, free)
        return Row(pieces, range(start, stop))

    def _context(self, tokens: Tokens, anchor: int, step: int, free: int) -> list[Piece]:
        """Whole turns on one side of `anchor`, or the near end of its neighbour where that alone is too long."""
        pieces: list[Piece] = []
        turn = anchor + step
        while 0 <= turn < len(tokens) and (fits := free - self.markers_per_turn) >= 0:
            ids = tokens[turn]
            if len(ids) > fits:
                if not pieces and fits:
                    pieces.append(Piece(turn, ids[-fits:] if step < 0 else ids[:fits]))
                break
            pieces.append(Piece(turn, ids))
            free = fits - len(ids)
            turn += step
        return sorted(pieces)

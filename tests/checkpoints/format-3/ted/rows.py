"""Writing a row: the markers around its turns, and which token belongs to which. Free of torch and transformers."""

from collections.abc import Iterable, Mapping, Sequence

from .layout import SIDES, Layout, Row, Tokens
from .units import Unit
from .vocabulary import Vocabulary

IGNORED = -100  # in `labels`: no loss here
# The fields of a row besides `input_ids`, and what each is padded with.
ROW_PADDING = {"attention_mask": 0, "turn_ids": -1, "pooling_mask": 0, "speaker_ids": -1, "turn_index": -1}
Fields = Mapping[str, Sequence[int]]  # one row, not yet padded


def write_row(layout: Layout, vocabulary: Vocabulary, row: Row, units: Sequence[Unit]) -> Fields:
    """Put the markers around a row's turns: the paper's CUST, equation 1.

    shared:   `<s> u1 [TURN] u2 [TURN] u3 [TURN]`
    per_turn: `<s> u1 [TURN] [SEP] u2 [TURN] [SEP] u3 [TURN] </s>`, where u2 is the current turn
    """
    tokens, per_turn, slots = vocabulary.settings, layout.encoding == "per_turn", []
    turn_end = [] if layout.is_bare or tokens.turn is None else [tokens.turn]
    for turn, text in row.pieces:
        before, after = [], turn_end
        if tokens.speakers:
            mark = SIDES.index(units[turn].side) if layout.speaker_marks == "side" else units[turn].speaker
            before = [tokens.speakers[min(mark, len(tokens.speakers) - 1)]]
        if per_turn and turn in row.answers and not layout.is_bare:
            before, after = [tokens.separator, *before], [*after, tokens.separator]
        slots.append((before, text, after))
    return token_fields(tokens.start, slots, [tokens.separator] if per_turn else []) | {
        "speaker_ids": [units[turn].speaker for turn, _ in row.pieces],
        "turn_index": [units[turn].turn.position if turn in row.answers else -1 for turn, _ in row.pieces],
    }


def token_fields(start: int, slots: Iterable[Tokens], end: Sequence[int] = ()) -> dict[str, list[int]]:
    """The fields with an entry for each token. A slot is the markers before its text, the text, and those after."""
    ids, turn_ids, pooled = [start], [-1], [0]
    for slot, (before, text, after) in enumerate(slots):
        ids += before + text + after
        turn_ids += [slot] * (len(ids) - len(turn_ids))
        averaged = len(text or after[:1])  # an empty turn takes the vector of its [TURN]
        pooled += [0] * len(before) + [1] * averaged + [0] * (len(text) + len(after) - averaged)
    return {
        "input_ids": [*ids, *end],
        "attention_mask": [1] * (len(ids) + len(end)),
        "turn_ids": turn_ids + [-1] * len(end),
        "pooling_mask": pooled + [0] * len(end),
    }

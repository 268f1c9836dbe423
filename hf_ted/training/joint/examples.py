"""A chat as one example: its rows, how its sentences make turns, and its targets with their weights."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
import torch

from ...data.splits import has_ratings
from ...models.batching import pad_columns
from ...models.conversation import Conversation, ConversationInput, Turn
from ...models.criteria import histogram
from ...models.layout import Layout
from ...models.rows import ROW_PADDING, Fields, write_row
from ...models.sides import customer_turns, stated_sides
from ...models.tokenization_base import vocabulary_of
from ...models.units import Unit, read_units
from .pair import Pair

LONGEST_EXAMPLE = 2048  # tokens, which bounds the memory of a step
POOL = 256  # chats tokenised at once


class Example(NamedTuple):
    rows: list[Fields]
    sentences_by_turn: list[int]
    sides: list[tuple[bool, int]]  # each run of one side: whether it is the customer's, and its sentences
    targets: dict[str, np.ndarray]  # "labels", "signals" and "ratings" as probabilities, and a weight for each

    @property
    def tokens(self) -> int:
        return sum(len(row["input_ids"]) for row in self.rows)


def examples_of(pair: Pair, chats: Sequence[Conversation], taught_signals: Collection[str]) -> list[Example]:
    """A turn's list of signals is a full answer for the `taught_signals`, and says nothing of the others."""
    layout, vocabulary, examples = Layout.of(pair.ted.config), vocabulary_of(pair.tokenizer), []
    for first in range(0, len(chats), POOL):
        pool = chats[first : first + POOL]
        for chat, units in zip(pool, read_units(layout, vocabulary, pool, _sides), strict=True):
            for number, part in enumerate(_parts(units)):
                turns = [list(alike) for _, alike in groupby(part, lambda unit: unit.turn.position)]
                targets = _turn_targets(pair, [units[0].turn for units in turns], taught_signals)
                examples.append(
                    Example(
                        [write_row(layout, vocabulary, row, part) for row in layout.rows([x.ids for x in part])],
                        list(map(len, turns)),
                        [(side, len(list(alike))) for side, alike in groupby(bool(unit.side) for unit in part)],
                        targets | _rating_targets(pair, {} if number else chat),
                    )
                )
    return examples


def _sides(chat: Any, turns: Sequence[Turn]) -> list[bool] | list[bool | None]:
    """HAN needs every side decided. TED alone must also learn to read speakers whose side is not stated."""
    return customer_turns(chat, turns) if has_ratings(chat) else stated_sides(chat, turns)


def _parts(units: Sequence[Unit]) -> Iterator[Sequence[Unit]]:
    """A chat whole, or first its start and end, which have its ratings, and then its middle in pieces."""
    ends = list(accumulate(len(unit.ids) + 2 for unit in units))
    if not units or ends[-1] <= LONGEST_EXAMPLE:
        yield from [units] * bool(units)
        return
    start, stop = np.searchsorted(ends, [LONGEST_EXAMPLE // 4, ends[-1] - LONGEST_EXAMPLE * 3 // 4])
    yield [*units[:start], *units[stop:]]
    for _, numbers in groupby(range(start, stop), lambda number: (ends[number] - ends[start]) // LONGEST_EXAMPLE):
        yield [units[number] for number in numbers]


def _turn_targets(pair: Pair, turns: Sequence[Turn], taught_signals: Collection[str]) -> dict[str, np.ndarray]:
    names, signals = list(pair.ted.config.label2id), pair.ted.config.signals or []
    answers: list[Any] = [turn.signals for turn in turns]
    labels = np.array([[turn.label == name for name in names] for turn in turns], np.float32)
    present = [[name in (answer or ()) for name in signals] for answer in answers]
    known = np.outer([answer is not None for answer in answers], [name in taught_signals for name in signals])
    return {
        "labels": labels,
        "labels_weight": labels.sum(1),
        "signals": np.array(present, np.float32),
        "signals_weight": known.astype(np.float32),
    }


def _rating_targets(pair: Pair, chat: ConversationInput) -> dict[str, np.ndarray]:
    criteria = pair.han.config.criteria
    shares = np.zeros((1, len(criteria), max(map(len, criteria.values()))), np.float32)
    for row, (name, scale) in zip(shares[0], criteria.items(), strict=True):
        row[: len(scale)] = histogram(chat, name, scale) or 0
    return {"ratings": shares, "ratings_weight": np.asarray(shares.any(-1), np.float32)}


def collate(padding_id: int, examples: Sequence[Example]) -> dict[str, Any]:
    """The arguments of `JointModel`. The masks are numpy arrays, so that the Trainer leaves them on the host.

    Returns:
        rows: TED's, of all the chats
        slots, turns `[sentences]`: each sentence's place among the rows' slots end to end, and its turn
    """
    fields = [row for example in examples for row in example.rows]
    rows = pad_columns(
        {name: [x[name] for x in fields] for name in fields[0]}, {"input_ids": padding_id, **ROW_PADDING}
    )
    sentences = np.concatenate([example.sentences_by_turn for example in examples])
    is_customer, lengths = np.array([side for example in examples for side in example.sides]).T
    runs = np.array([len(example.sides) for example in examples])
    return {
        "rows": {name: torch.from_numpy(values) for name, values in rows.items()},
        "slots": torch.from_numpy(np.flatnonzero(rows["turn_index"] >= 0)),
        "turns": torch.from_numpy(np.arange(len(sentences)).repeat(sentences)),
        "masks": {
            "turns": sentences,
            "sentence_mask": np.arange(lengths.max()) < lengths[:, None],
            "is_customer": is_customer.astype(bool),
            "turn_mask": np.arange(runs.max()) < runs[:, None],
        },
        "targets": {
            name: torch.from_numpy(np.concatenate([example.targets[name] for example in examples]))
            for name in examples[0].targets
        },
    }

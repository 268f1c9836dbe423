"""Rows that the server has seen. A chat's next request has the same rows, but for a longer last one.

A row seen whole is not computed again, and of a row that has grown only the new tokens are encoded. The cache knows
nothing of conversations or clients: its keys are digests of token ids.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import accumulate

import numpy as np
import torch
from cachetools import LRUCache
from torch.nn.utils.rnn import pad_sequence

from ...models.batching import Arrays, length_groups
from ...models.encoder_routes import EncoderCache
from ...models.runner import Pass, Runner
from .output_ring import OutputRing

SLOT_FIELDS = ("speaker_ids", "turn_index")  # the other fields have an entry for each token
LOOKAHEAD = 16  # batches. The predictor hands over so many at once, since the work in them may be little


class CachingRunner(Runner[np.ndarray]):
    """Stands before a model's own runner. For one thread.

    Args:
        names: Of the outputs for a row that are to be kept.
        grows: As in `Layout`.
    """

    def __init__(self, runner: Runner, cache_bytes: int, names: Sequence[str], grows: bool = False) -> None:
        self.runner, self.names = runner, names
        self.ends: list[int] = []  # of each output, in the array that keeps them side by side
        self.batch_tokens, self.max_padding = LOOKAHEAD * runner.batch_tokens, float("inf")
        # Apart, so that the large state of a row which has stopped growing ages, while its outputs are still in use.
        state_bytes = cache_bytes * 7 // 8 if grows else 0
        self.states: LRUCache[bytes, EncoderCache] = LRUCache(state_bytes, _state_size)
        self.outputs = OutputRing(cache_bytes - state_bytes)

    def run(self, name: Pass, batch: Arrays, cache: None = None) -> Arrays:
        if name == "score_sentences":
            return {output: self.runner.to_host(x)() for output, x in self.runner.run(name, batch).items()}
        answers = self._answers(name, batch)
        if name == "encode_rows":
            return {"vectors": np.concatenate(answers)}
        return dict(zip(self.names, np.split(answers, self.ends[:-1], -1), strict=True))

    def computing(self) -> AbstractContextManager[None]:
        return self.runner.computing()

    def is_out_of_memory(self, error: Exception) -> bool:
        return self.runner.is_out_of_memory(error)

    def _answers(self, name: Pass, batch: Arrays) -> np.ndarray:
        """`[rows, slots, width]`."""
        rows = [_trimmed(batch, [number]) for number in range(len(batch["input_ids"]))]
        keys = [hashlib.sha256(b"".join(x.tobytes() for x in row.values())).digest() for row in rows]
        found = {key: output for key in keys if (output := self.outputs.get(key)) is not None}
        missing = list({key: number for number, key in enumerate(keys) if key not in found}.values())
        states = {number: self._take_state(rows[number]) for number in missing}
        new_tokens = [rows[number]["input_ids"].size - states[number][1].length for number in missing]
        for places in length_groups(new_tokens, self.batch_tokens // LOOKAHEAD, self.runner.max_padding):
            group = [missing[place] for place in places]
            caches = [states[number][1] for number in group] if self.states.maxsize else None
            outputs = self.runner.run(name, _trimmed(batch, group), caches)
            parts = [self.runner.to_host(outputs[kept])() for kept in self.names]
            self.ends = list(accumulate(part.shape[-1] for part in parts))
            joined = np.concatenate(parts, -1).reshape(len(group), -1, self.ends[-1])
            for number, output in zip(group, joined, strict=True):
                found[keys[number]] = output[: _slots(rows[number])]
                self.outputs.put(keys[number], found[keys[number]])
                key, state = states.pop(number)
                if 0 < _state_size(state) <= self.states.maxsize:
                    self.states[key] = state
        return pad_sequence([torch.from_numpy(found[key]) for key in keys], batch_first=True).numpy()

    def _take_state(self, row: Arrays) -> tuple[bytes, EncoderCache]:
        """The key under which to keep the row's state, and the state of its longest known start, which is used up."""
        if not self.states.maxsize:
            return b"", EncoderCache()
        *starts, whole = _digests_by_slot(row)
        known = next((key for key in reversed(starts) if key in self.states), None)
        return whole, EncoderCache() if known is None else self.states.pop(known)


def _trimmed(batch: Arrays, numbers: list[int]) -> Arrays:
    """Some rows of a batch, with no more padding than they need."""
    rows = {name: array[numbers] for name, array in batch.items()}
    tokens, slots = rows["attention_mask"].sum(1).max(), _slots(rows)
    return {name: array[:, : slots if name in SLOT_FIELDS else tokens] for name, array in rows.items()}


def _slots(rows: Arrays) -> int:
    return int(rows["turn_ids"].max()) + 1 if "turn_ids" in rows else 1


def _digests_by_slot(row: Arrays) -> Iterator[bytes]:
    """Of the row up to the end of each slot."""
    digest, tokens = hashlib.sha256(), np.stack([row["input_ids"][0], row["turn_ids"][0]], 1)
    for part in np.split(tokens, np.flatnonzero(np.diff(tokens[:, 1])) + 1):
        digest.update(part.tobytes())
        yield digest.digest()


def _state_size(state: EncoderCache) -> int:
    return sum(x.nbytes for x in (*state.keys.values(), *state.values.values(), *state.outputs))

"""What a predictor asks of the arithmetic, which is all that an export replaces. Free of torch and transformers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from .batching import Arrays

Later = Callable[[], np.ndarray]  # waits for the device, if need be
Output = TypeVar("Output")
Pass = Literal["classify_rows", "encode_rows", "score_sentences"]


class Runner(Generic[Output]):
    """The arithmetic. It takes numpy arrays, and gives arrays of any kind that `take` and `to_host` know."""

    batch_tokens = 1024  # a CPU is quickest while a batch stays in its cache
    max_padding: float = 64  # in a batch: on a CPU, one more pass costs about as much as so many tokens
    continues_sentences = False  # whether "encode_rows" takes what `new_cache` gives, as "classify_rows" does
    is_async = False  # whether a step returns before it is done, which leaves the host free for the next pool

    def run(self, name: Pass, batch: Arrays, cache: Any = None) -> Mapping[str, Output]:
        """One pass through the model, whose inputs have the names that the torch model gives them.

        TED's "classify_rows" gives `logits`, `slot_vectors`, `turn_vectors` and any `signal_logits`. HAN's
        "encode_rows" gives `vectors`, and its "score_sentences" what the model's method of that name does.
        """
        raise NotImplementedError

    def new_cache(self) -> object:
        """What "classify_rows" may keep of a growing row; it also takes a list, one for each row of its batch.

        With None, a live conversation's row is read again.
        """
        return None

    def computing(self) -> AbstractContextManager[None]:
        """Stands around all the steps of a pool."""
        return nullcontext()

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError)

    def take(self, parts: Sequence[Any], order: np.ndarray) -> Any:
        return np.concatenate(parts)[order]

    def to_host(self, output: Any) -> Later:
        return lambda: output

"""Taking any number of conversations through a predictor, a pool at a time. Free of torch and transformers."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .conversation import (
    ConversationInput,
    Inputs,
    as_conversations,
    read_turns,
)
from .runner import Runner
from .units import Pool

# A pool is tokenised at once and sorted by length. Larger pools pad less; these limits keep memory flat.
POOL_CONVERSATIONS = 1024
POOL_CHARACTERS = 200_000
FIRST_STREAMED_POOL = 8


class Steps(NamedTuple):
    """A predictor's three steps, with their options bound."""

    prepare: Callable[[Pool], Any]
    start: Callable[[Any], Any]
    finish: Callable[[Any], list[Any]]


def answer(inputs: Inputs, steps: Steps, runner: Runner) -> Any:
    """One result for one conversation, a list for a list or a column of them, an iterator for an iterator."""
    conversations, single = as_conversations(inputs)
    streamed = not hasattr(inputs, "__len__")
    results = answer_pools(pools_of(conversations, streamed, runner), steps, runner.is_async)
    if not single:
        return results if streamed else list(results)
    # An exhausted stream held no conversation, which is not the same as an empty one.
    return result if (result := next(results)) or not streamed else []


def pools_of(conversations: Iterator[ConversationInput], streamed: bool, runner: Runner) -> Iterator[Pool]:
    size, most_characters = FIRST_STREAMED_POOL if streamed else POOL_CONVERSATIONS, 8 * runner.batch_tokens
    pool: list[ConversationInput] = []
    characters = 0
    for conversation in conversations:
        pool.append(list(conversation) if isinstance(conversation, Iterator) else conversation)
        characters += sum(len(turn.text) + 1 for turn in read_turns(pool[-1]))
        if len(pool) == size or characters >= max(POOL_CHARACTERS, most_characters):
            yield pool
            pool, characters, size = [], 0, min(2 * size, POOL_CONVERSATIONS)
    if pool:
        yield pool


def answer_pools(pools: Iterator[Pool], steps: Steps, overlap: bool) -> Iterator[Any]:
    """With `overlap`, the device works on a pool while the host finishes the one before and prepares the next."""
    started = (steps.start(steps.prepare(pool)) for pool in pools)
    current = next(started, None)
    while current is not None:
        try:
            following = next(started, None) if overlap else None
        except Exception:
            yield from steps.finish(current)  # a bad conversation loses none of the pool before it
            raise
        yield from steps.finish(current)
        current = following if overlap else next(started, None)

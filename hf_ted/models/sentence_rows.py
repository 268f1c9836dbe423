"""HAN's rows: each sentence alone, or in context as TED reads it. Free of torch and transformers."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from .batching import Arrays
from .conversation import ConversationInput, read_turns
from .layout import READING, SIDES, Layout, Tokens
from .rows import Fields, token_fields
from .sentences import split_sentences
from .sides import Customer, customer_turns
from .units import Pool, Unit, read_units
from .vocabulary import Vocabulary


class Sentence(NamedTuple):
    post: int  # the caller's index of the message that holds it
    text: str


class MergedTurn(NamedTuple):
    """Consecutive posts of one side: what HAN's paper calls a turn."""

    customer: bool
    sentences: list[Sentence]


class SentenceRows(NamedTuple):
    """A pool as HAN reads it."""

    conversations: Sequence[Sequence[MergedTurn]]
    rows: list[list[list[int]]]  # for each conversation, each sentence's tokens
    cut: set[str]  # the sentences that were too long


def merge_turns(conversation: ConversationInput, customer: Customer = None) -> list[MergedTurn]:
    """The turns and sentences that HAN reads, in the order of its attention weights."""
    posts = read_turns(conversation)
    turns: list[MergedTurn] = []
    for post, side in zip(posts, customer_turns(conversation, posts, customer), strict=True):
        if not turns or turns[-1].customer != side:
            turns.append(MergedTurn(side, []))
        # An empty post is one empty sentence: that the side spoke is still known.
        turns[-1].sentences.extend(Sentence(post.position, text) for text in split_sentences(post.text) or [""])
    return turns


def sentence_rows(vocabulary: Vocabulary, conversations: Sequence[Sequence[MergedTurn]]) -> SentenceRows:
    """Each sentence alone: `<s> sentence </s>`."""
    tokens = vocabulary.settings
    longest = (tokens.sentence_window or 512) - 2
    texts = [[text for turn in turns for _, text in turn.sentences] for turns in conversations]
    distinct = list({text for sentences in texts for text in sentences})
    ids = dict(zip(distinct, vocabulary.encode(distinct), strict=True))
    if cut := {text for text in distinct if len(ids[text]) > longest}:
        warnings.warn(f"A sentence is too long for the encoder, so it is cut to {longest} tokens.", stacklevel=1)
    rows = [[[tokens.start, *ids[text][:longest], tokens.separator] for text in sentences] for sentences in texts]
    return SentenceRows(conversations, rows, cut)


def context_layout(window: int, owner: object = None) -> Layout:
    """The layout of a TED whose encoder a HAN can share, reading the words that a config or tokenizer says."""
    reading = {name: getattr(owner, name) for name in READING if hasattr(owner, name)}
    return Layout("shared", "past", window, "mean", len(SIDES), "sentence", "side", **reading)


def layout_in_context(config: Any) -> Layout | None:
    """That of a HAN's config, or None where each sentence is read alone."""
    return None if config.window is None else context_layout(config.window, config)


def read_sentences(vocabulary: Vocabulary, pool: Pool, customer: Customer, layout: Layout | None) -> SentenceRows:
    """With a `layout` the sentences are to be read in context, and otherwise each in a row of its own."""
    if layout is None:
        return sentence_rows(vocabulary, [merge_turns(conversation, customer) for conversation in pool])
    sides_of = partial(customer_turns, customer=customer)
    return marked_sentences(vocabulary, read_units(layout, vocabulary, pool, sides_of))


def marked_sentences(vocabulary: Vocabulary, conversations: Sequence[Sequence[Unit]]) -> SentenceRows:
    """Each sentence between its side's token and `[TURN]`. `<s>` stands before the first, and so opens a new row."""
    tokens, merged, rows = vocabulary.settings, [], []
    for units in conversations:
        sides = groupby(units, key=lambda unit: bool(unit.side))
        merged.append([MergedTurn(side, [Sentence(x.turn.position, x.text) for x in alike]) for side, alike in sides])
        sentences: list[Any] = [[tokens.speakers[SIDES.index(unit.side)], *unit.ids, tokens.turn] for unit in units]
        rows.append([[tokens.start, *first] for first in sentences[:1]] + sentences[1:])
    return SentenceRows(merged, rows, set())


def context_rows(layout: Layout, sentences: Tokens) -> Iterator[Fields]:
    """The rows that TED would read, from the `marked_sentences` of whole conversations end to end."""
    start = sentences[0][0]
    opening = [number for number, ids in enumerate(sentences) if ids[0] == start]
    for first, stop in pairwise([*opening, len(sentences)]):
        marked = [sentences[first][1:], *sentences[first + 1 : stop]]
        for row in layout.rows([ids[1:-1] for ids in marked]):
            slots = [(marked[number][:1], text, marked[number][-1:]) for number, text in row.pieces]
            answered = [number if number in row.answers else -1 for number, _ in row.pieces]
            yield token_fields(start, slots) | {"turn_index": answered}


def encoder_rows(layout: Layout | None, sentences: Tokens) -> list[Fields]:
    if layout is None:
        return [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in sentences]
    return list(context_rows(layout, sentences))


def sentence_batches(
    layout: Layout | None, sentences: Tokens, batches_of: Callable[[list[Fields]], Iterable[tuple[list[int], Arrays]]]
) -> tuple[list[Arrays], np.ndarray]:
    """The batches for HAN's `encode_rows`, and where each sentence's vector stands among all their outputs."""
    batches, owners = [], []  # each output's row, or -1 for context and padding
    for group, batch in batches_of(encoder_rows(layout, sentences)):
        batches.append(batch)
        owners.append(np.where(batch["turn_index"] >= 0, np.array(group)[:, None], -1) if layout else np.array(group))
    return batches, np.concatenate(owners, axis=None).argsort(kind="stable")[-len(sentences) :]

"""Conversations to sentences, grouped into one turn for each run of posts by the same side."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from transformers import BatchEncoding

from .conversation import as_conversations, read_turns
from .encoders import load_encoder_config, position_limit
from .errors import InputError
from .ratings import Criteria, histogram
from .sentences import split_sentences
from .sides import customer_turns
from .tokenization_base import IGNORED, ConversationTokenizer


class Sentence(NamedTuple):
    post: int  # the caller's index of the message that holds it
    text: str


class Block(NamedTuple):
    """Consecutive posts of one side: what the paper calls a turn."""

    customer: bool
    sentences: list[Sentence]


class HanTokenizer(ConversationTokenizer):
    """An encoder's tokenizer that lays a conversation's sentences end to end.

    >>> tokenizer = HanTokenizer.from_encoder("google-bert/bert-base-uncased")
    >>> tokenizer.encode_conversations([["It broke. Help!", "Sorry."]], customer="A").sentence_turns
    [[0, 0, 1]]
    """

    row_marker = "sentence_turns"
    fill_values = {"sentence_lengths": 0, "sentence_turns": -1, "turn_sides": -1}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if "sentence_window" not in kwargs:
            raise InputError(
                "This is no HAN tokenizer. To start from a plain encoder, call `HanTokenizer.from_encoder`."
            )
        self.sentence_window = kwargs["sentence_window"]
        super().__init__(*args, **kwargs)

    @classmethod
    def from_encoder(
        cls, name_or_path: str | os.PathLike[str], *, hub_options: Mapping[str, Any] | None = None
    ) -> Self:
        """Wrap an encoder's tokenizer. `hub_options`, such as `revision` or `token`, go to `from_pretrained`."""
        hub_options = hub_options or {}
        window = min(512, position_limit(load_encoder_config(name_or_path, **hub_options)))
        return cls._wrap(name_or_path, hub_options, sentence_window=window)

    @staticmethod
    def split_conversation(conversation: Any, customer: str | Iterable[str] | None = None) -> list[Block]:
        """The turns and sentences that the model reads, in the order of its attention weights."""
        posts = read_turns(conversation)
        blocks: list[Block] = []
        for post, side in zip(posts, customer_turns(conversation, posts, customer), strict=True):
            if not blocks or blocks[-1].customer != side:
                blocks.append(Block(side, []))
            # An empty post is one empty sentence: that the side spoke is still known.
            blocks[-1].sentences.extend(Sentence(post.position, text) for text in split_sentences(post.text) or [""])
        return blocks

    def encode_conversations(
        self,
        conversations: Iterable[Any],
        *,
        criteria: Criteria | None = None,
        customer: str | Iterable[str] | None = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """One row for each conversation. Padded only when tensors are asked for, so it suits `Dataset.map`.

        Returns:
            input_ids `[conversations, tokens]`: the sentences end to end, each between start and separator tokens
            sentence_lengths, sentence_turns `[conversations, sentences]`
            turn_sides `[conversations, turns]`: 1 for the customer, 0 for the helpdesk
            labels `[conversations, criteria, widest scale]`: only with `criteria`. The raters' histogram, with zeros
                beyond a narrower scale, or -100 throughout for a criterion that the conversation lacks
        """
        given = list(as_conversations(conversations)[0])
        columns = self.encode_blocks([self.split_conversation(conversation, customer) for conversation in given])
        if criteria is not None:
            columns["labels"] = [_targets(conversation, criteria) for conversation in given]
        return self._finish(columns, return_tensors)

    def encode_blocks(self, conversations: list[list[Block]]) -> dict[str, list[Any]]:
        conversations = [blocks or [Block(True, [Sentence(0, "")])] for blocks in conversations]
        texts = [sentence.text for blocks in conversations for block in blocks for sentence in block.sentences]
        start, end, longest = self.cls_token_id, self.sep_token_id, self.sentence_window - 2
        all_tokens = self.text_to_ids(texts)
        if any(len(ids) > longest for ids in all_tokens):
            warnings.warn(f"A sentence is too long for the encoder, so it is cut to {longest} tokens.", stacklevel=1)
        tokens = iter(all_tokens)
        columns: dict[str, list[Any]] = {name: [] for name in ("input_ids", *self.fill_values)}
        for blocks in conversations:
            turns = [number for number, block in enumerate(blocks) for _ in block.sentences]
            sentences = [[start, *next(tokens)[:longest], end] for _ in turns]
            columns["input_ids"].append([token for sentence in sentences for token in sentence])
            columns["sentence_lengths"].append([len(sentence) for sentence in sentences])
            columns["sentence_turns"].append(turns)
            columns["turn_sides"].append([int(block.customer) for block in blocks])
        return columns


def _targets(conversation: Any, criteria: Criteria) -> list[list[float]]:
    if not isinstance(conversation, Mapping):
        raise InputError("With `criteria`, give whole records with their `ratings`. A list of turns has none to learn.")
    widest = max(map(len, criteria.values()))
    histograms = [histogram(conversation, name, scale) for name, scale in criteria.items()]
    return [shares + [0.0] * (widest - len(shares)) if shares else [float(IGNORED)] * widest for shares in histograms]

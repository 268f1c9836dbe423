"""Collators for the Trainer. They only pad: conversations become rows beforehand, in `Dataset.map`."""

from dataclasses import dataclass

from torch import Tensor

from .errors import InputError
from .tokenization_base import ConversationTokenizer


@dataclass
class RowCollator:
    tokenizer: ConversationTokenizer

    def __call__(self, rows: list[dict[str, object]]) -> dict[str, Tensor]:
        if self.tokenizer.row_marker not in rows[0]:
            raise InputError(
                f"The collator needs encoded rows but got the columns {list(rows[0])}. "
                "Map the dataset through `tokenizer(conversations)` first, where each is a list of turns."
            )
        return dict(self.tokenizer.pad(rows, return_tensors="pt"))


class TedCollator(RowCollator):
    """Pads the rows of `TedTokenizer.encode_conversations` into a batch.

    >>> from datasets import Dataset
    >>> from hf_ted import TedTokenizer
    >>> tokenizer = TedTokenizer.from_encoder("sentence-transformers/all-MiniLM-L6-v2")
    >>> rows = Dataset.from_dict(tokenizer.encode_conversations([["Hi!", "Go away."], ["Hello."]]).data)
    >>> TedCollator(tokenizer)(list(rows))["turn_index"].tolist()
    [[0, 1], [0, -1]]
    """


class HanCollator(RowCollator):
    """Pads the rows of `HanTokenizer.encode_conversations` into a batch.

    >>> from datasets import Dataset
    >>> from hf_ted import HanTokenizer
    >>> tokenizer = HanTokenizer.from_encoder("sentence-transformers/all-MiniLM-L6-v2")
    >>> rows = Dataset.from_dict(tokenizer.encode_conversations([["Hi!", "Go away."], ["Hello."]], customer="A").data)
    >>> HanCollator(tokenizer)(list(rows))["turn_sides"].tolist()
    [[1, 0], [1, -1]]
    """

"""Conversations to sentences, grouped into one turn for each run of posts by the same side."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from transformers import BatchEncoding

from .columns import Column, one_each, with_columns
from .conversation import Criteria, Inputs
from .encoder_loading import HubOptions, load_encoder_config, position_limit
from .errors import InputError
from .layout import READING, Layout
from .rating_targets import bare_scores, rating_targets
from .sentence_rows import MergedTurn, SentenceRows, context_layout, merge_turns, read_sentences, sentence_rows
from .sides import Customer
from .tokenization_base import ConversationTokenizer, speaker_token_names, vocabulary_of
from .units import Pool

if TYPE_CHECKING:
    # Saving copies the files named here. Between its saves, the Trainer pushes no code but the tokenizer's.
    from .modeling_han import HanForDialogueQuality  # noqa: F401


class HanTokenizer(ConversationTokenizer):
    """An encoder's tokenizer that lays a conversation's sentences end to end.

    >>> tokenizer = HanTokenizer.from_encoder("sentence-transformers/all-MiniLM-L6-v2")
    >>> tokenizer([["It broke. Help!", "Sorry."]], customer="A").sentence_turns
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
        self.speaker_tokens = kwargs.get("speaker_tokens", 0)
        for name in READING:
            setattr(self, name, kwargs.get(name, Layout._field_defaults[name]))
        super().__init__(*args, **kwargs)

    @classmethod
    def from_encoder(
        cls, name_or_path: str | os.PathLike[str], *, hub_options: HubOptions | None = None
    ) -> "HanTokenizer":
        """Wrap an encoder's tokenizer. `hub_options`, such as `revision` or `token`, go to `from_pretrained`."""
        hub_options = hub_options or {}
        window = min(512, position_limit(load_encoder_config(name_or_path, **hub_options)))
        return cls._wrap(name_or_path, hub_options, sentence_window=window)

    @classmethod
    def from_ted(cls, tokenizer: ConversationTokenizer) -> "HanTokenizer":
        """For `HanForDialogueQuality.from_ted`: the vocabulary and the markers of that TED's tokenizer."""
        han = cls(
            tokenizer_object=tokenizer.backend_tokenizer,
            **{name: str(token) for name, token in tokenizer.special_tokens_map.items() if name != "turn_token"},
            extra_special_tokens={"turn_token": tokenizer.turn_token},
            names_emoji=tokenizer.init_kwargs.get("names_emoji", False),
            sentence_window=tokenizer.window,
            speaker_tokens=tokenizer.speaker_tokens,
            **{name: getattr(tokenizer, name) for name in READING},
        )
        han.add_special_tokens({"extra_special_tokens": speaker_token_names(tokenizer.speaker_tokens)})
        return han

    split_conversation = staticmethod(merge_turns)

    def encode_conversations(
        self,
        conversations: Inputs,
        *,
        labels: Column = None,
        speakers: Column = None,
        criteria: Criteria | None = None,
        customer: Customer = None,
        max_length: int | None = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """One row for each conversation. Padded only when tensors are asked for, so it suits `Dataset.map`.

        Args:
            labels: In place of the records' `ratings`, each conversation's score or class, a list of several raters',
                or a dict of these by criterion.
            speakers: For each conversation a list with an entry for each turn.
            criteria: The model's. It is needed for all ratings but one number for each conversation.

        Returns:
            input_ids `[conversations, tokens]`: the sentences end to end, each between two markers
            sentence_lengths, sentence_turns `[conversations, sentences]`
            turn_sides `[conversations, turns]`: 1 for the customer, 0 for the helpdesk
            labels `[conversations, criteria, widest scale]`: only with `criteria`. The raters' histogram, with zeros
                beyond a narrower scale, or -100 throughout for a criterion that the conversation lacks. With only
                `labels` it is `[conversations]`, the numbers as given, which the model places on its scale
        """
        if max_length is not None and max_length < self.sentence_window:
            raise InputError("HAN reads a conversation whole, sentence by sentence. Leave out `max_length=`.")
        given, single = with_columns(conversations, speakers=speakers)
        columns = self._end_to_end(self._read(given, customer))
        entries = None if labels is None else one_each("labels", labels, len(given), single)
        if criteria is not None:
            columns["labels"] = rating_targets(given, criteria, entries)
        elif entries is not None:
            columns["labels"] = bare_scores(entries)
        return self._finish(columns, return_tensors)

    def encode_blocks(self, conversations: list[list[MergedTurn]]) -> dict[str, Sequence[object]]:
        """For the pipeline that a checkpoint of format 1 carries."""
        return self._end_to_end(sentence_rows(vocabulary_of(self), conversations))

    def _read(self, pool: Pool, customer: Customer = None) -> SentenceRows:
        layout = context_layout(self.sentence_window, self) if self.speaker_tokens else None
        return read_sentences(vocabulary_of(self), pool, customer, layout)

    def _end_to_end(self, read: SentenceRows) -> dict[str, Sequence[object]]:
        blank = self._read([[{"speaker": "customer", "text": ""}]])  # stands in for a conversation with no turns
        conversations = [turns or blank.conversations[0] for turns in read.conversations]
        rows = [sentences or blank.rows[0] for sentences in read.rows]
        return {
            "input_ids": [[token for sentence in sentences for token in sentence] for sentences in rows],
            "sentence_lengths": [[len(sentence) for sentence in sentences] for sentences in rows],
            "sentence_turns": [[n for n, turn in enumerate(turns) for _ in turn.sentences] for turns in conversations],
            "turn_sides": [[int(turn.customer) for turn in turns] for turns in conversations],
        }

"""Conversations to rows of tokens, with `[TURN]` after each turn, and their targets."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from transformers import BatchEncoding

from .configuration_ted import TedConfig
from .conversation import ConversationInput, Inputs, Turn, as_conversations, name_of
from .encoder_loading import HubOptions, load_encoder_config
from .errors import InputError
from .layout import Layout
from .rows import IGNORED, ROW_PADDING, write_row
from .tokenization_base import ConversationTokenizer, speaker_token_names, vocabulary_of
from .units import read_units


class TurnLocation(NamedTuple):
    """`logits[row, slot]` answers for item `turn` of the caller's conversation number `conversation`."""

    conversation: int
    turn: int
    row: int
    slot: int


class TedTokenizer(ConversationTokenizer):
    """An encoder's tokenizer with `[TURN]` added.

    >>> tokenizer = TedTokenizer.from_encoder("sentence-transformers/all-MiniLM-L6-v2")
    >>> tokenizer.decode(tokenizer.encode_conversations([["Hi!", "Go away."]]).input_ids[0])
    '[CLS] hi! [TURN] go away. [TURN]'
    """

    row_marker = "turn_ids"
    fill_values = {**ROW_PADDING, "labels": IGNORED, "signal_bits": IGNORED, "target_probabilities": 0.0}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if missing := [name for name in Layout._fields if name not in kwargs and name not in Layout._field_defaults]:
            raise InputError(
                f"These are not a TED tokenizer's files: they name no {missing[0]}. "
                "To start from a plain encoder, call `TedTokenizer.from_encoder`."
            )
        for name in Layout._fields:
            setattr(self, name, {**Layout._field_defaults, **kwargs}[name])
        super().__init__(*args, **kwargs)

    @classmethod
    def from_encoder(
        cls,
        name_or_path: str | os.PathLike[str],
        *,
        config: TedConfig | None = None,
        hub_options: HubOptions | None = None,
        **settings: Any,
    ) -> "TedTokenizer":
        """Wrap an encoder's tokenizer.

        Args:
            config: A `TedConfig` to agree with.
            hub_options: Passed to `from_pretrained`, such as `revision`, `token` or `cache_dir`.
            settings: `encoding`, `context`, `window`, `pooling`, `speaker_tokens`, `speaker_marks`, `unit` and
                those that say which words are read, such as `skip_quotes`, as in `TedConfig`.
        """
        if unknown := settings.keys() - set(Layout._fields):
            raise InputError(f"The tokenizer has no setting {min(unknown)!r}, only {', '.join(Layout._fields)}.")
        hub_options = hub_options or {}
        if config is None:
            config = TedConfig(text_config=load_encoder_config(name_or_path, **hub_options), turn_layers=0, **settings)
        else:
            Layout.of(config).require_same(Layout.of(config)._replace(**settings))
        layout = Layout.of(config)
        tokenizer = cls._wrap(
            name_or_path,
            hub_options,
            extra_special_tokens={"turn_token": "[TURN]"},
            model_max_length=layout.window,
            **layout._asdict(),
        )
        if layout.speaker_tokens:
            tokenizer.add_special_tokens({"extra_special_tokens": speaker_token_names(layout.speaker_tokens)})
        return tokenizer

    @property
    def speaker_token_ids(self) -> list[int]:
        return self.convert_tokens_to_ids(speaker_token_names(self.speaker_tokens))

    def encode_conversations(
        self,
        conversations: Inputs,
        *,
        label2id: Mapping[str, int] | None = None,
        signals: Sequence[str] | None = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """The rows of a list of conversations. Padded only when tensors are asked for, so it suits `Dataset.map`.

        Returns:
            input_ids, attention_mask `[rows, tokens]`
            turn_ids `[rows, tokens]`: the slot of each token's turn, -1 outside any turn
            pooling_mask `[rows, tokens]`: the tokens that are averaged into turn vectors
            speaker_ids `[rows, turns]`
            turn_index `[rows, turns]`: the caller's index of the turn, -1 where the row does not answer for it
            conversation_index `[rows]`
            layout `[rows, settings]`: the tokenizer's settings, which the model checks
            labels `[rows, turns]`: only with `label2id`; -100 for context and for turns with no label
            signal_bits `[rows, turns]`: only with `signals`. Bit n is set for the n-th; -100 as in `labels`

        With `unit="sentence"` a slot holds a sentence, and a turn's targets stand at its last slot in a row.
        """
        given = list(as_conversations(conversations)[0])
        layout, vocabulary = Layout.of(self), vocabulary_of(self)
        numbers = layout.to_numbers()
        targets: dict[str, Callable[[Turn, ConversationInput], int]] = {}
        if label2id is not None:
            targets["labels"] = partial(_label_id, label2id)
        if signals is not None:
            targets["signal_bits"] = partial(_signal_bits, signals)
        names = ("input_ids", *ROW_PADDING, "layout", "conversation_index", *targets)
        columns: dict[str, list[object]] = {name: [] for name in names}
        for number, units in enumerate(read_units(layout, vocabulary, given)):
            for row in layout.rows([unit.ids for unit in units]):
                for name, values in write_row(layout, vocabulary, row, units).items():
                    columns[name].append(values)
                columns["layout"].append(numbers)
                columns["conversation_index"].append(number)
                last = {units[place].turn.position: place for place in row.answers}.values() if targets else ()
                for name, target in targets.items():
                    columns[name].append(
                        [target(units[t].turn, given[number]) if t in last else IGNORED for t, _ in row.pieces]
                    )
        return self._finish(columns, return_tensors)

    def turn_tokens(self, turns: Sequence[Turn]) -> list[list[int]]:
        """For the pipeline that a checkpoint of format 1 carries."""
        return self.text_to_ids([turn.text for turn in turns])

    @staticmethod
    def locate_turns(rows: Mapping[str, Any]) -> list[TurnLocation]:
        """Where the logits of each turn stand, in the order of the conversations and their turns.

        With `unit="sentence"` a turn has a location for each of its sentences.
        """
        owners, indices = (
            values.tolist() if hasattr(values, "tolist") else values
            for values in (rows["conversation_index"], rows["turn_index"])
        )
        return [
            TurnLocation(owner, turn, row, slot)
            for row, (owner, turns) in enumerate(zip(owners, indices, strict=True))
            for slot, turn in enumerate(turns)
            if turn >= 0
        ]


def _signal_bits(names: Sequence[str], turn: Turn, conversation: ConversationInput) -> int:
    if turn.signals is None:
        return IGNORED
    if not isinstance(turn.signals, list | tuple | set) or any(name not in names for name in turn.signals):
        raise InputError(
            f"Turn {turn.position} of {name_of(conversation)} has the signals {turn.signals!r}. Give a list of the "
            f"model's signals ({', '.join(names)}), or build the model with these."
        )
    return sum(1 << number for number, name in enumerate(names) if name in turn.signals)


def _label_id(label2id: Mapping[str, int], turn: Turn, conversation: ConversationInput) -> int:
    if turn.label is None:
        return IGNORED
    if isinstance(turn.label, str) and turn.label in label2id:
        return label2id[turn.label]
    # A `ClassLabel` column holds ids, and -1 for no label.
    if type(turn.label) is int:
        if any(name.lstrip("-").isdecimal() and int(name) != number for name, number in label2id.items()):
            raise InputError(
                f"The label {turn.label} in {name_of(conversation)} could be an id or a name, since the model's labels "
                f"are {', '.join(label2id)}. Give each label's name as a string."
            )
        if -1 <= turn.label < len(label2id):
            return turn.label if turn.label >= 0 else IGNORED
    raise InputError(
        f"Turn {turn.position} of {name_of(conversation)} has the unknown label {turn.label!r}. "
        f"The model's labels are {', '.join(label2id)}. Rename it, or build the model with this label."
    )

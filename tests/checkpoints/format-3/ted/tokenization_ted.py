"""Conversations to rows of tokens, with `[TURN]` after each turn, and their targets."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from transformers import BatchEncoding

from .columns import Column, keys_in, with_columns
from .configuration_ted import TedConfig
from .conversation import ConversationInput, Inputs, Turn, items_of, name_of
from .encoder_loading import HubOptions, load_encoder_config
from .errors import InputError, require_number
from .layout import MIN_WINDOW, Layout
from .rows import IGNORED, ROW_PADDING, write_row
from .tokenization_base import ConversationTokenizer, speaker_token_names, vocabulary_of
from .units import read_units

if TYPE_CHECKING:
    # Saving copies the files named here. Between its saves, the Trainer pushes no code but the tokenizer's.
    from .modeling_ted import TedForConversationEmotion  # noqa: F401


class TurnLocation(NamedTuple):
    """`logits[row, slot]` answers for item `turn` of the caller's conversation number `conversation`."""

    conversation: int
    turn: int
    row: int
    slot: int


class TedTokenizer(ConversationTokenizer):
    """An encoder's tokenizer with `[TURN]` added.

    >>> tokenizer = TedTokenizer.from_encoder("sentence-transformers/all-MiniLM-L6-v2")
    >>> rows = tokenizer([["Hi!", "Go away."]], labels=[[1, 0]])
    >>> tokenizer.decode(rows.input_ids[0]), rows.labels
    ('[CLS] hi! [TURN] go away. [TURN]', [[1, 0]])
    """

    row_marker = "turn_ids"
    fill_values = {**ROW_PADDING, "labels": IGNORED, "signal_bits": IGNORED, "target_probabilities": 0.0}
    token_fields = ("input_ids", "attention_mask", "turn_ids", "pooling_mask")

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
        labels: Column = None,
        speakers: Column = None,
        label2id: Mapping[str, int] | None = None,
        signals: Sequence[str] | None = None,
        max_length: int | None = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """The rows of a list of conversations. Padded only when tensors are asked for, so it suits `Dataset.map`.

        Args:
            labels, speakers: For each conversation a list with an entry for each turn, in place of the turns' own.
            label2id: The model's. It is needed for labels that are names, and for the turns' own `label`.
            signals: The model's, to learn the turns' own `signals`.
            max_length: The most tokens in a row, where that is less than the window.

        Returns:
            input_ids, attention_mask `[rows, tokens]`
            turn_ids `[rows, tokens]`: the slot of each token's turn, -1 outside any turn
            pooling_mask `[rows, tokens]`: the tokens that are averaged into turn vectors
            speaker_ids `[rows, turns]`
            turn_index `[rows, turns]`: the caller's index of the turn, -1 where the row does not answer for it
            conversation_index `[rows]`
            layout `[rows, settings]`: the tokenizer's settings, which the model checks
            labels `[rows, turns]`: only with `labels` or `label2id`; -100 for context and for turns with no label
            signal_bits `[rows, turns]`: only with `signals`. Bit n is set for the n-th; -100 as in `labels`

        With `unit="sentence"` a slot holds a sentence, and a turn's targets stand at its last slot in a row.
        """
        given, _ = with_columns(conversations, labels=labels, speakers=speakers)
        layout, vocabulary = Layout.of(self), vocabulary_of(self)
        numbers = layout.to_numbers()
        if max_length is not None:
            require_number("max_length", max_length, MIN_WINDOW, whole=True)
            layout = layout._replace(window=min(max_length, layout.window))
        if labels is None:
            _require_targets(given, ["label"] * (label2id is not None) + ["signals"] * bool(signals))
        targets: dict[str, Callable[[Turn, ConversationInput], int]] = {}
        if label2id is not None or labels is not None:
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

    def _without_raw_label(self, columns: Mapping[str, Any]) -> Mapping[str, Any]:
        if "label" in columns and "labels" not in columns:
            raise InputError(
                "The `label` column does not follow the rows. Give it to the tokenizer, as "
                '`tokenizer(conversations, labels=batch["label"])`.'
            )
        return super()._without_raw_label(columns)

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


def _require_targets(conversations: Sequence[ConversationInput], wanted: Sequence[str]) -> None:
    """A key that holds None is a turn left unlabelled, as in a test split. No such key at all is a mistake."""
    items = [item for conversation in conversations for item in items_of(conversation)] if wanted else []
    if items and not set(wanted) & set(found := keys_in(items)):
        seen = f"The turns have the keys {', '.join(found)}" if found else "The turns have no keys"
        if outer := keys_in(conversations):
            seen += f", and the conversations {', '.join(outer)}"
        raise InputError(
            f"No turn has a {' or '.join(f'`{key}`' for key in wanted)}, so there is nothing to learn. {seen}. "
            "Rename the key, or give `labels=` a list for each conversation."
        )


def _signal_bits(names: Sequence[str], turn: Turn, conversation: ConversationInput) -> int:
    if turn.signals is None:
        return IGNORED
    if not isinstance(turn.signals, list | tuple | set) or any(name not in names for name in turn.signals):
        raise InputError(
            f"Turn {turn.position} of {name_of(conversation)} has the signals {turn.signals!r}. Give a list of the "
            f"model's signals ({', '.join(names)}), or build the model with these."
        )
    return sum(1 << number for number, name in enumerate(names) if name in turn.signals)


def _label_id(label2id: Mapping[str, int] | None, turn: Turn, conversation: ConversationInput) -> int:
    if turn.label is None or turn.label == IGNORED:
        return IGNORED
    if label2id is None:
        if type(turn.label) is int and turn.label >= -1:
            return turn.label if turn.label >= 0 else IGNORED
        raise InputError(
            f"Turn {turn.position} of {name_of(conversation)} has the label {turn.label!r}, which is no id. For names, "
            "add `label2id=model.config.label2id`."
        )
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

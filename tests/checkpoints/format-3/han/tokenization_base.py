"""What both tokenizers share: wrapping an encoder's own, and padding rows of conversations."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch
from transformers import (
    AutoTokenizer,
    BatchEncoding,
    TokenizersBackend,
)

from .batching import pad_columns
from .encoder_loading import HubOptions
from .errors import InputError
from .vocabulary import TokenSettings, Vocabulary

if TYPE_CHECKING:
    from typing import Self

MODEL_OPTIONS = ("dtype", "torch_dtype", "device_map", "max_memory", "offload_folder", "quantization_config")
# Arguments of an ordinary call, with the values that hold for conversations anyway.
ALWAYS_SO = {
    "truncation": (None, True, False, "longest_first", "only_first", "do_not_truncate"),
    "add_special_tokens": (True,),
    "padding_side": (None, "right"),
    "return_attention_mask": (None, True),
    "return_overflowing_tokens": (True, False),
    "return_token_type_ids": (None, False),
    "verbose": (True, False),
}


class ConversationTokenizer(TokenizersBackend):
    """Base of `TedTokenizer` and `HanTokenizer`."""

    _auto_class = "AutoTokenizer"
    model_input_names = ["input_ids", "attention_mask"]
    # The field that tells rows of conversations from the output of an ordinary call.
    row_marker: ClassVar[str]
    # What each ragged field is padded with, besides `input_ids`.
    fill_values: ClassVar[Mapping[str, float]]
    token_fields: ClassVar[tuple[str, ...]] = ("input_ids",)  # those with an entry for each token
    encode_conversations: Callable[..., BatchEncoding]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Loaders hand the model's options to the tokenizer too, which would try to save them.
        super().__init__(*args, **{name: value for name, value in kwargs.items() if name not in MODEL_OPTIONS})

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        # The flag runs no code here. It makes a subclass that has an `__init__` read tokenizer.json as it is,
        # where it would otherwise be rebuilt with other ids.
        return super().convert_to_native_format(trust_remote_code=True, **kwargs)

    @classmethod
    def _wrap(cls, name_or_path: str | os.PathLike[str], hub_options: HubOptions, **settings: object) -> "Self":
        source = AutoTokenizer.from_pretrained(name_or_path, trust_remote_code=False, **hub_options)
        names = ("cls_token", "sep_token", "pad_token", "unk_token", "mask_token", "bos_token", "eos_token")
        tokens = {name: str(token) for name in names if (token := source.special_tokens_map.get(name))}
        if not isinstance(source, TokenizersBackend) or not tokens.keys() >= set(names[:3]):
            raise InputError(
                f"{name_or_path} has no fast tokenizer with start, separator and padding tokens. "
                "Give an encoder such as RoBERTa or BERT."
            )
        if len(source) <= len(set(source.all_special_ids)):
            raise InputError(f"{name_or_path} holds no vocabulary. Save the encoder's tokenizer into that folder too.")
        source.backend_tokenizer.no_truncation()
        source.backend_tokenizer.no_padding()
        return cls(tokenizer_object=source.backend_tokenizer, names_emoji=True, **tokens, **settings)

    def text_to_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's own token ids, with no markers."""
        return vocabulary_of(self).encode(texts)

    def __call__(self, text: Any = None, *args: Any, **kwargs: Any) -> BatchEncoding:
        """The rows of conversations, as from `encode_conversations`, whose arguments it takes beside `padding`,
        `pad_to_multiple_of` and `truncation`. A string, or a list of strings, is tokenised as by the encoder.

        No turn is dropped, whatever `truncation` says: a long conversation goes on in further rows.
        """
        own = inspect.signature(self.encode_conversations).parameters.keys() - {"conversations"}
        if text is None or kwargs.get("is_split_into_words") or _is_text(text):
            if misplaced := kwargs.keys() & own - {"max_length", "return_tensors"}:
                raise InputError(
                    f"`{min(misplaced)}=` goes with conversations, but a list of strings is a batch of plain texts. "
                    "Give a list of conversations, each a list of turns, and `Dataset.map` its `batched=True`."
                )
            return super().__call__(text, *args, **kwargs)
        padding = {name: kwargs.pop(name, None) for name in ("padding", "pad_to_multiple_of", "return_tensors")}
        options = {name: x for name, x in kwargs.items() if name not in ALWAYS_SO or x not in ALWAYS_SO[name]}
        if unknown := ["text_pair"] * bool(args) or sorted(options.keys() - own):
            raise InputError(
                f"Conversations cannot be tokenised with this `{unknown[0]}=`. They take padding, truncation, "
                f"pad_to_multiple_of, {', '.join(sorted(own))}."
            )
        rows = self.encode_conversations(text, **options)
        if padding["return_tensors"] or padding["padding"] not in (None, False, "do_not_pad"):
            return self.pad(rows, max_length=options.get("max_length"), **padding)
        return rows

    def pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> BatchEncoding:
        """Pad rows of conversations on the right, every ragged field to its own longest.

        The stock `pad` ignores extra fields. With this one the Trainer's default collator works.
        """
        columns = encoded_inputs
        if not isinstance(columns, Mapping) and len(columns):
            columns = {name: [row[name] for row in encoded_inputs] for name in encoded_inputs[0]}
        if self.row_marker not in columns:
            return super().pad(encoded_inputs, *args, **kwargs)
        columns = self._without_raw_label(_one_row_each(columns, self.row_marker))
        fill_values = {"input_ids": self.pad_token_id, **self.fill_values}
        arrays = pad_columns(columns, fill_values)
        for name in arrays.keys() & self.token_fields:
            if extra := self._extra_padding(arrays[name].shape[1], kwargs):
                arrays[name] = np.pad(arrays[name], ((0, 0), (0, extra)), constant_values=fill_values[name])
        # Apple's GPUs have no float64.
        arrays = {name: x.astype(np.float32) if x.dtype == np.float64 else x for name, x in arrays.items()}
        tensor_type = kwargs.get("return_tensors")
        if tensor_type == "pt":
            return BatchEncoding({name: torch.from_numpy(array) for name, array in arrays.items()})
        return BatchEncoding(arrays if tensor_type else {name: array.tolist() for name, array in arrays.items()})

    def _extra_padding(self, longest: int, options: Mapping[str, Any]) -> int:
        """How many more tokens than the longest row's the options ask for. No row grows beyond the window."""
        width, multiple = longest, options.get("pad_to_multiple_of") or 1
        if options.get("padding") == "max_length":
            width = max(longest, options.get("max_length") or getattr(self, "window", 0))
        return max(min(width + -width % multiple, getattr(self, "window", sys.maxsize)) - longest, 0)

    def _without_raw_label(self, columns: Mapping[str, Any]) -> Mapping[str, Any]:
        """The Trainer keeps a dataset's `label` column, and its collator would put that in the place of `labels`."""
        return {name: x for name, x in columns.items() if name != "label"} if "labels" in columns else columns

    def _finish(self, columns: Mapping[str, Sequence[object]], return_tensors: str | None) -> BatchEncoding:
        return self.pad(columns, return_tensors=return_tensors) if return_tensors else BatchEncoding(columns)


def _is_text(inputs: object) -> bool:
    if isinstance(inputs, str):
        return True
    return isinstance(inputs, Sequence | np.ndarray) and all(isinstance(item, str) for item in inputs)


def _one_row_each(columns: Mapping[str, Any], marker: str) -> Mapping[str, Any]:
    """`Dataset.map` without `batched=True` stores all the rows of a conversation as one example."""
    if not len(columns[marker]) or np.ndim(columns[marker][0][:1]) < 2:
        return columns
    if any(len(rows) != 1 for rows in columns[marker]):
        raise InputError(
            "An example holds a conversation of several rows. Map the dataset with `batched=True` and "
            "`remove_columns=dataset.column_names`, which gives each row an example of its own."
        )
    return {name: x if name == "label" else [rows[0] for rows in x] for name, x in columns.items()}


def speaker_token_names(count: int) -> list[str]:
    return [f"[SPK{number}]" for number in range(count)]


def vocabulary_of(tokenizer: TokenizersBackend) -> Vocabulary:
    """The part of a tokenizer that needs no transformers. It also takes the tokenizer that format 1 carries."""
    state = (len(tokenizer), tokenizer.init_kwargs.get("names_emoji", False))
    built_for, vocabulary = vars(tokenizer).get("_vocabulary", (None, None))
    if built_for != state:
        settings = TokenSettings(
            start=tokenizer.cls_token_id,
            separator=tokenizer.sep_token_id,
            padding=tokenizer.pad_token_id,
            unknown=tokenizer.unk_token_id,
            special=tokenizer.all_special_ids,
            turn=getattr(tokenizer, "turn_token_id", None),
            speakers=tokenizer.convert_tokens_to_ids(speaker_token_names(getattr(tokenizer, "speaker_tokens", 0))),
            sentence_window=getattr(tokenizer, "sentence_window", None),
            names_emoji=state[1],
        )
        vocabulary = Vocabulary(tokenizer.backend_tokenizer.to_str(), settings)
        tokenizer._vocabulary = (state, vocabulary)
    return vocabulary

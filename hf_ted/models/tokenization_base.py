"""What both tokenizers share: wrapping an encoder's own, and padding rows of conversations."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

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


class ConversationTokenizer(TokenizersBackend):
    """Base of `TedTokenizer` and `HanTokenizer`."""

    _auto_class = "AutoTokenizer"
    model_input_names = ["input_ids", "attention_mask"]
    # The field that tells rows of conversations from the output of an ordinary call.
    row_marker: ClassVar[str]
    # What each ragged field is padded with, besides `input_ids`.
    fill_values: ClassVar[Mapping[str, float]]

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

    def pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> BatchEncoding:
        """Pad rows of conversations on the right, every ragged field to its own longest.

        The stock `pad` ignores extra fields. With this one the Trainer's default collator works.
        """
        columns = encoded_inputs
        if not isinstance(columns, Mapping) and len(columns):
            columns = {name: [row[name] for row in encoded_inputs] for name in encoded_inputs[0]}
        if self.row_marker not in columns:
            return super().pad(encoded_inputs, *args, **kwargs)
        arrays = pad_columns(columns, {"input_ids": self.pad_token_id, **self.fill_values})
        tensor_type = kwargs.get("return_tensors")
        if tensor_type == "pt":
            return BatchEncoding({name: torch.from_numpy(array) for name, array in arrays.items()})
        return BatchEncoding(arrays if tensor_type else {name: array.tolist() for name, array in arrays.items()})

    def _finish(self, columns: Mapping[str, Sequence[object]], return_tensors: str | None) -> BatchEncoding:
        return self.pad(columns, return_tensors=return_tensors) if return_tensors else BatchEncoding(columns)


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

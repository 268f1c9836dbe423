"""Opening a pretrained encoder, and what its family allows."""

import os
from collections.abc import Mapping
from pickle import UnpicklingError
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModel,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.utils import logging

from .encoder_attention import ATTENTION
from .errors import InputError

# Families known to add a 4D mask to their attention scores, as the shared encoding needs.
MASKABLE_FAMILIES = ("bert", "distilbert", "modernbert", "roberta", "xlm-roberta")
# Families that count positions from the padding id plus one.
OFFSET_FAMILIES = ("camembert", "mpnet", "roberta", "xlm-roberta")

HubOptions = Mapping[str, Any]  # for `from_pretrained`, such as `revision` or `token`


def takes_masks(text_config: PreTrainedConfig) -> bool:
    return text_config.model_type in MASKABLE_FAMILIES


def first_position(text_config: PreTrainedConfig) -> int:
    return text_config.pad_token_id + 1 if text_config.model_type in OFFSET_FAMILIES else 0


def position_limit(text_config: PreTrainedConfig) -> int:
    return getattr(text_config, "max_position_embeddings", 512) - first_position(text_config)


def hub_name(name_or_path: str | os.PathLike[str]) -> str | None:
    return None if os.path.exists(name_or_path) else str(name_or_path)


def load_encoder_config(name_or_path: str | os.PathLike[str], **hub_options: Any) -> PreTrainedConfig:
    stored, _ = PreTrainedConfig.get_config_dict(name_or_path, **hub_options)
    if not stored:
        raise InputError(f"{name_or_path} has no config.json. Give an encoder's Hub id, or the folder it was saved to.")
    if "format_version" in stored and "text_config" in stored:
        raise InputError(
            f"{name_or_path} is a whole {stored['model_type']} checkpoint. Open it with `from_pretrained`."
        )
    try:
        config = AutoConfig.from_pretrained(name_or_path, trust_remote_code=False, **hub_options)
    except ValueError as error:
        raise InputError(f"{name_or_path} is no encoder that transformers knows: {error}") from error
    if config.is_encoder_decoder or getattr(config, "is_decoder", False):
        raise InputError(f"{name_or_path} is not an encoder. Give one of the families {', '.join(MASKABLE_FAMILIES)}.")
    return config


def without_pooler(encoder: PreTrainedModel) -> PreTrainedModel:
    # An unused parameter crashes DDP, and not every family takes `add_pooling_layer`.
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


def build_encoder(text_config: PreTrainedConfig) -> PreTrainedModel:
    """An encoder with random weights. With any other attention than "sdpa" it takes only the plain route."""
    encoder = without_pooler(AutoModel.from_config(text_config))
    if takes_masks(text_config) and encoder.config._attn_implementation == "sdpa":
        encoder.config._attn_implementation = ATTENTION
    return encoder


def load_encoder(name_or_path: str | os.PathLike[str], **hub_options: Any) -> PreTrainedModel:
    """A pretrained encoder in float32, or the one inside a classifier or a masked language model."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # the report would list the dropped head; real gaps are refused below
    try:
        # With `weights_only`, torch reads tensors from a pytorch_model.bin, and builds no other object that it names.
        options = {"dtype": torch.float32, "trust_remote_code": False, **hub_options, "weights_only": True}
        encoder, report = AutoModel.from_pretrained(name_or_path, output_loading_info=True, **options)
    except UnpicklingError as error:
        raise InputError(
            f"The pytorch_model.bin of {name_or_path} is damaged, or holds more than weights, so it was not opened. "
            "Download it again, or give an encoder that has a model.safetensors."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(f"{name_or_path} lacks encoder weights such as {missing[0]}. Download or save it again.")
    return without_pooler(encoder)

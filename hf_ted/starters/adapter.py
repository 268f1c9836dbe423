"""A starter's one file: what training changed in its encoder, its heads, and its settings.

It is safetensors. `NAME` is a whole weight in float16. What is added to a matrix of the encoder is either
`NAME.up @ NAME.down`, from LoRA, or `NAME.steps * NAME.step_size`, in 8 bits. `turn_embedding` holds the rows for
`[TURN]` and the speaker tokens, and `quality.NAME` is a weight of HAN. The metadata holds the configs' settings and
the encoder's digest.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..models.configuration_base import ConversationConfig
from ..models.encoder_loading import HubOptions
from ..models.errors import InputError
from ..models.modeling_han import HanForDialogueQuality
from ..models.modeling_ted import TedForConversationEmotion
from ..models.tokenization_han import HanTokenizer
from ..models.tokenization_ted import TedTokenizer
from ..utils.weights import weights_digest
from .registry import Encoder

Ted = tuple[TedForConversationEmotion, TedTokenizer]


def write_adapter(checkpoint: Path, encoder: Encoder, path: Path, lora_rank: int | None = None) -> None:
    """Store a TED checkpoint, or the folder of a joint model, that was trained from this encoder."""
    is_joint = (checkpoint / "quality").is_dir()
    trained = TedForConversationEmotion.from_pretrained(checkpoint / "emotion" if is_joint else checkpoint)
    about = {"labels": list(trained.config.label2id), "settings": settings_of(trained.config), "names_emoji": True}
    base, tokenizer = _untrained(encoder, about, {})
    before, embedding = base.state_dict(), trained.get_input_embeddings().weight
    tensors = {"turn_embedding": embedding[_markers(tokenizer)].half()}
    for name, weight in trained.named_parameters():
        if not name.startswith("encoder."):
            tensors[name] = weight.half()
        elif weight is not embedding and not torch.equal(weight, before[name]):
            tensors |= {name + part: x for part, x in _compress(weight, weight - before[name], lora_rank).items()}
    if is_joint:
        han = HanForDialogueQuality.from_pretrained(checkpoint / "quality")
        tensors |= {
            f"quality.{name}": x.half() for name, x in han.state_dict().items() if not name.startswith("encoder.")
        }
        about["quality"] = settings_of(han.config)
    save_adapter(tensors, about | {"digest": _digest(base, tokenizer)}, path)


def settings_of(config: ConversationConfig) -> dict[str, object]:
    names = set(config.setting_names()) - {"text_config", "encoder_name", "base_card"}
    return {name: getattr(config, name) for name in sorted(names)}


def save_adapter(tensors: Mapping[str, Tensor], about: Mapping[str, object], path: Path) -> None:
    save_file({name: x.detach().contiguous() for name, x in tensors.items()}, path, {"about": json.dumps(about)})


def read_adapter(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with safe_open(path, "pt") as file:
        return {name: x.clone() for name, x in load_file(path).items()}, json.loads(file.metadata()["about"])


def assemble(path: Path, encoder: Encoder, hub_options: HubOptions) -> Ted:
    """An ordinary model and tokenizer from an adapter and the encoder that it was trained on."""
    stored, about = read_adapter(path)
    model, tokenizer = _untrained(encoder, about, hub_options)
    if _digest(model, tokenizer) != about["digest"]:
        raise InputError(
            f"The encoder {encoder_source(encoder)} has changed since the starter was trained on it, so its answers "
            f"would be wrong. {_how_to_fetch(encoder)}"
        )
    tensors = {name: tensor.float() for name, tensor in stored.items()}
    with torch.no_grad():
        model.get_input_embeddings().weight[_markers(tokenizer)] = tensors["turn_embedding"]
        for name, weight in model.named_parameters():
            if f"{name}.up" in tensors:
                weight += tensors[f"{name}.up"] @ tensors[f"{name}.down"]
            elif f"{name}.steps" in tensors:
                weight += tensors[f"{name}.steps"] * tensors[f"{name}.step_size"]
            elif name in tensors or not name.startswith("encoder."):
                weight.copy_(tensors[name])
    model.config.encoder_name = encoder.name
    tokenizer.init_kwargs["names_emoji"] = about.get("names_emoji", False)
    return model, tokenizer


def assemble_quality(
    path: Path, ted: TedForConversationEmotion, tokenizer: TedTokenizer
) -> tuple[HanForDialogueQuality, HanTokenizer]:
    """The adapter's HAN, on the encoder of its TED."""
    tensors, about = read_adapter(path)
    with torch.random.fork_rng(devices=[]):
        han = HanForDialogueQuality.from_ted(ted, **about["quality"])
    for name, weight in han.state_dict().items():
        if not name.startswith("encoder."):
            weight.copy_(tensors[f"quality.{name}"])
    return han.to(ted.device, ted.dtype), HanTokenizer.from_ted(tokenizer)


def _compress(weight: Tensor, change: Tensor, lora_rank: int | None) -> dict[str, Tensor]:
    if weight.dim() == 1:
        return {"": weight.half()}
    if lora_rank is None:
        step_size = change.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
        return {".steps": (change / step_size).round().to(torch.int8), ".step_size": step_size}
    # A merged LoRA changes a matrix by one of at most its rank, so this loses nothing.
    left, sizes, right = torch.linalg.svd(change, full_matrices=False)
    root = sizes[:lora_rank].sqrt()
    return {".up": (left[:, :lora_rank] * root).half(), ".down": (root[:, None] * right[:lora_rank]).half()}


def _markers(tokenizer: TedTokenizer) -> list[int]:
    return [tokenizer.turn_token_id, *tokenizer.speaker_token_ids]


def encoder_source(encoder: Encoder) -> str:
    return os.environ.get(encoder.variable) or encoder.name


def _how_to_fetch(encoder: Encoder) -> str:
    command = f"hf download {encoder.name} --revision {encoder.revision} --local-dir DIR"
    return f"Fetch it with `{command}`, on another machine if need be, and set {encoder.variable}=DIR."


def _untrained(encoder: Encoder, about: Mapping[str, Any], hub_options: HubOptions) -> Ted:
    source, options = encoder_source(encoder), {"revision": encoder.revision, **hub_options}

    def build(place: str) -> Ted:
        with torch.random.fork_rng(devices=[]):  # the head's random start is overwritten, so leave the caller's seed
            model = TedForConversationEmotion.from_encoder(
                place, about["labels"], hub_options=options, **about["settings"]
            )
        return model, TedTokenizer.from_encoder(place, config=model.config, hub_options=options)

    # The revision is pinned, so the network has nothing to add, and an unreachable one takes minutes to say so.
    # transformers asks it even with `local_files_only`, but not when given the cache's folder.
    cached = try_to_load_from_cache(encoder.name, "config.json", options.get("cache_dir"), options["revision"])
    if isinstance(cached, str) and source == encoder.name and not options.get("force_download"):
        with suppress(OSError, InputError):  # a download that was cut short
            return build(os.path.dirname(cached))
    try:
        return build(source)
    except (OSError, InputError) as error:
        raise InputError(
            f"The starter needs the encoder {source}, which is not in the cache and could not be downloaded. "
            f"{_how_to_fetch(encoder)} The cause: {error}"
        ) from error


def _digest(model: TedForConversationEmotion, tokenizer: TedTokenizer) -> str:
    """Of the weights, the vocabulary, and how a sample is split, which shows a change in casing or accents."""
    text = [sorted(tokenizer.get_vocab().items()), tokenizer.text_to_ids(["Héllo, World! 你好"])]
    return weights_digest(model.encoder, json.dumps(text))

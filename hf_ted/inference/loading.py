"""Opening a checkpoint with the installed code."""

import os
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import PreTrainedConfig
from transformers.utils import cached_file

from ..models.encoder_loading import HubOptions
from ..models.errors import InputError
from ..models.modeling_base import ConversationModel
from ..models.pipeline_base import ConversationPipeline
from ..models.tokenization_base import ConversationTokenizer
from ..starters.adapter import assemble, assemble_quality
from ..starters.registry import EMOTION, QUALITY, find_starter, model_or_starter
from ..utils.weights import weights_digest
from .registration import KINDS, Kind

HALVES = {EMOTION: "emotion", QUALITY: "quality"}  # a joint model's folders
FINDING_OPTIONS = ("revision", "token", "cache_dir", "local_files_only")


def load(
    path_or_repo: str | os.PathLike[str] | None = None,
    *,
    starter: str | None = None,
    task: str | None = None,
    device: str | int | torch.device | None = None,
    precision: str | None = None,
    **hub_options: Any,
) -> Any:
    """The pipeline for a checkpoint, a joint model or a starter. None of the checkpoint's own code is run.

    >>> import hf_ted
    >>> chat = [("user", "It failed again. This is useless!")]
    >>> hf_ted.load()(chat)[-1]["label"]
    'anger'
    >>> list(hf_ted.load(task="dialogue-quality")(chat))
    ['accomplishment', 'satisfaction', 'efficiency', 'ending']

    Args:
        starter: "support", the default, "support-multilingual" or "general", in place of a checkpoint. A folder
            works too.
        task: "conversation-emotion" or "dialogue-quality". It picks a starter's or a joint model's half, and
            refuses a checkpoint of the other kind.
        device: By default the first GPU, or else the CPU.
        precision: What to compute in: "float32", "bfloat16", or "auto" for bfloat16 where the device has it. By
            default "auto" on a GPU and "float32" on a CPU.
        hub_options: Passed to `from_pretrained`, such as `revision`, `token` or `cache_dir`.
    """
    path_or_repo, starter = model_or_starter(path_or_repo, starter)
    if path_or_repo is None:
        kind = KINDS["han" if task == QUALITY else "ted"]
        chosen = find_starter(starter, task)
        # The encoder is checked and changed in float32, whatever is asked for.
        dtype = hub_options.pop("dtype", hub_options.pop("torch_dtype", None))
        model, tokenizer = assemble(chosen.weights, chosen.encoder, hub_options)
        model.config.base_card = chosen.card
        if dtype not in (None, "auto"):
            model.to(getattr(torch, dtype) if isinstance(dtype, str) else dtype)
        if task == QUALITY:
            model, tokenizer = assemble_quality(chosen.weights, model, tokenizer)
    elif starter is not None:
        raise InputError("Name either a model or a starter, not both.")
    else:
        path_or_repo, hub_options = checkpoint_for(path_or_repo, task, hub_options)
        kind = find_kind(path_or_repo, task, hub_options)
        model, tokenizer = open_checkpoint(kind, path_or_repo, hub_options)
    return kind.pipeline(model, tokenizer, task=kind.task, device=_usable(device), precision=precision)


def is_joint(path_or_repo: str | os.PathLike[str], hub_options: HubOptions | None = None) -> bool:
    """Whether this is what `train joint` makes: a folder or repository with a checkpoint in each of the `HALVES`."""
    options = {name: x for name, x in (hub_options or {}).items() if name in FINDING_OPTIONS}
    try:
        return all(cached_file(path_or_repo, f"{half}/config.json", **options) for half in HALVES.values())
    except (OSError, ValueError):  # opening it as a checkpoint says what is wrong
        return False


def checkpoint_for(
    path_or_repo: str | os.PathLike[str], task: str | None, hub_options: HubOptions | None = None
) -> tuple[str | os.PathLike[str], dict[str, Any]]:
    """A checkpoint as it is, or a joint model's half for the task, with the options that find it."""
    options = dict(hub_options or {})
    if "subfolder" in options or not is_joint(path_or_repo, options):
        return path_or_repo, options
    half = HALVES[QUALITY if task == QUALITY else EMOTION]
    if Path(path_or_repo).is_dir():
        return Path(path_or_repo, half), options
    return path_or_repo, options | {"subfolder": half}


def stored_model_type(path_or_repo: str | os.PathLike[str], hub_options: HubOptions | None = None) -> str:
    name, path = str(path_or_repo), Path(path_or_repo)
    if path.exists() and not (path / "config.json").is_file():
        raise InputError(
            f"{name} has no config.json. Give the folder that a model was saved to, or finish its training."
        )
    if not path.exists() and (
        name.startswith((".", "/", "~")) or name.count("/") > 1 or len(path.parts) > 1 and path.parent.is_dir()
    ):
        raise InputError(f"There is no folder {name}. Give a saved model's folder or a Hub id.")
    try:
        stored, _ = PreTrainedConfig.get_config_dict(name, **(hub_options or {}))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot open {name} as a model's folder or a Hub id: {error}") from error
    return stored.get("model_type", "unknown")


def find_kind(
    path_or_repo: str | os.PathLike[str], task: str | None = None, hub_options: HubOptions | None = None
) -> Kind:
    model_type = stored_model_type(path_or_repo, hub_options)
    if model_type not in KINDS:
        raise InputError(
            f"{path_or_repo} is a plain {model_type} encoder or another kind of model, not a TED or HAN checkpoint: "
            f"it has no trained head. Train one on it with `hf-ted train emotion DATA --encoder {path_or_repo}`."
        )
    if task not in (None, KINDS[model_type].task):
        raise InputError(f"{path_or_repo} is a {KINDS[model_type].task} model, but a {task} model is needed here.")
    return KINDS[model_type]


def open_checkpoint(
    kind: Kind, path_or_repo: str | os.PathLike[str], hub_options: HubOptions | None = None, **settings: Any
) -> tuple[ConversationModel, ConversationTokenizer]:
    """A checkpoint's model, with any settings changed, and its tokenizer."""
    hub_options = hub_options or {}
    try:
        # A pickle in the folder is never a way in.
        model = kind.model.from_pretrained(path_or_repo, use_safetensors=True, **hub_options, **settings)
    except SafetensorError as error:
        raise InputError(
            f"The weights of {path_or_repo} are damaged ({error}). Copy or download them again."
        ) from error
    try:
        return model, kind.tokenizer.from_pretrained(path_or_repo, **hub_options)
    except ValueError as error:
        raise InputError(
            f"The tokenizer of {path_or_repo} is missing or damaged. Save or copy it beside the model. ({error})"
        ) from error


def fingerprint(pipeline: ConversationPipeline) -> str:
    """Changes whenever the pipeline's weights, settings or precision do."""
    # The pipeline that format 1 carries has `bf16` in place of `precision`.
    precision = f"{pipeline.model.dtype} {getattr(pipeline, 'precision', None) or pipeline.bf16}"
    return weights_digest(pipeline.model, pipeline.model.config.to_json_string() + precision)


def _usable(device: str | int | torch.device | None) -> torch.device | int | None:
    if not isinstance(device, str):
        return device
    try:
        return torch.empty(0, device=f"cuda:{device}" if device.isdigit() else device).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use the device {device!r}: {error}. Leave it out, or give 'cpu'.") from error

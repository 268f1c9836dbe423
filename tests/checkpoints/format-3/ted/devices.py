"""Where a model computes, and in which precision."""

import os

import numpy as np
import torch
from torch import Tensor, nn

from .errors import require_choice

PRECISIONS = ("auto", "float32", "bfloat16")


def resolve_precision(precision: str, device: torch.device | str) -> str:
    """Either "float32" or "bfloat16": "auto" is bfloat16 where the device has it, not just an emulation."""
    require_choice("precision", precision, PRECISIONS)
    if precision != "auto":
        return precision
    device = torch.device(device)
    if device.type == "cuda":
        with torch.cuda.device(device):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type != "cpu":
        native = False
    elif hasattr(torch.cpu, "get_capabilities"):
        native = any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    else:  # a checkpoint's code also meets older versions of torch
        native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def process_device(asked: torch.device | str | int | None, current: torch.device) -> torch.device:
    """What a pipeline's `device=` means in one of several processes, each of which has its own GPU by default."""
    if isinstance(asked, str | torch.device):
        return torch.device(asked)
    if asked == -1 or asked is None and current.type != "cpu":
        return current
    if not torch.accelerator.is_available():
        return torch.device("cpu")
    number = int(os.environ.get("LOCAL_RANK", 0)) % torch.accelerator.device_count() if asked is None else asked
    return torch.device(str(torch.accelerator.current_accelerator()), number)


def send(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """Hand numbers to a device without making the host wait for it."""
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(values)
    if device.type == "cuda" and tensor.is_cpu:
        # Only a copy from pinned memory leaves the host free to prepare what comes next.
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def compute_dtype(stored: torch.dtype, device: torch.device) -> torch.dtype:
    """The type of the attention scores. A mask of any other would be converted again in every layer."""
    casting = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if casting else stored


def device_of(layer: nn.Linear | nn.Embedding) -> torch.device:
    """Where it computes. A model's own `device` fails in the replicas of DataParallel, which list no parameters."""
    # Offloaded weights are on no device until accelerate's hook fetches them.
    device = getattr(getattr(layer, "_hf_hook", None), "execution_device", None)
    return layer.weight.device if device is None else torch.device(device)

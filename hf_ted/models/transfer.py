"""Handing tensors to a device without making the host wait for it."""

import torch
from torch import Tensor


def send(tensor: Tensor, device: torch.device) -> Tensor:
    if device.type == "cuda" and tensor.is_cpu:
        # Only a copy from pinned memory leaves the host free to prepare what comes next.
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    return tensor.to(device)

"""Running a model's passes on its device, from any number of threads."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import (
    PreTrainedConfig,
)

from .devices import send
from .encoder_routes import Caches, EncoderCache
from .modeling_base import ConversationModel
from .runner import Pass, Runner

# cuDNN's attention plans anew for every shape, and no two batches here have the same.
GPU_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_shared_contexts: dict[object, tuple[ExitStack, int]] = {}  # each with the number of threads inside
_shared_contexts_lock, _offload_lock = threading.Lock(), threading.RLock()


class TorchRunner(Runner[Tensor]):
    """Runs a model on its device."""

    max_padding = float("inf")  # on a CPU, where the encoder skips it
    continues_sentences = True

    def __init__(self, model: ConversationModel, device: torch.device, precision: str) -> None:
        self.model, self.device, self.precision = model, device, precision
        self.is_async = device.type != "cpu"
        if self.is_async:
            self.batch_tokens = device_batch_tokens(model.config.text_config, _free_memory(device))
            self.max_padding = self.batch_tokens / 8

    def run(self, name: Pass, batch: Mapping[str, np.ndarray | Tensor], cache: Caches = None) -> Mapping[str, Tensor]:
        if name == "score_sentences":
            # The masks stay on the host, where the model plans its shapes.
            masks = {field: torch.as_tensor(x) for field, x in batch.items() if field != "sentence_vectors"}
            outputs = self.model.score_sentences(send(batch["sentence_vectors"], self.device), **masks)
            self.model._track_training(outputs["logits"], has_labels=False)
            return outputs
        inputs = {field: send(x, self.device) for field, x in batch.items()}
        if name == "encode_rows":
            return {"vectors": self.model.encode_rows(**inputs, cache=cache)}
        wanted = {"output_slot_vectors": True, "output_turn_vectors": True}
        wanted |= {"output_attentions": False, "output_hidden_states": False}
        return self.model(**inputs, cache=cache, return_dict=True, **wanted)

    def new_cache(self) -> EncoderCache:
        return EncoderCache()

    @contextmanager
    def computing(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(_among_threads(id(self.model), partial(_evaluating, self.model)))
            stack.enter_context(torch.no_grad())
            if hasattr(self.model, "hf_device_map"):
                stack.enter_context(_offload_lock)  # accelerate takes a layer's weights away as one thread leaves it
            if self.device.type == "cuda":
                stack.enter_context(torch.cuda.device(self.device))
                stack.enter_context(_among_threads("attention", partial(sdpa_kernel, GPU_ATTENTION)))
            if self.precision == "bfloat16" and self.model.dtype == torch.float32:
                stack.enter_context(torch.autocast(self.device.type, torch.bfloat16))
            yield

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)

    def take(self, parts: Sequence[Tensor], order: np.ndarray) -> Tensor:
        return torch.cat(list(parts))[send(order, self.device)]

    def to_host(self, output: Tensor) -> Callable[[], np.ndarray]:
        if not output.is_cuda:
            return lambda: output.float().cpu().numpy()
        # Queued behind its own batch, so that reading it does not wait for the batches started since.
        on_host, arrived = output.float().to("cpu", non_blocking=True), torch.cuda.Event()
        arrived.record()

        def read() -> np.ndarray:
            arrived.synchronize()
            return on_host.numpy()

        return read


def device_batch_tokens(text_config: PreTrainedConfig, free_bytes: int) -> int:
    """The tokens of a batch that fills about a quarter of the free memory, up to a size that keeps any GPU busy."""
    # A token needs a layer's activations, and three copies of its attention scores in a window of 512.
    numbers = 16 * text_config.hidden_size + 3 * 512 * text_config.num_attention_heads
    return min(max(free_bytes // 4 // (4 * numbers), 512), 131_072)


def _free_memory(device: torch.device) -> int:
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    ask = getattr(getattr(torch, device.type, None), "mem_get_info", None)
    return ask(device)[0] if ask else 2**32


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    """No dropout, also for a model that is in the middle of its training."""
    with ExitStack() as stack:
        if model.training:
            model.eval()
            stack.callback(model.train)
        yield


@contextmanager
def _among_threads(key: object, context: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
    """A context that changes what all threads see: the first thread in enters it, and the last one out leaves it."""
    with _shared_contexts_lock:
        stack, inside = _shared_contexts.get(key, (ExitStack(), 0))
        if not inside:
            stack.enter_context(context())
        _shared_contexts[key] = (stack, inside + 1)
    try:
        yield
    finally:
        with _shared_contexts_lock:
            if (inside := _shared_contexts.pop(key)[1] - 1) > 0:
                _shared_contexts[key] = (stack, inside)
            else:
                stack.close()

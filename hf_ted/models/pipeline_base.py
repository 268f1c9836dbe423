"""What both pipelines share: one conversation or many, read ahead in pools, and answered in order."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import Pipeline

from .configuration_base import require_number
from .conversation import as_conversations, read_turns
from .errors import InputError
from .transfer import send

# A pool is tokenised at once and sorted by length. Larger pools pad less; these limits keep memory flat.
POOL_CONVERSATIONS = 1024
POOL_CHARACTERS = 200_000
FIRST_STREAMED_POOL = 8
# cuDNN's attention plans anew for every shape, and no two batches here have the same.
GPU_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class ConversationPipeline(Pipeline):
    """Base of both pipelines. Its three steps each take a pool of conversations.

    Args:
        bf16: Whether a GPU that can computes in bfloat16. The weights stay as they are.
    """

    _load_tokenizer = True
    _load_processor = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    def __init__(self, *args: Any, bf16: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not hasattr(self.tokenizer, "encode_conversations"):
            raise InputError("This pipeline needs the tokenizer that was saved with its model, not the encoder's own.")
        self.task: str = self.model.config.task
        self.bf16 = bf16 and self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    def __call__(self, inputs: Any, *, batch_size: int | None = None, num_workers: Any = None, **options: Any) -> Any:
        """One result for one conversation, a list for a list or a column of them, an iterator for an iterator.

        Batches hold a budget of tokens, whatever conversations they come from. `batch_size` also caps their rows.
        """
        defaults = (self._preprocess_params, self._forward_params, self._postprocess_params)
        steps = [{**old, **new} for old, new in zip(defaults, self._sanitize_parameters(**options), strict=True)]
        steps[1]["batch_size"] = self._batch_size if batch_size is None else batch_size
        if steps[1]["batch_size"] is not None:
            require_number("batch_size", steps[1]["batch_size"], 1, whole=True)

        conversations, single = as_conversations(inputs)
        streamed = not hasattr(inputs, "__len__")
        results = self._results(conversations, FIRST_STREAMED_POOL if streamed else POOL_CONVERSATIONS, *steps)
        if not single:
            return results if streamed else list(results)
        # An exhausted stream held no conversation, which is not the same as an empty one.
        return next(results) or ([] if streamed else self.empty_result())

    def empty_result(self) -> Any:
        return []

    def _results(self, conversations: Iterator[Any], size: int, *steps: dict[str, Any]) -> Iterator[Any]:
        while pool := _take_pool(conversations, size):
            prepared = self.preprocess(pool, **steps[0])
            with self.computing():
                outputs = self._forward(prepared, **steps[1])
            yield from self.postprocess(outputs, **steps[2])
            size = min(2 * size, POOL_CONVERSATIONS)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """No gradients and no dropout, also for a model that is in the middle of its training."""
        with ExitStack() as stack:
            if self.model.training:
                self.model.eval()
                stack.callback(self.model.train)
            stack.enter_context(self.device_placement())
            stack.enter_context(torch.no_grad())
            if self.device.type == "cuda":
                stack.enter_context(sdpa_kernel(GPU_ATTENTION))
            if self.bf16 and self.model.dtype == torch.float32:
                stack.enter_context(torch.autocast("cuda", torch.bfloat16))
            yield

    def to_device(self, batch: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {name: send(tensor, self.device) for name, tensor in batch.items()}


def refuse_options(unknown: Mapping[str, Any], known: str) -> None:
    # `pipeline()` hands these on although it has used them itself.
    if names := unknown.keys() - {"local_files_only", "cache_dir", "trust_remote_code"}:
        raise InputError(f"The pipeline has no option {min(names)!r}. It takes batch_size, {known}.")


def _take_pool(conversations: Iterator[Any], size: int) -> list[Any]:
    pool, characters = [], 0
    for conversation in conversations:
        pool.append(list(conversation) if isinstance(conversation, Iterator) else conversation)
        characters += sum(len(turn.text) + 1 for turn in read_turns(pool[-1]))
        if len(pool) == size or characters >= POOL_CHARACTERS:
            break
    return pool

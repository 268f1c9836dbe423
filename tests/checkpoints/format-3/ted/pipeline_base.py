"""What both pipelines share: a predictor in the shape of a transformers `Pipeline`."""

from functools import partial
from typing import Any, ClassVar

import torch
from transformers import (
    Pipeline,
)

from .conversation import Inputs
from .devices import process_device, resolve_precision
from .errors import InputError
from .pools import Steps, answer
from .predictor_base import Options, Predictor
from .tokenization_base import vocabulary_of
from .torch_runner import TorchRunner
from .units import Pool


class ConversationPipeline(Pipeline):
    """Base of both pipelines: a predictor in the shape of transformers. Each step takes a pool of conversations.

    Args:
        precision: What to compute in: "float32", "bfloat16", or "auto" for bfloat16 where the device has it. By
            default "auto" on a GPU and "float32" on a CPU. The weights stay as they are.
    """

    _load_tokenizer = True
    _load_processor = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False
    predictor_class: ClassVar[type[Predictor]]

    def __init__(self, *args: Any, precision: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not hasattr(self.model, "hf_device_map"):
            # Under torchrun, transformers takes the model's device in place of the one that is asked for.
            if torch.distributed.is_available() and torch.distributed.is_initialized():
                self.device: torch.device = process_device(kwargs.get("device"), self.model.device)
            # It also goes by the first weight alone, and another pipeline may have moved a shared encoder.
            if any(weight.device != self.device for weight in self.model.parameters()):
                self.model.to(self.device)
        self._check_tokenizer()
        _refuse_workers(self._num_workers)
        if precision is None:
            precision = "float32" if self.device.type == "cpu" else "auto"
        precision = resolve_precision(precision, self.device)
        self.task: str = self.model.config.task
        self.runner = TorchRunner(self.model, self.device, precision)

    def _check_tokenizer(self) -> None:
        if not hasattr(self.tokenizer, "encode_conversations"):
            raise InputError("This pipeline needs the tokenizer that was saved with its model, not the encoder's own.")

    @property
    def precision(self) -> str:
        """Either "float32" or "bfloat16"."""
        return "bfloat16" if self.model.dtype == torch.bfloat16 else self.runner.precision

    @property
    def predictor(self) -> Predictor:
        """Built anew, so that it follows the pipeline's model, config and tokenizer as they are now."""
        self._check_tokenizer()
        self.runner.model = self.model
        return self.predictor_class(self.model.config, vocabulary_of(self.tokenizer), self.runner)

    def __call__(
        self, inputs: Inputs, *, batch_size: int | None = None, num_workers: int | None = None, **options: object
    ) -> Any:
        """One result for one conversation, a list for a list or a column of them, an iterator for an iterator.

        Batches hold a budget of tokens, whatever conversations they come from. `batch_size` also caps their rows.
        """
        _refuse_workers(num_workers)
        before, during, after = self._sanitize_parameters(**options)
        during["batch_size"] = self._batch_size if batch_size is None else batch_size
        steps = Steps(
            partial(self.preprocess, **self._preprocess_params | before),
            partial(self._forward, **self._forward_params | during),
            partial(self.postprocess, **self._postprocess_params | after),
        )
        return answer(inputs, steps, self.runner)

    def _sanitize_parameters(self, **options: object) -> tuple[Options, ...]:
        # `pipeline()` hands these on although it has used them itself.
        for name in ("local_files_only", "cache_dir", "trust_remote_code"):
            options.pop(name, None)
        return self.predictor_class.sort_options(options)

    def preprocess(self, pool: Pool, **options: object) -> object:
        return self.predictor.prepare(pool, **options)

    def _forward(self, prepared: object, **options: object) -> object:
        return self.predictor.start(prepared, **options)

    def postprocess(self, started: object, **options: object) -> list[Any]:
        return self.predictor.finish(started, **options)


def _refuse_workers(num_workers: int | None) -> None:
    if num_workers not in (None, 0, 1):
        raise InputError(
            f"`num_workers={num_workers}` is not supported: the tokenizer already uses every core. Leave it out, or "
            "call the pipeline from several threads or processes."
        )

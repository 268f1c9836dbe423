"""What training needs to know about a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, TypeVar

import torch
from datasets import Dataset
from transformers import EvalPrediction, PreTrainedConfig, TrainingArguments

from ..data.splits import Splits
from ..inference.loading import open_checkpoint
from ..inference.registration import Kind
from ..models.conversation import Conversation
from ..models.errors import InputError
from ..utils.notices import announce
from .job import Job

Answers = TypeVar("Answers")  # a model's logits for one split, with the targets


def encoder_learning_rate(text_config: PreTrainedConfig, lora: bool) -> float:
    """Wider encoders need lower rates. An adapter starts from zero, and needs a higher one than the weights would."""
    rate = 1e-4 if text_config.hidden_size <= 512 else 2e-5 if text_config.hidden_size <= 768 else 1e-5
    return 10 * rate if lora else rate


class Task(ABC, Generic[Answers]):
    """Builds the model for a job, turns conversations into its examples, and scores its logits."""

    kind: ClassVar[Kind]
    usable: ClassVar[Callable[[Conversation], bool]]
    # Settings that shape the weights or the vocabulary, and so cannot change in a checkpoint.
    fixed_settings: ClassVar[tuple[str, ...]]
    head_learning_rate: ClassVar[float]

    model: Any
    tokenizer: Any
    collator: Any

    def __init__(self, job: Job, splits: Splits) -> None:
        self.job, self.splits = job, splits
        self.by_split = splits.for_training(type(self).usable)
        self.on_cpu = job.on_cpu
        self.notes: dict[str, str | int] = {}  # for the recipe in the run's record
        self.build()

    def open_model(self, untrained_defaults: dict[str, Any], defaults: dict[str, Any]) -> None:
        """Open the job's checkpoint with the job's settings. One never trained gets the recipe's too."""
        assert self.job.model is not None
        config = self.kind.model.config_class.from_pretrained(self.job.model)
        for name, value in self.job.settings.items():
            if name not in config.setting_names():
                raise InputError(f"The model has no setting {name!r}. It has: {', '.join(config.setting_names())}.")
            if name in self.fixed_settings and value != getattr(config, name):
                raise InputError(
                    f"The checkpoint was built with {name}={getattr(config, name)!r}, which cannot change. "
                    "Leave that setting out, or start from an encoder."
                )
        stock = type(config)
        unset = {
            name: value for name, value in untrained_defaults.items() if getattr(config, name) == getattr(stock, name)
        }
        settings = {**({} if config.trained else unset), **defaults, **self.job.settings}
        settings.pop("signals", None)  # the stored head must load first
        settings[config.targets_name] = self.targets_for(config)
        self.model, self.tokenizer = open_checkpoint(self.kind, self.job.model, dtype=torch.float32, **settings)
        if config.trained and not self.model.config.trained:
            announce("The data's labels or criteria are not the checkpoint's, so it gets a new classifier.")

    @property
    def label_names(self) -> list[str]:
        """The fields of a batch that `answers` needs beside the logits."""
        return ["labels"]

    @property
    @abstractmethod
    def metric_names(self) -> list[str]:
        """What an epoch can be chosen by."""

    @abstractmethod
    def targets_for(self, stored: PreTrainedConfig | None) -> Any:
        """The `id2label` or `criteria` to train, given the config of a checkpoint or None."""

    @abstractmethod
    def build(self) -> None:
        """Set `model`, `tokenizer` and `collator`."""

    @abstractmethod
    def encode(self) -> dict[str, Dataset]:
        """The examples of each split."""

    @abstractmethod
    def recipe(self, examples: Dataset, processes: int) -> dict[str, Any]:
        """Defaults for `TrainingArguments` that suit this encoder and these training examples."""

    def prepare(self, datasets: dict[str, Dataset], args: TrainingArguments) -> dict[str, Dataset]:
        """Slow work before the first step, done only once the run is sure to go ahead."""
        return datasets

    @abstractmethod
    def answers(self, output: EvalPrediction) -> Answers:
        """What the Trainer predicted, in the form that the methods below take."""

    @abstractmethod
    def metrics(self, answers: Answers) -> dict[str, float]:
        """The figures by which an epoch is chosen."""

    @abstractmethod
    def calibrate(self, answers: Answers) -> dict[str, Any]:
        """The config's settings for the pipeline, fitted on dev."""

    @abstractmethod
    def report(self, split: str, answers: Answers) -> Mapping[str, Any]:
        """What `evaluate` would say."""

    @abstractmethod
    def predictions(self, split: str, answers: Answers) -> list[dict[str, Any]]:
        """For each conversation of a split, its id, references and predictions."""

"""Training HAN: its criteria, its examples and its default recipe."""

import math
from collections.abc import Iterator
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from transformers import EvalPrediction, PreTrainedConfig, TrainingArguments

from ..data.splits import has_ratings
from ..evaluation.baselines import training_constants
from ..evaluation.quality_report import QualityReport, criterion_report
from ..inference.registration import KINDS
from ..metrics.ordinal import DISTANCES
from ..models.collators import HanCollator
from ..models.conversation import Criteria
from ..models.errors import InputError
from ..models.layout import READING
from ..models.quality_results import to_distribution
from .calibration import TEMPERATURES
from .job import DEFAULT_ENCODER
from .sentence_cache import SentenceCache
from .targets import choose_criteria
from .task import Task, encoder_learning_rate

CUT_OFFS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2)
CONVERSATIONS_PER_BATCH = 32
CONVERSATIONS_PER_TUNING_PASS = 8  # with the encoder's activations in memory
SAMPLE_FOR_STANDARDIZING = 200


class Rated(NamedTuple):
    """Both are `[conversations, criteria, widest scale]`. The raters' shares are negative where there was no rater."""

    logits: np.ndarray
    shares: np.ndarray


class QualityTask(Task[Rated]):
    kind = KINDS["han"]
    usable = has_ratings
    fixed_settings = (
        "system",
        "sender_encoding",
        "recurrent_size",
        "attention_size",
        "word_vector_size",
        "context",
        "window",
        *READING,
    )
    head_learning_rate = 5e-4

    @property
    def metric_names(self) -> list[str]:
        return [*DISTANCES, "loss"]

    def build(self) -> None:
        job = self.job
        if job.model:
            self.open_model({"loss": "ordinal"}, {"freeze_encoder": True})
        else:
            encoder = job.encoder or DEFAULT_ENCODER
            settings = {"loss": "ordinal", **job.settings}
            self.model = self.kind.model.from_encoder(encoder, self.targets_for(None), **settings)
            self.tokenizer = self.kind.tokenizer.from_encoder(encoder)
        self.collator = HanCollator(self.tokenizer)
        config = self.model.config
        if job.lora_rank:
            config.freeze_encoder = False
        if config.system != "han" and not config.freeze_encoder:
            raise InputError(f"system={config.system!r} has no encoder to fine-tune. Leave that option out.")
        if config.system != "han" and any(x for name, x in job.arguments.items() if "checkpointing" in name):
            raise InputError(f"system={config.system!r} has no encoder for activation checkpointing. Leave that out.")
        self.tunes_encoder = not config.freeze_encoder
        means = training_constants(self.by_split["train"], config.criteria)
        if not config.trained and (unrated := config.criteria.keys() - means.keys()):
            raise InputError(f"No training conversation is rated for {min(unrated)!r}. Choose with `criteria=`.")
        if not training_constants(self.by_split["validation"], config.criteria):
            raise InputError(f"No validation conversation is rated for {' or '.join(config.criteria)}. Rate some.")
        config.baselines = training_constants(self.by_split["train"] + self.by_split["validation"], config.criteria)
        if not config.trained:
            # Starting at the training mean spares the first epochs the finding of it.
            shares = [share for name in config.criteria for share in means[name]["training_mean"]]
            with torch.no_grad():
                self.model.classifier.bias.copy_(torch.tensor(shares).clamp(min=0.01).log())

    def targets_for(self, stored: PreTrainedConfig | None) -> Criteria:
        return choose_criteria(self.job, self.splits, list(chain(*self.by_split.values())), stored)

    def encode(self) -> dict[str, Dataset]:
        criteria = self.model.config.criteria
        return {
            split: Dataset.from_dict(self.tokenizer.encode_conversations(conversations, criteria=criteria).data)
            for split, conversations in self.by_split.items()
        }

    def recipe(self, examples: Dataset, processes: int) -> dict[str, Any]:
        rows = max(1, CONVERSATIONS_PER_BATCH // processes)
        passes = math.ceil(rows / CONVERSATIONS_PER_TUNING_PASS) if self.tunes_encoder else 1
        tuning_rate = encoder_learning_rate(self.model.config.text_config, bool(self.job.lora_rank))
        steps = math.ceil(len(examples) / CONVERSATIONS_PER_BATCH)
        return {
            "learning_rate": tuning_rate if self.tunes_encoder else self.head_learning_rate,
            "per_device_train_batch_size": rows // passes,
            "gradient_accumulation_steps": passes,
            "num_train_epochs": min(max(4 if self.tunes_encoder else 8, math.ceil(100 / steps)), 30),
            "metric_for_best_model": "nmd",
        }

    def prepare(self, datasets: dict[str, Dataset], args: TrainingArguments) -> dict[str, Dataset]:
        if self.model.config.system != "han":
            return datasets
        self.model.to(args.device)
        if self.tunes_encoder:
            sample = datasets["train"].shuffle(seed=0).take(min(SAMPLE_FOR_STANDARDIZING, len(datasets["train"])))
            cache = SentenceCache(self.model, self.tokenizer, {"train": sample})
        else:
            cache = self.collator = SentenceCache(self.model, self.tokenizer, datasets, bfloat16=args.bf16)
            datasets = cache.datasets
        if not self.job.model or (self.model.standardize.scale == 1).all():  # trained GRUs expect the old statistics
            self.model.standardize.fit(cache.vectors_of("train"))
        return datasets

    def answers(self, output: EvalPrediction) -> Rated:
        return Rated(output.predictions, output.label_ids)

    def metrics(self, answers: Rated, *output: float) -> dict[str, float]:
        pairs = [pair for _, *pair in self._by_criterion(answers, *output)]
        return {
            name: float(np.mean([distance(*pair).mean() for pair in pairs])) for name, distance in DISTANCES.items()
        }

    def calibrate(self, answers: Rated) -> dict[str, float]:
        given = self.job.settings
        temperatures = [given["temperature"]] if "temperature" in given else TEMPERATURES[::4]
        cut_offs = [given["min_probability"]] if "min_probability" in given else CUT_OFFS
        temperature, cut_off = min(
            product(temperatures, cut_offs), key=lambda output: sum(self.metrics(answers, *output).values())
        )
        return {"temperature": temperature, "min_probability": cut_off}

    def report(self, split: str, answers: Rated) -> QualityReport:
        config = self.model.config
        # The stored baselines have seen dev.
        constants = config.baselines if split == "test" else training_constants(self.by_split["train"], config.criteria)
        return {
            name: criterion_report(predictions, references, constants.get(name, {}))
            for name, predictions, references in self._by_criterion(answers, config.temperature, config.min_probability)
        }

    def predictions(self, split: str, answers: Rated) -> list[dict[str, Any]]:
        config = self.model.config
        distributions = to_distribution(answers.logits, config.temperature, config.min_probability).tolist()
        return [
            {
                "id": each["id"],
                "split": split,
                "references": each["ratings"],
                "predictions": {name: row[n][: len(scale)] for n, (name, scale) in enumerate(config.criteria.items())},
            }
            for each, row in zip(self.by_split[split], distributions, strict=True)
        ]

    def _by_criterion(
        self, answers: Rated, temperature: float = 1.0, cut_off: float = 0.0
    ) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each criterion's predicted and true distributions, over the conversations that have it."""
        distributions = to_distribution(answers.logits, temperature, cut_off)
        for number, (name, scale) in enumerate(self.model.config.criteria.items()):
            if (rated := answers.shares[:, number, 0] >= 0).any():
                yield name, distributions[rated, number, : len(scale)], answers.shares[rated, number, : len(scale)]

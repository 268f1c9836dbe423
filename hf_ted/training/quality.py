"""Training HAN: its criteria, its examples and its default recipe."""

import math
from collections import defaultdict
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from transformers import EvalPrediction, PreTrainedConfig, TrainingArguments

from ..data.splits import has_ratings
from ..evaluation.baselines import training_constants
from ..evaluation.class_report import CLASS_TITLES, class_figures
from ..evaluation.quality_report import QualityReport, criterion_report
from ..inference.registration import KINDS
from ..metrics.ordinal import DISTANCES
from ..models.collators import HanCollator
from ..models.conversation import Criteria
from ..models.criteria import has_classes, tidy_criteria
from ..models.errors import InputError
from ..models.layout import READING
from ..models.quality_results import to_distribution
from .calibration import by_criterion, calibrate_quality
from .criteria_layers import set_classes
from .job import DEFAULT_ENCODER
from .sentence_cache import SentenceCache
from .targets import choose_criteria
from .task import Task, encoder_learning_rate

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
        "position_means",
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
        kinds = {has_classes(self.model.config.criteria[name]) for name in self.validated}
        return [*(DISTANCES if False in kinds else ()), *(CLASS_TITLES if True in kinds else ()), "overall", "loss"]

    def build(self) -> None:
        job = self.job
        stored = self.kind.model.config_class.from_pretrained(job.model) if job.model else None
        self.criteria = choose_criteria(job, self.splits, list(chain(*self.by_split.values())), stored)
        if job.model:
            self.open_model({"loss": "ordinal"}, {"freeze_encoder": True})
            if self.model.config.criteria != tidy_criteria(self.criteria):
                set_classes(self.model, self.criteria)
        else:
            encoder = job.encoder or DEFAULT_ENCODER
            settings = {"loss": "ordinal", **job.settings}
            self.model = self.kind.model.from_encoder(encoder, self.criteria, **settings)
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
        self.validated = list(training_constants(self.by_split["validation"], config.criteria))
        if not self.validated:
            raise InputError(f"No validation conversation is rated for {' or '.join(config.criteria)}. Rate some.")
        config.baselines = training_constants(self.by_split["train"] + self.by_split["validation"], config.criteria)
        if not config.trained:
            # Starting at the training mean spares the first epochs the finding of it.
            shares = [share for name in config.criteria for share in means[name]["training_mean"]]
            with torch.no_grad():
                self.model.classifier.bias.copy_(torch.tensor(shares).clamp(min=0.01).log())

    def targets_for(self, stored: PreTrainedConfig | None) -> Criteria:
        """Where only classes differ, a trained classifier is loaded as it is, and `set_classes` changes it."""
        if stored is None or not stored.trained or list(stored.criteria) != list(self.criteria):
            return self.criteria
        pairs = zip(stored.criteria.values(), self.criteria.values(), strict=True)
        is_kept = all(old == list(new) or has_classes(old) and set(old) & set(new) for old, new in pairs)
        return stored.criteria if is_kept else self.criteria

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
        metrics = [name for name in ("nmd", "macro_f1") if name in self.metric_names]
        return {
            "learning_rate": tuning_rate if self.tunes_encoder else self.head_learning_rate,
            "per_device_train_batch_size": rows // passes,
            "gradient_accumulation_steps": passes,
            "num_train_epochs": min(max(4 if self.tunes_encoder else 8, math.ceil(100 / steps)), 30),
            "metric_for_best_model": metrics[0] if len(metrics) == 1 else "overall",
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

    def metrics(self, answers: Rated) -> dict[str, float]:
        """Means over the criteria. "overall" takes the macro F1 of one with classes, and 1 - NMD of a scale."""
        found = defaultdict(list)
        for name, *pair in by_criterion(self.model.config.criteria, *answers):
            if has_classes(self.model.config.criteria[name]):
                figures = class_figures(*pair)
                figures["overall"] = figures["macro_f1"]
            else:
                figures = {metric: distance(*pair).mean() for metric, distance in DISTANCES.items()}
                figures["overall"] = 1 - figures["nmd"]
            for metric, value in figures.items():
                found[metric].append(value)
        return {metric: float(np.mean(values)) for metric, values in found.items()}

    def calibrate(self, answers: Rated) -> dict[str, Any]:
        return calibrate_quality(self.model.config, *answers, self.job.settings)

    def report(self, split: str, answers: Rated) -> QualityReport:
        config = self.model.config
        # The stored baselines have seen dev.
        constants = config.baselines if split == "test" else training_constants(self.by_split["train"], config.criteria)
        return {
            name: criterion_report(predictions, references, constants.get(name, {}), config.criteria[name])
            for name, predictions, references in by_criterion(
                config.criteria, *answers, config.temperature, config.min_probability
            )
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

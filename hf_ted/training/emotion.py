"""Training TED: its labels and signals, its examples and its default recipe."""

import math
from collections import Counter
from collections.abc import Mapping
from copy import copy
from itertools import chain
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import EvalPrediction, PreTrainedConfig

from ..data.splits import has_labels
from ..evaluation.emotion_report import F1_TITLES, EmotionReport, emotion_report
from ..inference.registration import KINDS
from ..models.collators import TedCollator
from ..models.conversation import TurnRecord
from ..models.errors import InputError
from ..models.layout import Layout
from ..models.rows import IGNORED
from ..utils.notices import announce
from .calibration import calibrate_emotion, fit_signal_thresholds
from .freezing import freeze_lower_layers
from .job import DEFAULT_ENCODER
from .targets import choose_labels
from .task import Task, encoder_learning_rate
from .turns import Turns

LARGE_CORPUS_TURNS = 40_000
# Tokens times the encoder's width and layers. A batch with more is accumulated, which bounds memory.
ACTIVATIONS_PER_PASS = {"cpu": 10_000_000, "accelerator": 60_000_000}
EPOCHS = 4
MIN_STEPS, MAX_EPOCHS = 200, 20  # a small file needs more epochs to get anywhere


class EmotionTask(Task[Turns]):
    kind = KINDS["ted"]
    usable = has_labels
    fixed_settings = ("speaker_tokens", "speaker_marks", "turn_layers", "turn_heads", "feed_forward")
    head_learning_rate = 1e-4

    def build(self) -> None:
        job = self.job
        sigma = max(1.0, round(float(np.std([len(each["turns"]) for each in self.by_split["train"]])), 2))
        if job.model:
            needs_per_turn = job.settings.get("context") in ("future", "none")
            self.open_model({"sigma": sigma}, {"encoding": "per_turn"} if needs_per_turn else {})
            for name, value in Layout.of(self.model.config)._asdict().items():
                setattr(self.tokenizer, name, value)
        else:
            encoder = job.encoder or DEFAULT_ENCODER
            labels = list(self.targets_for(None).values())
            if not labels:
                raise InputError("The data has signals but no labels. Label some turns, or go on from a `starter=`.")
            settings = {"sigma": sigma, **job.settings, "signals": None}
            self.model = self.kind.model.from_encoder(encoder, labels, **settings)
            self.tokenizer = self.kind.tokenizer.from_encoder(encoder, config=self.model.config)
        if job.frozen_layers is not None:
            self._freeze(job.frozen_layers)
        self.collator = TedCollator(self.tokenizer)
        self.labels = list(self.model.config.label2id)
        self._set_signals()

        counts = Counter(turn.get("label") for turn in self._turns("train"))
        if unseen := [label for label in self.labels if not counts[label]]:
            announce(f"No training turn has the label {', '.join(unseen)}.")
        if job.class_weights:
            # The root of the inverse frequency, scaled so that the average turn weighs 1.
            roots = np.sqrt([max(counts[label], 1) for label in self.labels])
            self.model.config.class_weights = (np.square(roots).sum() / roots.sum() / roots).tolist()
        elif "class_weights" not in job.settings:
            self.model.config.class_weights = None

    def _freeze(self, layers: int) -> None:
        if self.job.lora_rank:
            raise InputError("`lora_rank=` freezes the whole encoder already. Leave out `frozen_layers=`.")
        speakers = self.model.get_input_embeddings().weight[self.tokenizer.speaker_token_ids]
        if len(speakers) > 1 and (speakers == speakers[0]).all():
            raise InputError(
                "New speaker tokens all start alike, and frozen embeddings would never tell them apart. Leave out "
                "`frozen_layers=`, or go on from a trained `model=` that has them."
            )
        freeze_lower_layers(self.model.encoder, layers)

    def _turns(self, *splits: str) -> list[TurnRecord]:
        return [turn for split in splits for each in self.by_split[split] for turn in each["turns"]]

    def _set_signals(self) -> None:
        """The checkpoint's signals if the data's are among them, and otherwise the data's."""
        config = self.model.config
        before = list(config.signals or [])
        found = {name for turn in self._turns(*self.by_split) for name in turn.get("signals") or ()}
        names = self.job.settings.get("signals", before if found <= set(before) else sorted(found)) or []
        answers = [turn["signals"] for turn in self._turns("train") if turn.get("signals") is not None]
        if names and not answers:
            if names != before:
                raise InputError("No training turn has `signals`. Give some a list of them, or name `signals_column=`.")
            announce("No training turn has `signals`, so the checkpoint's are kept, but are not trained further.")
        if names == before:
            return
        thresholds = dict(zip(before, config.signal_thresholds or (), strict=False))
        config.signals, config.signal_thresholds = names or None, None
        config.check()
        old = self.model._modules.pop("signal_classifier", None)
        if lost := [name for name in before if name not in names]:
            announce(f"The new model lacks the checkpoint's signals {', '.join(lost)}.")
        if not names:
            return
        config.signal_thresholds = [thresholds.get(name, 0.5) for name in names]
        head = self.model.signal_classifier = torch.nn.Linear(config.text_config.hidden_size, len(names))
        with torch.no_grad():
            for number, name in enumerate(names):
                if name in before:
                    source = before.index(name)
                    head.weight[number], head.bias[number] = old.weight[source], old.bias[source]
                else:
                    # Most signals are rare. Starting at their odds spares the first epochs the finding of that.
                    count = sum(name in answer for answer in answers)
                    head.weight[number], head.bias[number] = 0, math.log((count + 1) / (len(answers) - count + 1))

    @property
    def target_fields(self) -> list[str]:
        return ["labels", *["signal_bits"] * bool(self.model.config.signals)]

    @property
    def label_names(self) -> list[str]:
        # The Trainer gathers these beside the logits, in whatever order and by however many processes it predicts.
        return [*self.target_fields, "turn_index", "conversation_index"]

    @property
    def metric_names(self) -> list[str]:
        turns = self._turns("validation")
        labels = any(turn.get("label") is not None for turn in turns)
        signals = bool(self.model.config.signals) and any(turn.get("signals") is not None for turn in turns)
        return [*["joint_f1"] * (labels and signals), *list(F1_TITLES) * labels, *["signal_f1"] * signals, "loss"]

    def targets_for(self, stored: PreTrainedConfig | None) -> dict[int, str]:
        return choose_labels(self.job, list(chain(*self.by_split.values())), stored)

    def encode(self) -> dict[str, Dataset]:
        datasets, config = {}, self.model.config
        for split, conversations in self.by_split.items():
            rows = self.tokenizer.encode_conversations(conversations, label2id=config.label2id, signals=config.signals)
            targets = zip(*(rows[name] for name in self.target_fields), strict=True)
            answering = [row for row, fields in enumerate(targets) if max(map(max, fields)) != IGNORED]
            if not answering:
                raise InputError(f"No turn of the {split} split has a label, or signals that the model is to learn.")
            datasets[split] = Dataset.from_dict({name: [rows[name][row] for row in answering] for name in rows})
        return datasets

    def recipe(self, examples: Dataset, processes: int) -> dict[str, Any]:
        turns = max(sum(x != IGNORED for row in examples[name][:] for x in row) for name in self.target_fields)
        tokens_per_row = np.mean([len(ids) for ids in examples[:: max(1, len(examples) // 2000)]["input_ids"]])
        turns_per_batch = 128 if turns > LARGE_CORPUS_TURNS else 32
        rows = max(1, round(turns_per_batch * len(examples) / turns / processes))
        encoder = self.model.config.text_config
        activations = rows * tokens_per_row * encoder.hidden_size * encoder.num_hidden_layers
        passes = min(rows, math.ceil(activations / ACTIVATIONS_PER_PASS["cpu" if self.on_cpu else "accelerator"]))
        epochs, first = math.ceil(MIN_STEPS * turns_per_batch / turns), self.metric_names[0]
        return {
            "learning_rate": encoder_learning_rate(encoder, bool(self.job.lora_rank)),
            "per_device_train_batch_size": round(rows / passes),
            "gradient_accumulation_steps": passes,
            "num_train_epochs": min(max(EPOCHS, epochs), MAX_EPOCHS),
            "metric_for_best_model": self.splits.headline if first in F1_TITLES else first,
        }

    def answers(self, output: EvalPrediction) -> Turns:
        heads = output.predictions if isinstance(output.predictions, tuple) else [output.predictions]
        rows = dict(zip(self.label_names, output.label_ids, strict=True))
        logits = np.concatenate(heads, axis=-1)[rows["turn_index"] >= 0]
        return Turns.from_slots(logits, rows, len(self.model.config.signals or ()))

    def metrics(self, answers: Turns) -> dict[str, float]:
        config, known = copy(self.model.config), answers.targets.has_signals
        probabilities = answers.probabilities(config)
        if known.any():  # at a threshold of 0.5, a rare signal would score nothing for many epochs
            of_signals = probabilities[known, len(self.labels) :]
            config.signal_thresholds = fit_signal_thresholds(of_signals, answers.targets.signals[known])
        report: Mapping[str, Any] = emotion_report(config, probabilities, answers.targets, self.splits.headline)
        scores = {name: report[name] for name in (*F1_TITLES, "signal_f1") if name in report}
        if {"signal_f1", self.splits.headline} <= scores.keys():
            scores["joint_f1"] = (scores["signal_f1"] + scores[self.splits.headline]) / 2
        return scores

    def calibrate(self, answers: Turns) -> dict[str, Any]:
        return calibrate_emotion(self.model.config, answers)

    def report(self, split: str, answers: Turns) -> EmotionReport:
        config = self.model.config
        return emotion_report(config, answers.probabilities(config), answers.targets, self.splits.headline)

    def predictions(self, split: str, answers: Turns) -> list[dict[str, Any]]:
        records = [
            {"id": each["id"], "split": split, "references": [], "predictions": []} for each in self.by_split[split]
        ]
        given = answers.probabilities(self.model.config)[:, : len(self.labels)].argmax(1)
        for turn in np.flatnonzero(answers.targets.has_label):
            record: dict[str, Any] = records[answers.conversations[turn]]
            record["references"].append(self.labels[answers.targets.labels[turn]])
            record["predictions"].append(self.labels[given[turn]])
        return records

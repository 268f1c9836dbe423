"""Distillation: a model learns from a teacher's probabilities, on turns with a label and on turns without."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, cast

import numpy as np
import torch
from datasets import Dataset
from safetensors import safe_open
from safetensors.numpy import save_file
from tqdm.auto import tqdm
from transformers import PreTrainedConfig

from ..data.splits import DEV_SHARE, Splits, has_labels
from ..evaluation.quality_report import FEWEST_CONVERSATIONS
from ..evaluation.scoring import matching_label
from ..inference.loading import load
from ..inference.workers import own_device
from ..models.configuration_ted import TedConfig
from ..models.conversation import Conversation, TurnRecord
from ..models.errors import InputError
from ..models.rows import IGNORED
from ..utils.atomic import atomic_path
from ..utils.notices import announce
from .emotion import EmotionTask
from .identity import checkpoint_identity
from .job import Job
from .run_folder import TEACHER_ANSWERS
from .source import public_name
from .targets import choose_labels, labels_in, with_labels_of

# Of a labelled turn's target. With half, the label stays the likeliest wherever it corrects the teacher.
LABEL_SHARE = 0.5


class TaughtTurn(TurnRecord, total=False):
    target: dict[str, float]  # each label's probability
    labelled_by_teacher: bool


class DistillationTask(EmotionTask):
    """The student answers with the teacher's labels, and takes over its signals and its mood."""

    def __init__(self, job: Job, splits: Splits) -> None:
        assert job.teacher is not None
        self.teacher = TedConfig.from_pretrained(job.teacher)
        _require_same_labels(list(self.teacher.label2id), job, splits)
        super().__init__(job, _taught(job, self.teacher, with_labels_of(self.teacher, splits)))

    def targets_for(self, stored: PreTrainedConfig | None) -> dict[int, str]:
        # The teacher gives some probability to labels that are no turn's likeliest.
        every_label: Conversation = {"id": "", "turns": [{"text": "", "label": x} for x in self.teacher.label2id]}
        return choose_labels(self.job, [every_label], stored)

    def build(self) -> None:
        super().build()
        config = self.model.config
        if not (config.negative_labels or config.positive_labels):
            config.negative_labels, config.positive_labels = self.teacher.negative_labels, self.teacher.positive_labels
            config.check()
        self.notes = {"teacher": public_name(cast(str, self.job.teacher))}
        if filled := sum("labelled_by_teacher" in turn for turn in self._turns("validation")):
            announce(
                f"{filled:,} validation turns have the teacher's label: scores there show agreement, not accuracy."
            )
            self.notes["validation_turns_labelled_by_teacher"] = filled

    def encode(self) -> dict[str, Dataset]:
        datasets, conversations = super().encode(), self.by_split["train"]

        def targets(row: dict[str, Any]) -> list[list[float]]:
            turns = cast(list[TaughtTurn], conversations[row["conversation_index"]]["turns"])
            slots = zip(row["turn_index"], row["labels"], strict=True)
            return [
                [0.0 if label == IGNORED else turns[turn]["target"].get(name, 0.0) for name in self.labels]
                for turn, label in slots
            ]

        # Dev and test are scored on their labels alone.
        datasets["train"] = datasets["train"].add_column("target_probabilities", list(map(targets, datasets["train"])))
        return datasets


def _require_same_labels(labels: list[str], job: Job, splits: Splits) -> None:
    if unknown := sorted(name for name in labels_in(splits.conversations) if matching_label(name, labels) is None):
        raise InputError(
            f"The data has the label {unknown[0]!r}, but the teacher has only {', '.join(labels)}. Rename the label, "
            "or train a teacher on these labels."
        )
    if job.targets and set(job.targets) != set(labels):
        raise InputError(f"A student has its teacher's labels: {', '.join(labels)}. Leave out `labels=`.")


def _taught(job: Job, teacher: TedConfig, splits: Splits) -> Splits:
    """The data with the teacher's answers. They never enter test, nor dev if there are enough labels to make one."""
    parts = {split: splits.named(split) for split in ("train", "validation", "test")}
    if DEV_SHARE * sum(map(has_labels, parts["train"])) >= FEWEST_CONVERSATIONS:
        parts["validation"] = splits.for_training(has_labels)["validation"]
        held = set(map(id, parts["validation"]))
        parts["train"] = [each for each in parts["train"] if id(each) not in held]
    to_teach = ["train"] if any(map(has_labels, parts["validation"])) else ["train", "validation"]

    # A list of signals is a full answer, so the teacher's cannot stand beside lists from another set.
    own = {name for each in splits.conversations for turn in each["turns"] for name in turn.get("signals") or ()}
    with_signals = bool(teacher.signals) and own <= set(teacher.signals or ()) and "signals" not in job.settings
    answers = iter(_answers(job, teacher, splits.digest(), list(chain(*(parts[split] for split in to_teach)))))
    conversations: list[Conversation] = []
    for split, part in parts.items():
        for each in part:
            turns = each["turns"]
            if split in to_teach:
                pairs = zip(turns, islice(answers, len(turns)), strict=True)
                turns = [_taught_turn(turn, answer, teacher, with_signals) for turn, answer in pairs]
            conversations.append({**each, "turns": turns, "split": split})
    return replace(splits, conversations=conversations)


def _taught_turn(turn: TurnRecord, answer: np.ndarray, teacher: TedConfig, with_signals: bool) -> TurnRecord:
    if not answer.any():  # a turn that no model reads, such as a system prompt
        return turn
    labels, taught = list(teacher.label2id), cast(TaughtTurn, dict(turn))
    shares, signals = np.split(answer, [len(labels)])
    if (label := turn.get("label")) is None:
        taught["label"], taught["labelled_by_teacher"] = labels[shares.argmax()], True
    else:
        shares = (1 - LABEL_SHARE) * shares + LABEL_SHARE * (np.array(labels) == label)
    taught["target"] = dict(zip(labels, shares.tolist(), strict=True))
    if with_signals and turn.get("signals") is None:
        taught["signals"] = [name for name, found in zip(teacher.signals or (), signals, strict=True) if found]
    return taught


def _answers(job: Job, teacher: TedConfig, data_digest: str, conversations: Sequence[Conversation]) -> np.ndarray:
    """`[turns, labels + signals]`: probabilities, then 0 or 1. Kept in the run's folder, to resume with."""
    path = job.output_dir / TEACHER_ANSWERS
    key = {"of": repr([checkpoint_identity(job.teacher), data_digest, job.precision])}
    if path.exists():
        with safe_open(path, "np") as stored:
            if stored.metadata() == key:
                return stored.get_tensor("answers")
    device = own_device("cpu" if job.arguments.get("use_cpu") else None)
    with torch.random.fork_rng(devices=[]):  # the student starts alike whether or not the teacher had to be loaded
        pipeline = load(job.teacher, device=device, precision=job.precision or "auto")
    labels, signals = list(teacher.label2id), teacher.signals or []
    starts = np.cumsum([0, *(len(each["turns"]) for each in conversations)])
    answers = np.zeros((starts[-1], len(labels) + len(signals)), np.float32)
    results = tqdm(pipeline(iter(conversations), top_k=None), "Asking the teacher", len(conversations), disable=None)
    for number, turns in enumerate(results):
        for turn in turns:
            found = [name in turn["signals"] for name in signals]
            answers[starts[number] + turn["index"]] = [*(turn["scores"][name] for name in labels), *found]
    with atomic_path(path) as temporary:
        save_file({"answers": answers}, temporary, key)
    return answers

"""Keeping what the data does not label: where a target is missing, the untouched model's answer stands in for it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from accelerate.utils import send_to_device

from ...utils.progress import with_progress
from .examples import Example
from .model import JointModel
from .pair import Kept

CHATS_A_PASS = 4


def keep_unlabelled(
    model: JointModel, examples: Sequence[Example], kept: Kept, collate: Callable[[Sequence[Example]], dict[str, Any]]
) -> None:
    """Fill in the examples' missing targets. The more of a target the data has, the less its stand-ins weigh."""
    weights = {}
    for name, has_answers in kept.items():
        labelled = np.concatenate([example.targets[f"{name}_weight"] for example in examples]).mean(0)
        weights[name] = (1 - labelled) ** 2 * has_answers
    if not any(np.any(weight) for weight in weights.values()):
        return
    model.eval()
    starts = range(0, len(examples), CHATS_A_PASS)
    for start in with_progress(starts, "Reading with the untouched model", len(starts)):
        batch = collate(some := examples[start : start + CHATS_A_PASS])
        del batch["targets"]
        with torch.no_grad():
            logits = model.logits(**send_to_device(batch, model.places.device))
        turns = [len(example.sentences_by_turn) for example in some]
        answers = {
            "labels": logits.labels.softmax(-1).cpu().split(turns),
            "signals": logits.signals.sigmoid().cpu().split(turns),
            "ratings": logits.ratings.softmax(-1).cpu().split(1),
        }
        for name, parts in answers.items():
            for example, answer in zip(some, parts, strict=True):
                missing = example.targets[f"{name}_weight"] == 0
                example.targets[name][missing] = answer.numpy()[missing]
                example.targets[f"{name}_weight"] += missing * weights[name]

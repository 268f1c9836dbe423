"""What a set of runs will cost, worked out before any starts."""

import math
import time
import warnings
from functools import cache
from typing import Any

import torch

from ...data.splits import Splits, has_labels
from ...models.encoder_loading import load_encoder_config
from ...models.layout import Layout
from ...models.tokenization_ted import TedTokenizer
from ..emotion import EPOCHS
from ..job import Job

SAMPLED_CONVERSATIONS = 300


def describe_cost(jobs: list[Job], splits: Splits) -> str:
    """The tokens and the arithmetic are counted. The time is a floor: that arithmetic at this machine's peak rate."""
    training = splits.for_training(has_labels)["train"]
    sample = training[:: math.ceil(len(training) / SAMPLED_CONVERSATIONS)]
    jobs = [job.with_preset() for job in jobs]
    encoder = str(jobs[0].encoder)

    @cache
    def epoch(layout: tuple[tuple[str, Any], ...]) -> tuple[float, float]:
        with warnings.catch_warnings(action="ignore"):
            rows = TedTokenizer.from_encoder(encoder, **dict(layout)).encode_conversations(sample)["input_ids"]
        return sum(map(len, rows)) * len(training) / len(sample), len(rows) * len(training) / len(sample)

    fewest = most = 0.0
    for job in jobs:
        tokens, rows = epoch(tuple((name, job.settings[name]) for name in Layout._fields if name in job.settings))
        cap = job.arguments.get("num_train_epochs", EPOCHS)
        if job.arguments.get("max_steps", -1) > 0:
            cap = job.arguments["max_steps"] * job.arguments.get("per_device_train_batch_size", 32) / rows
        fewest += tokens * min(cap, job.patience + 1 if job.patience else cap)
        most += tokens * cap

    config = load_encoder_config(encoder)
    per_token = 6 * 12 * config.hidden_size**2 * config.num_hidden_layers  # forward and backward, for each weight
    device, rate = _peak_rate(jobs[0])
    hours = [f"{tokens * per_token / rate / 3600:,.2f}" for tokens in (fewest, most)]
    millions = [f"{tokens / 1e6:,.1f}" for tokens in (fewest, most)]
    return (
        f"Cost of the {len(jobs)} left: {' to '.join(dict.fromkeys(millions))} million training tokens, which is at "
        f"least {' to '.join(dict.fromkeys(hours))} hours on this {device} at its measured {rate / 1e12:.2f} TFLOP/s. "
        "Small batches on a GPU take several times that."
    )


def _peak_rate(job: Job) -> tuple[str, float]:
    device = "cuda" if torch.cuda.is_available() and not job.arguments.get("use_cpu") else "cpu"
    size = 4096 if device == "cuda" else 768
    matrix = torch.ones(size, size, device=device, dtype=torch.bfloat16 if job.arguments.get("bf16") else torch.float32)
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return ("GPU" if device == "cuda" else "CPU"), 2 * size**3 / min(seconds)

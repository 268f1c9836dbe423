"""`hf_ted.train`: the `train` commands as one function."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from ..data.splits import Splits
from ..evaluation.own_predictions import without_own_predictions
from ..models.errors import require_choice
from . import run, run_folder
from .job import Job


def train(
    data: Any, output_dir: str | os.PathLike[str], *, task: str = "joint", overwrite: bool = False, **options: Any
) -> run_folder.RunRecord | None:
    """Train on a file or on conversations, as `hf-ted train` does, and return what it writes to `run.json`.

    >>> import hf_ted, tempfile
    >>> said = {"Useless!": 1, "Thanks!": 5}
    >>> chats = [{"turns": [{"speaker": "user", "text": x}], "ratings": {"csat": [n]}} for x, n in said.items()]
    >>> with tempfile.TemporaryDirectory() as ours:
    ...     record = hf_ted.train(chats, ours, starter="support", max_steps=1)
    ...     "csat" in hf_ted.load(ours, task="dialogue-quality")(chats[0])
    True

    Args:
        task: "joint" for both models on one encoder, "emotion" or "quality".
        options: The command's flags under their names in Python, such as `starter`, `encoder`, `criteria`, `labels`
            and `settings`, any argument of `TrainingArguments`, and any option of `read_conversations`.
    """
    require_choice("task", task, ("joint", "emotion", "quality"))
    folder, targets = Path(output_dir), options.pop("labels" if task == "emotion" else "criteria", None)
    run_folder.check_input(folder, data)
    if task != "emotion" and isinstance(targets, list | tuple):
        targets = dict.fromkeys(targets)
    own, arguments = (
        {x.name: options.pop(x.name) for x in fields(of) if x.name in options} for of in (Job, TrainingArguments)
    )
    own = {name: os.fspath(x) if isinstance(x, os.PathLike) else x for name, x in own.items()}
    job = Job(task, folder, **{"targets": targets, "arguments": arguments, **own})
    splits = Splits.read(data, **options)
    return run.train(
        job, splits if task == "quality" else without_own_predictions(splits, options), overwrite=overwrite
    )

"""What a run starts from: an encoder, a checkpoint or a starter."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sized
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from transformers import PreTrainedConfig
from transformers.utils import cached_file

from ..data.splits import Splits
from ..inference.loading import checkpoint_for, find_kind, load, stored_model_type
from ..inference.registration import KINDS, Kind
from ..models.encoder_loading import hub_name
from ..models.errors import InputError
from ..starters.registry import model_or_starter
from ..utils.notices import announce
from .job import Job

TRAINING_DATA = re.compile(r"^## Training data\n(.*?)(?=^## |\Z)", re.MULTILINE | re.DOTALL)


@contextmanager
def with_source(job: Job, kind: Kind) -> Iterator[Job]:
    """The job with its source checked. A starter, or a checkpoint given as the encoder, becomes its `model`."""
    if sum(map(bool, (job.encoder, job.model, job.starter))) > 1:
        raise InputError("Give only one of `encoder=`, `model=` and `starter=`.")
    if job.starter and (folder := model_or_starter(None, job.starter)[0]):
        refuse_source_in_output("starter", job)
        job = replace(job, model=folder, starter=None, fit=job.fit or "auto")
    job = replace(job, **{name: _half(getattr(job, name), kind) for name in ("encoder", "model", "teacher")})
    _check_checkpoint("teacher", job, kind)
    if job.starter:
        with tempfile.TemporaryDirectory() as folder:
            load(starter=job.starter, task=kind.task, device="cpu").save_pretrained(folder)
            yield replace(job, model=folder)
        return
    if job.encoder and stored_model_type(job.encoder) in KINDS:
        announce(f"{job.encoder} is a whole checkpoint, so training goes on from it.")
        job = replace(job, encoder=None, model=job.encoder)
    _check_checkpoint("model", job, kind)
    yield job


def _half(name: Any, kind: Kind) -> Any:
    """A joint model's checkpoint of this kind, as a folder. Anything else stays as it is."""
    if not name:
        return name
    checkpoint, options = checkpoint_for(name, kind.task)
    if half := options.get("subfolder"):
        checkpoint = Path(snapshot_download(name, allow_patterns=f"{half}/*"), half)
    return str(checkpoint)


def _check_checkpoint(argument: str, job: Job, kind: Kind) -> None:
    if name := getattr(job, argument):
        find_kind(name, kind.task)
    refuse_source_in_output(argument, job)


def refuse_source_in_output(argument: str, job: Job) -> None:
    if (name := getattr(job, argument)) and Path(name).resolve().is_relative_to(job.output_dir.resolve()):
        raise InputError(f"`{argument}=` lies in `output_dir=`, so the run would destroy it. Choose another.")


def public_name(checkpoint: str) -> str:
    return hub_name(checkpoint) or "a local checkpoint"


def base_name(job: Job) -> str | None:
    """What the run went on from, in words that hold no local path."""
    if job.starter:
        return f"the starter {job.starter}"
    return job.model and public_name(job.model)


def describe_data(job: Job, splits: Splits, by_split: Mapping[str, Sized], config: PreTrainedConfig) -> dict[str, Any]:
    """For the card: this run's data, and that of the checkpoint that it went on from or learnt from."""
    about = {key: getattr(splits.corpus, key) for key in ("name", "key", "licence", "credit")} if splits.corpus else {}
    if job.model and (earlier := _base_training_data(job.model, config)):
        about["before"] = earlier
    if job.teacher and (earlier := _base_training_data(job.teacher, config)):
        about["teacher"] = earlier
    return {**about, "conversations": {split: len(conversations) for split, conversations in by_split.items()}}


def _base_training_data(model: str, config: PreTrainedConfig) -> str | None:
    """What a checkpoint's card says that it was trained on. A starter's card travels whole, in the config."""
    path = cached_file(
        model, "README.md", _raise_exceptions_for_missing_entries=False, _raise_exceptions_for_connection_errors=False
    )
    card = Path(path).read_text(encoding="utf-8", errors="replace") if path else ""
    found = TRAINING_DATA.search(card)
    return found[1].strip() if found and "Not recorded" not in found[1][:20] and card != config.base_card else None

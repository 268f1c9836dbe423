"""What makes two runs the same, so that one may resume the other."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..data.splits import Splits
from ..inference.loading import HALVES
from .job import Job

# Arguments that change no weight, so that a run resumes with or without them.
COSMETIC_PREFIXES = ("log", "save_", "report_to", "disable_tqdm", "run_name", "dataloader_", "per_device_eval", "ddp_")


def significant_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if not name.startswith(COSMETIC_PREFIXES)}


def run_identity(job: Job, splits: Splits, processes: int) -> dict[str, str]:
    """Values are hashed, since some are local paths."""
    options = asdict(job)
    del options["output_dir"]
    for name in ("starter", "precision", "fit", "frozen_layers", "teacher"):
        if options[name] is None:
            del options[name]  # runs from before these existed still resume
    for name in options.keys() & {"encoder", "model", "teacher"}:
        options[name] = checkpoint_identity(options[name])
    options |= {"training flags": significant_arguments(options.pop("arguments")), "processes": processes}
    hashed = {name: json.dumps(value, sort_keys=name != "targets", default=str) for name, value in options.items()}
    return {
        "data": splits.digest(),
        **{name: hashlib.sha256(text.encode()).hexdigest()[:12] for name, text in hashed.items()},
    }


def checkpoint_identity(name: str | None) -> list[str] | str | None:
    """A folder is known by its weights, wherever it lies, and anything else by its name."""
    if name and Path(name).is_dir():
        weights = [path for half in ("", *HALVES.values()) for path in Path(name, half).glob("*.safetensors")]
        return [_file_digest(path) for path in sorted(weights)]
    return name


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

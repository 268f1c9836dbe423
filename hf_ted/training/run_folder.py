"""A run's output folder: whose it is, and where to resume."""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any, TypedDict, cast

from safetensors import SafetensorError, safe_open

from ..evaluation.cross_validation import Comparison
from ..hub.saving import BUNDLED_CODE
from ..inference.loading import HALVES
from ..models.errors import InputError
from ..utils.atomic import atomic_path, remove_leftovers
from ..utils.notices import announce
from ..utils.overwrite import check_apart, not_ours

RECORD = "run.json"
BEST_WEIGHTS = "best-so-far.weights"
TEACHER_ANSWERS = "teacher.answers"
PREDICTIONS = "predictions.jsonl"
# Files that the end of a run would replace, besides the model's code.
RESULT_FILES = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "README.md",
    RECORD,
    PREDICTIONS,
    *HALVES.values(),
)


class RunRecord(TypedDict, total=False):
    """`run.json`. Until the run has finished, it holds only the identity."""

    identity: dict[str, str]  # a hash of each thing that makes two runs the same
    data: dict[str, Any]
    recipe: dict[str, Any]
    candidates: list[dict[str, Any]]  # each dev evaluation: `epoch`, `dev` and `kept`
    cross_validation: list[Comparison]  # in place of `candidates`, after a fit to few labels
    held_out: list[Comparison]  # in place of `candidates` and `scores`, after a joint run
    scores: dict[str, Any]  # for each split, what `evaluate` would say


def read_record(folder: Path) -> RunRecord:
    """What `train` noted about the run in this folder, or nothing."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}
    return cast(RunRecord, record) if isinstance(record, dict) else {}


def write_record(folder: Path, record: RunRecord) -> None:
    with atomic_path(folder / RECORD) as temporary:
        temporary.write_text(json.dumps(record, indent=1), encoding="utf-8")


def checkpoints(folder: Path) -> list[Path]:
    """The Trainer's checkpoint folders, oldest first."""
    found = [path for path in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(found, key=lambda path: int(path.name.partition("-")[2]))


def check_input(folder: Path, data: object) -> None:
    """Refuse data that the end of a run would write over. A run may lie in its corpus's folder."""
    if isinstance(data, str | os.PathLike) and not Path(data).is_dir():
        check_apart(data, _results(folder), "output_dir")


def _results(folder: Path) -> list[Path]:
    code = {path.name for path in BUNDLED_CODE.glob("*.py")}
    return [path for path in sorted(folder.glob("*")) if path.name in RESULT_FILES or path.name in code]


def refuse_other_run(folder: Path, identity: dict[str, str]) -> None:
    stored, taken = read_record(folder).get("identity"), [*checkpoints(folder), *_results(folder)]
    advice = "Choose another `output_dir=`, or add `overwrite=True` to replace it."
    if not isinstance(stored, dict):
        if taken:
            raise not_ours(taken[0], "hf-ted train", advice)
    # A run that failed before its first checkpoint has left nothing to lose.
    elif stored != identity and taken != [folder / RECORD]:
        differing = [name for name in identity | stored if stored.get(name) != identity.get(name)]
        raise InputError(f"{folder} holds another run (it differs in: {', '.join(differing)}). {advice}")


def begin(folder: Path, identity: dict[str, str], overwrite: bool, processes: int) -> None:
    """Claim the folder, and clear away all that cannot be resumed from. An older model stays until the new is saved."""
    afresh = overwrite or read_record(folder).get("identity") != identity
    for checkpoint in checkpoints(folder):
        if afresh or not _can_resume(checkpoint, processes):
            if not afresh:
                announce(f"{checkpoint} is incomplete or damaged, so the run goes on from before it.")
            shutil.rmtree(checkpoint)
    if not checkpoints(folder):
        (folder / BEST_WEIGHTS).unlink(missing_ok=True)
    remove_leftovers(folder / BEST_WEIGHTS)
    write_record(folder, {"identity": identity})


def _can_resume(checkpoint: Path, processes: int) -> bool:
    """The Trainer writes its state last, but each process writes its own random state meanwhile, and a power cut or a
    broken copy can shorten any file."""
    try:
        files = [checkpoint / "trainer_state.json", *checkpoint.glob("config.json")]  # a joint run's has no config
        state, *_ = (json.loads(path.read_bytes()) for path in files)
        weights = [checkpoint / "model.safetensors", *checkpoint.glob("*.weights")]
        if any("eval_loss" in entry for entry in state["log_history"]):
            weights.append(checkpoint.parent / BEST_WEIGHTS)
        for path in weights:
            with safe_open(path, "np"):  # which checks the file's length against its header
                pass
    except (OSError, ValueError, SafetensorError):
        return False
    random_states = list(checkpoint.glob("rng_state*.pth"))
    archives = [checkpoint / "optimizer.pt", checkpoint / "scheduler.pt", *checkpoint.glob("*.pt"), *random_states]
    return len(random_states) == processes and all(map(zipfile.is_zipfile, archives))

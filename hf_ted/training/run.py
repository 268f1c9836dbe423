"""A training run from start to end: train or resume, keep the best weights, calibrate, score, and save."""

import json
import os
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer, TrainerState, set_seed

from ..data.splits import Splits
from ..evaluation.quality_report import FEWEST_CONVERSATIONS
from ..hub.model_card import model_card
from ..hub.saving import saving_into
from ..models.configuration_ted import TedConfig
from ..models.errors import InputError
from ..utils.atomic import naming_full_disk
from ..utils.locks import locked_folder
from ..utils.notices import announce
from . import run_folder
from .best_epoch import BestEpoch, load_trainable
from .emotion import EmotionTask
from .few_labels.run import choose_fit, fit_few
from .identity import run_identity
from .job import Job
from .joint.run import train_joint
from .quality import QualityTask
from .run_folder import RunRecord
from .source import base_name, describe_data, with_source
from .targets import with_labels_of
from .task import Task
from .teacher import DistillationTask
from .trainer import (
    build_trainer,
    check_arguments,
    describe_arguments,
    head_learning_rate,
    join_processes,
    training_arguments,
)

TASKS: dict[str, type[Task]] = {"emotion": EmotionTask, "quality": QualityTask}


def train(job: Job, splits: Splits, *, overwrite: bool = False) -> RunRecord | None:
    """Leave the best model in the job's folder, and return the run's record. Processes but the first return None."""
    if job.task == "joint":
        return train_joint(job, splits, overwrite=overwrite)
    job = job.with_preset()
    check_arguments(job)
    folder, processes = job.output_dir, int(os.environ.get("WORLD_SIZE", 1))
    with locked_folder(folder), naming_full_disk(folder), with_source(job, TASKS[job.task].kind) as job:
        identity = run_identity(job, splits, processes)
        if not overwrite:
            run_folder.refuse_other_run(folder, identity)
            if "scores" in (record := run_folder.read_record(folder)) and record["identity"] == identity:
                if (folder / "config.json").exists():
                    announce(f"{folder} holds this run already, finished. Add `overwrite=True` to train it again.")
                    return record if int(os.environ.get("RANK", 0)) == 0 else None
                overwrite = True
        set_seed(job.arguments.get("seed", 42))
        if job.task == "emotion" and job.model and (job.starter or job.fit) and not job.targets:
            splits = with_labels_of(TedConfig.from_pretrained(job.model), splits)
        if (fit := choose_fit(job, splits)) != "all":
            return fit_few(job, splits, fit, identity)
        task = (DistillationTask if job.teacher else TASKS[job.task])(job, splits)
        if len(task.by_split["validation"]) < FEWEST_CONVERSATIONS and not (job.model or job.preset):
            announce("So few conversations teach a new model little. `starter='support'` builds on a trained one.")
        return _train(task, identity, overwrite, processes)


def _train(task: Task, identity: dict[str, str], overwrite: bool, processes: int) -> RunRecord | None:
    job, folder = task.job, task.job.output_dir
    datasets = task.encode()
    args = training_arguments(task, datasets["train"], processes)
    join_processes(args, folder, identity, overwrite, processes)
    datasets = task.prepare(datasets, args)

    best = BestEpoch(folder / run_folder.BEST_WEIGHTS, job.patience)
    with redirect_stdout(sys.stderr):  # the Trainer prints its log
        trainer = build_trainer(task, args, datasets, best)
        candidates = _fit(trainer, best)
        args.train_sampling_strategy = "random"  # grouping by length would reorder the predictions too
        # The saved figures are those that `evaluate` gives, in float32.
        trainer.accelerator.native_amp = False
        trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
        outputs = {split: task.answers(trainer.predict(datasets[split])) for split in datasets if split != "train"}
    if not args.should_save:
        return None

    config = task.model.config
    config.update({name: job.settings.get(name, fit) for name, fit in task.calibrate(outputs["validation"]).items()})
    config.trained = True  # also where a resumed run had no step left to take
    record: RunRecord = {
        "identity": identity,
        "data": describe_data(job, task.splits, task.by_split, config),
        "recipe": _describe_recipe(task, trainer, next(each for each in candidates if each["kept"])),
        "candidates": candidates,
        "scores": {split: task.report(split, output) for split, output in outputs.items()},
    }
    with saving_into(folder) as staging:
        trainer.save_model(str(staging))
        (staging / "training_args.bin").unlink(missing_ok=True)  # a pickle, with local paths in it
        (staging / "README.md").write_text(model_card(config, record, folder.resolve().name), encoding="utf-8")
        lines = (json.dumps(line) + "\n" for split in outputs for line in task.predictions(split, outputs[split]))
        (staging / run_folder.PREDICTIONS).write_text("".join(lines), encoding="utf-8")
    run_folder.write_record(folder, record)
    best.path.unlink()
    (folder / run_folder.TEACHER_ANSWERS).unlink(missing_ok=True)
    if "save_total_limit" not in job.arguments:
        for spare in run_folder.checkpoints(folder)[:-1]:
            shutil.rmtree(spare)
    return record


def _fit(trainer: Trainer, best: BestEpoch) -> list[dict[str, Any]]:
    """Train from the last whole checkpoint, and load the best weights. Returns all that were tried on dev."""
    args = trainer.args
    last = next(reversed(run_folder.checkpoints(Path(args.output_dir))), None)
    state = last and TrainerState.load_from_json(str(last / "trainer_state.json"))
    if state:
        announce(f"Resuming from step {state.global_step}.")
    # Left to itself, the Trainer would take more steps after a run that had already stopped.
    if state and (state.global_step >= state.max_steps or best.out_of_patience(args, state)):
        trainer._load_from_checkpoint(str(last))
        trainer.state = state
    else:
        try:
            trainer.train(resume_from_checkpoint=last and str(last))
        except torch.OutOfMemoryError as error:
            raise InputError(
                "The GPU ran out of memory. Add `precision='bfloat16'` or `gradient_checkpointing=True`, or lower "
                "`per_device_train_batch_size=` and raise `gradient_accumulation_steps=`."
            ) from error
    entries, _ = best.evaluations(args, trainer.state)
    if not entries or entries[-1]["step"] < trainer.state.global_step:
        trainer.evaluate()
    trainer.accelerator.wait_for_everyone()
    load_trainable(trainer.model, best.path)
    entries, kept = best.evaluations(args, trainer.state)
    return [
        {"epoch": round(entry["epoch"], 2), "dev": entry[best.key(args)], "kept": number == kept}
        for number, entry in enumerate(entries)
    ]


def _describe_recipe(task: Task, trainer: Trainer, kept: dict[str, Any]) -> dict[str, Any]:
    args, job = trainer.args, task.job
    recipe = {
        "preset": job.preset,
        "continued_from": base_name(job),
        **task.notes,
        **describe_arguments(trainer),
        "head_learning_rate": head_learning_rate(task, args),
        "lora_rank": job.lora_rank,
        "frozen_layers": job.frozen_layers,
        "kept_epoch": kept["epoch"],
        "chosen_by": f"dev {args.metric_for_best_model}",
    }
    return {name: value for name, value in recipe.items() if value is not None}

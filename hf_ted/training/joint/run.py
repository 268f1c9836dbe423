"""A joint run from start to end: train or resume, judge the result, and save its two halves."""

import math
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer, TrainingArguments, set_seed

from ...data.splits import Splits
from ...evaluation.baselines import training_constants
from ...hub.model_card import joint_card, model_card
from ...hub.saving import saving_into
from ...inference.loading import HALVES
from ...models.conversation import Criteria
from ...models.criteria import has_classes
from ...models.errors import InputError
from ...starters.registry import DEFAULT_STARTER, STARTERS
from ...utils.atomic import atomic_path, naming_full_disk
from ...utils.locks import locked_folder
from ...utils.notices import announce
from .. import run_folder
from ..freezing import freeze_lower_layers
from ..identity import run_identity
from ..job import Job
from ..run_folder import RunRecord
from ..source import base_name, refuse_source_in_output
from ..targets import with_labels_of
from ..task import encoder_learning_rate
from ..trainer import arguments_for, check_arguments, describe_arguments, join_processes, parameter_groups
from .examples import Example, collate, examples_of
from .keeping import keep_unlabelled
from .lesson import Lesson
from .model import JointModel
from .pair import Pair, add_targets, new_pair, trained_pair
from .verdict import answers_of, compare_answers, format_verdict

TOKENS_A_STEP = 640
TOKENS_FOR_ONE_EPOCH = 1_700_000  # less text takes more epochs, by the root: 240 short chats take five
HEAD_RATE = 1e-3
TUNED_LAYERS = 6  # of a trained encoder. The multilingual one's lower layers hold the languages that the data lacks
SAMPLE_FOR_STANDARDIZING = 32
# Turns with a signal or chats with a rating, from which the starter's threshold no longer holds.
ENOUGH_FOR_A_THRESHOLD = 10
NOT_JOINT = ("preset", "patience", "class_weights", "lora_rank", "fit", "teacher")
# For what was taught. A model is too sure of so few chats; these were chosen by cross-validation on real ones.
SIGNAL_THRESHOLD, CLASS_THRESHOLD = 0.55, 0.7


def train_joint(job: Job, splits: Splits, *, overwrite: bool = False, keep: bool = True) -> RunRecord | None:
    """Leave `emotion/` and `quality/` in the job's folder. Processes but the first return None.

    Data that teaches every target can save the pass with which the others are kept, by `keep=False`.
    """
    job = _with_source(job)
    check_arguments(job)
    folder, processes = job.output_dir, int(os.environ.get("WORLD_SIZE", 1))
    with locked_folder(folder), naming_full_disk(folder):
        identity = run_identity(job, splits, processes)
        if not overwrite:
            run_folder.refuse_other_run(folder, identity)
            if "held_out" in (record := run_folder.read_record(folder)) and all(map(Path.exists, _configs(folder))):
                announce(f"{folder} holds this run already, finished. Add `overwrite=True` to train it again.")
                return record if int(os.environ.get("RANK", 0)) == 0 else None
        set_seed(job.arguments.get("seed", 42))
        return _train(job, splits, identity, overwrite, processes, keep)


def _with_source(job: Job) -> Job:
    """By default the support starter. A starter that is none of ours is an earlier joint model."""
    if sum(map(bool, (job.encoder, job.model, job.starter))) > 1:
        raise InputError("Give only one of `encoder=`, `model=` and `starter=`.")
    if unused := [name for name in NOT_JOINT if getattr(job, name)]:
        raise InputError(f"`{unused[0]}=` has no part in joint training. Leave it out.")
    if job.starter and job.starter not in STARTERS:
        job = replace(job, starter=None, model=job.starter)
    refuse_source_in_output("model", job)
    return job if job.encoder or job.model else replace(job, starter=job.starter or DEFAULT_STARTER)


def _train(
    job: Job, splits: Splits, identity: dict[str, str], overwrite: bool, processes: int, keep: bool
) -> RunRecord | None:
    start = None if job.encoder else trained_pair(job)
    lesson = Lesson.of(with_labels_of(start.ted.config, splits) if start else splits)
    labels = lesson.labels(list(start.ted.config.label2id) if start else [])
    signals = lesson.signals(start and start.ted.config.signals or [])
    criteria = lesson.criteria(job.targets, start.han.config.criteria if start else {})
    is_first = int(os.environ.get("RANK", 0)) == 0
    untouched = (
        answers_of(start.pipelines("cpu" if job.on_cpu else None), lesson.held_out) if start and is_first else None
    )

    pair = start or new_pair(job, labels, criteria)
    kept = add_targets(pair, signals, criteria, lesson.train)
    examples, batch_of = examples_of(pair, lesson.train, signals), partial(collate, pair.tokenizer.pad_token_id)
    args = arguments_for(job, _recipe(pair, examples, processes))
    join_processes(args, job.output_dir, identity, overwrite, processes)
    model = _trainable(pair, job).to(args.device)
    if start and keep:
        keep_unlabelled(model, examples, kept, batch_of)
    elif not start:
        _fit_standardizing(model, batch_of(examples[:: math.ceil(len(examples) / SAMPLE_FOR_STANDARDIZING)]))
    head_rate = job.head_learning_rate or HEAD_RATE
    trainer = _fit(model, args, examples, batch_of, head_rate)
    if not args.should_save:
        return None

    model.release()
    _finish_configs(pair, lesson, criteria, signals)
    taught = answers_of(pair.pipelines(args.device), lesson.held_out)
    sizes = {"train": len(lesson.train), "held out": len(lesson.held_out)}
    source = {"continued_from": base_name(job)} if start else {}
    record: RunRecord = {
        "identity": identity,
        "data": {"conversations": sizes, "labelled_by": lesson.judges()},
        "recipe": {**source, **describe_arguments(trainer), "head_learning_rate": head_rate},
        "held_out": compare_answers(lesson.held_out, taught, untouched, criteria, signals),
    }
    _save(pair, record, job.output_dir)
    return record


def _recipe(pair: Pair, examples: Sequence[Example], processes: int) -> dict[str, Any]:
    """There is no dev split to choose an epoch on: a few hundred chats are better spent on learning."""
    tokens = sum(example.tokens for example in examples)
    chats_a_step = TOKENS_A_STEP * len(examples) / tokens
    return {
        "learning_rate": 1.5 * encoder_learning_rate(pair.ted.config.text_config, lora=False),
        "per_device_train_batch_size": max(1, round(chats_a_step / processes)),
        "num_train_epochs": min(max(round(math.sqrt(TOKENS_FOR_ONE_EPOCH / tokens)), 2), 8),
        "eval_strategy": "no",
    }


def _trainable(pair: Pair, job: Job) -> JointModel:
    """The embeddings stay as they are, since a few chats hold few of the words."""
    model, encoder = JointModel(pair.ted, pair.han).requires_grad_(), pair.ted.encoder
    lowest = 0 if job.encoder else max(0, encoder.config.num_hidden_layers - TUNED_LAYERS)
    freeze_lower_layers(encoder, lowest if job.frozen_layers is None else job.frozen_layers)
    for name, module in encoder.named_modules():
        if name.endswith("attention.self.dropout"):
            module.p = 0.0  # it costs a fifth of a step
    return model


def _fit_standardizing(model: JointModel, batch: dict[str, Any]) -> None:
    rows = {name: values.to(model.places.device) for name, values in batch["rows"].items()}
    with torch.no_grad():
        output = model.ted.eval()(**rows, output_slot_vectors=True)
    model.han.standardize.fit(output.slot_vectors[rows["turn_index"] >= 0])


def _fit(
    model: JointModel, args: TrainingArguments, examples: list[Example], batch_of: Callable[..., Any], head_rate: float
) -> Trainer:
    optimizer, options = Trainer.get_optimizer_cls_and_kwargs(args, model)
    groups = parameter_groups(model, args, head_rate)
    last = next(reversed(run_folder.checkpoints(Path(args.output_dir))), None)
    if last:
        announce(f"Resuming from step {last.name.partition('-')[2]}.")
    with redirect_stdout(sys.stderr):  # the Trainer prints its log
        trainer = Trainer(
            model, args, batch_of, examples, optimizer_cls_and_kwargs=(optimizer, options | {"params": groups})
        )
        trainer.train(resume_from_checkpoint=last and str(last))
    trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise InputError("Training diverged: the weights are not numbers. Lower `learning_rate=`.")
    return trainer


def _finish_configs(pair: Pair, lesson: Lesson, criteria: Criteria, signals: Counter[str]) -> None:
    """What was not taught keeps its calibration."""
    ted, han = pair.ted.eval().config, pair.han.eval().config
    if ted.signals:
        before = zip(ted.signals, ted.signal_thresholds or [SIGNAL_THRESHOLD] * len(ted.signals), strict=True)
        ted.signal_thresholds = [
            SIGNAL_THRESHOLD if signals[name] >= ENOUGH_FOR_A_THRESHOLD else own for name, own in before
        ]
    counts = Counter(name for chat in lesson.train for name, scores in chat.get("ratings", {}).items() if scores)
    taught = {name: scale for name, scale in criteria.items() if counts[name] >= ENOUGH_FOR_A_THRESHOLD}
    classes = [name for name, scale in han.criteria.items() if has_classes(scale)]
    kept = {name: own for name, own in (han.class_thresholds or {}).items() if name not in taught}
    han.class_thresholds = {name: kept.get(name, CLASS_THRESHOLD) for name in classes} or None
    # An analysis takes the criteria that have baselines for the user's own.
    han.baselines = (han.baselines or {}) | training_constants(lesson.train, taught) or None


def _configs(folder: Path) -> list[Path]:
    return [folder / half / "config.json" for half in HALVES.values()]


def _save(pair: Pair, record: RunRecord, folder: Path) -> None:
    for config in _configs(folder):  # so that the folder never opens as a mix of two runs
        config.unlink(missing_ok=True)
    name, verdict = folder.resolve().name, format_verdict(record)
    for half, pipeline in zip(HALVES.values(), pair.pipelines("cpu"), strict=True):
        card = model_card(pipeline.model.config, record, f"{name}/{half}")
        with saving_into(folder / half) as staging:
            pipeline.model.save_pretrained(staging)
            pipeline.tokenizer.save_pretrained(staging)
            (staging / "README.md").write_text(card, encoding="utf-8")
    with atomic_path(folder / "README.md") as temporary:
        temporary.write_text(joint_card(pair.ted.config, record, name, verdict), encoding="utf-8")
    run_folder.write_record(folder, record)
    for checkpoint in run_folder.checkpoints(folder):
        shutil.rmtree(checkpoint)

"""Setting up the Trainer for a task."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import EvalPrediction, Trainer, TrainingArguments, get_scheduler

from ..models.devices import resolve_precision
from ..models.errors import InputError, require_number
from ..utils.notices import announce
from . import run_folder
from .best_epoch import BestEpoch
from .job import Job
from .lora import Lora, LoraTrainer
from .task import Task

RECIPE_ARGUMENTS = ("learning_rate", "lr_scheduler_type", "warmup_steps", "weight_decay", "max_grad_norm", "seed")
LOWER_IS_BETTER = ("loss", "nmd", "rsnod")
UNSUPPORTED = {
    "label_smoothing_factor": "it would bypass the model's own loss",
    "batch_eval_metrics": "the metrics need all of dev at once",
    "resume_from_checkpoint": "the same run resumes by itself, and `model=` starts from a checkpoint",
    "push_to_hub": "only `train` and `push` upload, since the Trainer would include a pickle",
    "prediction_loss_only": "the metrics need the predictions",
    "dataloader_drop_last": "it would leave turns out of the evaluation",
}
SHARDING = {"fsdp": "FSDP", "deepspeed": "DeepSpeed"}
# The Trainer would cast the weights themselves, and so save them rounded.
FULL_EVAL = ("bf16_full_eval", "fp16_full_eval")
LOWEST = {"per_device_train_batch_size": 1, "per_device_eval_batch_size": 1, "gradient_accumulation_steps": 1}
LOWEST |= {"learning_rate": 0, "weight_decay": 0, "seed": 0}


def check_arguments(job: Job) -> None:
    given = job.arguments
    for name, reason in UNSUPPORTED.items():
        if given.get(name):
            raise InputError(f"Leave out `{name}=`: {reason}.")
    for name, title in SHARDING.items():
        if given.get(name) or os.environ.get(f"ACCELERATE_USE_{name.upper()}", "").lower() in ("true", "1"):
            raise InputError(
                f"{title} is not supported: weights that are split among devices could be neither kept nor resumed, "
                f"and these models fit on one. Leave out `{name}=`, or choose plain multi-GPU in Accelerate's config."
            )
    for name in filter(given.get, FULL_EVAL):
        announce(f"`{name}=` is ignored: the saved model is scored as it is saved, in float32.")
    for name in LOWEST.keys() & given.keys():
        require_number(name, given[name], LOWEST[name])
    if job.task == "quality" and given.get("train_sampling_strategy") == "group_by_length":
        raise InputError("Leave out `train_sampling_strategy=`: HAN computes nothing on padding anyway.")


def precision_arguments(job: Job, on_cpu: bool) -> dict[str, bool]:
    """Mixed precision: the weights stay float32. transformers' own ways to ask for it stand in for `precision`."""
    asked = [name for name in ("bf16", "fp16") if job.arguments.get(name)]
    if (launched := os.environ.get("ACCELERATE_MIXED_PRECISION", "no")) != "no":
        asked.append(launched)
    if asked and job.precision not in (None, "auto") and (job.precision, *set(asked)) != ("bfloat16", "bf16"):
        raise InputError(f"`precision={job.precision!r}` and {asked[0]} contradict each other. Leave one out.")
    if asked or "bf16" in job.arguments:
        return {}
    precision = job.precision or ("float32" if job.preset else "auto")
    device = "cpu" if on_cpu else str(torch.accelerator.current_accelerator())
    return {"bf16": resolve_precision(precision, device) == "bfloat16"}


def training_arguments(task: Task, examples: Dataset, processes: int) -> TrainingArguments:
    """For a task, whose epoch is chosen on dev."""
    recipe = task.recipe(examples, processes)
    metric = (recipe | task.job.arguments)["metric_for_best_model"].removeprefix("eval_")
    if metric not in task.metric_names:
        raise InputError(f"There is no metric {metric!r}. Choose one of: {', '.join(task.metric_names)}.")
    args = arguments_for(task.job, {"greater_is_better": metric not in LOWER_IS_BETTER, **recipe})
    args.label_names = task.label_names
    return args


def arguments_for(job: Job, recipe: dict[str, Any]) -> TrainingArguments:
    """The user's arguments over the recipe over what every run shares."""
    given, on_cpu = job.arguments, job.on_cpu
    if "per_device_train_batch_size" in given:
        recipe = recipe | {"gradient_accumulation_steps": 1}
    options = {
        "output_dir": str(job.output_dir),
        "warmup_steps": 0.1,
        "weight_decay": 0.01,
        "per_device_eval_batch_size": 16 if on_cpu else 64,
        "eval_strategy": "steps" if "eval_steps" in given else "epoch",
        "save_strategy": "steps" if "save_steps" in given else "epoch",
        "save_total_limit": 2,  # one to go back to, should the last be damaged
        "logging_steps": 50,
        "remove_unused_columns": False,
        "ddp_find_unused_parameters": False,
        "report_to": "none",
        # Without this, processes that torchrun starts on a CPU would each train alone.
        "use_cpu": on_cpu,
        "dataloader_pin_memory": not on_cpu,
        **recipe,
        **precision_arguments(job, on_cpu),
        **{name: value for name, value in given.items() if name not in FULL_EVAL},
        "load_best_model_at_end": False,  # BestEpoch always does
    }
    try:
        args = TrainingArguments(**options)
    except (TypeError, ValueError) as error:
        raise InputError(f"The training arguments do not work together: {error}") from error
    if args.n_gpu > 1:
        # The Trainer would multiply the recipe's batch by the number of GPUs.
        announce(f"Training on the first of {args.n_gpu} GPUs. Start the command with torchrun to use them all.")
        args._n_gpu = 1
    if args.lr_scheduler_type == "reduce_lr_on_plateau":
        args.lr_scheduler_kwargs = {
            **(args.lr_scheduler_kwargs or {}),
            "mode": "max" if args.greater_is_better else "min",
        }
    return args


def join_processes(
    args: TrainingArguments, folder: Path, identity: dict[str, str], overwrite: bool, processes: int
) -> None:
    """See that all the processes are there, and have the first claim the folder."""
    # cuDNN's attention plans anew for every shape, and no two batches here have the same.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if args.world_size != processes:
        raise InputError(f"{processes} processes were started but {args.world_size} joined. Start them with torchrun.")
    args.distributed_state.wait_for_everyone()  # all have looked at the folder before the first changes it
    with args.main_process_first(local=False):
        if args.should_save:
            run_folder.begin(folder, identity, overwrite, processes)


def describe_arguments(trainer: Trainer) -> dict[str, Any]:
    """For the record of a finished run."""
    args, stored = trainer.args, trainer.args.to_dict()
    return {
        **{name: stored[name] for name in RECIPE_ARGUMENTS},
        "examples_per_step": args.train_batch_size * args.gradient_accumulation_steps * args.world_size,
        "steps": trainer.state.global_step,
        "epochs": round(trainer.state.epoch, 2),
        "processes": args.world_size,
        "device": torch.cuda.get_device_name() if args.device.type == "cuda" else args.device.type,
        "precision": trainer.accelerator.mixed_precision.replace("no", "fp32"),
    }


def head_learning_rate(task: Task, args: TrainingArguments) -> float:
    """A rate that the user or a preset names is for all the weights, unless the head's is named too."""
    if task.job.head_learning_rate is not None:
        return task.job.head_learning_rate
    return args.learning_rate if "learning_rate" in task.job.arguments else task.head_learning_rate


def build_trainer(task: Task, args: TrainingArguments, datasets: dict[str, Dataset], best: BestEpoch) -> Trainer:
    model, tokenizer, lora = task.model, task.tokenizer, None
    if task.job.lora_rank:
        new_tokens = [tokenizer.turn_token_id, *tokenizer.speaker_token_ids] if task.job.task == "emotion" else []
        lora = Lora(model, task.job.lora_rank, new_tokens)
    groups = parameter_groups(model, args, head_learning_rate(task, args))
    trainer_class = LoraTrainer if lora else Trainer
    try:
        optimizer, options = Trainer.get_optimizer_cls_and_kwargs(args, model)
        # The Trainer would build its schedule only once it runs.
        get_scheduler(args.lr_scheduler_type, torch.optim.SGD([torch.zeros(1)]), 1, 10, args.lr_scheduler_kwargs or {})
        trainer = trainer_class(
            model=model,
            args=args,
            train_dataset=datasets["train"],
            eval_dataset=datasets["validation"],
            data_collator=task.collator,
            processing_class=tokenizer,
            compute_metrics=partial(_dev_metrics, task),
            optimizer_cls_and_kwargs=(optimizer, {**options, "params": groups}),
            callbacks=[best],
        )
    except (ImportError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"The Trainer cannot start with these arguments: {error}") from error
    if lora:
        trainer.lora = lora
    return trainer


def _dev_metrics(task: Task, output: EvalPrediction) -> dict[str, float]:
    heads = output.predictions if isinstance(output.predictions, tuple) else [output.predictions]
    if not all(np.isfinite(logits).all() for logits in heads):
        raise InputError("Training diverged: the dev scores are not numbers. Lower `learning_rate=`.")
    return task.metrics(task.answers(output))


def parameter_groups(model: torch.nn.Module, args: TrainingArguments, head_rate: float) -> list[dict[str, Any]]:
    """The encoder's and the head's weights at their own rates. Biases and norms do not decay."""
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            rate = args.learning_rate if "encoder" in name.split(".")[:2] else head_rate
            groups.setdefault((rate, args.weight_decay * (weight.ndim > 1)), []).append(weight)
    return [{"params": weights, "lr": rate, "weight_decay": decay} for (rate, decay), weights in groups.items()]

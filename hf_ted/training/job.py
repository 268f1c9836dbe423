"""What a user asks of a training run. Free of torch."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..models.errors import require_choice

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FITS = ("auto", "scores", "head", "all")


@dataclass(frozen=True)
class Job:
    """Whatever is left out comes from the preset, or else from the default recipe.

    Args:
        task: "emotion", "quality", or "joint" for both on one encoder.
        model: A checkpoint to go on from, in place of `encoder`.
        starter: A starter's name or a joint model's folder to go on from, in place of both.
        targets: The labels, or the criteria with their scales.
        settings: For the model's config.
        arguments: For `TrainingArguments`.
        patience: Stop after this many evaluations with no better dev score.
        precision: "auto", "float32" or "bfloat16". By default "auto", but "float32" for a preset.
        fit: How much of a trained model to change: a few weights on its "scores", its last layer ("head"), or "all"
            that the recipe trains. "auto", the default with a starter, goes by the number of labels.
        frozen_layers: Leave TED's embeddings and this many of its encoder's first layers as they are.
        teacher: A TED checkpoint whose probabilities are learnt too, also on turns that have no label.
    """

    task: str
    output_dir: Path
    encoder: str | None = None
    model: str | None = None
    preset: str | None = None
    targets: Any = None
    settings: dict[str, Any] = field(default_factory=dict)
    arguments: dict[str, Any] = field(default_factory=dict)
    head_learning_rate: float | None = None
    patience: int | None = None
    class_weights: bool = False
    lora_rank: int | None = None
    starter: str | None = None
    precision: str | None = None
    fit: str | None = None
    frozen_layers: int | None = None
    teacher: str | None = None

    @property
    def on_cpu(self) -> bool:
        import torch

        return bool(self.arguments.get("use_cpu")) or not torch.accelerator.is_available()

    def with_preset(self) -> "Job":
        if self.preset is None:
            return self
        require_choice("preset", self.preset, PRESETS[self.task])
        preset = PRESETS[self.task][self.preset]
        arguments, head_rate = dict(preset.arguments), self.head_learning_rate
        if self.arguments.get("lr_scheduler_type", arguments["lr_scheduler_type"]) != arguments["lr_scheduler_type"]:
            arguments.pop("lr_scheduler_kwargs", None)
        if self.task == "quality" and (self.lora_rank or not self.settings.get("freeze_encoder", True)):
            # The preset's rate is for a head. It would wreck an encoder, which gets the default recipe's.
            head_rate = head_rate or self.arguments.get("learning_rate", arguments["learning_rate"])
            del arguments["learning_rate"]
        return replace(
            self,
            head_learning_rate=head_rate,
            encoder=self.encoder or (None if self.model or self.starter else preset.encoder),
            settings=preset.settings | self.settings,
            arguments=arguments | self.arguments,
            patience=self.patience or preset.patience,
        )


@dataclass(frozen=True)
class Preset:
    encoder: str
    settings: dict[str, Any]
    arguments: dict[str, Any]
    patience: int = 5


# Plain Adam: neither paper names warm-up, weight decay or clipping.
PLAIN_ADAM = {"warmup_steps": 0, "weight_decay": 0.0, "max_grad_norm": 0.0, "gradient_accumulation_steps": 1}


def _ted(context: str, weighted_turns: str, priority: str, sigma: float, metric: str = "weighted_f1") -> Preset:
    return Preset(
        "FacebookAI/roberta-large",
        {
            "encoding": "per_turn",
            "context": context,
            "weighted_turns": weighted_turns,
            "priority": priority,
            "sigma": sigma,
        },
        {
            **PLAIN_ADAM,
            "learning_rate": 2e-6,
            "per_device_train_batch_size": 4,
            "num_train_epochs": 30,  # ours: the paper has no cap
            "metric_for_best_model": metric,
            "lr_scheduler_type": "reduce_lr_on_plateau",
            # Torch's defaults would wait ten epochs, ask for a margin, and stop decaying at rates this small.
            "lr_scheduler_kwargs": {"mode": "max", "factor": 0.8, "patience": 0, "threshold": 0.0, "eps": 0.0},
        },
    )


def _han(encoder: str, system: str = "han", learning_rate: float = 5e-4, batch: int = 32) -> Preset:
    """The paper gives only the layers' sizes, so the encoder's variant, the rate and the batch are ours."""
    return Preset(
        encoder,
        {"system": system, "loss": "cross_entropy", "temperature": 1.0, "min_probability": 0.0},
        {
            **PLAIN_ADAM,
            "learning_rate": learning_rate,
            "per_device_train_batch_size": batch,
            "num_train_epochs": 30,
            "lr_scheduler_type": "constant",
        },
    )


PRESETS = {
    "emotion": {
        "iemocap": _ted("past", "listeners", "normal", 16.8),
        "meld": _ted("past", "listeners", "constant", 5.79),
        "emorynlp": _ted("both", "all", "normal", 5.34),
        "dailydialog": _ted("both", "listeners", "constant", 3.99, "micro_f1_without_neutral"),
    },
    "quality": {
        "stc3": _han("google-bert/bert-base-uncased"),
        "stc3_cn": _han("google-bert/bert-base-chinese"),
        "bl_lstm": _han("google-bert/bert-base-uncased", "bl_lstm", 1e-3, 128),
    },
}

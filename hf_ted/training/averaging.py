"""The mean of the weights over the later part of a run, which often scores better than any single step's."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import Trainer, TrainerCallback

AVERAGE_WEIGHTS = "average.weights"  # only in the Trainer's checkpoints, to resume from
AVERAGED_SHARE = 0.6
STRIDE = 4  # neighbouring steps are so alike that a sample of them gives the same mean


class WeightAverage(TrainerCallback):
    """Watches training without changing it. `apply` then puts the mean in the place of the last weights."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.means: dict[str, torch.Tensor] = {}
        self.count = 0

    def save(self, path: Path) -> None:
        means = {name: mean.contiguous() for name, mean in self.means.items()}
        save_file({**means, "count": torch.tensor(self.count)}, path)

    def load(self, path: Path) -> None:
        stored = load_file(path)
        self.count = int(stored.pop("count"))
        self.means = {name: mean.to(self.weights[name].device, copy=True) for name, mean in stored.items()}

    @torch.no_grad()
    def apply(self) -> bool:
        """Whether there was anything to average."""
        if self.count < 2:
            return False
        for name, weight in self.weights.items():
            weight.copy_(self.means[name])
        return True

    @torch.no_grad()
    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        steps_left = state.max_steps - state.global_step
        if steps_left < AVERAGED_SHARE * state.max_steps and steps_left % STRIDE == 0:
            self.count += 1
            self.means = self.means or {name: torch.zeros_like(weight) for name, weight in self.weights.items()}
            for name, weight in self.weights.items():
                self.means[name].lerp_(weight, 1 / self.count)


class AveragingTrainer(Trainer):
    """The stock Trainer, with a `WeightAverage` that its checkpoints keep."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.average = WeightAverage(self.model)
        self.add_callback(self.average)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        super().save_model(output_dir, _internal_call)
        if _internal_call and self.args.should_save and self.average.count:
            self.average.save(Path(output_dir or self.args.output_dir, AVERAGE_WEIGHTS))

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        super()._load_from_checkpoint(resume_from_checkpoint, model)
        if (path := Path(resume_from_checkpoint, AVERAGE_WEIGHTS)).exists():
            self.average.load(path)

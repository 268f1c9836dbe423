"""The mean of the weights over the later part of a run, which often scores better than any single step's."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import TrainerCallback

from ..atomic import atomic_path

AVERAGE_WEIGHTS = "average.weights"  # only in the Trainer's checkpoints, to resume from
AVERAGED_SHARE = 0.6
STRIDE = 4  # neighbouring steps are so alike that a sample of them gives the same mean


class WeightAverage(TrainerCallback):
    """Watches training without changing it. `apply` then puts the mean in the place of the last weights."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.means: dict[str, torch.Tensor] = {}
        self.count = 0

    def restore(self, checkpoint: Path) -> None:
        if (checkpoint / AVERAGE_WEIGHTS).exists():
            stored = load_file(checkpoint / AVERAGE_WEIGHTS)
            self.count = int(stored.pop("count"))
            self.means = {name: stored[name].to(weight.device, copy=True) for name, weight in self.weights.items()}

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
        self.on_epoch_end(args, state, control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # Ahead of the Trainer's own files, so that a checkpoint which looks whole has this one too.
        if control.should_save:
            self._store(args, state)

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._store(args, state)  # `--save-strategy best` gives no notice

    def _store(self, args: Any, state: Any) -> None:
        path = Path(args.output_dir, f"checkpoint-{state.global_step}", AVERAGE_WEIGHTS)
        if self.count and args.should_save and not path.exists():
            path.parent.mkdir(exist_ok=True)
            with atomic_path(path) as temporary:
                means = {name: mean.contiguous() for name, mean in self.means.items()}
                save_file({**means, "count": torch.tensor(self.count)}, temporary)

"""What both models share: loading with other targets, saving, and knowing whether the head was trained."""

import copy
import os
import stat
import warnings
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from transformers import (
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers import initialization as init

from .cards import complete_trainer_cards
from .configuration_base import ConversationConfig, Targets
from .devices import device_of
from .encoder_loading import HubOptions, hub_name, load_encoder_config
from .errors import InputError
from .peft_adapters import is_stored, load_missed_head, put_head_in_adapter

if TYPE_CHECKING:
    from typing import Self


_asked_targets: ContextVar[Targets | None] = ContextVar("targets", default=None)  # while `from_pretrained` runs


def mean_loss(summed_loss: Tensor, items: Tensor, num_items_in_batch: Tensor | float | None) -> Tensor:
    """The Trainer counts the items of all accumulated batches, whose losses then add up to one mean."""
    count = items if num_items_in_batch is None else torch.as_tensor(num_items_in_batch, device=summed_loss.device)
    return summed_loss / count.clamp(min=1)


class ConversationModel(PreTrainedModel):
    """Base of `TedForConversationEmotion` and `HanForDialogueQuality`."""

    _auto_class = "AutoModel"
    _supports_sdpa = True
    _no_split_modules = ["TurnAttention", "HierarchicalAttention", "BagOfWordsLstm"]
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = True
    classifier: nn.Linear

    def __init__(self, config: ConversationConfig) -> None:
        super().__init__(config)
        self._learned: set[bool] = set()  # not empty after a first gradient. DataParallel's replicas share it

    @classmethod
    def _new_config(
        cls, name_or_path: str | os.PathLike[str], hub_options: HubOptions, settings: Mapping[str, object]
    ) -> PreTrainedConfig:
        known = [*cls.config_class.setting_names(), "attn_implementation", "id2label"]
        if unknown := settings.keys() - set(known):
            raise InputError(f"{cls.__name__} has no setting {min(unknown)!r}. It has: {', '.join(known)}.")
        text_config = load_encoder_config(name_or_path, **hub_options)
        # What a classifier's config says of its own head, and of its precision, does not carry over.
        text_config.architectures, text_config.dtype, text_config.id2label = None, torch.float32, None
        text_config.num_labels = 2
        return cls.config_class(text_config=text_config, encoder_name=hub_name(name_or_path), **settings)

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """As in transformers, except that other targets than the checkpoint's always get a new classifier."""
        name = cls.config_class.targets_name
        targets = kwargs.pop(name, None)
        # AutoModel has applied the override to the config already. The weights need the stored targets to load.
        if hasattr(kwargs.get("config"), "_stored_targets"):
            config = kwargs["config"] = copy.deepcopy(kwargs["config"])
            targets = getattr(config, name)
            config.set_targets(vars(config).pop("_stored_targets"))
        wants_report = kwargs.pop("output_loading_info", False)
        asked = _asked_targets.set(targets)
        try:
            model, report = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        finally:
            _asked_targets.reset(asked)
        if report["missing_keys"] or report["mismatched_keys"]:
            model.config.trained = False
            model.config.reset_calibration()
        model._set_targets(targets)
        if hasattr(model, "hf_device_map"):
            # A pipeline takes the first entry for its device.
            places = sorted(model.hf_device_map.items(), key=lambda entry: {"cpu": 1, "disk": 2}.get(entry[1], 0))
            model.hf_device_map = dict(places)
        return (model, report) if wants_report else model

    def _set_targets(self, targets: Targets | None) -> None:
        if targets is not None and self.config.set_targets(targets):
            self.classifier = self._build_classifier().to(device_of(self.classifier), self.dtype)
            self._init_weights(self.classifier)
            self.config.trained = False
            self.config.reset_classifier_calibration()

    def load_adapter(self, *args: Any, **kwargs: Any) -> Any:
        self._set_targets(_asked_targets.get())  # first, since the adapter holds the classifier for them
        report = super().load_adapter(*args, **kwargs)
        if args and args[0]:
            load_missed_head(self, args[0], report, kwargs.get("adapter_kwargs") or {})
        return report

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name != "peft_config":  # PEFT's last act in adding an adapter, and the only one that the model sees
            return
        for adapter, settings in value.items():
            if not hasattr(settings, "modules_to_save"):
                continue
            if not is_stored(settings):
                put_head_in_adapter(self, adapter, settings)
            elif "classifier" in (settings.modules_to_save or ()):
                self.config.trained = True

    def train(self, mode: bool = True) -> "Self":
        complete_trainer_cards()  # here and on saving, since the Trainer may be imported after this file
        if not mode:
            self._record_training()
        return super().train(mode)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        self._record_training()
        complete_trainer_cards()
        earlier = _weight_files(save_directory)
        super().save_pretrained(save_directory, *args, **kwargs)
        # safetensors writes for the owner alone. A new file shows the umask, which cannot be read without changing it.
        for path, _ in _weight_files(save_directory) - earlier:
            probe = path.with_name(f".mode-{os.getpid()}")
            with suppress(OSError):  # not every file system has modes, and another process may be writing too
                probe.touch()
                path.chmod(stat.S_IMODE(probe.stat().st_mode))
            probe.unlink(missing_ok=True)

    def _init_weights(self, module: nn.Module) -> None:
        # Whatever this leaves out would be uninitialised memory when a checkpoint lacks it.
        if isinstance(module, nn.RNNBase):
            for weight in module.parameters():
                init.uniform_(weight, -(module.hidden_size**-0.5), module.hidden_size**-0.5)
        else:
            super()._init_weights(module)

    def _track_training(self, logits: Tensor, has_labels: bool) -> None:
        """Warn of an untrained head, and notice training by a gradient that is not zero, whoever computes the loss."""
        if self.training and logits.requires_grad:
            if not (self.config.trained or self._learned):  # reading a gradient makes the host wait for the device
                logits.register_hook(lambda gradient: self._learned.add(True) if gradient.any() else None)
        elif not (self.config.trained or self._learned or has_labels):
            warnings.warn(
                "This model's head was never trained, so its predictions are random. Train it first.", stacklevel=1
            )

    def _record_training(self) -> None:
        """The config hears of training at `eval()` or on saving, so that no pass through the model changes it."""
        if self._learned:
            self._learned.clear()
            self.config.trained = True


def _weight_files(folder: str | os.PathLike[str]) -> set[tuple[Path, int]]:
    """Each with the time at which it was written."""
    return {(path, path.stat().st_mtime_ns) for path in Path(folder).glob("*.safetensors") if path.is_file()}

"""What both models share: wrapping an encoder, initialising a head, and knowing whether that head was trained."""

import copy
import os
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init

from .encoders import hub_name, load_encoder_config
from .errors import InputError


def share_of_batch(summed_loss: Tensor, items: Tensor, num_items_in_batch: Tensor | float | None) -> Tensor:
    """The mean loss. The Trainer counts the items of all accumulated batches, whose shares then add up to one mean."""
    count = items if num_items_in_batch is None else torch.as_tensor(num_items_in_batch, device=summed_loss.device)
    return summed_loss / count.clamp(min=1)


class ConversationModel(PreTrainedModel):
    """Base of `TedForConversationEmotion` and `HanForDialogueQuality`."""

    _auto_class = "AutoModel"
    _supports_sdpa = True
    _no_split_modules: ClassVar[list[str]] = []
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = True

    @classmethod
    def _new_config(
        cls, name_or_path: str | os.PathLike[str], hub_options: Mapping[str, Any], settings: Mapping[str, Any]
    ) -> Any:
        known = [*cls.config_class.setting_names(), "attn_implementation", "id2label"]
        if unknown := settings.keys() - set(known):
            raise InputError(f"{cls.__name__} has no setting {min(unknown)!r}. It has: {', '.join(known)}.")
        text_config = load_encoder_config(name_or_path, **hub_options)
        # What a classifier's config says of its own head, and of its precision, does not carry over.
        text_config.architectures, text_config.dtype, text_config.id2label = None, torch.float32, None
        text_config.num_labels = 2
        return cls.config_class(text_config=text_config, encoder_name=hub_name(name_or_path), **settings)

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Self | tuple[Self, dict[str, Any]]:
        """As in transformers, except that other targets than the checkpoint's always get a new classifier."""
        name = cls.config_class.targets_name
        targets = kwargs.pop(name, None)
        # AutoModel has applied the override to the config already. The weights need the stored targets to load.
        if hasattr(kwargs.get("config"), "_stored_targets"):
            config = kwargs["config"] = copy.deepcopy(kwargs["config"])
            targets = getattr(config, name)
            config.set_targets(vars(config).pop("_stored_targets"))
        wants_report = kwargs.pop("output_loading_info", False)
        model, report = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        if report["missing_keys"] or report["mismatched_keys"]:
            model._mark_untrained()
        if targets is not None and model.config.set_targets(targets):
            model.classifier = model._build_classifier().to(model.device, model.dtype)
            model._init_weights(model.classifier)
            model._mark_untrained()
        return (model, report) if wants_report else model

    def _init_weights(self, module: nn.Module) -> None:
        # Whatever this leaves out would be uninitialised memory when a checkpoint lacks it.
        if isinstance(module, nn.RNNBase):
            for weight in module.parameters():
                init.uniform_(weight, -(module.hidden_size**-0.5), module.hidden_size**-0.5)
        else:
            super()._init_weights(module)

    def _mark_untrained(self) -> None:
        self.config.trained = False
        self.config.reset_calibration()

    def _track_training(self, logits: Tensor, has_labels: bool) -> None:
        """Warn of an untrained head, and notice training by its backward pass, whoever computes the loss."""
        config = self.config
        learning = self.training and logits.requires_grad

        def mark_trained(_: Tensor) -> None:
            config.trained = True
            config.reset_calibration()

        if learning:
            logits.register_hook(mark_trained)
        elif not config.trained and not has_labels:
            warnings.warn(
                "This model's head was never trained, so its predictions are random. Train it first.", stacklevel=1
            )

"""What the configs of both models share: the format version, the targets, and checked settings."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar

from transformers import (
    AutoConfig,
    PreTrainedConfig,
)

from .conversation import Criteria
from .errors import InputError, require_choice, require_number

# Raise this only together with a migration, and add a checkpoint of the new format to tests/checkpoints.
FORMAT_VERSION = 3

Targets = Mapping[int, str] | Criteria  # what a classifier's outputs mean: TED's labels, or HAN's criteria


class ConversationConfig(PreTrainedConfig):
    """Base of `TedConfig` and `HanConfig`.

    Args:
        text_config: The encoder's own config.
        encoder_name: The encoder's Hub id. None for a local folder, whose path must not be published.
        base_card: The card of the starter that the weights come from, with its licences. It is saved as README.md.
        temperature: What the pipeline divides the logits by. It is 1 until calibrated, and with new targets.
        trained: False until the head has learned from a batch. Predicting before that warns.
    """

    _auto_class = "AutoConfig"
    sub_configs = {"text_config": AutoConfig}
    task: ClassVar[str]
    pipeline_class: ClassVar[str]
    targets_name: ClassVar[str]  # the setting that says what the classifier's outputs mean

    text_config: Any = None
    encoder_name: str | None = None
    base_card: str | None = None
    format_version: int = FORMAT_VERSION
    temperature: float = 1.0
    trained: bool = False
    initializer_range: float = 0.02

    def __post_init__(self, **kwargs: Any) -> None:
        if isinstance(self.text_config, dict):
            self.text_config = AutoConfig.for_model(**self.text_config)
        elif self.text_config is None:
            self.text_config = AutoConfig.for_model("roberta")
        self.text_config.name_or_path = ""
        for name in kwargs:
            if near := difflib.get_close_matches(name, self.setting_names(), n=1, cutoff=0.85):
                raise InputError(f"{type(self).__name__} has no setting {name!r}. Did you mean {near[0]!r}?")
        super().__post_init__(**kwargs)
        # Saving a model does not write this entry, and `pipeline()` finds the checkpoint's code through it.
        self.custom_pipelines = {self.task: {"impl": self.pipeline_class, "pt": ["AutoModel"]}}
        self.check()

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        if self.base_card and not (readme := Path(save_directory, "README.md")).exists():
            readme.write_text(self.base_card, encoding="utf-8")

    @classmethod
    def setting_names(cls) -> list[str]:
        inherited = {field.name for field in fields(PreTrainedConfig)}
        return [field.name for field in fields(cls) if field.name not in inherited]

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        found = config_dict.get("model_type", cls.model_type)
        if found != cls.model_type:
            raise InputError(
                f"This is a {found!r} checkpoint, not a {cls.model_type!r} one, so every weight would be random. "
                "To start from a plain encoder, call `from_encoder` instead of `from_pretrained`."
            )
        if config_dict.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise InputError(
                f"This checkpoint has format version {config_dict['format_version']}, which is newer than the "
                f"{FORMAT_VERSION} that this code reads. Upgrade hf_ted."
            )
        targets = kwargs.pop(cls.targets_name, None)
        loaded = super().from_dict(config_dict, **kwargs)
        config = loaded[0] if isinstance(loaded, tuple) else loaded
        # Overrides given at load time are set after construction, so they have not been checked yet.
        config.check()
        stored = getattr(config, cls.targets_name)
        if targets is not None and config.set_targets(targets):
            config._stored_targets = stored  # for the model's `from_pretrained`, which removes it
        return loaded

    def summary(self) -> str:
        """The first sentence of a card."""
        raise NotImplementedError

    def _encoder_words(self) -> str:
        return f"`{self.encoder_name}`" if self.encoder_name else f"a {self.text_config.model_type} encoder"

    def set_targets(self, targets: Targets) -> bool:
        """Set the labels or the criteria, and say whether that changed what any output means."""
        before = getattr(self, self.targets_name)
        setattr(self, self.targets_name, targets)
        self.forget_target_statistics(before)
        self.check()
        return list(before.items()) != list(getattr(self, self.targets_name).items())

    def forget_target_statistics(self, before: Targets) -> None:
        """Drop the settings that held only for the targets as they were `before`."""

    def check(self) -> None:
        """Refuse impossible settings by name."""
        require_number("temperature", self.temperature, 1e-3)
        for field in fields(self):
            if field.type is bool and field.name in self.setting_names():
                require_choice(field.name, getattr(self, field.name), (True, False))

    def reset_classifier_calibration(self) -> None:
        """For a new classifier. Training alone resets nothing: earlier thresholds are nearer the truth than none."""
        self.temperature = 1.0

    def reset_calibration(self) -> None:
        """For a model any part of which may be new."""
        self.reset_classifier_calibration()

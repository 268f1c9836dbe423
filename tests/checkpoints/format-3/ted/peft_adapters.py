"""PEFT adapters that hold a model's whole head. By itself PEFT knows of no more than a `classifier`.

PEFT is imported inside `try`, since a checkpoint must open without it. No adapter exists where it is missing.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

from torch import nn


def is_stored(settings: Any) -> bool:
    """Whether a PEFT config was read from a file, so that its weights are about to be loaded."""
    return bool(settings.inference_mode or settings.auto_mapping)  # both are set by saving


def put_head_in_adapter(model: nn.Module, adapter: str, settings: Any) -> None:
    """Train and save all but the encoder whole with a new adapter."""
    try:
        from peft.tuners.tuners_utils import BaseTunerLayer
        from peft.utils import ModulesToSaveWrapper
    except ImportError:
        return
    saved = list(settings.modules_to_save or ())
    for name, part in list(model.named_children()):
        if name == "encoder" or name in saved or not part.state_dict():
            continue
        # LoRA on the turn attention's "query" has no use where all of that is trained.
        for path, layer in [*model.named_modules()]:
            if path.partition(".")[0] == name and isinstance(layer, BaseTunerLayer):
                model.set_submodule(path, layer.get_base_layer())
        if isinstance(part, ModulesToSaveWrapper):  # for an earlier adapter
            part.update(adapter)
        else:
            setattr(model, name, ModulesToSaveWrapper(getattr(model, name), adapter).train(model.training))
            getattr(model, name).set_adapter(adapter)
        saved.append(name)
    settings.modules_to_save = saved


def load_missed_head(
    model: nn.Module, adapter_path: str | os.PathLike[str], report: Any, options: Mapping[str, Any]
) -> None:
    """Load the modules that an adapter holds whole, which transformers 5.17 reports as missing."""
    try:
        from peft import load_peft_weights
    except ImportError:
        return
    if lost := {key for key in getattr(report, "missing_keys", ()) if ".modules_to_save." in key}:
        stored = load_peft_weights(os.fspath(adapter_path), "cpu", **options)
        names = {key: "base_model.model." + re.sub(r"\.modules_to_save\.[^.]+", "", key) for key in lost}
        found = {key: stored[name] for key, name in names.items() if name in stored}
        model.load_state_dict(found, strict=False)
        report.missing_keys -= found.keys()

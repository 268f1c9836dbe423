"""An emotion for every turn, and a quality score for every conversation.

Importing this package registers both models with transformers' Auto classes and with `pipeline()`.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.result import Analysis
    from .analysis.run import analyze
    from .data.reading import read_conversations
    from .inference.joint import load_both
    from .inference.loading import load
    from .labelling.run import label
    from .metrics.evaluate_metrics import NMD, RSNOD, EmotionF1
    from .models.collators import HanCollator, TedCollator
    from .models.configuration_han import HanConfig
    from .models.configuration_ted import TedConfig
    from .models.errors import InputError
    from .models.modeling_han import HanForDialogueQuality
    from .models.modeling_ted import TedForConversationEmotion
    from .models.pipeline_emotion import ConversationEmotionPipeline
    from .models.pipeline_quality import DialogueQualityPipeline
    from .models.tokenization_han import HanTokenizer
    from .models.tokenization_ted import TedTokenizer
    from .training.api import train
    from .training.own_trainer import calibrate

__all__ = [
    "NMD",
    "RSNOD",
    "Analysis",
    "ConversationEmotionPipeline",
    "DialogueQualityPipeline",
    "EmotionF1",
    "HanCollator",
    "HanConfig",
    "HanForDialogueQuality",
    "HanTokenizer",
    "InputError",
    "TedCollator",
    "TedConfig",
    "TedForConversationEmotion",
    "TedTokenizer",
    "analyze",
    "calibrate",
    "label",
    "load",
    "load_both",
    "read_conversations",
    "train",
]

# Each name is imported when first used: `evaluate` alone takes a second, and most programs never need it.
_MODULES = {
    "analysis.result": ("Analysis",),
    "analysis.run": ("analyze",),
    "data.reading": ("read_conversations",),
    "inference.joint": ("load_both",),
    "inference.loading": ("load",),
    "labelling.run": ("label",),
    "metrics.evaluate_metrics": ("NMD", "RSNOD", "EmotionF1"),
    "models.collators": ("HanCollator", "TedCollator"),
    "models.configuration_han": ("HanConfig",),
    "models.configuration_ted": ("TedConfig",),
    "models.errors": ("InputError",),
    "models.modeling_han": ("HanForDialogueQuality",),
    "models.modeling_ted": ("TedForConversationEmotion",),
    "models.pipeline_emotion": ("ConversationEmotionPipeline",),
    "models.pipeline_quality": ("DialogueQualityPipeline",),
    "models.tokenization_han": ("HanTokenizer",),
    "models.tokenization_ted": ("TedTokenizer",),
    "training.own_trainer": ("calibrate",),
    "training.api": ("train",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)


# The command registers later, and only where it needs a model. While `python -m` finds its module, argv[0] is "-m".
if "_hf_ted_launcher" not in sys.modules and (sys.argv[:1] != ["-m"] or sys.orig_argv[-len(sys.argv)] != __name__):
    import_module(f"{__name__}.inference.registration")

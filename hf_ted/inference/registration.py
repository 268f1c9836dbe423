"""The two kinds of model. Importing this module registers them with the Auto classes and `pipeline()`."""

from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from ..models.errors import InputError
from ..models.modeling_base import ConversationModel
from ..models.modeling_han import HanForDialogueQuality
from ..models.modeling_ted import TedForConversationEmotion
from ..models.pipeline_base import ConversationPipeline
from ..models.pipeline_emotion import ConversationEmotionPipeline
from ..models.pipeline_quality import DialogueQualityPipeline
from ..models.tokenization_base import ConversationTokenizer
from ..models.tokenization_han import HanTokenizer
from ..models.tokenization_ted import TedTokenizer


class Kind(NamedTuple):
    model: type[ConversationModel]
    tokenizer: type[ConversationTokenizer]
    pipeline: type[ConversationPipeline]

    @property
    def task(self) -> str:
        return self.model.config_class.task


@dataclass
class NoDefault:
    """Stands for the Hub id and revision that `pipeline()` unpacks when given no model. The starters have none."""

    task: str

    def __iter__(self) -> NoReturn:
        raise InputError(
            f"pipeline({self.task!r}) needs a `model=`, since the starters are not on the Hub. "
            f"`hf_ted.load(task={self.task!r})` gives the same pipeline with the `support` starter."
        )


KINDS = {
    "ted": Kind(TedForConversationEmotion, TedTokenizer, ConversationEmotionPipeline),
    "han": Kind(HanForDialogueQuality, HanTokenizer, DialogueQualityPipeline),
}

for model_type, kind in KINDS.items():
    AutoConfig.register(model_type, kind.model.config_class, exist_ok=True)
    AutoModel.register(kind.model.config_class, kind.model, exist_ok=True)
    AutoTokenizer.register(kind.model.config_class, tokenizer_class=kind.tokenizer, exist_ok=True)
    PIPELINE_REGISTRY.register_pipeline(kind.task, pipeline_class=kind.pipeline, pt_model=AutoModel, type="text")
    # Into a copy, since saving a pipeline writes the entry that was registered into its config.
    tasks = PIPELINE_REGISTRY.supported_tasks
    tasks[kind.task] = tasks[kind.task] | {"default": {"model": NoDefault(kind.task)}}

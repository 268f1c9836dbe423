"""The served models behind their caches: from a batch of conversations to their results."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...models.conversation import Conversation
from ...models.pipeline_emotion import ConversationEmotionPipeline
from ...models.pipeline_quality import DialogueQualityPipeline
from ...models.sides import customer_turns
from ..joint import quality_from, shares_encoder
from ..lines import Result
from .row_cache import CachingRunner


class Question(NamedTuple):
    """Requests with the same one are batched together."""

    task: str  # "emotion" or "quality"
    top_k: int | None = 1
    attention: bool = False


class ServedModels:
    """For one thread."""

    def __init__(
        self, emotion: ConversationEmotionPipeline | None, quality: DialogueQualityPipeline | None, cache_bytes: int
    ) -> None:
        given = {"emotion": emotion, "quality": quality}
        self.predictors: dict[str, Any] = {
            task: pipeline.predictor for task, pipeline in given.items() if pipeline is not None
        }
        self.shared = emotion is not None and quality is not None and shares_encoder(emotion, quality)
        self.batch_tokens = min(predictor.runner.batch_tokens for predictor in self.predictors.values())
        quality_bytes = 0 if quality is None or self.shared else cache_bytes // 4 if emotion else cache_bytes
        if ted := self.predictors.get("emotion"):
            names = (*ted.heads, "slot_vectors") if self.shared else ted.heads
            ted.runner = CachingRunner(ted.runner, cache_bytes - quality_bytes, names, ted.layout.grows)
        if han := self.predictors.get("quality"):
            han.runner = CachingRunner(han.runner, quality_bytes, ["vectors"])

    def answer(self, question: Question, conversations: list[Conversation]) -> Sequence[Result]:
        predictor = self.predictors[question.task]
        if question.task == "emotion":
            return predictor(conversations, top_k=question.top_k)
        if not self.shared:
            return predictor(conversations, output_attentions=question.attention)
        # Through the emotion model, whose cache may hold the sentence vectors already.
        ted = self.predictors["emotion"]
        started = ted.start(ted.prepare(conversations, customer_turns), slot_vectors=True)
        return quality_from(predictor, started, question.attention)

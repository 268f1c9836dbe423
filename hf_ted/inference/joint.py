"""An emotion and a quality model side by side, with one pass through the encoder where they share it."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import tee
from typing import Any

from ..models.conversation import ConversationInput
from ..models.pipeline_emotion import ConversationEmotionPipeline
from ..models.pipeline_quality import DialogueQualityPipeline
from ..models.pools import Steps, answer_pools, pools_of
from ..models.predictor_emotion import StartedRows
from ..models.predictor_quality import QualityPredictor
from ..models.quality_results import QualityResult
from ..models.results import TurnResult
from ..models.sentence_rows import marked_sentences
from ..models.sides import customer_turns
from ..starters.adapter import assemble_quality
from ..starters.registry import EMOTION, QUALITY, find_starter, model_or_starter
from .loading import is_joint, load


def load_both(
    starter: str | None = None, *, model: str | os.PathLike[str] | None = None, **options: Any
) -> tuple[ConversationEmotionPipeline, DialogueQualityPipeline | None]:
    """The emotion pipeline of a starter or a `model`, and its quality pipeline or None. They share the encoder.

    >>> import hf_ted
    >>> emotion, quality = hf_ted.load_both()
    >>> chat = quality.live(emotion=emotion)
    >>> "satisfaction" in chat.add(("user", "It failed again. This is useless!")), chat.emotions[-1]["label"]
    (True, 'anger')
    """
    model, starter = model_or_starter(model, starter)
    emotion = load(model, starter=starter, task=EMOTION, **options)
    if model is not None:
        if not is_joint(model, options):
            return emotion, None
        quality = load(model, task=QUALITY, **options)
        if shares_encoder(emotion, quality):
            quality.model.encoder = emotion.model.encoder
        return emotion, quality
    if QUALITY not in (chosen := find_starter(starter)).tasks:
        return emotion, None
    parts = assemble_quality(chosen.weights, emotion.model, emotion.tokenizer)
    return emotion, DialogueQualityPipeline(*parts, task=QUALITY, device=emotion.device, precision=emotion.precision)


def load_all(
    starter: str | None = None, *, model: str | os.PathLike[str] | None = None, **options: Any
) -> dict[str, Any]:
    """By task, every pipeline that a starter, a joint model or a checkpoint of either kind has."""
    model, starter = model_or_starter(model, starter)
    if model is None or is_joint(model, options):
        pipelines = load_both(starter, model=model, **options)
    else:
        pipelines = (load(model, starter=starter, **options), None)
    return {pipeline.task: pipeline for pipeline in pipelines if pipeline is not None}


def predict_both(
    emotion: ConversationEmotionPipeline,
    quality: DialogueQualityPipeline | None,
    conversations: Iterable[ConversationInput],
) -> Iterator[tuple[list[TurnResult], QualityResult]]:
    """Each conversation's turns with all their scores, and its quality, which is empty with no quality pipeline."""
    if quality is None:
        return ((turns, {}) for turns in emotion(iter(conversations), top_k=None))
    if not shares_encoder(emotion, quality):
        ours, theirs = tee(conversations)
        return zip(emotion(ours, top_k=None), quality(theirs), strict=True)
    ted, han = emotion.predictor, quality.predictor

    def finish(started: StartedRows) -> list[tuple[list[TurnResult], QualityResult]]:
        return list(zip(ted.finish(started, top_k=None), quality_from(han, started), strict=True))

    steps = Steps(partial(ted.prepare, sides_of=customer_turns), partial(ted.start, slot_vectors=True), finish)
    return answer_pools(pools_of(iter(conversations), True, ted.runner), steps, ted.runner.is_async)


def quality_from(han: QualityPredictor, started: StartedRows, attention: bool = False) -> list[QualityResult]:
    """HAN's results from TED's pass, prepared with `customer_turns` and started with `slot_vectors`."""
    sentences = marked_sentences(han.vocabulary, started.prepared.units)
    return han.finish(han.start(sentences, output_attentions=attention, vectors=started.read("slot_vectors")))


def shares_encoder(emotion: ConversationEmotionPipeline, quality: DialogueQualityPipeline) -> bool:
    """Whether the quality model would compute the very sentence vectors that the emotion model does."""
    if not isinstance(emotion, ConversationEmotionPipeline) or not isinstance(quality, DialogueQualityPipeline):
        return False  # a checkpoint's own copy of the pipeline may be of any version, so it is only ever called
    return quality.shares_encoder(emotion)

"""`hf_ted.calibrate`: the last step of `train`, for a model that was trained some other way."""

from typing import Any

import numpy as np

from ..inference.registration import KINDS
from ..models.columns import Column, one_each, with_columns
from ..models.conversation import Inputs
from ..models.errors import InputError
from ..models.pipeline_emotion import ConversationEmotionPipeline
from ..models.pipeline_quality import DialogueQualityPipeline
from ..models.rating_targets import rating_targets
from ..models.rows import IGNORED
from ..models.sides import Customer
from .calibration import calibrate_emotion, calibrate_quality
from .turns import Turns


def calibrate(
    model: Any,
    tokenizer: Any,
    conversations: Inputs,
    *,
    labels: Column = None,
    speakers: Column = None,
    customer: Customer = None,
) -> dict[str, Any]:
    """Fit the temperatures and thresholds of either model on labelled conversations that it was not trained on.

    They are set in `model.config`, which `save_pretrained` then stores, and returned. A head that the conversations
    have no targets for keeps its own. The arguments after the first two are those of `tokenizer(conversations)`.

    >>> import hf_ted
    >>> emotion = hf_ted.load(starter="general")
    >>> dev = [["I hate this!", "It comes on Monday."]]  # a real one has some hundred turns
    >>> list(calibrate(emotion.model, emotion.tokenizer, dev, labels=[["anger", "neutral"]]))
    ['temperature', 'unsure_below']
    """
    model = model.get_base_model() if hasattr(model, "get_base_model") else model  # out of PEFT's wrapper
    if (kind := KINDS.get(model.config.model_type)) is None:
        raise InputError(f"Only a TED or a HAN can be calibrated, not a {model.config.model_type} model.")
    device = None if hasattr(model, "hf_device_map") else model.device
    pipeline: Any = kind.pipeline(model, tokenizer, device=device, precision="float32")
    if "input_ids" in (getattr(conversations, "column_names", None) or ()):
        raise InputError("This dataset holds rows of tokens. Give the conversations, as they were before `map`.")
    if model.config.model_type == "ted":
        settings = _fit_emotion(pipeline, with_columns(conversations, labels=labels, speakers=speakers)[0])
    else:
        given, single = with_columns(conversations, speakers=speakers)
        ratings = None if labels is None else one_each("labels", labels, len(given), single)
        settings = _fit_quality(pipeline, given, ratings, customer)
    model.config.update(settings)
    return settings


def _fit_emotion(pipeline: ConversationEmotionPipeline, conversations: list[Any]) -> dict[str, Any]:
    config, predictor = pipeline.model.config, pipeline.predictor
    targets = {"label2id": config.label2id, "signals": config.signals or None}
    rows = pipeline.tokenizer.encode_conversations(conversations, **targets, return_tensors="np")
    _require_targets(*(rows[name] for name in ("labels", "signal_bits") if name in rows))
    logits = predictor.start(predictor.prepare(conversations)).read(*predictor.heads)
    return calibrate_emotion(config, Turns.from_slots(np.concatenate(logits), rows, len(config.signals or ())))


def _fit_quality(
    pipeline: DialogueQualityPipeline, conversations: list[Any], labels: list[Any] | None, customer: Customer
) -> dict[str, Any]:
    config, predictor = pipeline.model.config, pipeline.predictor
    shares = np.array(rating_targets(conversations, config.criteria, labels))
    batches = predictor.start(predictor.prepare(conversations, customer)).batches
    scored = [number for group, _ in batches for number in group]  # those that have turns
    _require_targets(shares[scored])
    return calibrate_quality(config, np.concatenate([outputs["logits"]() for _, outputs in batches]), shares[scored])


def _require_targets(*targets: np.ndarray) -> None:
    if all((each == IGNORED).all() for each in targets):
        raise InputError("Every label is missing, so there is nothing to calibrate on. Give some labels.")

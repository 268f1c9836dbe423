"""The two models that a joint run starts from, with outputs for all that the data and the starter know."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...inference.joint import load_both, shares_encoder
from ...models.configuration_han import HanConfig
from ...models.configuration_ted import TedConfig
from ...models.conversation import Conversation, Criteria
from ...models.criteria import has_classes
from ...models.errors import InputError
from ...models.layout import READING
from ...models.modeling_han import POSITION_POWERS, HanForDialogueQuality
from ...models.modeling_ted import TedForConversationEmotion
from ...models.pipeline_emotion import ConversationEmotionPipeline
from ...models.pipeline_quality import DialogueQualityPipeline
from ...models.tokenization_han import HanTokenizer
from ...models.tokenization_ted import TedTokenizer
from ..job import Job

Pipelines = tuple[ConversationEmotionPipeline, DialogueQualityPipeline]

# For a pair on a plain encoder. HAN can share only a TED that reads sentences, with their sides and past context.
TED_SETTINGS = {
    "unit": "sentence",
    "speaker_marks": "side",
    "skip_quotes": True,
    "skip_pasted": True,
    "longest_answer": 450,
    "marks_shouting": True,
    "overlap": 32,
    "min_slope": 0.5,
    "turn_layers": 0,
}
WINDOW = 320
# Those that shape no weight, and so may change in a trained pair.
FREE_SETTINGS = {*READING, "window", "opposite_signals", "negative_labels", "positive_labels"}
HAN_SETTINGS = {"recurrent_size": 48, "attention_size": 48, "dropout": 0.3, "position_means": True}


class Pair(NamedTuple):
    ted: TedForConversationEmotion
    han: HanForDialogueQuality
    tokenizer: TedTokenizer

    def pipelines(self, device: torch.device | str | None) -> Pipelines:
        options: dict[str, Any] = {"device": device, "precision": "float32"}
        return (
            ConversationEmotionPipeline(self.ted, self.tokenizer, **options),
            DialogueQualityPipeline(self.han, HanTokenizer.from_ted(self.tokenizer), **options),
        )


Kept = dict[str, np.ndarray]  # for "labels", "signals" and "ratings": which outputs the untouched pair can answer


def trained_pair(job: Job) -> Pair:
    if fixed := job.settings.keys() - FREE_SETTINGS:
        raise InputError(f"A trained model keeps its settings. Leave out {min(fixed)!r}, or give `encoder=`.")
    emotion, quality = load_both(job.starter, model=job.model, device="cpu", dtype=torch.float32)
    if quality is None or not shares_encoder(emotion, quality):
        raise InputError(
            f"{job.model or job.starter} is not two models on one encoder. Go on from a support starter or from what "
            "`hf-ted train joint` made, or start from an `encoder=`."
        )
    for owner in (emotion.model.config, quality.model.config, emotion.tokenizer):
        for name in job.settings:
            if hasattr(owner, name):
                setattr(owner, name, job.settings[name])
    emotion.model.config.check()
    return Pair(emotion.model, quality.model, emotion.tokenizer)


def new_pair(job: Job, labels: Sequence[str], criteria: Criteria) -> Pair:
    """With no signals yet. A setting that both models have is TED's."""
    assert job.encoder is not None
    if len(labels) < 2 or not criteria:
        raise InputError("A plain encoder needs both labelled turns and ratings. With less, go on from a `starter=`.")
    of_han = job.settings.keys() & set(HanConfig.setting_names()) - set(TedConfig.setting_names())
    settings = TED_SETTINGS | {name: value for name, value in job.settings.items() if name not in of_han}
    longest = TedTokenizer.from_encoder(job.encoder).window
    ted = TedForConversationEmotion.from_encoder(job.encoder, labels, **{"window": min(WINDOW, longest), **settings})
    tokenizer = TedTokenizer.from_encoder(job.encoder, config=ted.config)
    # The embeddings are not trained, so each side's marker starts as the word for it.
    table, words = ted.get_input_embeddings().weight, tokenizer.text_to_ids(["customer", "agent", "person"])
    with torch.no_grad():
        table[tokenizer.speaker_token_ids] = torch.stack([table[ids].mean(0) for ids in words])
    han = HanForDialogueQuality.from_ted(ted, criteria, **HAN_SETTINGS | {name: job.settings[name] for name in of_han})
    return Pair(ted, han, tokenizer)


def add_targets(pair: Pair, signals: Collection[str], criteria: Criteria, chats: Sequence[Conversation]) -> Kept:
    """Add these signals and criteria to the pair's own."""
    ted, han = pair.ted.config, pair.han.config
    own_signals, own_criteria = list(ted.signals or ()), dict(han.criteria)
    if new_signals := [name for name in signals if name not in own_signals]:
        _add_signals(pair.ted, new_signals, chats)
    if not han.position_means:  # with weights of zero, so that the answers stay as they were
        rows, han.position_means = _rows(pair.han.classifier), True
        added = torch.zeros(len(rows), len(POSITION_POWERS) * ted.text_config.hidden_size)
        pair.han.classifier = _layer(torch.cat([rows[:, :-1], added, rows[:, -1:]], 1))
        han.check()
    if own_criteria | dict(criteria) != own_criteria:
        _set_criteria(pair.han, own_criteria | dict(criteria))
    ted.trained = han.trained = True
    return {
        "labels": np.array(True),
        "signals": np.array([name in own_signals for name in ted.signals or ()]),
        "ratings": np.array([own_criteria.get(name) == scale for name, scale in han.criteria.items()]),
    }


def _add_signals(ted: TedForConversationEmotion, names: Sequence[str], chats: Sequence[Conversation]) -> None:
    """Most signals are rare. Starting at their odds spares the first steps the finding of that."""
    config, own = ted.config, list(ted.config.signals or ())
    answers = [turn["signals"] for chat in chats for turn in chat["turns"] if turn.get("signals") is not None]
    counts = [sum(name in answer for answer in answers) for name in names]
    added = torch.zeros(len(names), config.text_config.hidden_size + 1)
    added[:, -1] = torch.tensor([math.log((count + 1) / (len(answers) - count + 1)) for count in counts])
    ted.signal_classifier = _layer(torch.cat([_rows(ted.signal_classifier), added]) if own else added)
    config.signal_thresholds = [*(config.signal_thresholds or [0.5] * len(own)), *[0.5] * len(names)]
    config.signals = [*own, *names]
    config.check()


def _set_criteria(han: HanForDialogueQuality, criteria: Criteria) -> None:
    """A new scale starts as the model's own of that name, or the mean of all, stretched. A new class starts at 0."""
    before = han.config.criteria
    own = dict(zip(before, _rows(han.classifier).split([len(scale) for scale in before.values()]), strict=True))
    scales, parts = [name for name in before if not has_classes(before[name])], []
    for name, scale in criteria.items():
        rows = torch.zeros(len(scale), han.classifier.in_features + 1)
        if has_classes(scale):
            for label, row in zip(before.get(name, ()), own.get(name, ()), strict=True):
                rows[[number for number, each in enumerate(scale) if each == label]] = row
        elif alike := [name] if name in scales else scales:
            stretch: dict[str, Any] = {"size": len(scale), "mode": "linear", "align_corners": True}
            rows = torch.cat([nn.functional.interpolate(own[x].T[None], **stretch) for x in alike]).mean(0).T
        parts.append(rows)
    baselines = {name: x for name, x in (han.config.baselines or {}).items() if criteria[name] == before[name]}
    thresholds = han.config.class_thresholds
    han.config.set_targets(criteria)
    han.config.baselines, han.config.class_thresholds = baselines, thresholds
    han.classifier = _layer(torch.cat(parts))


def _rows(layer: nn.Linear) -> Tensor:
    """`[outputs, inputs + 1]`: the weights, then the bias."""
    return torch.cat([layer.weight, layer.bias[:, None]], 1).detach()


def _layer(rows: Tensor) -> nn.Linear:
    layer = nn.Linear(rows.shape[1] - 1, len(rows))
    layer.load_state_dict({"weight": rows[:, :-1], "bias": rows[:, -1]})
    return layer

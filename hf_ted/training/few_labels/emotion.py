"""A user's own labels and signals, or corrections of a trained TED's, as a small change to its last layers."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from tqdm import tqdm

from ...evaluation.cross_validation import Comparison, compare
from ...models.batching import length_groups
from ...models.configuration_ted import TedConfig
from ...models.conversation import Conversation
from ...models.errors import InputError
from ...models.modeling_ted import TedForConversationEmotion
from ...models.pipeline_emotion import ConversationEmotionPipeline
from ...models.results import find_neutral
from ...models.rows import IGNORED
from ...utils.progress import QUIET_SECONDS
from ..calibration import fit_unsure_threshold
from ..turns import Turns
from .fitting import Layer, held_out_logits, most_probable

# Deviations of the priors on a logit: what all the model's scores together may add, what the whole vector may add,
# and the bias. New labels mostly regroup the model's own, while a new signal may be about anything.
KNOWN, NEW_LABEL, NEW_SIGNAL = (0.3, 1.0, 0.3), (3.0, 1.5, 2.0), (1.5, 6.0, 3.0)
NEW_THRESHOLD = 0.3  # F1 is highest at a threshold of half that F1
BATCH_TOKENS = 1024


@torch.no_grad()
def turn_vectors(pipeline: ConversationEmotionPipeline, conversations: list[Conversation], config: TedConfig) -> Turns:
    """What the classifiers read, in the rows that hold a target of this config."""
    model, tokenizer = pipeline.model, pipeline.tokenizer
    rows = tokenizer.encode_conversations(conversations, label2id=config.label2id, signals=config.signals or [])
    kept = [n for n, labels in enumerate(rows["labels"]) if max(labels + rows["signal_bits"][n]) != IGNORED]
    rows = {name: [column[number] for number in kept] for name, column in rows.items()}
    vectors: dict[int, Tensor] = {}
    groups = list(length_groups([len(ids) for ids in rows["input_ids"]], BATCH_TOKENS))
    for group in tqdm(groups, "Encoding", unit=" batches", delay=QUIET_SECONDS, disable=None):
        columns = {name: [rows[name][n] for n in group] for name in rows.keys() - {"labels", "signal_bits"}}
        batch = tokenizer.pad(columns, return_tensors="pt").to(model.device)
        output = model(**batch, output_turn_vectors=True).turn_vectors
        vectors |= {
            n: own[answers >= 0].cpu() for n, own, answers in zip(group, output, batch["turn_index"], strict=True)
        }
    values = torch.cat([vectors[number] for number in range(len(kept))]).double().numpy()
    return Turns.from_slots(values, tokenizer.pad(rows, return_tensors="np"), len(config.signals or ()))


class TurnFit:
    """Fits the labels and the signals of `config` at once, starting from the model's outputs of the same names."""

    def __init__(
        self,
        model: TedForConversationEmotion,
        config: TedConfig,
        turns: Turns,
        taught: Sequence[bool],
        *,
        whole_head: bool,
    ) -> None:
        """`taught` says for each signal whether the turns' lists are answers for it."""
        before, self.config, self.turns = model.config, config, turns
        self.vectors, self.width = torch.tensor(turns.values), len(config.id2label)
        self.slot_turns = np.repeat(np.arange(len(turns.starts)), np.diff(turns.starts, append=len(turns.values)))
        own = Layer.of(model.classifier, before.temperature)
        if before.signals:
            own = Layer.joined(own, Layer.of(model.signal_classifier, before.signal_temperature))
        places = {name: len(before.id2label) + number for number, name in enumerate(before.signals or ())}
        sources = [*map(before.label2id.get, config.label2id), *map(places.get, config.signals or ())]
        self.start = own.rows(sources)
        self.same_labels = before.label2id.keys() == config.label2id.keys()
        self.known = torch.tensor([self.same_labels] * self.width + [x is not None for x in sources[self.width :]])
        self.taught = torch.tensor(taught, dtype=torch.bool)
        # A stored threshold may make up for a bias. Fitting the bias away would leave that threshold too high or low.
        thresholds = torch.tensor([NEW_THRESHOLD, *(config.signal_thresholds or ())]).logit(eps=0.01)
        self.shifts = thresholds[0] - thresholds[1:]

        scores = Layer.standardized(own.weight, self.vectors, least_deviation=1.0)
        self.features = Layer.joined(scores, Layer.whole(self.vectors)) if whole_head else scores
        priors = [KNOWN if x else NEW_LABEL if n < self.width else NEW_SIGNAL for n, x in enumerate(self.known)]
        on_scores, on_vector, self.bias_widths = torch.tensor(priors).T
        is_score = torch.arange(len(self.features.bias))[:, None] < len(scores.bias)
        self.widths = torch.where(is_score, on_scores / len(scores.bias) ** 0.5, on_vector)

    def pooled(self, logits: Tensor) -> Tensor:
        """As the model's own loss: a turn has a label or a signal when any of its sentences has."""
        labels, neutral = logits[:, : self.width], find_neutral(self.config.id2label.values())
        odds = labels.log_softmax(1) if neutral is None else labels - labels[:, neutral, None]
        logits = torch.cat([odds, logits[:, self.width :] + self.shifts], 1)
        turns = logits.new_zeros(len(self.turns.starts), logits.shape[1])
        owners = torch.from_numpy(self.slot_turns)[:, None].expand_as(logits)
        return turns.scatter_reduce(0, owners, logits, "amax", include_self=False)

    def fit(self, chosen: np.ndarray) -> Layer:
        """Both heads side by side, from the conversations of this mask."""
        targets, width, seen = self.turns.targets, self.width, chosen[self.turns.conversations]
        values, start = self.features(self.vectors), self.start(self.vectors)
        # A turn with no target is taught the answer that it had. Corrections alone would teach that all is wrong.
        before = self.pooled(start)
        labels, signals = before[:, :width].softmax(1), before[:, width:].sigmoid()
        labels[targets.has_label] = torch.eye(width, dtype=labels.dtype)[targets.labels[targets.has_label]]
        signals[targets.has_signals] = torch.tensor(targets.signals[targets.has_signals]).double()
        label_weights = _turn_weights(targets.has_label, seen, self.known[:1])[:, 0]
        signal_weights = _turn_weights(targets.has_signals, seen, self.known[width:]) * self.taught

        def loss(weights: Tensor, bias: Tensor) -> Tensor:
            logits = self.pooled(start + values @ weights + bias)
            of_labels = cross_entropy(logits[:, :width], labels, reduction="none") @ label_weights
            of_signals = binary_cross_entropy_with_logits(logits[:, width:], signals, signal_weights, reduction="sum")
            return of_labels + of_signals

        return self.start.plus(self.features, *most_probable(loss, self.widths, self.bias_widths))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return self.turns._replace(values=logits).probabilities(self.config)


def _turn_weights(given: np.ndarray, seen: np.ndarray, known: Tensor) -> Tensor:
    """`[turns, outputs]`. Together, the turns with no target weigh no more than those with one."""
    labelled, others = given & seen, ~given & seen
    each_other = min(0.5, labelled.sum() / max(others.sum(), 1))
    return torch.tensor(labelled)[:, None] + torch.outer(torch.tensor(others * each_other), known.double())


def fit_emotion(
    pipeline: ConversationEmotionPipeline,
    conversations: list[Conversation],
    id2label: dict[int, str],
    *,
    whole_head: bool,
) -> list[Comparison]:
    """Change the pipeline's model in place. It keeps its signals, and gains those that only the data has."""
    model, config = pipeline.model, deepcopy(pipeline.model.config)
    before = dict(zip(config.signals or (), config.signal_thresholds or [0.5] * len(config.signals or ()), strict=True))
    found = {name for each in conversations for turn in each["turns"] for name in turn.get("signals") or ()}
    thresholds = before | {name: NEW_THRESHOLD for name in sorted(found) if name not in before}
    config.update({"signals": list(thresholds) or None, "signal_thresholds": list(thresholds.values()) or None})
    config.update({"temperature": 1.0, "signal_temperature": 1.0})  # they are folded into the weights
    config.set_targets(id2label)
    # Lists that hold none of the model's signals were written without them in mind, and say nothing of them.
    taught = [name in found or not found or bool(found & before.keys()) for name in thresholds]
    if not thresholds and all(turn.get("label") is None for each in conversations for turn in each["turns"]):
        raise InputError("No turn has a label or a signal, so there is nothing to learn.")

    turns = turn_vectors(pipeline, conversations, config)
    fit = TurnFit(model, config, turns, taught, whole_head=whole_head)
    order = np.random.default_rng(0).permutation(len(conversations))
    fitted = fit.probabilities(held_out_logits(fit.fit, fit.vectors, turns.conversations[fit.slot_turns], order))
    untouched = fit.probabilities(fit.start(fit.vectors).numpy())
    comparisons = list(_compare(fit, fitted, untouched))
    if not fit.same_labels and (known := turns.targets.has_label).any():
        config.unsure_below = fit_unsure_threshold(fitted[known, : fit.width], turns.targets.labels[known])

    layer = fit.fit(np.full(len(conversations), True))
    model.config.update({name: getattr(config, name) for name in (*config.setting_names(), "id2label", "label2id")})
    model.classifier = layer.rows(list(range(fit.width))).to_linear().to(model.device)
    if thresholds:
        model.signal_classifier = layer.rows(list(range(fit.width, len(layer.bias)))).to_linear().to(model.device)
    return comparisons


def _compare(fit: TurnFit, fitted: np.ndarray, untouched: np.ndarray) -> Iterator[Comparison]:
    targets, owners, width = fit.turns.targets, fit.turns.conversations, fit.width
    if (known := targets.has_label).any():
        ours, theirs = (each[known, :width].argmax(1) for each in (fitted, untouched))
        rival = theirs if fit.same_labels else None
        yield compare("labels", "weighted F1", owners[known], targets.labels[known], ours, rival)
    if (known := targets.has_signals).any():
        ours, theirs = (each[known, width:] >= fit.config.signal_thresholds for each in (fitted, untouched))
        present, had = targets.signals[known] > 0, fit.known[width:].numpy()
        if (old := had & fit.taught.numpy()).any():
            yield compare("signals", "mean F1", owners[known], present[:, old], ours[:, old], theirs[:, old])
        if not had.all():
            yield compare("new signals", "mean F1", owners[known], present[:, ~had], ours[:, ~had], None)

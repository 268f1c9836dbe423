"""TED and HAN as one module with one loss, for the Trainer."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...models.criteria import has_classes
from ...models.modeling_han import HanForDialogueQuality
from ...models.modeling_ted import TedForConversationEmotion, label_odds

ERROR_WEIGHT = 16.0  # of the squared error of an expected score from 0 to 1, which tells a near miss from a far one
TURNS_A_CHAT = 10  # about; it only keeps the gradient near the norm at which it is clipped


class Logits(NamedTuple):
    labels: Tensor  # [turns, labels]
    signals: Tensor  # [turns, signals]
    ratings: Tensor  # [chats, criteria, widest scale]


class JointModel(nn.Module):
    """HAN reads the sentence vectors of TED's pass, so the encoder runs once and both gradients reach it.

    HAN is without its encoder until `release` is called: a module with two paths to a weight cannot be saved.
    """

    places: Tensor

    def __init__(self, ted: TedForConversationEmotion, han: HanForDialogueQuality) -> None:
        super().__init__()
        self.ted, self.han = ted, han
        han.encoder = nn.Identity()
        scales = list(han.config.criteria.values())
        places = torch.zeros(len(scales), max(map(len, scales)))  # each score from 0 to 1, and 0 for every class
        for row, scale in zip(places, scales, strict=True):
            if not has_classes(scale):
                row[: len(scale)] = (torch.tensor(scale) - scale[0]) / (scale[-1] - scale[0])
        self.register_buffer("places", places, persistent=False)

    def release(self) -> None:
        self.han.encoder = self.ted.encoder

    def logits(self, rows: dict[str, Tensor], slots: Tensor, turns: Tensor, masks: dict[str, np.ndarray]) -> Logits:
        """Takes a batch of `collate`."""
        output = self.ted(**rows, output_slot_vectors=True)
        labels = output.logits.flatten(0, 1)[slots].float()
        signals = labels[:, :0] if output.signal_logits is None else output.signal_logits.flatten(0, 1)[slots].float()
        on_host = {name: torch.from_numpy(mask) for name, mask in masks.items() if name != "turns"}
        ratings = self.han.score_sentences(output.slot_vectors.flatten(0, 1)[slots], **on_host)["logits"]

        def highest_in_turn(scores: Tensor) -> Tensor:
            lowest = scores.new_full((len(masks["turns"]), scores.shape[1]), -torch.inf)
            return lowest.scatter_reduce(0, turns[:, None].expand_as(scores), scores, "amax")

        return Logits(highest_in_turn(label_odds(labels, self.ted.config)), highest_in_turn(signals), ratings.float())

    def forward(
        self, rows: dict[str, Tensor], slots: Tensor, turns: Tensor, masks: dict[str, Any], targets: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        """A target that is missing has the weight 0, so every weight of the model has a gradient, as DDP needs.

        A criterion weighs as much as a turn. Four times that gained nothing.
        """
        logits = self.logits(rows, slots, turns, masks)
        labels = nn.functional.cross_entropy(logits.labels, targets["labels"], reduction="none")
        signals = nn.functional.binary_cross_entropy_with_logits(logits.signals, targets["signals"], reduction="none")
        log_shares = logits.ratings.log_softmax(-1)
        errors = ((log_shares.exp() - targets["ratings"]) * self.places).sum(-1)
        ratings = ERROR_WEIGHT * errors.square() - (targets["ratings"] * log_shares).sum(-1)
        losses = {"labels": labels, "signals": signals, "ratings": ratings}
        total = torch.stack([(loss * targets[f"{name}_weight"]).sum() for name, loss in losses.items()]).sum()
        return {"loss": total / (TURNS_A_CHAT * len(ratings))}

"""Which chats to label: a random part to test on, and to train on varied ones of which the starter is unsure."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ..analysis.chats import Chat
from ..analysis.predicting import Model, Models, Prediction
from ..analysis.topics.clusters import ward_labels
from ..analysis.topics.needs import need_in, sentences_of, shared_among
from ..analysis.topics.vectors import Embedder, encoder_for, unit
from ..analysis.wording import UNCLEAR
from ..utils.progress import with_progress

TEST_SHARE = 0.2
CANDIDATES_A_CHAT, MOST_CANDIDATES = 3, 3000
CHOSEN_A_CLUSTER = 3


class Draw(NamedTuple):
    test: list[bytes]
    candidates: list[bytes]  # for training, of which `train` many are wanted
    train: int


def lot_of(turns: Iterable[Mapping[str, Any]]) -> bytes:
    """A chat's identity, and its place in a random order. Ids would not do: they repeat, or are made up by position."""
    return hashlib.blake2b(json.dumps([turn["text"] for turn in turns]).encode(), digest_size=12).digest()


def draw(lots: Iterable[bytes], sample: int) -> Draw:
    """The lowest fifth of the lots is never trained on, so the test split stays random when the sample grows."""
    ordered = sorted(lots)
    held = ceil(TEST_SHARE * len(ordered)) if len(ordered) > 1 else 0
    sample = min(sample, len(ordered))
    test = min(held, ceil(TEST_SHARE * sample), sample - 1)
    train = sample - test
    candidates = max(train, min(CANDIDATES_A_CHAT * train, MOST_CANDIDATES))
    return Draw(ordered[:test], ordered[held:][::-1][:candidates], train)


def by_usefulness(chats: Sequence[Chat], wanted: int, model: Model, starter: str | None, device: Any) -> list[Chat]:
    """The chats are clustered by subject, and each cluster in turn gives the one of which the model is least sure."""
    chats = sorted(chats, key=lambda chat: chat["language"])  # so that each model gets one long stream
    languages = Counter(chat["language"] for chat in chats)
    models = Models(model, None, starter, None, device=device, precision="auto")
    models.assign(languages)
    doubts = [doubt_in(each, models.scales) for each in with_progress(models.predict(chats), "Choosing", len(chats))]

    openings = [list(sentences_of(chat)) for chat in chats]
    shared = shared_among(openings)
    needs = [" ".join(sentence.text for sentence in need_in(opening, shared)) for opening in openings]
    vectors = Embedder(encoder_for(models.read_among(languages)), models.device).of_texts(needs)
    clusters = ward_labels(unit(vectors - vectors.mean(0)), ceil(wanted / CHOSEN_A_CLUSTER))
    return [chats[place] for place in in_rounds(clusters.tolist(), doubts)]


def in_rounds(clusters: Sequence[int], doubts: Sequence[float]) -> list[int]:
    """
    >>> in_rounds([1, 1, 1, 2], [0.7, 0.9, 0.8, 0.1])
    [1, 3, 2, 0]
    """
    taken, rounds = Counter[int](), {}
    for place in np.argsort(np.negative(doubts), kind="stable").tolist():
        rounds[place] = taken[clusters[place]]
        taken[clusters[place]] += 1
    return sorted(rounds, key=rounds.__getitem__)


def doubt_in(prediction: Prediction | None, scales: Mapping[str, Sequence[float]]) -> float:
    """From 0 to 1: how near the chat's scores are to the middle, its classes to unclear, and its turns to even odds.

    A chat that no model reads has none, since its labels could teach the model nothing.
    """
    if prediction is None:
        return 0
    places = [(x - scales[name][0]) / (scales[name][-1] - scales[name][0]) for name, x in prediction["outcome"].items()]
    turns = [
        max(map(_evenness, [max(turn["score"], 0.5), *turn.get("signal_scores", {}).values()]))
        for turn in prediction["emotions"]
    ]
    parts = (list(map(_evenness, places)), [label == UNCLEAR for label in prediction["classes"].values()], turns)
    return fmean(fmean(part) for part in parts if part)


def _evenness(share: float) -> float:
    return 1 - abs(2 * share - 1)

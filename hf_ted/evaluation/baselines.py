"""Predictions of quality that read no word of the conversation."""

from collections.abc import Iterable

import numpy as np

from ..models.conversation import Conversation, Criteria
from ..models.criteria import has_classes, histogram

Constants = dict[str, dict[str, list[float]]]  # criterion, baseline, distribution


def uniform(references: np.ndarray) -> np.ndarray:
    """BL-uniform."""
    return np.full(references.shape, 1 / references.shape[-1])


def popularity(references: np.ndarray) -> np.ndarray:
    """BL-popularity, an oracle: all mass on each conversation's most voted score, shared among ties."""
    top = references == references.max(-1, keepdims=True)
    return top / top.sum(-1, keepdims=True)


def majority(references: np.ndarray) -> np.ndarray:
    """All mass on the commonest class of these very conversations. No constant answer is more often right."""
    return np.broadcast_to(np.eye(references.shape[-1])[references.sum(0).argmax()], references.shape)


def training_constants(conversations: Iterable[Conversation], criteria: Criteria) -> Constants:
    """For each criterion, the mean histogram, and for a scale also the one whose cumulative distribution is the median.

    The second has the lowest NMD that any constant can have on these conversations.
    """
    constants, conversations = {}, list(conversations)
    for name, scale in criteria.items():
        if histograms := [shares for each in conversations if (shares := histogram(each, name, scale))]:
            constants[name] = {"training_mean": np.mean(histograms, axis=0).tolist()}
            if not has_classes(scale):
                # Rounded so that summing's noise does not give a score a mass of 1e-16, which RSNOD would count.
                cumulative = np.median(np.cumsum(histograms, axis=1), axis=0).round(12)
                constants[name]["training_median"] = np.diff(cumulative, prepend=0).tolist()
    return constants

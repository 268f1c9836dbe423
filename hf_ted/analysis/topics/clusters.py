"""From the vectors of needs to the centres of topics. Nothing here is random."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from .vectors import unit

OTHER = -1
MOST_TOPICS, FEWEST_CHATS = 30, 4
# Cosines, after centring: of a need with its topic, of two centres that are one topic, of a new one with a kept one.
FITS, SAME, KNOWN = 0.3, 0.65, 0.5
ROUNDS, DIGITS = 6, 4


@dataclass(frozen=True)
class Clusters:
    origin: np.ndarray  # [width]: what all of the export's needs share, and so tells none apart
    centres: np.ndarray  # [topics, width]

    def closeness(self, vectors: np.ndarray) -> np.ndarray:
        """`[vectors, topics]`, and zeros for a vector of zeros."""
        return (unit(vectors - self.origin) * vectors.any(1, keepdims=True)) @ self.centres.T

    def assign(self, vectors: np.ndarray) -> np.ndarray:
        """The nearest topic of each, or `OTHER` where none is as near as `FITS`."""
        closeness = self.closeness(vectors)
        return np.hstack([np.full((len(vectors), 1), FITS), closeness]).argmax(1) + OTHER


def fit_clusters(vectors: np.ndarray, count: int | None = None, kept: Clusters | None = None) -> Clusters:
    """The largest first. `kept` centres stay as they are, and only a subject that is far from them all is added."""
    # Not the whole mean, which would leave nothing of an export in which everyone asks the same.
    origin = kept.origin if kept else 0.9 * vectors.mean(0)
    points = unit(vectors - origin)
    labels = ward_labels(points, count or min(MOST_TOPICS, round(1.2 * sqrt(len(points)))))
    for _ in range(ROUNDS):
        labels = (points @ _centres(points, labels).T).argmax(1)
    if count is None:
        labels = _merged(points, labels)
    found = Clusters(origin, _centres(points, labels))
    sizes = np.bincount(found.assign(vectors) + 1, minlength=len(found.centres) + 1)[1:]
    order = np.argsort(-sizes, kind="stable")
    centres = found.centres[order[sizes[order] >= (1 if count else FEWEST_CHATS)]]
    if kept:
        centres = np.vstack([kept.centres, centres[(centres @ kept.centres.T).max(1) < KNOWN]])
    # Rounded here, so that topics.json is small and holds the very numbers that this run uses.
    return Clusters(*(numbers.astype(np.float64).round(DIGITS) for numbers in (origin, centres)))


def ward_labels(points: np.ndarray, count: int) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial.distance import squareform

    distances = np.sqrt(np.maximum(2 - 2 * points @ points.T, 0))  # one product is far quicker than scipy's own loop
    return fcluster(ward(squareform(distances, checks=False)), count, "maxclust")


def _centres(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return unit(np.array([points[labels == label].sum(0) for label in np.unique(labels)]))


def _merged(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    while True:
        centres = _centres(points, labels)
        alike = np.triu(centres @ centres.T, 1)
        if alike.max() < SAME:
            return labels
        first, second = np.unique(labels)[list(np.unravel_index(alike.argmax(), alike.shape))]
        labels = np.where(labels == second, first, labels)

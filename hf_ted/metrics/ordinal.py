"""NTCIR's two distances between distributions over ordered scores. Lower is better."""

import numpy as np
from numpy.typing import ArrayLike

from ..models.errors import InputError


def nmd(predictions: ArrayLike, references: ArrayLike) -> np.ndarray:
    """Normalised Match Distance of each pair: `[..., scores]` to `[...]`."""
    p, q = _normalised(predictions, references)
    return np.abs(np.cumsum(p - q, axis=-1)).sum(-1) / (p.shape[-1] - 1)


def rsnod(predictions: ArrayLike, references: ArrayLike) -> np.ndarray:
    """Root Symmetric Normalised Order-aware Divergence of each pair. It jumps at zero, so never round or smooth."""
    p, q = _normalised(predictions, references)
    places = np.arange(p.shape[-1])
    weighted = np.square(p - q) @ np.abs(places[:, None] - places)  # DW(i)
    both_ways = sum((weighted * (mass > 0)).sum(-1) / (mass > 0).sum(-1) for mass in (p, q))
    return np.sqrt(both_ways / (2 * (len(places) - 1)))


DISTANCES = {"nmd": nmd, "rsnod": rsnod}


def _normalised(predictions: ArrayLike, references: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    p, q = np.asarray(predictions, dtype=np.float64), np.asarray(references, dtype=np.float64)
    if p.shape != q.shape or p.ndim == 0 or p.shape[-1] < 2:
        raise InputError(
            f"Predictions of shape {p.shape} cannot be scored against references of shape {q.shape}. "
            "Give one prediction for each reference, both over the same two or more scores."
        )
    for name, mass in (("prediction", p), ("reference", q)):
        if not np.isfinite(mass).all() or (mass < 0).any() or (mass.sum(-1) == 0).any():
            raise InputError(f"A {name} is no distribution: its values must be finite, not negative and not all zero.")
    return p / p.sum(-1, keepdims=True), q / q.sum(-1, keepdims=True)

"""Fitting the pipeline's temperature and thresholds on dev."""

import numpy as np
import torch

# A grid, since with few dev turns an optimiser would run off to zero or infinity.
TEMPERATURES = np.geomspace(0.25, 4, 81).round(3).tolist()


def fit_temperature(logits: np.ndarray, references: np.ndarray) -> float:
    """The temperature under which the references are likeliest."""
    scores, targets = torch.tensor(logits).double(), torch.tensor(references)
    return min(TEMPERATURES, key=lambda value: torch.nn.functional.cross_entropy(scores / value, targets).item())


def fit_unsure_threshold(probabilities: np.ndarray, references: np.ndarray) -> float:
    """The score that best parts wrong answers from right ones: below it, wrong ones lead by the most."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == references
    lead = np.where(right, -1, 1)
    return max((step / 100 for step in range(101)), key=lambda threshold: lead[confidence < threshold].sum())

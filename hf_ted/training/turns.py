"""From the slots of TED's rows to the turns that they answer for."""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple

import numpy as np

from ..evaluation.emotion_report import UNLABELLED, Targets
from ..models.configuration_ted import TedConfig
from ..models.results import Describer


class Turns(NamedTuple):
    """Turns in the order of their conversations. With `unit="sentence"` a turn has several slots, maybe in two rows."""

    values: np.ndarray  # [slots, ...]: the logits of the labels and then the signals, or the slots' vectors
    starts: np.ndarray  # [turns]: each one's first slot
    conversations: np.ndarray  # [turns]
    targets: Targets

    @classmethod
    def from_slots(cls, values: np.ndarray, rows: Mapping[str, np.ndarray], signals: int) -> "Turns":
        """From the padded rows of `encode_conversations`, in any order, and the values of their answering slots."""
        answers = rows["turn_index"] >= 0
        owners = rows["conversation_index"][np.nonzero(answers)[0]]
        keys = owners * (rows["turn_index"].max() + 1) + rows["turn_index"][answers]
        order = np.argsort(keys, kind="stable")
        starts = np.unique(keys[order], return_index=True)[1]
        # A target stands at one of its turn's slots, and the others hold a negative number.
        labels, bits = (
            np.maximum.reduceat(rows[name][answers][order], starts) if name in rows else np.full(len(starts), -1)
            for name in ("labels", "signal_bits")
        )
        present = np.where(bits[:, None] < 0, UNLABELLED, bits[:, None] >> np.arange(signals) & 1)
        return cls(values[order], starts, owners[order][starts], Targets(np.maximum(labels, UNLABELLED), present))

    def probabilities(self, config: TedConfig, **settings: float) -> np.ndarray:
        """`[turns, labels + signals]`, pooled as the pipeline of this config would with these settings."""
        config = copy(config)
        config.update(settings)
        describe = Describer(config)
        slots = describe.probabilities(self.values)
        return np.array([describe.pool(turn) for turn in np.split(slots, self.starts[1:])])

"""A conversation that is still going on."""

import warnings
from collections.abc import Sequence
from typing import Any

from .cached_encoder import EncoderCache
from .conversation import TURN_FORMS, Turn, items_of, read_turn
from .encoder_layers import WALKABLE_FAMILIES
from .errors import InputError
from .layout import Layout
from .tokenization_ted import RowWriter, SpeakerNumbers


class LiveConversation:
    """Add a turn and get its emotion: the answer that the pipeline gives for the last turn of the whole conversation.

    With the shared encoding and past context only the new turn is encoded. Otherwise its row is encoded again.
    Get one from the pipeline's `live()`.
    """

    def __init__(self, pipeline: Any, turns: Sequence[Any] = ()) -> None:
        self._pipeline = pipeline
        self._layout = Layout.of(pipeline.tokenizer)
        self._write_row = RowWriter(pipeline.tokenizer)
        if self._layout.context in ("future", "both"):
            warnings.warn(
                f"This model was trained to read future turns (context={self._layout.context!r}), which a live "
                "conversation does not have yet. Its answers will be worse; use a model with context='past'.",
                stacklevel=3,
            )
        self._past_windows = (self._layout.encoding, self._layout.context) == ("shared", "past")
        self._cacheable = self._past_windows and pipeline.model.config.text_config.model_type in WALKABLE_FAMILIES
        self._cache = EncoderCache()
        self._window_start = 0
        self._messages = 0
        self._turns: list[Turn] = []
        self._tokens: list[list[int]] = []
        self._speakers: list[int] = []
        self._speaker_numbers = SpeakerNumbers()
        for turn in items_of(turns):
            self._append(turn)

    def add(self, turn: Any, *, top_k: int | None = 1) -> dict[str, Any] | None:
        """The result for this turn, or None for a message that is no turn, such as a system prompt or a tool call."""
        if not self._append(turn):
            return None
        pipeline = self._pipeline
        start = len(self._turns) - 1 if self._layout.encoding == "per_turn" else self._window_start
        *_, row = self._layout.rows(self._tokens, start)
        if self._past_windows and row.answers.start != self._window_start:
            self._window_start, self._cache = row.answers.start, EncoderCache()
        fields = self._write_row(row, self._turns, self._speakers)
        del fields["layout"]
        batch = pipeline.to_device(pipeline.tokenizer.pad([fields], return_tensors="pt"))
        # Taken out meanwhile, so that an interrupted step leaves an empty cache and not a half-extended one.
        cache, self._cache = self._cache, EncoderCache()
        with pipeline.computing():
            logits = pipeline.model(**batch, cache=cache if self._cacheable else None).logits
        self._cache = cache
        return pipeline.describer(top_k)(self._turns[-1], pipeline.to_probabilities(logits[0, -1]).tolist())

    def _append(self, message: Any) -> bool:
        try:
            turn = read_turn(message, self._messages)
        except InputError as error:
            raise InputError(f"Cannot add this turn: {error}. {TURN_FORMS}") from None
        if turn is not None:
            self._tokens += self._pipeline.tokenizer.turn_tokens([turn])
            self._turns.append(turn)
            self._speakers.append(self._speaker_numbers.of(turn))
        self._messages += 1
        return turn is not None

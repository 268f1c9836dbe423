"""HAN's scores for a conversation that is still going on. Free of torch and transformers."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .conversation import TURN_FORMS, ConversationInput, TurnInput, items_of, read_turn
from .errors import InputError
from .predictor_base import Predictor
from .quality_results import QualityResult
from .rows import Fields
from .sentence_rows import encoder_rows, layout_in_context
from .sides import Customer

RowVectors = dict[tuple[int, ...], np.ndarray]  # `[slots, width]`, by a row's token ids
NO_TURN = {"role": "system", "content": ""}  # keeps the place of a message that is no turn


class LiveQuality:
    """Add a message and get the scores so far: the answer that the pipeline gives for the whole conversation.

    Only rows that have changed go through the encoder. The GRUs read in both directions, so they read it all again.
    Get one from the pipeline's `live()`.

    Attributes:
        emotions: The result of each turn so far, where an emotion model follows the same conversation.
    """

    def __init__(
        self,
        predictor: Predictor,
        turns: ConversationInput = (),
        customer: Customer = None,
        emotion: Any = None,
        shares_encoder: bool = False,
    ) -> None:
        self._predictor = predictor
        self._customer = customer if isinstance(customer, str | int | None) else list(customer)
        self._record = {"customer": turns.get("customer")} if isinstance(turns, Mapping) else {}
        self._messages: list[Mapping[str, Any]] = []
        self._vectors: RowVectors = {}
        self._cache: object = None
        self._cached_ids: tuple[int, ...] = ()
        self._lock = threading.Lock()
        self.emotions: list[Any] = []
        self._emotion = emotion and emotion.live({**self._record, "turns": []})
        if shares_encoder:
            self._emotion.row_vectors = self._vectors
        self._append(self._read(turns))

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def add(self, turn: TurnInput, *, output_attentions: bool = False) -> QualityResult:
        """A message that is no turn, such as a tool call, leaves the scores as they were. Before any they are `{}`."""
        return self.extend([turn], output_attentions=output_attentions)

    def extend(self, turns: ConversationInput, *, output_attentions: bool = False) -> QualityResult:
        """Add several messages, or none. If one cannot be read, none is added."""
        predictor = self._predictor
        with self._lock:
            new = self._read(turns)
            prepared = predictor.prepare([{**self._record, "turns": self._messages + new}], self._customer)
            self._append(new)
            vectors = [self._sentence_vectors(sentences) for sentences in prepared.rows if sentences]
            return predictor.finish(predictor.start(prepared, None, output_attentions, vectors))[0]

    def _read(self, turns: ConversationInput) -> list[Mapping[str, Any]]:
        """As copies, which the caller cannot change later."""
        messages = items_of(turns)
        try:
            read = [read_turn(message, position) for position, message in enumerate(messages, len(self._messages))]
        except InputError as error:
            raise InputError(f"Cannot add this turn: {error}. {TURN_FORMS}") from None
        return [NO_TURN if turn is None else {"speaker": turn.speaker, "text": turn.text} for turn in read]

    def _append(self, messages: list[Mapping[str, Any]]) -> None:
        if self._emotion is not None:
            self.emotions += self._emotion.extend(messages)
        self._messages += messages

    def _sentence_vectors(self, sentences: Sequence[list[int]]) -> np.ndarray:
        """A row is known by its tokens, so the emotion model's serve only where it has read the very same."""
        layout, known = layout_in_context(self._predictor.config), self._vectors
        rows = [(tuple(row["input_ids"]), row) for row in encoder_rows(layout, sentences)]
        if missing := {ids: row for ids, row in rows if ids not in known}:
            self._encode(missing, grows=layout is not None and len(missing) == 1)
        for ids in known.keys() - dict(rows).keys():
            del known[ids]
        answering = ([slot for slot, turn in enumerate(row.get("turn_index", [0])) if turn >= 0] for _, row in rows)
        return np.concatenate([known[ids][slots] for (ids, _), slots in zip(rows, answering, strict=True)])

    def _encode(self, rows: Mapping[tuple[int, ...], Fields], grows: bool) -> None:
        runner, keys = self._predictor.runner, list(rows)
        cache, self._cache = self._cache, None  # a failure may leave it half extended
        if not (grows and runner.continues_sentences):
            cache = None
        elif cache is None or keys[0][:-1][: len(self._cached_ids)] != self._cached_ids:
            cache = runner.new_cache()
        with runner.computing():
            for group, batch in self._predictor.batches(list(rows.values())):
                vectors = runner.to_host(runner.run("encode_rows", batch, cache)["vectors"])()
                by_row = vectors.reshape(len(group), -1, vectors.shape[-1])
                self._vectors.update({keys[number]: x.copy() for number, x in zip(group, by_row, strict=True)})
        self._cache, self._cached_ids = cache, keys[0]

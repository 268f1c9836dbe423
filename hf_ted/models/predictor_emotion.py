"""TED's predictor, for whole conversations and for live ones. Free of torch and transformers."""

import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .conversation import TURN_FORMS, ConversationInput, TurnInput, items_of, read_turn
from .errors import InputError
from .layout import Layout, Row
from .predictor_base import Predictor, StartedBatches
from .results import Describer, TurnResult
from .rows import Fields, write_row
from .runner import Runner
from .sides import stated_sides
from .units import History, Pool, SidesOf, Unit, read_units, split_turns
from .vocabulary import Vocabulary


class UnitRows(NamedTuple):
    """A pool as TED reads it. In order, the slots that the rows answer for are the conversations' units."""

    units: list[list[Unit]]
    rows: list[Fields]


class StartedRows(NamedTuple):
    prepared: UnitRows
    batches: StartedBatches
    has_turn_vectors: bool = False

    def read(self, *names: str) -> list[np.ndarray]:
        """These outputs side by side, such as "slot_vectors": for each conversation `[units, width]`."""
        by_row: dict[int, np.ndarray] = {}  # `[slots, width]`
        for group, outputs in self.batches:
            by_row |= zip(group, np.concatenate([outputs[name]() for name in names], -1), strict=True)
        answers = [
            by_row[number][[slot for slot, turn in enumerate(row["turn_index"]) if turn >= 0]]
            for number, row in enumerate(self.prepared.rows)
        ]
        ends = np.cumsum([len(units) for units in self.prepared.units])
        return np.split(np.concatenate(answers or [np.zeros((0, 0))]), ends[:-1])


class EmotionPredictor(Predictor):
    """TED: a list of `TurnResult` for each conversation."""

    options = {"top_k": 2, "output_turn_vectors": 1}

    def __init__(self, config: Any, vocabulary: Vocabulary, runner: Runner) -> None:
        super().__init__(config, vocabulary, runner)
        self.layout = Layout.of(config)
        self.heads = ("logits", "signal_logits") if config.signals else ("logits",)

    def live(self, turns: ConversationInput = ()) -> "LiveConversation":
        """A conversation to which turns are added as they come, beginning with `turns`."""
        return LiveConversation(self, turns)

    def prepare(self, pool: Pool, sides_of: SidesOf = stated_sides) -> UnitRows:
        layout, vocabulary = self.layout, self.vocabulary
        units = read_units(layout, vocabulary, pool, sides_of)
        rows = [write_row(layout, vocabulary, row, own) for own in units for row in layout.rows([x.ids for x in own])]
        return UnitRows(units, rows)

    def start(
        self,
        prepared: UnitRows,
        batch_size: int | None = None,
        slot_vectors: bool = False,
        output_turn_vectors: bool = False,
    ) -> StartedRows:
        """With `slot_vectors`, the units' vectors from before the turn attention can be `read` too."""
        names = [*self.heads, *["slot_vectors"] * slot_vectors, *["turn_vectors"] * bool(output_turn_vectors)]

        def work() -> Iterator[tuple[list[int], Mapping]]:
            for group, batch in self.batches(prepared.rows, batch_size):
                yield group, self.runner.run("classify_rows", batch)

        return StartedRows(prepared, self.compute(work, names, batch_size), output_turn_vectors)

    def finish(self, started: StartedRows, top_k: int | None = 1) -> list[list[TurnResult]]:
        describe, outputs = Describer(self.config, top_k), [started.read(*self.heads)]
        if started.has_turn_vectors:
            outputs.append(started.read("turn_vectors"))
        return [self.results(describe, *own) for own in zip(started.prepared.units, *outputs, strict=True)]

    def results(
        self, describe: Describer, units: Sequence[Unit], logits: np.ndarray, vectors: np.ndarray | None = None
    ) -> list[TurnResult]:
        """A result for each turn of these units."""
        if not units:
            return []
        probabilities, longest, results, first = describe.probabilities(logits), self.layout.longest_turn, [], 0
        for _, alike in groupby(units, key=lambda unit: unit.turn.position):
            unit, *others = alike
            slots = slice(first, first := first + 1 + len(others))
            results.append(describe(unit.turn, probabilities[slots]))
            if vectors is not None:
                results[-1]["vector"] = vectors[slots].mean(0).tolist()
            if len(unit.ids) > longest:
                results[-1]["truncated"] = True
            if unit.unread:
                results[-1]["unread"] = [part._asdict() for part in unit.unread]
        return results


class LiveConversation:
    """Add a turn and get its emotion: the answer that the pipeline gives for the last turn of the whole conversation.

    With the shared encoding and past context only the new turn is encoded. Otherwise its row is encoded again. It
    keeps no more than a row can still reach, however long it goes on. Get one from the pipeline's `live()`.
    """

    # Where a live HAN on the same encoder collects each row's `[slots, width]`, by its token ids.
    row_vectors: dict[tuple[int, ...], np.ndarray] | None = None

    def __init__(self, predictor: EmotionPredictor, turns: ConversationInput = ()) -> None:
        self._predictor, self._layout = predictor, predictor.layout
        if self._layout.context in ("future", "both"):
            warnings.warn(
                f"This model was trained to read future turns (context={self._layout.context!r}), which a live "
                "conversation does not have yet. Its answers will be worse; use a model with context='past'.",
                stacklevel=4,
            )
        self._record = {"customer": turns.get("customer")} if isinstance(turns, Mapping) else {}
        self._history = History()
        self._messages = 0
        self._units: list[Unit] = []
        self._row_start = 0  # the first unit that the latest row answers for
        self._cache: object = None  # of that row
        self._lock = threading.Lock()
        self._append(items_of(turns))
        self._move_on(self._rows(0))

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def add(self, turn: TurnInput, *, top_k: int | None = 1) -> TurnResult | None:
        """The result for this turn, or None for a message that is no turn, such as a system prompt or a tool call."""
        return next(iter(self.extend([turn], top_k=top_k)), None)

    def extend(self, turns: ConversationInput, *, top_k: int | None = 1) -> list[TurnResult]:
        """Add several turns in one pass. If that fails, none is added."""
        predictor = self._predictor
        predictor.sort_options({"top_k": top_k})
        with self._lock:
            first, before = len(self._units), (self._messages, self._row_start, deepcopy(self._history))
            try:
                self._append(items_of(turns))
                if not (units := self._units[first:]):
                    return []
                rows = self._rows(first)
                with predictor.runner.computing():
                    logits = np.concatenate([self._logits(row, first) for row in rows])
            except BaseException:
                self._units, self._cache = self._units[:first], None  # it may be half extended
                self._messages, self._row_start, self._history = before
                raise
            self._move_on(rows)
        return predictor.results(Describer(predictor.config, top_k), units, logits)

    def _append(self, messages: Iterable[TurnInput]) -> None:
        try:
            read = [read_turn(message, position) for position, message in enumerate(messages, self._messages)]
        except InputError as error:
            raise InputError(f"Cannot add this turn: {error}. {TURN_FORMS}") from None
        conversation = (self._record, [turn for turn in read if turn is not None], self._history)
        self._units += split_turns(self._layout, self._predictor.vocabulary, [conversation])[0]
        self._messages += len(read)

    def _rows(self, first: int) -> list[Row]:
        """Those that answer for the units from `first` on."""
        start = first if self._layout.encoding == "per_turn" else self._row_start
        return [row for row in self._layout.rows([unit.ids for unit in self._units], start) if row.answers.stop > first]

    def _logits(self, row: Row, first: int) -> np.ndarray:
        predictor, runner = self._predictor, self._predictor.runner
        if self._layout.grows and (self._cache is None or row.answers.start != self._row_start):
            self._cache = runner.new_cache()
        self._row_start = row.answers.start
        fields = write_row(self._layout, predictor.vocabulary, row, self._units)
        batch = {name: np.array([values], np.int64) for name, values in fields.items()}
        outputs = runner.run("classify_rows", batch, self._cache)
        if self.row_vectors is not None:
            self.row_vectors[tuple(fields["input_ids"])] = runner.to_host(outputs["slot_vectors"])()[0].copy()
        slots = [slot for slot, (unit, _) in enumerate(row.pieces) if unit >= first and unit in row.answers]
        return np.concatenate([runner.to_host(outputs[name])()[0, slots] for name in predictor.heads], -1)

    def _move_on(self, rows: Sequence[Row]) -> None:
        """Forget the units that lie more than a window before the latest row."""
        start = kept = rows[-1].answers.start if rows else 0
        tokens = 0
        while kept and tokens < self._layout.window:
            kept -= 1
            tokens += len(self._units[kept].ids) + 1
        self._units, self._row_start = self._units[kept:], start - kept

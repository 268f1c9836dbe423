"""HAN's predictor. Free of torch and transformers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .conversation import ConversationInput
from .errors import InputError
from .live_quality import LiveQuality
from .predictor_base import Predictor, StartedBatches
from .quality_results import QualityResult, describe_attention, describe_quality, to_distribution
from .sentence_rows import MergedTurn, SentenceRows, layout_in_context, read_sentences, sentence_batches
from .sides import Customer
from .units import Pool

MAX_HAN_PLACES = 32_768  # in either mask of `score_sentences`, since an export pads its GRUs' inputs to these


class StartedScores(NamedTuple):
    prepared: SentenceRows
    batches: StartedBatches


class QualityPredictor(Predictor):
    """HAN: a `QualityResult` for each conversation."""

    options = {"customer": 0, "output_attentions": 1}

    def live(self, turns: ConversationInput = (), *, customer: Customer = None) -> LiveQuality:
        """A conversation to which messages are added as they come, beginning with `turns`."""
        return LiveQuality(self, turns, customer)

    def prepare(self, pool: Pool, customer: Customer = None) -> SentenceRows:
        return read_sentences(self.vocabulary, pool, customer, layout_in_context(self.config))

    def start(
        self,
        prepared: SentenceRows,
        batch_size: int | None = None,
        output_attentions: bool = False,
        vectors: Sequence[np.ndarray] | None = None,
    ) -> StartedScores:
        """`vectors`, for each conversation `[sentences, width]`, stand in for the encoder's."""
        if output_attentions and self.config.system == "bl_lstm":
            raise InputError("system='bl_lstm' has no attention to return.")
        names = ("logits", "sentence_weights", "turn_weights") if output_attentions else ("logits",)

        def work() -> Iterator[tuple[list[int], Mapping]]:
            for group in _han_groups(prepared.conversations, batch_size):
                conversations = [prepared.conversations[number] for number in group]
                turns = [turn for own in conversations for turn in own]
                if vectors is None:
                    sentences = self._encode([row for number in group for row in prepared.rows[number]])
                else:
                    sentences = np.concatenate([vectors[number] for number in group])
                batch = {
                    "sentence_vectors": sentences,
                    "sentence_mask": _mask([len(turn.sentences) for turn in turns]),
                    "is_customer": np.array([turn.customer for turn in turns]),
                    "turn_mask": _mask([len(own) for own in conversations]),
                }
                yield group, self.runner.run("score_sentences", batch)

        return StartedScores(prepared, self.compute(work, names, batch_size))

    def _encode(self, sentences: Sequence[list[int]]) -> Any:
        """`[sentences, width]`. A sentence that recurs, as a helpdesk's do, is encoded once unless it has context."""
        numbers: list[int] | slice = slice(None)
        if self.config.context == "none":
            distinct: dict[tuple[int, ...], int] = {}
            numbers = [distinct.setdefault(tuple(ids), len(distinct)) for ids in sentences]
            sentences = list(map(list, distinct))
        batches, places = sentence_batches(layout_in_context(self.config), sentences, self.batches)
        vectors = [self.runner.run("encode_rows", batch)["vectors"] for batch in batches]
        return self.runner.take(vectors, places[numbers])

    def finish(self, started: StartedScores) -> list[QualityResult]:
        config, (conversations, _, cut) = self.config, started.prepared
        results: list[QualityResult] = [{} for _ in conversations]
        for group, outputs in started.batches:
            distributions = to_distribution(outputs["logits"](), config.temperature, config.min_probability)
            for number, own in zip(group, distributions, strict=True):
                results[number] = describe_quality(config.criteria, own)
            if "turn_weights" in outputs:
                turns, sentences = (iter(outputs[name]().tolist()) for name in ("turn_weights", "sentence_weights"))
                for number in group:
                    attention = [describe_attention(x, next(turns), sentences, cut) for x in conversations[number]]
                    results[number]["attention"] = attention
        return results


def _han_groups(conversations: Sequence[Sequence[MergedTurn]], batch_size: int | None) -> Iterator[list[int]]:
    """The numbers of the conversations that have turns, in groups whose masks stay small."""
    group: list[int] = []
    turns = most_turns = most_sentences = 0
    for number, own in enumerate(conversations):
        if not own:
            continue
        longest = max(len(turn.sentences) for turn in own)
        turns, most_turns, most_sentences = turns + len(own), max(most_turns, len(own)), max(most_sentences, longest)
        places = max(turns * most_sentences, (len(group) + 1) * most_turns)
        if group and (places > MAX_HAN_PLACES or len(group) == batch_size):
            yield group
            group, turns, most_turns, most_sentences = [], len(own), len(own), longest
        group.append(number)
    if group:
        yield group


def _mask(lengths: Sequence[int]) -> np.ndarray:
    return np.arange(max(lengths)) < np.array(lengths)[:, None]

"""From conversations to results. Free of torch and transformers, so an export runs it too.

A predictor takes a pool of conversations through three steps: `prepare` makes rows, `start` hands them to a `Runner`
in batches, and `finish` describes what came back.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

from .batching import Arrays, padded_batches
from .conversation import (
    Inputs,
)
from .errors import InputError, require_number
from .pools import Steps, answer
from .rows import Fields
from .runner import Later, Runner
from .vocabulary import TokenSettings, Vocabulary

Options = dict[str, Any]  # the keyword arguments of one step
StartedBatches = list[tuple[list[int], dict[str, Later]]]  # each batch's rows or conversations, and its outputs


class Predictor:
    """Base of `EmotionPredictor` and `QualityPredictor`. Called as their pipelines are, from any number of threads.

    `config` is a `TedConfig` or a `HanConfig`, or in an export a namespace of its settings.
    """

    options: ClassVar[dict[str, int]]  # the number of the step that takes each
    prepare: Callable[..., Any]
    start: Callable[..., Any]
    finish: Callable[..., list[Any]]

    def __init__(self, config: Any, vocabulary: Vocabulary, runner: Runner) -> None:
        self.config, self.vocabulary, self.runner = config, vocabulary, runner

    def save(self, path: Path) -> None:
        """Write all but the runner into one JSON file."""
        config = self.config.to_dict() if hasattr(self.config, "to_dict") else vars(self.config)
        tokenizer, tokens = self.vocabulary.tokenizer_json, self.vocabulary.settings._asdict()
        path.write_text(json.dumps({"config": config, "tokens": tokens, "tokenizer": tokenizer}), encoding="utf-8")

    @classmethod
    def load(cls, path: Path, runner: Runner) -> "Predictor":
        saved = json.loads(path.read_text(encoding="utf-8"))
        vocabulary = Vocabulary(saved["tokenizer"], TokenSettings(**saved["tokens"]))
        return cls(SimpleNamespace(**saved["config"]), vocabulary, runner)

    def __call__(self, inputs: Inputs, *, batch_size: int | None = None, **options: object) -> Any:
        before, during, after = self.sort_options(options)
        start = partial(self.start, batch_size=batch_size, **during)
        return answer(inputs, Steps(partial(self.prepare, **before), start, partial(self.finish, **after)), self.runner)

    @classmethod
    def sort_options(cls, options: Options) -> tuple[Options, ...]:
        """The options of each of the three steps."""
        if unknown := options.keys() - cls.options.keys():
            known = ", ".join(cls.options)
            raise InputError(f"The pipeline has no option {min(unknown)!r}. It takes batch_size, {known}.")
        if options.get("top_k") is not None:
            require_number("top_k", options["top_k"], 1, whole=True)
        return tuple({name: x for name, x in options.items() if cls.options[name] == step} for step in range(3))

    def compute(
        self, work: Callable[[], Iterable[tuple[list[int], Mapping]]], names: Sequence[str], batch_size: int | None
    ) -> StartedBatches:
        """These outputs of the batches that `work` runs. Where memory runs out, the batches are halved for good."""
        if batch_size is not None:
            require_number("batch_size", batch_size, 1, whole=True)
        while True:
            tokens = self.runner.batch_tokens
            try:
                with self.runner.computing():
                    return [(group, {name: self.runner.to_host(x[name]) for name in names}) for group, x in work()]
            except Exception as error:
                if tokens <= 512 or not self.runner.is_out_of_memory(error):  # 512 are a single row
                    raise
                self.runner.batch_tokens = tokens // 2

    def batches(self, rows: Sequence[Fields], batch_size: int | None = None) -> Iterator[tuple[list[int], Arrays]]:
        limits = (self.runner.batch_tokens, self.runner.max_padding, batch_size)
        return padded_batches(rows, self.vocabulary.settings.padding, *limits)

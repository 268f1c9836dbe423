"""Comparing an export, imported as a user would import it, with the model that it was made from."""

import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ...models.conversation import Conversation
from ...models.errors import InputError
from ...models.pipeline_base import ConversationPipeline
from ...starters.registry import EMOTION

# Beyond these an export is broken, not just rounded.
FLOAT32_LARGEST = 1e-3
INT8_MEAN = 0.1
WITHOUT = "Run the model with `hf_ted.load` or `hf-ted serve`."


class Agreement(NamedTuple):
    task: str
    answers: int  # turns, or a criterion of a conversation each
    same: float  # the share with the same likeliest label or score
    mean: float  # over the answers, of the largest difference between two probabilities
    largest: float

    def __str__(self) -> str:
        answers, best = ("turns", "label") if self.task == EMOTION else ("ratings", "likeliest score or class")
        return (
            f"{self.task}: {self.same:.1%} of {self.answers:,} {answers} have the model's {best}. "
            f"Probabilities differ by {self.mean:.2g} on average, and by {self.largest:.2g} at most."
        )


@contextmanager
def imported(folder: Path) -> Iterator[ModuleType]:
    """The package in a folder of any name. It is forgotten afterwards."""
    name = "_hf_ted_export"
    spec: Any = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    try:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
        yield sys.modules[name]
    finally:
        for module in [module for module in sys.modules if module.partition(".")[0] == name]:
            del sys.modules[module]


def check(
    pipeline: ConversationPipeline, exported: Any, conversations: Sequence[Conversation], int8: bool
) -> Agreement:
    options = {"top_k": None} if pipeline.task == EMOTION else {}
    expected = pipeline(conversations, **options)
    try:
        found = exported(conversations, **options)
        if pipeline.task == EMOTION and exported.runner.continues_rows:
            # A live chat has a graph of its own, so it gives the answers for the last conversation.
            chat = exported.live({**conversations[-1], "turns": []})
            found[-1] = [chat.add(turn, top_k=None) for turn in conversations[-1]["turns"]]
    except Exception as error:  # onnxruntime's errors have no base of their own
        raise InputError(f"The export does not run, so it was not written. {WITHOUT} The cause: {error}") from error
    pairs = list(zip(_answers(expected), _answers(found), strict=True))
    if not pairs:
        raise InputError("The conversations to check on have no turns. Give others.")
    same = [ours[0] == theirs[0] for ours, theirs in pairs]
    differences = np.array([np.abs(ours[1] - theirs[1]).max() for ours, theirs in pairs])
    agreement = Agreement(pipeline.task, len(pairs), float(np.mean(same)), differences.mean(), differences.max())
    if not (agreement.mean <= INT8_MEAN if int8 else agreement.largest <= FLOAT32_LARGEST):
        fix = "Leave out `int8=`." if int8 else WITHOUT
        raise InputError(f"The export does not answer as the model does, so it was not written. {agreement} {fix}")
    return agreement


def _answers(results: list[Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Each answer's likeliest value, and all its probabilities."""
    for result in results:
        for answer in result if isinstance(result, list) else result.values():
            shares = answer.get("scores") or answer["distribution"]
            ordered = [*(shares[name] for name in sorted(shares)), *answer.get("signal_scores", {}).values()]
            yield max(shares, key=shares.get), np.array(ordered)

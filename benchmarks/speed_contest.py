"""Timing systems against each other on a machine whose speed drifts: they take turns, and each round gives a ratio."""

import multiprocessing
import resource
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch
from speed_systems import Setup, Trial

_trial: Trial  # of the one system that this process holds


@dataclass
class Result:
    rounds: list[float] = field(default_factory=list)  # seconds
    megabytes: float = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.rounds)

    def over(self, other: "Result") -> str:
        """This one's time over the other's: the median of the rounds that both ran, and their range."""
        ratios = [mine / theirs for mine, theirs in zip(self.rounds, other.rounds, strict=False)]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} rounds" if ratios[1:] else "one round"
        return f"{statistics.median(ratios):.2f}x ({spread})"


def contest(work: str, setup: Setup, contenders: dict[str, tuple]) -> dict[str, Result]:
    """A contender is a system and its inputs. Each has a process of its own, so that its peak memory is its own."""
    results = {name: Result() for name in contenders}
    with ExitStack() as stack:
        processes = {}
        for name, call in contenders.items():
            processes[name] = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("fork")))
            processes[name].submit(_prepare, setup, *call).result()
        for _ in range(setup.rounds):
            playing = [name for name, result in results.items() if sum(result.rounds) < setup.seconds]
            if len(playing) < 2:
                break
            for name in playing:
                seconds, results[name].megabytes = processes[name].submit(_run, setup).result()
                results[name].rounds.append(seconds)
                print(f"{work}, {name}: {seconds:.4f} s", file=sys.stderr)
    return results


def _prepare(setup: Setup, system: Callable[..., list[Trial]], *inputs: Any) -> None:
    global _trial
    variants = system(setup, *inputs)
    _trial = min(variants, key=lambda trial: trial()) if variants[1:] else variants[0]


def _run(setup: Setup) -> tuple[float, float]:
    seconds = _trial()
    if setup.device != "cpu":
        return seconds, torch.cuda.max_memory_allocated() / 2**20
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

"""Every figure of docs/performance.md, as ratios in one run with one encoder.

python benchmarks/speed.py
python benchmarks/speed.py --device cuda --encoder FacebookAI/roberta-large --random-weights --only meld

HF_TED_DATA names the folder that holds meld/ and maia/.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import speed_systems as systems
import torch

from hf_ted import read_conversations
from hf_ted.cli.flags import quiet_libraries
from hf_ted.tables import format_table
from hf_ted.training.job import DEFAULT_ENCODER

Comparison = tuple[str, str, str]  # the work, what was measured, and the target


class Result(NamedTuple):
    seconds: float
    megabytes: float


def measure(name: str, setup: systems.Setup, system: Callable[..., float], *inputs: Any) -> Result:
    """On a CPU each system gets a process of its own, so that its peak memory is its own."""
    if setup.device == "cpu":
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            result = process.submit(_measure_here, setup, system, *inputs).result()
    else:
        torch.cuda.reset_peak_memory_stats()
        result = _measure_here(setup, system, *inputs)
    print(f"{name}: {result.seconds:.4f} s, {result.megabytes:,.0f} MB", file=sys.stderr)
    return result


def _measure_here(setup: systems.Setup, system: Callable[..., float], *inputs: Any) -> Result:
    seconds = system(setup, *inputs)
    if setup.device != "cpu":
        return Result(seconds, torch.cuda.max_memory_allocated() / 2**20)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Result(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def contest(work: str, setup: systems.Setup, contenders: dict[str, tuple]) -> dict[str, Result]:
    """Each contender's best round. They take turns, since a shared machine's speed drifts from minute to minute."""
    rounds = [
        {name: measure(f"{work}, {name}", setup, *call) for name, call in contenders.items()}
        for _ in range(setup.rounds)
    ]
    return {name: min(results[name] for results in rounds) for name in contenders}


def prediction(setup: systems.Setup, corpus: str, conversations: list[Any]) -> Iterator[Comparison]:
    turns = sum(len(conversation["turns"]) for conversation in conversations)
    contenders: dict[str, tuple] = {
        "shared": (systems.ted, conversations, "shared"),
        "bare encoder": (systems.bare_encoder, conversations),
        "stock pipeline": (systems.stock_pipeline, conversations),
        "per_turn": (systems.ted, conversations, "per_turn"),
    }
    results = contest(corpus, setup, contenders)
    rows = [[name, f"{turns / seconds:,.0f}", f"{peak:,.0f}"] for name, (seconds, peak) in results.items()]
    print(format_table([f"{corpus}, {turns:,} turns", "Turns a second", "Peak MB"], rows), end="\n\n", flush=True)
    targets = {"per_turn": "6x", "stock pipeline": "0.9x" * (corpus == "MELD"), "bare encoder": "0.85x"}
    if setup.device != "cpu":
        targets = {**dict.fromkeys(targets, ""), "stock pipeline": "3x" * (corpus == "MELD")}
    for name, target in targets.items():
        yield f"{corpus}: shared against {name}", f"{results[name].seconds / results['shared'].seconds:.2f}x", target


def speed_up(work: str, target: str, setup: systems.Setup, ours: tuple, theirs: tuple) -> Iterator[Comparison]:
    first, second = contest(work, setup, {"first": ours, "second": theirs}).values()
    yield work, f"{second.seconds / first.seconds:.2f}x", target


def scaling(setup: systems.Setup, conversations: list[Any]) -> Iterator[Comparison]:
    few = conversations[:60]
    turns = [turn for conversation in few for turn in conversation["turns"]]
    for work, sizes in {
        "Ten times the conversations": (few, few * 10),
        "One conversation ten times as long": ([turns], [turns * 10]),
    }.items():
        contenders = {name: (systems.ted, inputs, "shared") for name, inputs in zip(("1x", "10x"), sizes, strict=True)}
        small, large = contest(work, setup, contenders).values()
        measured = f"{large.seconds / small.seconds:.1f}x the time, {large.megabytes / small.megabytes:.2f}x the memory"
        yield work, measured, "11x, 1.2x"


def main() -> None:
    parts = ("meld", "maia", "live", "training", "scaling", "han")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("HF_TED_DATA"), required="HF_TED_DATA" not in os.environ
    )
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--random-weights", action="store_true", help="needs only the encoder's config and tokenizer")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seconds", type=float, default=10, help="repeat each timing for this long, and keep the best")
    parser.add_argument("--rounds", type=int, default=1, help="let the systems take turns this often")
    parser.add_argument("--thin", type=int, default=10, help="take every n-th MAIA chat and MELD training dialogue")
    args = parser.parse_args()
    quiet_libraries()
    warnings.filterwarnings(
        "ignore", "This model's head|A turn is longer"
    )  # speed does not depend on the head's weights

    setup = systems.Setup(args.encoder, args.device, args.random_weights, args.seconds, args.rounds)
    meld, maia = read_conversations(args.data / "meld"), read_conversations(args.data / "maia")[:: args.thin]
    test, train = ([each for each in meld if each["split"] == split] for split in ("test", "train"))
    work = {
        "meld": prediction(setup, "MELD", test),
        "maia": prediction(setup, "MAIA", maia),
        "live": speed_up(
            "A live turn after 400 tokens against encoding them again",
            "5x",
            setup,
            *((systems.latest_turn, test, cached) for cached in (True, False)),
        ),
        "training": speed_up(
            "A training epoch, shared against per_turn",
            "5x",
            setup,
            *((systems.training_epoch, train[:: args.thin], encoding) for encoding in ("shared", "per_turn")),
        ),
        "scaling": scaling(setup, test),
        "han": speed_up(
            "HAN against its bare sentence encoder", "0.8x", setup, (systems.han, maia), (systems.bare_sentences, maia)
        ),
    }
    print(format_table(["Work", "Measured", "Target"], [row for part in args.only for row in work[part]]))
    hardware = f"{torch.get_num_threads()} CPU threads" if args.device == "cpu" else torch.cuda.get_device_name()
    print(f"\n{args.encoder}{', random weights' * args.random_weights}; {hardware}; torch {torch.__version__}")


if __name__ == "__main__":
    main()

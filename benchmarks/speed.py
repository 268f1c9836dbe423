"""Every figure of docs/performance.md, as ratios in one run with one encoder.

python benchmarks/speed.py
python benchmarks/speed.py --device cuda --encoder FacebookAI/roberta-large --random-weights --only meld

HF_TED_DATA names the folder that holds meld/ and maia/.
"""

import argparse
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import speed_systems as systems
import torch
from speed_contest import contest

from hf_ted import read_conversations
from hf_ted.cli.flags import positive, quiet_libraries
from hf_ted.models.devices import PRECISIONS, resolve_precision
from hf_ted.training.job import DEFAULT_ENCODER
from hf_ted.utils.tables import format_table

Comparison = tuple[str, str]  # the work, and what was measured


def prediction(setup: systems.Setup, corpus: str, conversations: list[Any]) -> Iterator[Comparison]:
    turns = sum(len(conversation["turns"]) for conversation in conversations)
    contenders: dict[str, tuple] = {
        "shared": (systems.ted, conversations, "shared"),
        "bare encoder": (systems.bare_encoder, conversations),
        "stock pipeline": (systems.stock_pipeline, conversations),
        "per_turn": (systems.ted, conversations, "per_turn"),
    }
    results = contest(corpus, setup, contenders)
    rows = [[name, f"{turns / each.seconds:,.0f}", f"{each.megabytes:,.0f}"] for name, each in results.items()]
    print(format_table([f"{corpus}, {turns:,} turns", "Turns a second", "Peak MB"], rows), end="\n\n", flush=True)
    for name in ("per_turn", "stock pipeline", "bare encoder"):
        yield f"{corpus}: shared against {name}", results[name].over(results["shared"])


def speed_up(work: str, setup: systems.Setup, ours: tuple, theirs: tuple) -> Iterator[Comparison]:
    first, second = contest(work, setup, {"first": ours, "second": theirs}).values()
    yield work, second.over(first)


def scaling(setup: systems.Setup, conversations: list[Any]) -> Iterator[Comparison]:
    few = conversations[:60]
    turns = [turn for conversation in few for turn in conversation["turns"]]
    for work, sizes in {
        "Ten times the conversations": (few, few * 10),
        "One conversation ten times as long": ([turns], [turns * 10]),
    }.items():
        contenders = {name: (systems.ted, inputs, "shared") for name, inputs in zip(("1x", "10x"), sizes, strict=True)}
        small, large = contest(work, setup, contenders).values()
        measured = f"{large.over(small)} the time, {large.megabytes / small.megabytes:.2f}x the memory"
        yield work, measured


def profile(setup: systems.Setup, conversations: list[Any]) -> str:
    (trial,) = systems.ted(setup, conversations, "shared")
    with torch.profiler.profile() as profiler:
        seconds = trial()
    clock = "self_cpu_time_total" if setup.device == "cpu" else "self_device_time_total"
    operations = [event for event in profiler.key_averages() if event.key.startswith("aten::")]  # not their kernels too
    shares = Counter({event.key: getattr(event, clock) / 1e6 / seconds for event in operations})
    return format_table(["Operation", "Share"], [[name, f"{share:.1%}"] for name, share in shares.most_common(8)])


def main() -> None:
    parts = ("meld", "maia", "live", "training", "dropout", "scaling", "han")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("HF_TED_DATA"), required="HF_TED_DATA" not in os.environ
    )
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", choices=PRECISIONS, help="of every system; by default auto on a GPU only")
    parser.add_argument("--random-weights", action="store_true", help="needs only the encoder's config and tokenizer")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seconds", type=positive, default=30, help="a system that has run this long sits out")
    parser.add_argument("--rounds", type=positive, default=5, help="the systems take turns at most this often")
    parser.add_argument("--thin", type=int, default=10, help="take every n-th MAIA chat and MELD training dialogue")
    parser.add_argument("--profile", action="store_true", help="also say where the time of `shared` goes on MELD")
    args = parser.parse_args()
    quiet_libraries()
    warnings.filterwarnings(
        "ignore", "This model's head|A turn is longer"
    )  # speed does not depend on the head's weights

    precision = args.precision or ("float32" if args.device == "cpu" else "auto")
    setup = systems.Setup(args.encoder, args.device, precision, args.random_weights, args.seconds, args.rounds)
    meld, maia = read_conversations(args.data / "meld"), read_conversations(args.data / "maia")[:: args.thin]
    test, train = ([each for each in meld if each["split"] == split] for split in ("test", "train"))
    work = {
        "meld": prediction(setup, "MELD", test),
        "maia": prediction(setup, "MAIA", maia),
        "live": speed_up(
            "A live turn after 400 tokens against encoding them again",
            setup,
            *((systems.latest_turn, test, cached) for cached in (True, False)),
        ),
        "training": speed_up(
            "A training epoch, shared against per_turn",
            setup,
            *((systems.training_epoch, train[:: args.thin], encoding) for encoding in ("shared", "per_turn")),
        ),
        "dropout": speed_up(
            "A training step on full rows, our attention dropout against torch's",
            setup,
            *((systems.training_step, maia[:1], ours) for ours in (True, False)),
        ),
        "scaling": scaling(setup, test),
        "han": speed_up(
            "HAN against its bare sentence encoder", setup, (systems.han, maia), (systems.bare_sentences, maia)
        ),
    }
    print(format_table(["Work", "Measured"], [row for part in args.only for row in work[part]]))
    if args.profile:
        print(f"\n{profile(setup, test)}")
    hardware = f"{torch.get_num_threads()} CPU threads" if args.device == "cpu" else torch.cuda.get_device_name()
    hardware += f", {resolve_precision(precision, args.device)}"  # only now: CUDA must not start before the forks
    print(f"\n{args.encoder}{', random weights' * args.random_weights}; {hardware}; torch {torch.__version__}")


if __name__ == "__main__":
    main()

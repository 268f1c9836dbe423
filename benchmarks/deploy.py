"""Precision, the export and the server against the float32 pipeline, on MELD, as ratios in one run.

python benchmarks/deploy.py
python benchmarks/deploy.py --only export server --conversations 30 --requests 500 --rounds 1

HF_TED_DATA names the folder that holds meld/. Everything runs on the CPU, with as many threads as torch takes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import deploy_server
import numpy as np
import speed_systems
import torch
from speed_contest import Result
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

import hf_ted
from hf_ted.cli.flags import positive, quiet_libraries
from hf_ted.inference.export.checking import imported
from hf_ted.inference.export.package import export
from hf_ted.metrics.f1 import confusion_matrix, f1_scores
from hf_ted.models.devices import resolve_precision
from hf_ted.starters.registry import STARTERS, find_starter
from hf_ted.utils.tables import format_table

Row = tuple[str, str]
HAS_BFLOAT16 = resolve_precision("auto", "cpu") == "bfloat16"
# Peak memory is read from /proc, since `getrusage` would count that of this process, which started the other.
FIRST_ANSWER = """
import sys
sys.modules.update(dict.fromkeys({hidden}))
import {package}
{package}.load({arguments})(["It still does not work.", "Sorry! Let me look."])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@dataclass
class Bench:
    args: argparse.Namespace
    emotion: Any  # float32
    test: list[Any]
    train: list[Any]

    def race(self, works: dict[str, Callable[[], Any]]) -> tuple[dict[str, Result], dict[str, Any]]:
        """The works take turns, since the machine's speed drifts. Gives their times, and what each returned."""
        times, returned = {name: Result() for name in works}, {}
        for _ in range(self.args.rounds):
            for name, work in works.items():
                start = time.perf_counter()
                returned[name] = work()
                times[name].rounds.append(time.perf_counter() - start)
        return times, returned

    def against_float32(self, predictors: dict[str, Any]) -> Iterator[Row]:
        """Speed on the first conversations, and the answers on all."""
        racing, timed = {"float32": self.emotion, **predictors}, self.test[: self.args.timed]
        for predict in racing.values():
            predict(timed[:2])
        times, _ = self.race({name: partial(x, timed, top_k=None) for name, x in racing.items()})
        for name in predictors:
            yield f"{name}: speed over the float32 pipeline", times["float32"].over(times[name])
        yield from self.agreement(predictors)

    def agreement(self, predictors: dict[str, Any]) -> Iterator[Row]:
        labels = list(self.emotion.model.config.label2id)
        truth = [labels.index(turn["label"]) for each in self.test for turn in each["turns"]]
        scores, f1 = {}, {}
        for name, predict in {"float32": self.emotion, **predictors}.items():
            results = predict(self.test, top_k=None)
            scores[name] = np.array([[turn["scores"][label] for label in labels] for each in results for turn in each])
            f1[name] = (
                100 * f1_scores(confusion_matrix(truth, scores[name].argmax(1), len(labels)), None)["weighted_f1"]
            )
        for name in predictors:
            same = (scores[name].argmax(1) == scores["float32"].argmax(1)).mean()
            largest = np.abs(scores[name] - scores["float32"]).max()
            yield f"{name}: the same labels, of {len(truth):,}", f"{same:.1%}; scores within {largest:.1e}"
            yield f"{name}: weighted F1", f"{f1[name]:.2f}, against {f1['float32']:.2f}"


def precision(bench: Bench) -> Iterator[Row]:
    auto = hf_ted.load(starter=bench.args.starter, device="cpu", precision="auto")
    yield "auto on this processor", auto.precision
    if not HAS_BFLOAT16:  # torch then computes it in software, which says nothing of its speed
        slow = hf_ted.load(starter=bench.args.starter, device="cpu", precision="bfloat16")
        yield from bench.agreement({"bfloat16": slow})
        return
    yield from bench.against_float32({"auto": auto})
    epochs, times = {}, {"float32": Result(), "auto": Result()}
    for name in times:
        setup = speed_systems.Setup(find_starter(bench.args.starter).encoder.name, "cpu", name, False, 0, 0)
        (epochs[name],) = speed_systems.training_epoch(setup, bench.train[: bench.args.timed], "shared")
    for name in list(times) * bench.args.rounds:
        times[name].rounds.append(epochs[name]())
    yield "auto: a training epoch's speed over float32", times["float32"].over(times["auto"])


def stock(bench: Bench) -> Iterator[Row]:
    """The context-free `text-classification` pipeline on the same encoder."""
    encoder, chats = find_starter(bench.args.starter).encoder.name, bench.test[: bench.args.timed]
    texts, tokenizer = (
        [turn["text"] for each in chats for turn in each["turns"]],
        AutoTokenizer.from_pretrained(encoder),
    )
    by_length = sorted(texts, key=lambda text: len(tokenizer.tokenize(text)))
    works = {}
    for name in ("float32", "bfloat16")[: 1 + HAS_BFLOAT16]:
        model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=7, dtype=getattr(torch, name))
        classify = pipeline("text-classification", model=model, tokenizer=tokenizer, device="cpu")
        ours = hf_ted.load(starter=bench.args.starter, device="cpu", precision=name)
        classify(texts[:2]), ours(chats[:2])
        works.setdefault("as it comes", partial(classify, texts))
        works |= {f"stock {name}": partial(classify, by_length, batch_size=32), name: partial(ours, chats)}
    times, _ = bench.race(works)
    auto = times[resolve_precision("auto", "cpu")]
    yield "auto over the stock pipeline as it comes", times["as it comes"].over(auto)
    for name in ("float32", "bfloat16")[: 1 + HAS_BFLOAT16]:
        yield f"Over it sorted and batched by 32, both in {name}", times[f"stock {name}"].over(times[name])


def exports(bench: Bench) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, predictors = bench.args.exports or Path(scratch), {}
        for name in ("float32", "int8"):
            if not (folder / name / "__init__.py").exists():
                export(lambda: [bench.emotion], folder / name, int8=name == "int8")
            with imported(folder / name) as package:
                predictors[f"{name} export"] = package.load(threads=torch.get_num_threads())
        yield from bench.against_float32(predictors)
        yield from latest_turn(bench, predictors["int8 export"])

        def start(package: str, arguments: str = "", hidden: tuple[str, ...] = ()) -> float:
            program = FIRST_ANSWER.format(package=package, arguments=arguments, hidden=hidden)
            return (
                int(subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, check=True).stdout)
                / 1024
            )

        works = {"pipeline": partial(start, "hf_ted", f"starter={bench.args.starter!r}")}
        works |= {name: partial(start, name, "", ("torch", "transformers", "hf_ted")) for name in ("float32", "int8")}
        times, megabytes = bench.race(works)
        yield "pipeline: to the first answer", f"{times['pipeline'].seconds:.1f} s, {megabytes['pipeline']:.0f} MB"
        for name in ("float32", "int8"):
            share = times[name].over(times["pipeline"])
            yield f"{name} export: to the first answer", f"{share} the time, {megabytes[name]:.0f} MB"
            yield (
                f"{name} export: on disk",
                f"{sum(x.stat().st_size for x in (folder / name).glob('*')) / 2**20:.0f} MB",
            )


def latest_turn(bench: Bench, exported: Any) -> Iterator[Row]:
    turns = [turn for each in bench.test for turn in each["turns"]][:30]
    chat = exported.live(turns[:19])
    chat.add(turns[19])
    seconds: dict[str, list[float]] = {"live": [], "whole": []}
    for end in range(21, len(turns) + 1):
        for name, work, given in (("live", chat.add, turns[end - 1]), ("whole", exported, turns[:end])):
            start = time.perf_counter()
            work(given)
            seconds[name].append(time.perf_counter() - start)
    live, whole = (1000 * median(each) for each in seconds.values())
    yield "int8 export: a live turn after 20 to 29", f"{live:.1f} ms, against {whole:.1f} ms for the whole chat"


def server(bench: Bench) -> Iterator[Row]:
    args = bench.args
    return deploy_server.measure(bench.emotion, args.starter, bench.train, args.timed, args.rounds, args.requests)


def main() -> None:
    parts = {"precision": precision, "stock": stock, "export": exports, "server": server}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, default=os.environ.get("HF_TED_DATA"), required="HF_TED_DATA" not in os.environ)
    add("--starter", choices=list(STARTERS))
    add("--only", nargs="+", choices=parts, default=list(parts))
    add("--conversations", type=positive, default=280, help="of MELD's test split, for agreement and F1")
    add("--timed", type=positive, default=100, help="conversations in a timed round")
    add("--rounds", type=positive, default=3)
    add("--requests", type=positive, default=20_000, help="over which the server's memory is watched")
    add("--exports", type=Path, metavar="DIR", help="keep the two exports here, or take them from here")
    args = parser.parse_args()
    quiet_libraries()
    warnings.filterwarnings("ignore", "This model's head|A turn is longer")

    meld = hf_ted.read_conversations(args.data / "meld")
    test, train = ([each for each in meld if each["split"] == split] for split in ("test", "train"))
    bench = Bench(args, hf_ted.load(starter=args.starter, device="cpu"), test[: args.conversations], train)
    for part in args.only:
        print(format_table([part, "Measured"], list(parts[part](bench))), end="\n\n", flush=True)
    print(
        f"{find_starter(args.starter).name} starter; {torch.get_num_threads()} CPU threads; torch {torch.__version__}"
    )


if __name__ == "__main__":
    main()

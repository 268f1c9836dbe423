"""What `train joint` learns from a few hundred chats, beside the untouched starter and the labels themselves.

python benchmarks/teaching.py --before WEIGHTS [--seeds 3] [--only PART ...]   # the corpora are in $HF_TED_DATA

The starter must not have seen the chats. Today's has learnt from Dialogue-Eval and HALIE, so those start from WEIGHTS,
such as the `hf_ted/starters/weights/support.safetensors` of release 0.1.0.
Each run's figures are kept in --work, so the command can be stopped and run again.
"""

import argparse
import json
import os
import random
import resource
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import rated_chats as rated

import hf_ted
from hf_ted.cli.flags import quiet_libraries
from hf_ted.inference.loading import HALVES
from hf_ted.starters import adapter
from hf_ted.starters.recipes.support_text import SCALES, Chat, SupportText, peoples_rating
from hf_ted.starters.registry import DEFAULT_STARTER, EMOTION, ENGLISH, QUALITY
from hf_ted.utils.tables import format_table

PARTS = ("wmt24", "dialogue_eval", "halie", "ratings", "few")
TAUGHT, FEW = 240, (20, 80, 240)
Figures = dict[str, float]


class Bench:
    def __init__(self, starter: str, work: Path, seeds: int) -> None:
        self.starter, self.work, self.seeds = starter, work, range(1, seeds + 1)

    def kept(self, name: str, run: Callable[[], Figures]) -> Figures:
        if not (path := self.work / f"{name}.json").exists():
            path.write_text(json.dumps(run()))
        return json.loads(path.read_text())

    def untouched(self, name: str, measure: Callable[[Any], Figures]) -> Figures:
        return self.kept(f"{name}-untouched", lambda: measure(hf_ted.load_both(self.starter)))

    def taught(
        self, name: str, chats: list[Chat], measure: Callable[[Any], Figures], fit: str = "joint"
    ) -> list[Figures]:
        def run(seed: int) -> Figures:
            folder, began = self.work / f"{name}-{seed}", time.process_time()
            # One chat in the test split keeps the run from holding any of these out.
            data = [chat | {"split": "train"} for chat in chats] + [chats[0] | {"id": "copy", "split": "test"}]
            options = {} if fit == "joint" else {"task": "quality", "fit": fit, "criteria": SCALES}
            hf_ted.train(data, folder, starter=self.starter, seed=seed, **options)
            cost = {"Minutes of one core": (time.process_time() - began) / 60}
            cost["Peak GB so far"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            pipelines = hf_ted.load_both(model=folder) if fit == "joint" else (None, hf_ted.load(folder))
            figures = measure(pipelines) | cost
            shutil.rmtree(folder)
            return figures

        # The other fits draw nothing at random.
        return [self.kept(f"{name}-{seed}", partial(run, seed)) for seed in (self.seeds if fit == "joint" else [1])]


def as_joint_model(weights: Path, folder: Path) -> str:
    ted, tokenizer = adapter.assemble(weights, ENGLISH, {})
    halves = {EMOTION: (ted, tokenizer), QUALITY: adapter.assemble_quality(weights, ted, tokenizer)}
    for task, parts in halves.items():
        for part in parts:
            part.save_pretrained(folder / HALVES[task])
    return str(folder)


def of_labels(chats: list[Chat], pipelines: Any) -> Figures:
    figures = rated.label_figures(chats, rated.answers_of(pipelines, chats), pipelines[1].model.config.class_thresholds)
    return {name: float(value) for name, value in figures.items()}


def of_rank(chats: list[Chat], pipelines: Any) -> Figures:
    qualities = pipelines[1](list(map(rated.plain, chats)))
    return {"Rank against people's ratings": rated.rank(rated.goodness([([], x) for x in qualities]), chats)}


def spread(runs: list[Figures], key: str) -> str:
    values = [run[key] for run in runs]
    return f"{fmean(values):.2f}" + f" ({min(values):.2f} to {max(values):.2f})" * (len(values) > 1)


def show(title: str, runs: list[Figures], **others: Figures) -> None:
    rows = [
        [key, spread(runs, key), *(f"{x[key]:.2f}" if key in x else "" for x in others.values())] for key in runs[0]
    ]
    print(format_table([title, f"Taught, {len(runs)} seeds", *others], rows), end="\n\n", flush=True)


def bot_chats(text: SupportText, name: str) -> tuple[list[Chat], list[Chat], Figures]:
    """Chats to teach with, other people's chats to measure on, and the judge's rank on all the chats it labelled."""
    labelled = [
        x | {"rating": peoples_rating(x)} for x in text.labelled() if x["meta"]["corpus"] == name and "ratings" in x
    ]
    judge = {"Rank against people's ratings": rated.rank(rated.judged_goodness(labelled), labelled)}
    taught = [
        {key: chat[key] for key in ("id", "turns", "ratings")} for chat in random.Random(0).sample(labelled, TAUGHT)
    ]
    return taught, rated.held_out(text, name, peoples_rating)[1::2], judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(os.environ.get("HF_TED_DATA", ".")))
    parser.add_argument("--before", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("runs/teaching"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    quiet_libraries()
    args.work.mkdir(parents=True, exist_ok=True)
    bench, text = Bench(DEFAULT_STARTER, args.work, args.seeds), SupportText(rated.TRAINING_TEXT, args.data)
    chats, on_test = rated.wmt24(args.data, "train"), partial(of_labels, rated.wmt24(args.data, "test"))
    if "wmt24" in args.only:
        show("wmt24_labelled", bench.taught("wmt24", chats, on_test), Untouched=bench.untouched("wmt24", on_test))
    if "ratings" in args.only:
        ratings = [rated.plain(x) | {"ratings": {name: x["ratings"][name] for name in SCALES}} for x in chats]
        show(
            "Its ratings alone", bench.taught("ratings", ratings, on_test), Untouched=bench.untouched("wmt24", on_test)
        )
    bench.starter = as_joint_model(args.before, args.work / "before")
    for name in [name for name in ("dialogue_eval", "halie") if name in args.only]:
        chats, rest, judge = bot_chats(text, name)
        measure = partial(of_rank, rest)
        show(name, bench.taught(name, chats, measure), Untouched=bench.untouched(name, measure), Judge=judge)
    if "few" in args.only:
        chats, rest, _ = bot_chats(text, "dialogue_eval")
        rows, key = [], "Rank against people's ratings"
        for size in FEW:
            names = {fit: f"dialogue_eval-{fit}-{size}" for fit in ("scores", "head", "joint")}
            names["joint"] = "dialogue_eval" if size == TAUGHT else names["joint"]
            runs = [bench.taught(name, chats[:size], partial(of_rank, rest), fit) for fit, name in names.items()]
            rows.append([size, *(spread(each, key) for each in runs)])
        print(format_table(["Chats of Dialogue-Eval", "--fit scores", "--fit head", "train joint"], rows))


if __name__ == "__main__":
    main()

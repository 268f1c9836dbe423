"""The figures on the support starters' cards, beside an earlier release's starter and the customer's mean mood.

python benchmarks/starters.py [--before CHECKOUT] [--uss FOLDER] [--only PART ...]   # the corpora are in $HF_TED_DATA

No starter is trained on MAIA, USS or the chats in real/. Settings are chosen on MAIA's even-numbered chats, the train
splits of wmt24_labelled and USS, and every other held-out chat of the open corpora.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import rated_chats as rated
from scipy.stats import spearmanr

import hf_ted
from hf_ted.cli.flags import quiet_libraries
from hf_ted.starters.adapter import assemble, assemble_quality
from hf_ted.starters.recipes.support_text import SIGNALS, Chat, SupportText, peoples_rating, read_lines
from hf_ted.starters.registry import MULTILINGUAL_STARTER, STARTERS
from hf_ted.utils.tables import format_table

ROOT = Path(__file__).parents[1]
PARTS = ("samples", "signals", "ranks", "languages", "speed")
NOTICEABLE = 0.25
Systems = dict[str, tuple[Any, Any]]


def systems_of(name: str, before: Path | None) -> Systems:
    """Today's starter, and the earlier one's weights under today's code."""
    systems: Systems = {name: hf_ted.load_both(name, precision="float32")}
    if before:
        weights = before / STARTERS[name].weights.relative_to(ROOT)
        ted = assemble(weights, STARTERS[name].encoder, {})
        han = assemble_quality(weights, *ted)
        systems["before"] = (hf_ted.ConversationEmotionPipeline(*ted), hf_ted.DialogueQualityPipeline(*han))
    return systems


def show(header: list[str], rows: list[list[Any]]) -> None:
    cells = [[f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    print(format_table(header, cells), end="\n\n", flush=True)


def samples(name: str, emotion: Any) -> None:
    folder = ROOT / "tests" / "samples"
    with (folder / "turns.tsv").open(encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    lines = [x | {"before": x["agent_before"], "text": x["customer"].replace("\\n", "\n")} for x in table]
    lines += [x for x in read_lines(folder / "messages.jsonl") if x.get("starter", name) == name]
    wrong = []
    for line in lines:
        result = emotion([("assistant", line["before"]), ("user", line["text"])])[-1]
        mood, found = result["mood"], result["signals"]
        sign = "-" if mood <= -NOTICEABLE else "+" if mood >= NOTICEABLE else "0"
        if (
            line["mood"] not in ("", sign)
            or line.get("signal", "") not in ("", *found)
            or line["mood"] == "0"
            and found
        ):
            wrong.append(f"\n  {line['text'][:50]!r}: {mood:+.2f} {found}")
    print(f"{name}: {len(lines) - len(wrong)} of {len(lines)} sample lines right.", *wrong, end="\n\n")


def signals(systems: Systems, chats: list[Chat], title: str) -> None:
    answers = {name: rated.answers_of(pipelines, chats) for name, pipelines in systems.items()}
    figures = [
        rated.label_figures(chats, answers[name], x[1].model.config.class_thresholds) for name, x in systems.items()
    ]
    show([title, *systems], [[key, *(own.get(key, "") for own in figures)] for key in figures[0]])
    true, found, _ = rated.signal_arrays(chats, next(iter(answers.values())))
    counts = zip(SIGNALS, true.sum(0), found.sum(0), (true & found).sum(0), strict=True)
    show(["Signal", "Labelled", "Reported", "Both"], [[name, *map(int, rest)] for name, *rest in counts])


def with_interval(scores: list[float], chats: list[Chat]) -> str:
    pairs = np.array([scores, [chat["rating"] for chat in chats]])
    draws = np.random.default_rng(0).integers(len(chats), size=(500, len(chats)))
    low, high = np.quantile([spearmanr(*pairs[:, draw]).statistic for draw in draws], [0.025, 0.975])
    return f"{rated.rank(scores, chats):.2f} ({low:.2f} to {high:.2f})"


def mean_moods(chats: list[Chat], answers: rated.Answers) -> list[float]:
    customers = [rated.plain(chat)["customer"] for chat in chats]
    return [
        fmean([x["mood"] for x in turns if x["speaker"] in own] or [0])
        for own, (turns, _) in zip(customers, answers, strict=True)
    ]


def ranks(systems: Systems, sets: dict[str, list[Chat]]) -> None:
    rows = []
    for title, chats in sets.items():
        ours, *others = (rated.answers_of(pipelines, chats) for pipelines in systems.values())
        columns = [rated.goodness(ours), *map(rated.goodness, others), mean_moods(chats, ours)]
        rows.append([title, len(chats), with_interval(columns[0], chats), *(rated.rank(x, chats) for x in columns[1:])])
        if odd := [number for number, chat in enumerate(chats) if chat.get("odd")]:
            half = [chats[number] for number in odd]
            rows.append(["Its odd half", len(odd), *(rated.rank(np.array(x)[odd], half) for x in columns)])
    show(["Rank against people's ratings", "Chats", *systems, "Mean mood"], rows)


def rated_sets(data: Path, uss: Path | None) -> dict[str, list[Chat]]:
    text = SupportText(rated.TRAINING_TEXT, data)
    arena = read_lines(data / "real" / "simulator_arena.jsonl.gz")
    sets = {
        "MAIA": rated.maia(data),
        "SimulatorArena": [x | {"rating": x["meta"]["ratings"]["overall"]} for x in arena],
    }
    corpora = {"Dialogue-Eval": peoples_rating, "HALIE": peoples_rating, "STAR": rated.star_rating}
    sets |= {name: rated.held_out(text, name.lower().replace("-", "_"), x)[1::2] for name, x in corpora.items()}
    if uss:
        tests: list[Any] = [chat for chat in hf_ted.read_conversations(uss) if chat["split"] == "test"]
        sets["USS, test"] = [chat | {"rating": fmean(chat["ratings"]["overall"])} for chat in tests]
    return sets


def seconds_to_analyze(checkout: Path, chats: list[Chat]) -> float:
    """The processor's time for a whole command, less that for one chat, which is the time to start."""

    def run(some: list[Chat]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "chats.jsonl").write_text("".join(json.dumps(rated.plain(chat)) + "\n" for chat in some))
            command = [sys.executable, "-m", "hf_ted", "analyze", "chats.jsonl", "--output-dir", "out"]
            environment, before = os.environ | {"PYTHONPATH": str(checkout.resolve())}, sum(os.times()[2:4])
            subprocess.run(
                [*command, "--starter", "support"], cwd=folder, env=environment, check=True, capture_output=True
            )
            return sum(os.times()[2:4]) - before

    return run(chats) - run(chats[:1])


def speed(data: Path, before: Path) -> None:
    sets = {"MAIA": rated.maia(data), "wmt24": rated.wmt24(data, "train")}
    sets["SimulatorArena"] = read_lines(data / "real" / "simulator_arena.jsonl.gz")
    rows = []
    for name, chats in sets.items():
        ours, theirs = (seconds_to_analyze(checkout, chats) for checkout in (ROOT, before))
        rows.append([name, len(chats), ours, theirs, theirs / ours])
    show(["analyze", "Chats", "Seconds", "Seconds before", "Times as fast"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(os.environ.get("HF_TED_DATA", ".")))
    parser.add_argument("--before", type=Path, help="a checkout of an earlier release")
    parser.add_argument("--uss", type=Path, help="a local copy of USS's English files")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    quiet_libraries()
    systems, tests = systems_of("support", args.before), rated.wmt24(args.data, "test")
    if "samples" in args.only:
        samples("support", systems["support"][0])
    if "signals" in args.only:
        signals(systems, tests, "wmt24_labelled, test")
    if "ranks" in args.only:
        ranks(systems, rated_sets(args.data, args.uss))
    if "languages" in args.only:
        systems = systems_of(MULTILINGUAL_STARTER, args.before)
        samples(MULTILINGUAL_STARTER, systems[MULTILINGUAL_STARTER][0])
        signals(systems, tests, "wmt24_labelled, test, in English")
        ranks(systems, {"MAIA in Portuguese": rated.maia(args.data, original=True)})
    if "speed" in args.only and args.before:
        speed(args.data, args.before)


if __name__ == "__main__":
    main()

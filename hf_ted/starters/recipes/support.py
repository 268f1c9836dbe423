"""How the `support` and `support-multilingual` starters are trained. An interrupted run goes on where it was.

python -m hf_ted.starters.recipes.support CORPORA --output-dir runs/support [--starter support-multilingual]
"""

import argparse
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...data.splits import Splits
from ...inference.joint import load_both, predict_both
from ...models.layout import READING
from ...training.calibration import fit_precise_threshold, fit_unsure_threshold
from ...training.job import Job
from ...training.joint.pair import TED_SETTINGS, WINDOW
from ...training.joint.run import train_joint
from ..adapter import encoder_source, write_adapter
from ..registry import DEFAULT_STARTER, MULTILINGUAL_STARTER, STARTERS
from .support_text import CRITERIA, LABELS, NEGATIVE, SIGNALS, Chat, SupportText
from .support_variety import Variety, as_taught, strung_together

SETTINGS = {name: value for name, value in TED_SETTINGS.items() if name in READING} | {
    "window": WINDOW,
    "negative_labels": NEGATIVE,
    "positive_labels": ["joy"],
    "opposite_signals": [["resolved", "unresolved"]],
}
CHATS_A_STEP = 6
COMMENTS, RATED_BY_PEOPLE = 800, {"dialogue_eval": 400, "halie": 200}  # how many an epoch draws
SIGNAL_PRECISION, ENDING_PRECISION = 0.6, 0.88  # the held-out endings are partly of written chats, which are easier
FEWEST_REAL_CASES = 30


@dataclass(frozen=True)
class Plan:
    """One stage of training. Each chat is shown `epochs` times on average, and those of `repeated` once more."""

    epochs: float = 1.0
    learning_rate: float = 1.5e-4
    seed: int = 1
    repeated: tuple[str, ...] = ()  # batches of written text, public corpora, or "mined"


def chats_of(text: SupportText, plan: Plan) -> Iterator[Chat]:
    """Every epoch's chats end to end, since each shows them differently."""
    chance, written = random.Random(plan.seed), text.written()
    ours, comments, vary = [*written, *text.labelled()], text.comments(), Variety.of(written, chance)
    rated = [(text.rated_by_people(name), count) for name, count in RATED_BY_PEOPLE.items()]
    drawn = [chat for chat in ours if chat["meta"]["source"] in plan.repeated]
    for epoch in range(math.ceil(plan.epochs)):
        for chats, count in [(ours, len(ours)), (comments, COMMENTS), *rated]:
            drawn += chance.sample(chats, min(len(chats), round(count * min(1, plan.epochs - epoch))))
    singles = [chat for chat in drawn if len(chat["turns"]) == 1]
    return map(vary, [*(chat for chat in drawn if len(chat["turns"]) > 1), *strung_together(singles, chance)])


def train(name: str, text: SupportText, plan: Plan, folder: Path, earlier: str | None = None) -> None:
    about = {"split": "train", "meta": {"labels": "model-labelled", "signals": SIGNALS}}
    chats: Any = [chat | about | {"id": str(number)} for number, chat in enumerate(chats_of(text, plan))]
    chats += [chat | {"split": "test"} for chat in text.written(dev=True)]
    arguments = {"learning_rate": plan.learning_rate, "per_device_train_batch_size": CHATS_A_STEP, "seed": plan.seed}
    job = Job(
        "joint",
        folder,
        encoder=None if earlier else encoder_source(STARTERS[name].encoder),
        starter=earlier,
        targets=CRITERIA,
        settings=SETTINGS,
        arguments=arguments | {"num_train_epochs": 1, "warmup_steps": 0.05, "save_steps": 0.1},
        head_learning_rate=min(2e-3, 15 * plan.learning_rate),
        # The multilingual encoder's lower layers hold what it knows of the languages that we have no text in.
        frozen_layers=6 * (name == MULTILINGUAL_STARTER),
    )
    train_joint(job, Splits(chats), keep=False)


def calibrate(folder: Path, text: SupportText) -> None:
    """Set the thresholds for precision, on chats that training has not seen.

    A signal's is fitted on the real ones alone. Where they hardly have it, the written ones are added.
    """
    emotion, quality = load_both(model=folder, precision="float32")
    assert quality is not None
    real = text.labelled(held_out=True)
    chats = [*real, *text.written(dev=True)]
    ted, han, answers = emotion.model.config, quality.model.config, list[Any](predict_both(emotion, quality, chats))
    given = [as_taught(turn) for chat in chats for turn in chat["turns"]]
    turns, real_turns = [turn for own, _ in answers for turn in own], sum(len(chat["turns"]) for chat in real)
    for number, name in enumerate(ted.signals):
        present = np.array([name in turn["signals"] for turn in given])
        used = slice(real_turns if (cases := present[:real_turns].sum()) >= FEWEST_REAL_CASES else None)
        probabilities, present = np.array([turn["signal_scores"][name] for turn in turns])[used], present[used]
        threshold = ted.signal_thresholds[number] = fit_precise_threshold(probabilities, present, SIGNAL_PRECISION)
        right = present[probabilities >= threshold]
        print(f"{name}: from {threshold}, right for {right.sum()} of {len(right)}; {cases} real cases")
    scores = np.array([[turn["scores"][label] for label in LABELS] for turn in turns])
    ted.unsure_below = fit_unsure_threshold(scores, np.array([LABELS.index(turn["label"]) for turn in given]))
    pairs = zip(chats, answers, strict=True)
    endings = [(own["ending"], x["ratings"]["ending"][0]) for x, (_, own) in pairs if "ending" in x.get("ratings", ())]
    sure, right = np.array([[ending["score"], ending["label"] == true] for ending, true in endings]).T
    han.class_thresholds, han.baselines = {"ending": fit_precise_threshold(sure, right > 0, ENDING_PRECISION)}, None
    ted.save_pretrained(folder / "emotion")
    han.save_pretrained(folder / "quality")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, help="a folder with goemotions/ and support/")
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--starter", choices=(DEFAULT_STARTER, MULTILINGUAL_STARTER), default=DEFAULT_STARTER)
    parser.add_argument("--text", type=Path, default=Path("training_text"))
    parser.add_argument(
        "--leave-out", nargs="+", default=(), metavar="NAME", help="corpora or batches not to learn from"
    )
    parser.add_argument(
        "--after", metavar="MODEL", help="an earlier stage's folder or a starter, in place of the encoder"
    )
    parser.add_argument("--epochs", type=float, default=Plan.epochs)
    parser.add_argument("--learning-rate", type=float, default=Plan.learning_rate)
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--repeat", nargs="+", default=(), metavar="NAME", help="corpora or batches to show once more")
    parser.add_argument("--unfinished", action="store_true", help="a stage follows, so neither calibrate nor pack")
    args = parser.parse_args()
    name, folder = args.starter, args.output_dir
    text = SupportText(args.text, args.corpora, name == MULTILINGUAL_STARTER, tuple(args.leave_out))
    train(name, text, Plan(args.epochs, args.learning_rate, args.seed, tuple(args.repeat)), folder, args.after)
    if args.unfinished:
        return
    calibrate(folder, text)
    write_adapter(folder, STARTERS[name].encoder, adapter := folder / f"{name}.safetensors")
    print(f"Wrote {adapter}. It belongs in hf_ted/starters/weights.")


if __name__ == "__main__":
    main()

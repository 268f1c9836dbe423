"""How well the ratings of a third of MAIA's chats rank the rest, over five draws.

python benchmarks/few_ratings.py MAIA_FOLDER [--starter support] [--ratings 45 20 8]

This only measures: no weights are kept, and nothing in a starter or in the fit is chosen by it.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from quality import share_sentence_vectors

import hf_ted
from hf_ted.cli.flags import quiet_libraries
from hf_ted.data.splits import Splits, has_ratings
from hf_ted.metrics.correlation import spearman
from hf_ted.models.criteria import histogram
from hf_ted.models.quality_results import to_distribution
from hf_ted.training.few_labels.quality import RatingFit, conversation_vectors
from hf_ted.training.few_labels.run import ENOUGH
from hf_ted.training.job import Job
from hf_ted.training.run import train
from hf_ted.training.run_folder import PREDICTIONS
from hf_ted.utils.tables import format_table

CRITERION, SCALE = "task_success", [1, 2, 3, 4, 5]


def from_nothing(splits: Splits, rated: np.ndarray, folder: Path, encoder: str | None, seed: int) -> np.ndarray:
    """The other chats' scores, from `hf-ted train quality` with its defaults."""
    marked = [{**chat, "split": "train" if x else "test"} for chat, x in zip(splits.conversations, rated, strict=True)]
    arguments = {"seed": seed, "save_strategy": "no", "disable_tqdm": True}
    job = Job("quality", folder, encoder, arguments=arguments, precision="float32")
    train(job, replace(splits, conversations=marked), overwrite=True)
    lines = map(json.loads, (folder / PREDICTIONS).read_text(encoding="utf-8").splitlines())
    return np.array([line["predictions"][CRITERION] for line in lines if line["split"] == "test"]) @ SCALE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="MAIA_FOLDER")
    parser.add_argument("--starter", default="support")
    parser.add_argument("--model", help="a quality checkpoint, in place of the starter")
    parser.add_argument("--encoder", help="for the HAN that is trained from nothing")
    parser.add_argument("--ratings", nargs="+", type=int, help="how many chats are rated (default: a third)")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--only-starter", action="store_true", help="skip the HAN from nothing, which takes minutes")
    args = parser.parse_args()
    quiet_libraries()

    splits = Splits.read(args.data)
    chats = splits.conversations = list(filter(has_ratings, splits.conversations))
    pipeline = hf_ted.load(args.model, starter=None if args.model else args.starter, task="dialogue-quality")
    vectors = conversation_vectors(pipeline, chats)
    shares = np.array([histogram(chat, CRITERION, SCALE) for chat in chats])
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        share_sentence_vectors(Path(scratch))
        for count in args.ratings or [round(len(chats) / 3)]:
            draws = []
            for seed in range(args.draws):
                rated = np.random.default_rng(seed).permutation(len(chats)) < count
                whole_head = count >= ENOUGH["quality"][0]
                fit = RatingFit(pipeline.model, CRITERION, SCALE, vectors[rated], shares[rated], whole_head=whole_head)
                logits = fit.fit(np.full(count, True))(vectors[~rated]).numpy()
                systems = {"Fitted": to_distribution(logits, 1, 0) @ SCALE, "Untouched": fit.untouched(vectors[~rated])}
                if not args.only_starter:
                    systems["From nothing"] = from_nothing(splits, rated, Path(scratch, "run"), args.encoder, seed)
                true = shares[~rated] @ SCALE
                draws.append([(spearman(x, true), np.abs(x - true).mean()) for x in systems.values()])
            for name, own in zip(systems, np.swapaxes(draws, 0, 1), strict=True):
                figures = [f"{column.mean():.2f} ± {column.std():.2f}" for column in own.T]
                rows.append([count, name, *figures, " ".join(f"{x:.2f}" for x in own[:, 0])])
    print(format_table(["Ratings", "Model", "Spearman on the rest", "Mean error", "Spearman of each draw"], rows))


if __name__ == "__main__":
    main()

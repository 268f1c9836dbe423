"""How far a second, blind labelling by a model agrees with the labels of the written training text.

python benchmarks/label_agreement.py
"""

from pathlib import Path

from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from hf_ted.starters.recipes.support_text import CUSTOMER_SIGNALS, SCALES, SIGNALS, read_lines

TEXT = Path(__file__).parents[1] / "training_text"


def main() -> None:
    first = {chat["id"]: chat for file in TEXT.glob("written/*.jsonl") for chat in read_lines(file)}
    chats = [(first[second["id"]], second) for second in read_lines(TEXT / "second_labels.jsonl")]
    turns = [pair for ours, theirs in chats for pair in zip(ours["turns"], theirs["turns"], strict=True)]
    rated = [(ours["ratings"], theirs["ratings"]) for ours, theirs in chats if "ratings" in ours]
    print(f"{len(turns):,} of {sum(len(chat['turns']) for chat in first.values()):,} sentences, {len(rated)} ratings")
    labels = [(ours["label"], theirs["label"]) for ours, theirs in turns if "label" in ours]
    print(f"label: Cohen's kappa {cohen_kappa_score(*zip(*labels, strict=True)):.2f}")
    for name in SIGNALS:
        side = [pair for pair in turns if ("label" in pair[0]) == (name in CUSTOMER_SIGNALS)]
        marks = ([name in turn["signals"] for turn in reading] for reading in zip(*side, strict=True))
        print(f"{name}: Cohen's kappa {cohen_kappa_score(*marks):.2f}")
    for name in SCALES:
        scores = ([ratings[name][0] for ratings in reading] for reading in zip(*rated, strict=True))
        print(f"{name}: Spearman {spearmanr(*scores).statistic:.2f}")


if __name__ == "__main__":
    main()

"""How well `hf-ted analyze` ranks MAIA's support chats: the Spearman correlation of rank with task success.

python benchmarks/maia_ranking.py [--model DIR]     # MAIA is in $HF_TED_DATA/maia, or give --data

Other flags go to `hf-ted analyze`. MAIA is for measuring only: no model or rule is trained or chosen on it.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from hf_ted.cli.main import main as hf_ted

RESAMPLES = 2000
FAILED = 2
READ_FIRST = 20


def spearman(chats: pd.DataFrame) -> float:
    return float(chats["rank"].rank().corr(chats["task_success"].rank()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(os.environ.get("HF_TED_DATA", ".")) / "maia")
    args, analyze_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        if status := hf_ted(["analyze", str(args.data), "--output-dir", folder, *analyze_flags]):
            raise SystemExit(status)
        chats = pd.read_csv(Path(folder) / "conversations.csv").dropna(subset="task_success")

    random = np.random.default_rng(0)
    resampled = [spearman(chats.sample(frac=1, replace=True, random_state=random)) for _ in range(RESAMPLES)]
    low, high = np.quantile(resampled, [0.025, 0.975])
    failed = chats["task_success"] <= FAILED
    print(f"\nSpearman on {len(chats)} chats: {spearman(chats):.3f} (95% bootstrap interval {low:.2f} to {high:.2f})")
    print(
        f"Task success of {FAILED} or less: {failed[:READ_FIRST].mean():.0%} of the first {READ_FIRST} ranks,", end=" "
    )
    print(f"{failed.mean():.0%} of all")


if __name__ == "__main__":
    main()

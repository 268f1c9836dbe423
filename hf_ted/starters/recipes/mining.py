"""Find a starter's false alarms: list the unlabelled open chats in which it finds a signal, to be labelled next.

python -m hf_ted.starters.recipes.mining CORPORA runs/support rsics=2000 ubuntu_irc=400 > fired.jsonl
"""

import argparse
import json
import random
from pathlib import Path

from ...inference.loading import load
from .support_text import SupportText, read_lines

FIRES_FROM = 0.3  # well under any threshold, so that near misses are labelled too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, help="a folder with support/")
    parser.add_argument("model", type=Path)
    parser.add_argument("samples", nargs="+", metavar="CORPUS=CHATS", help="how many chats of each corpus to read")
    parser.add_argument("--text", type=Path, default=Path("training_text"))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    text, emotion = SupportText(args.text, args.corpora), load(args.model)
    for name, count in (sample.split("=") for sample in args.samples):
        labelled = {each["id"] for file in args.text.glob(f"labels/**/{name}.jsonl") for each in read_lines(file)}
        chats = [chat for chat in text.public(name) if chat["id"] not in labelled]
        chats = random.Random(args.seed).sample(chats, min(int(count), len(chats)))
        for chat, turns in zip(chats, emotion(chats, top_k=None), strict=True):
            fired = [[x["index"], signal] for x in turns for signal, p in x["signal_scores"].items() if p >= FIRES_FROM]
            if fired:
                print(json.dumps({"corpus": name, "id": chat["id"], "fired": fired}))


if __name__ == "__main__":
    main()

"""The keys, columns and files that the package gives. It ran on the release to make `released.json`."""

import csv
import json
from pathlib import Path

import hf_ted

CHAT = [{"speaker": "customer", "text": "awful"}, {"speaker": "agent", "text": "okay"}]
EXPORT = Path(__file__).parent / "samples" / "01_plain.csv"


def keys(value, prefix=""):
    """Every path through nested objects and lists, such as `turns.meta.row`."""
    if isinstance(value, list):
        return sorted({path for item in value for path in keys(item, prefix)})
    if not isinstance(value, dict):
        return []
    return sorted(path for key, inner in value.items() for path in keys(inner, f"{prefix}{key}.") or [prefix + key])


def outputs(run, corpus, ted, han, folder):
    """`run` runs a command, and gives what it printed."""

    def printed(*command):
        return keys([json.loads(line) for line in run(*command).splitlines()])

    emotion, quality = (hf_ted.load(x, device="cpu", precision="float32") for x in (ted, han))
    ted_rows = emotion.tokenizer.encode_conversations(
        [[x | {"label": None} for x in CHAT]], label2id={}, return_tensors="pt"
    )
    rated = [{"turns": CHAT, "ratings": {"csat": [1]}}]
    han_rows = quality.tokenizer.encode_conversations(rated, criteria={"csat": range(1, 6)}, return_tensors="pt")
    run("analyze", EXPORT, "--model", ted, "--quality-model", han, "--output-dir", folder / "analysis", "--parquet")
    run("predict", corpus, "--model", han, "--submission", folder / "run0.json")
    found = {
        "emotion pipeline": keys(emotion(CHAT, top_k=None, batch_size=1)),
        "live": keys(emotion.live(turns=CHAT[:1]).add(turn=CHAT[1], top_k=None)),
        "quality pipeline": keys(quality(CHAT, customer="customer", output_attentions=True, batch_size=1)),
        "TED rows": list(ted_rows),
        "HAN rows": list(han_rows),
        "TED output": list(emotion.model(**ted_rows, output_turn_vectors=True, output_attentions=True)),
        "HAN output": list(quality.model(**han_rows, output_attentions=True)),
        "locate_turns": list(emotion.tokenizer.locate_turns(ted_rows)[0]._fields),
        "convert": printed("convert", EXPORT),
        "predict emotion": printed("predict", EXPORT, "--model", ted, "--top-k", 3),
        "predict quality": printed("predict", EXPORT, "--model", han, "--attention"),
        "submission": keys(json.loads((folder / "run0.json").read_text())),
        "evaluate emotion": printed("evaluate", corpus, "--model", ted, "--json"),
        "evaluate quality": printed("evaluate", corpus, "--model", han, "--json"),
        "reproduce 1": printed("reproduce", 1, corpus, "--json"),
        "analyze files": sorted(path.name for path in (folder / "analysis").iterdir()),
        "train files": sorted(path.name for path in ted.iterdir() if path.is_file() and path.suffix != ".py"),
        "run.json": [key for key in keys(json.loads((ted / "run.json").read_text())) if not key.startswith("scores")],
        "predictions.jsonl": keys(json.loads((ted / "predictions.jsonl").read_text().splitlines()[0])),
    }
    for name in ("conversations.csv", "turns.csv"):
        with (folder / "analysis" / name).open(encoding="utf-8-sig", newline="") as file:
            found[name] = next(csv.reader(file))
    return found

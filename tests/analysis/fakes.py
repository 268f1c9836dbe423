"""Stand-ins for the pipelines, whose results a test can work out in its head, and ways to run `analyze` on them."""

import csv
import json
import re
from types import SimpleNamespace

from hf_ted.analysis.reasons import SIGNALS
from hf_ted.analysis.topics import finder
from hf_ted.cli.main import main
from hf_ted.inference import joint, loading
from hf_ted.models.conversation import read_turns
from hf_ted.starters import registry

LABELS = ("anger", "joy", "neutral")


class WordEmotion:
    """Gives 0.8 to the first label that a turn's text holds, or else to the last label. `maybe` makes it unsure.

    A signal is given where the text holds its name.
    """

    task = "conversation-emotion"

    def __init__(self, labels=LABELS, stop_at=None, weights="one", signals=()):
        self.labels, self.stop_at, self.weights, self.seen = labels, stop_at, weights, []
        self.signals = signals
        self.model = SimpleNamespace(config=SimpleNamespace(id2label=dict(enumerate(labels)), signals=signals))

    def __call__(self, conversations, top_k):
        for conversation in conversations:
            if conversation["id"] == self.stop_at:
                raise KeyboardInterrupt
            self.seen.append(conversation["id"])
            yield [self.result(turn) for turn in read_turns(conversation)]

    def result(self, turn):
        label = next((label for label in self.labels if label in turn.text), self.labels[-1])
        scores = {name: 0.8 if name == label else 0.2 / (len(self.labels) - 1) for name in self.labels}
        words = re.findall(r"\w+", turn.text)
        signals = {name: 0.9 if name in words else 0.4 if "maybe" in words else 0.1 for name in self.signals}
        result = {"index": turn.position, "speaker": turn.speaker, "label": label, "score": 0.8, "scores": scores}
        result |= {"signals": [name for name in signals if name in words], "signal_scores": signals}
        return result | {"unsure": "maybe" in turn.text}


class LengthQuality:
    """Scores a conversation by its number of turns."""

    task, weights = "dialogue-quality", "quality"

    def __init__(self, criterion="csat"):
        self.criterion = criterion
        self.model = SimpleNamespace(config=SimpleNamespace(criteria={criterion: [1, 2, 3, 4, 5]}))

    def __call__(self, conversations):
        return ({self.criterion: {"score": float(len(conversation["turns"]))}} for conversation in conversations)


class WordOutcome:
    """A starter's quality model: 1 on each criterion if any turn holds "failed", and else 5."""

    weights = "outcome"
    criteria = {name: [1, 2, 3, 4, 5] for name in ("accomplishment", "satisfaction", "efficiency")}
    model = SimpleNamespace(config=SimpleNamespace(criteria=criteria))

    def __call__(self, conversations):
        for conversation in conversations:
            failed = any("failed" in turn["text"] for turn in conversation["turns"])
            yield {name: {"score": 1.0 if failed else 5.0} for name in self.criteria}


class WordEnding:
    """Named classes: the first that a turn holds after an =, or else a guess that it is unsure of."""

    task, weights = "dialogue-quality", "ending"
    criteria = {"ending": ["solved", "handed_on", "refused", "unsolved", "broke_off"], "cause": ["product", "policy"]}
    model = SimpleNamespace(config=SimpleNamespace(criteria=criteria, class_thresholds={"ending": 0.5}))

    def __call__(self, conversations):
        for conversation in conversations:
            words = re.findall(r"=(\w+)", " ".join(turn["text"] for turn in conversation["turns"]))
            yield {name: self.result(labels, words) for name, labels in self.criteria.items()}

    def result(self, labels, words):
        label = next((label for label in labels if label in words), None)
        return {"label": label or labels[0], "score": 0.9 if label else 0.4, "distribution": {}}


def install_support(monkeypatch, **options):
    """Fakes of the support starters, with signals and an outcome."""
    return install(monkeypatch, WordEmotion(signals=tuple(SIGNALS), **options), starter="support")


def install(monkeypatch, emotion=None, quality=None, starter="general"):
    """Makes `load` give fakes. Under the default starter "general", which has no quality model, mood ranks."""
    pipes = {"conversation-emotion": emotion or WordEmotion(), "dialogue-quality": quality or LengthQuality()}
    loaded = []

    def load(path, task, starter=None, **options):
        loaded.append((path or starter, task))
        return pipes[task] if path or task == "conversation-emotion" else WordOutcome()

    def load_both(name=None, model=None, **options):
        if model is not None:
            return loading.load(model, task="conversation-emotion"), quality if model == "joint" else None
        tasks = registry.find_starter(name).tasks
        return (*(loading.load(None, task=task, starter=name) for task in tasks), None)[:2]

    monkeypatch.setattr(loading, "load", load)
    monkeypatch.setattr(joint, "load_both", load_both)
    monkeypatch.setattr(finder, "local_copy", lambda encoder: None)  # so that no run depends on the cache
    monkeypatch.setattr(registry, "DEFAULT_STARTER", starter)
    pipes["conversation-emotion"].loaded = loaded
    monkeypatch.setattr(loading, "fingerprint", lambda pipe: pipe.weights)
    return pipes["conversation-emotion"]


def chat(name, *said, **meta):
    """The customer says each of these, and the agent answers in between."""
    turns = []
    for text in said:
        turns += [{"speaker": "customer", "text": text}, {"speaker": "agent", "text": "I see."}]
    return {"id": name, "turns": turns[:-1], "meta": meta}


def analyze(folder, conversations, *flags):
    """The exit status of a run that writes to `folder / "out"`."""
    source = folder / "chats.jsonl"
    source.write_text("".join(json.dumps(conversation) + "\n" for conversation in conversations))
    return main(["analyze", str(source), "--output-dir", str(folder / "out"), *flags])


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))

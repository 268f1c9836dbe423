"""The real chats that the starters and the joint training are measured on, and the figures of both benchmarks."""

import gzip
import json
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

import hf_ted
from hf_ted.analysis.ranking import badness
from hf_ted.inference.joint import predict_both
from hf_ted.starters.recipes.support_text import SCALES, SIGNALS, Chat, SupportText, is_held_out, read_lines

TRAINING_TEXT = Path(__file__).parents[1] / "training_text"
Answers = list[tuple[list[Any], dict[str, Any]]]  # each chat's turns, and its quality


def plain(chat: Chat) -> Chat:
    """Only what an export would hold."""
    turns = [{"speaker": turn["speaker"], "text": turn["text"]} for turn in chat["turns"]]
    return {"id": chat["id"], "turns": turns, "customer": chat.get("customer", ["customer"])}


def answers_of(pipelines: tuple[Any, Any], chats: list[Chat]) -> Answers:
    return list(predict_both(*pipelines, list(map(plain, chats))))


def wmt24(data: Path, split: str) -> list[Chat]:
    return [chat for chat in read_lines(data / "real" / "wmt24_labelled.jsonl.gz") if chat["split"] == split]


def maia(data: Path, original: bool = False) -> list[Chat]:
    """In English, or in the customers' `original` Portuguese. Settings are chosen on those that are not `odd`."""
    records = {
        str(record["id"]): (number, record)
        for file in sorted((data / "maia").glob("*.json.gz"))
        for number, record in enumerate(json.loads(gzip.decompress(file.read_bytes())))
    }
    chats: list[Any] = list(hf_ted.read_conversations(data / "maia"))
    for chat in chats:
        number, record = records[chat["id"]]
        chat.update(odd=number % 2 == 1, rating=chat["ratings"]["task_success"][0])
        for turn, source in zip(chat["turns"], record["turns"], strict=True) if original else ():
            turn["text"] = " ".join(source["text_src" if source["floor"] == "inbound" else "text_mt"])
    return chats


def held_out(text: SupportText, name: str, rating: Callable[[Chat], float | None]) -> list[Chat]:
    """The chats of the people whom no starter learns from."""
    return [x | {"rating": rating(x)} for x in text.public(name) if is_held_out(x) and rating(x) is not None]


def star_rating(chat: Chat) -> float | None:
    """From 0 to 1: the share of yes among task done, assistant helpful, and user not annoyed."""
    meta = chat["meta"]
    if not {"task_done", "agent_calm_and_helpful", "user_annoyed"} <= meta.keys():
        return None
    return fmean([meta["task_done"], meta["agent_calm_and_helpful"], not meta["user_annoyed"]])


def goodness(answers: Answers) -> list[float]:
    """The order of `hf-ted analyze`, reversed."""
    return [-badness({name: quality[name]["score"] for name in SCALES}) for _, quality in answers]


def judged_goodness(chats: list[Chat]) -> list[float]:
    """The same from the chats' own labels."""
    return [-badness({name: chat["ratings"][name][0] for name in SCALES}) for chat in chats]


def rank(scores: Any, chats: list[Chat]) -> float:
    return spearmanr(scores, [chat["rating"] for chat in chats]).statistic


def signal_arrays(chats: list[Chat], answers: Answers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`[turns, signals]`: whether each is labelled, whether it is reported, and its score."""
    given, turns = [turn for chat in chats for turn in chat["turns"]], [turn for own, _ in answers for turn in own]
    true, found = (np.array([[name in turn["signals"] for name in SIGNALS] for turn in x]) for x in (given, turns))
    return true, found, np.array([[turn["signal_scores"][name] for name in SIGNALS] for turn in turns])


def label_figures(chats: list[Chat], answers: Answers, thresholds: dict[str, float] | None) -> dict[str, float]:
    """Of the signals as they are reported, and of the ending where the model has one."""
    true, found, scores = signal_arrays(chats, answers)
    hits, present = (true & found).sum(), true.any(0)
    figures = {
        "Signals: precision": hits / max(found.sum(), 1),
        "Signals: recall": hits / true.sum(),
        "Signals: mean average precision": average_precision_score(true[:, present], scores[:, present]),
    }
    if "ending" in answers[0][1]:
        pairs = [(own["ending"], x["ratings"]["ending"][0]) for x, (_, own) in zip(chats, answers, strict=True)]
        right = [ending["label"] == true for ending, true in pairs if ending["score"] >= (thresholds or {})["ending"]]
        figures |= {"Ending: named": len(right) / len(chats), "Ending: right where named": fmean(right or [0])}
    return figures

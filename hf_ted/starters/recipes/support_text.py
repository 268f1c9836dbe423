"""The conversations that the support starters learn from. Every source allows commercial use."""

import gzip
import json
import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from ...data.reading import read_conversations

Chat = dict[str, Any]  # a conversation in the native form

LABELS = ["anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise"]
NEGATIVE = ["sadness", "fear", "disgust", "anger"]
CUSTOMER_SIGNALS = ["frustrated", "unresolved", "resolved", "wants_human", "repeating", "may_leave", "waiting"]
SIGNALS = [*CUSTOMER_SIGNALS, "fixed", "refused", "deferred", "misunderstood", "timed_out"]
SCALES = ["accomplishment", "satisfaction", "efficiency"]
ENDINGS = ["solved", "handed_on", "refused", "unsolved", "broke_off"]
CRITERIA = {**{name: [1, 2, 3, 4, 5] for name in SCALES}, "ending": ENDINGS}


def read_lines(path: Path) -> list[Chat]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def is_held_out(chat: Chat) -> bool:
    """A fifth of a public corpus's people with all their chats, or a fifth of the chats where it names none."""
    meta = chat["meta"]
    person = next((meta[key] for key in ("user_id", "rater", "person", "conv_id") if key in meta), chat["id"])
    return zlib.crc32(str(person).encode()) % 5 == 0


def peoples_rating(chat: Chat) -> float:
    """From 1 to 5: HALIE's helpfulness or quality, or the mean of Dialogue-Eval's scores against that person's own."""
    if "z_scores" in (meta := chat["meta"]):
        return min(5, max(1, 2.8 + 1.1 * fmean(meta["z_scores"].values())))
    return meta["ratings"].get("helpfulness") or meta["ratings"]["quality"]


def raters(mean: float) -> list[int]:
    """Ten whole scores with about this mean."""
    return [math.floor(mean + step / 10) for step in range(10)]


@dataclass(frozen=True)
class SupportText:
    """Args:
    text: The repository's `training_text` folder.
    corpora: A folder with `goemotions/` and `support/`.
    left_out: Public corpora and batches of written text that are not read.
    """

    text: Path
    corpora: Path
    multilingual: bool = False
    left_out: tuple[str, ...] = ()

    def written(self, dev: bool = False) -> list[Chat]:
        """Dev has trades and batches of writing of its own."""
        files = [file for file in sorted(self.text.glob("written/*.jsonl")) if file.stem.startswith("dev") == dev]
        chats = [(file.stem, chat) for file in files if file.stem not in self.left_out for chat in read_lines(file)]
        return self._readable([chat | {"meta": chat.get("meta", {}) | {"source": name}} for name, chat in chats])

    def public(self, name: str) -> list[Chat]:
        return [] if name in self.left_out else read_lines(self.corpora / "support" / f"{name}.jsonl.gz")

    def labelled(self, held_out: bool = False) -> list[Chat]:
        """Public text joined to our labels for it."""
        chats = []
        for file in sorted(self.text.glob("labels/**/*.jsonl")):
            labels = {each["id"]: each for each in read_lines(file)}
            about = {"corpus": file.stem, "source": "mined" if file.parent.name == "mined" else file.stem}
            for chat in self.public(file.stem):
                if (ours := labels.get(chat["id"])) and is_held_out(chat) == held_out:
                    turns = [turn | label for turn, label in zip(chat["turns"], ours["turns"], strict=True)]
                    chats.append(ours | {"turns": turns, "meta": chat["meta"] | about})
        return self._readable(chats)

    def comments(self) -> list[Chat]:
        """GoEmotions' training comments that show a negative feeling or surprise, and a fifth of the others."""
        chats: list[Any] = [c for c in read_conversations(self.corpora / "goemotions") if c["split"] == "train"]
        return [c for n, c in enumerate(chats) if n % 5 == 0 or c["turns"][0]["label"] not in ("neutral", "joy")]

    def rated_by_people(self, name: str) -> list[Chat]:
        """Dialogue-Eval or HALIE, with each person's own rating on all three scales."""
        return [
            {"id": chat["id"], "turns": chat["turns"], "ratings": dict.fromkeys(SCALES, raters(peoples_rating(chat)))}
            for chat in self.public(name)
            if not is_held_out(chat)
        ]

    def _readable(self, chats: list[Chat]) -> list[Chat]:
        return [chat for chat in chats if self.multilingual or chat["meta"].get("language", "en") == "en"]

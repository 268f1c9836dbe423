"""The labelled chats, as native JSON Lines. The file is only ever added to, so it is also the record for a resume."""

import json
import os
from pathlib import Path
from typing import Any

from ..analysis.chats import Chat
from ..models.errors import InputError
from ..utils.atomic import naming_full_disk
from ..utils.overwrite import not_ours
from ..utils.terminal import printable
from .choice import lot_of
from .question import Answer
from .rubric import Rubric

OPENING = b'{"meta": {"labelled_by": '  # of each line, by which one that a kill cut short is known for ours


class LabelsFile:
    def __init__(self, path: Path, rubric: Rubric, judge: str) -> None:
        self.path, self._rubric, self._judge = path, rubric, judge
        self.splits: dict[bytes, str] = {}  # of the chats that it holds, by their lots
        self._whole_bytes, self._lacks_newline = 0, False
        if path.exists():
            self._read()

    def add(self, chat: Chat, answer: Answer, split: str) -> None:
        """The text is the export's own, whatever the judge saw, since that is what the taught model will read."""
        meta = {"labelled_by": self._judge, "labels": "model-labelled", **self._rubric.record()}
        record = {
            "meta": meta | ({"shortened": True} if answer.shortened else {}),
            "id": chat["id"],
            "split": split,
            "customer": chat["customer"],
            "ratings": answer.ratings,
            "turns": [
                {"speaker": turn["speaker"], "text": turn["text"], **answer.turns.get(turn["turn"], {})}
                for turn in chat["turns"]
            ],
        }
        line = "\n" * self._lacks_newline + printable(json.dumps(record, ensure_ascii=False)) + "\n"
        with naming_full_disk(self.path), self.path.open("ab") as file:
            file.truncate(self._whole_bytes)
            file.write(line.encode())
            file.flush()
            os.fsync(file.fileno())
        self._whole_bytes, self._lacks_newline = self._whole_bytes + len(line.encode()), False
        self.splits[lot_of(chat["turns"])] = split

    def _read(self) -> None:
        elsewhere = "Choose another `output=`."
        if not self.path.is_file():
            raise InputError(f"{self.path} is not a plain file. {elsewhere}")
        is_ours = False
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    try:
                        record = json.loads(line)
                        self.splits[lot_of(record["turns"])] = record.get("split") or "train"
                        is_ours |= self._is_ours(record.get("meta") or {})
                    except InputError:
                        raise
                    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                        if not line.endswith(b"\n") and OPENING.startswith(line[: len(OPENING)]):
                            break
                        raise InputError(
                            f"Line {number} of {self.path} is no labelled chat, so nothing is added to it. Mend the "
                            "line, or choose another `output=`."
                        ) from None
                self._whole_bytes, self._lacks_newline = self._whole_bytes + len(line), not line.endswith(b"\n")
        if self.splits and not is_ours:
            raise not_ours(self.path, "hf-ted label", elsewhere)

    def _is_ours(self, meta: dict[str, Any]) -> bool:
        """Other lines, such as people's corrections, may stand among ours."""
        if meta.get("labels") != "model-labelled":
            return False
        asked = self._rubric.record()
        if meta.get("criteria") != asked["criteria"] or {*meta.get("signals", ())} != {*asked["signals"]}:
            raise InputError(
                f"{self.path} was labelled with other signals or criteria, so its chats would lack some labels. Give "
                "the same `rubric=` as then, or choose another `output=`."
            )
        return True

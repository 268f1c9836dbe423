"""topics.json: what a later run needs to give the same topics the same names."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...models.errors import InputError
from .clusters import Clusters
from .vectors import ENCODERS

FILE = "topics.json"
MADE_BY, FORMAT = "hf-ted topics", 1
OTHER_NAME = "other"
WIDTH = 384  # of both encoders


@dataclass(frozen=True)
class KeptTopics:
    encoder: str
    names: list[str]
    clusters: Clusters
    redacted: bool  # whether the names were made of redacted text


def write_kept(kept: KeptTopics | None, path: Path) -> None:
    stored: dict[str, object] = {"made_by": MADE_BY, "format": FORMAT, "names": []}
    if kept:
        stored |= {"names": kept.names, "encoder": kept.encoder, "redacted": kept.redacted}
        stored |= {"origin": kept.clusters.origin.tolist(), "centres": kept.clusters.centres.tolist()}
    lines = (f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in stored.items())
    path.write_text("{" + ",\n".join(lines) + "}\n", encoding="utf-8")


def read_kept(place: str | os.PathLike[str]) -> KeptTopics | None:
    """From an earlier analysis's folder, or the file itself. None if that run found no topics."""
    path = Path(place).expanduser()
    path = path / FILE if path.is_dir() else path
    fix = "Give `topics=` a number, or the folder of an earlier analysis."
    if not path.is_file():
        raise InputError(f"There is no file {path}. {fix}")
    try:
        stored = json.loads(path.read_bytes())
        if (stored["made_by"], stored["format"]) != (MADE_BY, FORMAT):
            raise ValueError("another program or a later version wrote it")
        if not (names := stored["names"]):
            return None
        origin, centres = (np.array(stored[key], np.float64) for key in ("origin", "centres"))
        if stored["encoder"] not in ENCODERS or origin.shape != (WIDTH,) or centres.shape != (len(names), WIDTH):
            raise ValueError("its names, centres and encoder do not belong together")
        if len({name.strip().casefold() for name in [*names, OTHER_NAME, ""]}) != len(names) + 2:
            raise ValueError(f"its names must differ from each other and from {OTHER_NAME!r}, and none may be empty")
        return KeptTopics(stored["encoder"], names, Clusters(origin, centres), stored["redacted"] is True)
    except (KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path} is not the {FILE} of an analysis. {fix}") from None
    except ValueError as error:
        raise InputError(f"Cannot read the topics in {path}: {error}. {fix}") from None

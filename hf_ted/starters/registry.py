"""The starters by name. Free of torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..models.errors import InputError

Model = TypeVar("Model")
EMOTION, QUALITY = "conversation-emotion", "dialogue-quality"
DEFAULT_STARTER = "support"
MULTILINGUAL_STARTER = "support-multilingual"


@dataclass(frozen=True)
class Encoder:
    """A pretrained encoder on the Hub. The environment variable may name a local copy of it."""

    name: str
    revision: str
    variable: str
    megabytes: int
    languages: frozenset[str]  # ISO 639-1


@dataclass(frozen=True)
class Starter:
    name: str
    encoder: Encoder
    tasks: tuple[str, ...]

    @property
    def weights(self) -> Path:
        return Path(__file__).with_name("weights") / f"{self.name}.safetensors"

    @property
    def card(self) -> str:
        return (Path(__file__).with_name("cards") / f"{self.name}.md").read_text(encoding="utf-8")


ENGLISH = Encoder(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "HF_TED_STARTER_ENCODER",
    90,
    frozenset({"en"}),
)
_DISTILLED_ON = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nb nl no pl pt "
    "ro ru sk sl sq sr sv th tr uk ur vi zh"
)
MULTILINGUAL = Encoder(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "HF_TED_MULTILINGUAL_ENCODER",
    480,
    frozenset(_DISTILLED_ON.split()),
)
STARTERS = {
    starter.name: starter
    for starter in (
        Starter("support", ENGLISH, (EMOTION, QUALITY)),
        Starter(MULTILINGUAL_STARTER, MULTILINGUAL, (EMOTION, QUALITY)),
        Starter("general", ENGLISH, (EMOTION,)),
    )
}


def model_or_starter(model: Model, starter: str | None) -> tuple[Model | str, str | None]:
    """Both as they were given, except that a folder named as the starter is the model. Our starters' names win."""
    if model is None and starter and starter not in STARTERS and Path(starter).is_dir():
        return starter, None
    return model, starter


def find_starter(name: str | None, task: str | None = None) -> Starter:
    """The starter of this name, or the default one, which must have a model for the task."""
    starter = STARTERS.get(DEFAULT_STARTER if name is None else name)
    if starter is None:
        raise InputError(f"There is no starter {name!r}, and no such folder. Choose one of: {', '.join(STARTERS)}.")
    if task not in (None, *starter.tasks):
        raise InputError(f"The starter {starter.name} has no model for {task}, only for {' and '.join(starter.tasks)}.")
    return starter

"""The arguments of `analyze` that say what is shown and written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..models.errors import require_choice, require_number

PERIODS = ("day", "week", "month")
TRANSCRIPTS = 500


@dataclass(frozen=True)
class Settings:
    source: Path | None  # None for a list or a table in memory
    period: str | None = None
    redact: bool = False
    drop_column: Sequence[str] = ()
    no_text: bool = False
    parquet: bool = False
    transcripts: int = TRANSCRIPTS

    @property
    def hides(self) -> bool:
        return bool(self.redact or self.no_text or self.drop_column)

    def __post_init__(self) -> None:
        if self.period is not None:
            require_choice("period", self.period, PERIODS)
        require_number("transcripts", self.transcripts, 0, whole=True)

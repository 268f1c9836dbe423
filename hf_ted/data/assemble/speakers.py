"""One spelling for each speaker of a conversation."""

from collections import Counter
from collections.abc import Sequence

from ...models.conversation import TurnRecord
from ..vocabulary.names import tidy_name


def spell_speakers_alike(turns: Sequence[TurnRecord]) -> None:
    """A no-break space, a separate accent or a full stop in one line's name makes no new speaker."""
    plain = {speaker: tidy_name(speaker) for speaker in {turn.get("speaker") for turn in turns} if speaker}
    if len(set(plain.values())) < len(plain):
        spellings = Counter(plain.values())
        for turn in turns:
            if (speaker := turn.get("speaker")) and spellings[plain[speaker]] > 1:
                turn["speaker"] = plain[speaker]

"""Which marks on a row make it no turn in this file, and whether `system` is a speaker."""

from collections.abc import Sequence
from itertools import pairwise

from ...models.sides import known_side
from ..assemble.not_turns import KINDS, MESSAGE_KINDS, NOTE_KIND
from ..journal import Journal
from ..plan import Columns, Plan
from ..records import Fields, Rows
from ..sides.words import side_of
from ..vocabulary.names import TEXT, has_named, named, plain_word
from ..vocabulary.not_turns import is_event
from ..vocabulary.values import is_blank


def plan_not_turns(plan: Plan, sample: Rows, journal: Journal) -> None:
    columns = plan.columns
    who = [name for name in (columns.role, columns.speaker) if name]
    plan.system_speaks = columns.text not in ("content", TEXT) and any(_system_answers(sample, name) for name in who)
    journal.chose(*["'system' as a speaker"] * plan.system_speaks)
    kinds = {name: [plain_word(str(row.get(name))) for row in sample] for name in named("kind", columns.seen)}
    plan.typed_columns = {name for name, words in kinds.items() if not MESSAGE_KINDS.isdisjoint(words)}
    plan.spoken_marks = set()
    flags = [name for purpose in ("private", "public", "chosen") for name in named(purpose, columns.seen)]
    for name in [*kinds, *flags] if who else ():
        plan.spoken_marks |= {(name, word) for word in _of_whole_exchanges(sample, name, who[0], columns)}


def _of_whole_exchanges(sample: Rows, name: str, who: str, columns: Columns) -> set[str]:
    """The values that a whole exchange between both sides has. They name its channel or subject, as "call" may."""
    words: dict[str, set[str]] = {}
    sides: dict[str, set[object]] = {}
    for row in sample if columns.conversation else ():
        key, speaker = str(row.get(columns.conversation or "")), str(row.get(who))
        words.setdefault(key, set()).add(word := plain_word(str(row.get(name))))
        if not is_blank(text := row.get(columns.text)) and not is_event(text):
            side = side_of(speaker[:40], who)
            # Two agents may write notes to each other, so for a flag or a note it takes the customer's own role.
            is_any_voice = has_named([name], "kind") and not (NOTE_KIND.fullmatch(word) or word in KINDS)
            sides.setdefault(key, set()).add(speaker if side is None and is_any_voice else side)
    return {min(words[key]) for key, voices in sides.items() if len(words[key]) == 1 and len(voices - {None}) > 1}


def _system_answers(rows: Sequence[Fields], column: str) -> bool:
    """In logs of task-oriented dialogue the two speakers are "user" and "system"."""
    speakers = [plain_word(row[column]) for row in rows if isinstance(row.get(column), str)]
    if not all(speaker == "system" or known_side(speaker) for speaker in set(speakers)):
        return False
    return any(before != "system" == speaker for before, speaker in pairwise(speakers))

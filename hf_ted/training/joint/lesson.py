"""What a joint run's data teaches, and which chats it is judged on."""

import random
from collections import Counter
from typing import Any, NamedTuple

from ...data.scales import find_criteria
from ...data.splits import Splits, has_labels, has_ratings
from ...evaluation.quality_report import FEWEST_CONVERSATIONS
from ...models.conversation import Conversation, Criteria
from ...models.errors import InputError
from ...utils.notices import announce

HELD_OUT_SHARE = 0.2


class Lesson(NamedTuple):
    train: list[Conversation]
    held_out: list[Conversation]

    @classmethod
    def of(cls, splits: Splits) -> "Lesson":
        """The test split is held out, or else the validation split, or else a fifth where that is enough to judge."""
        train, validation, test = (
            [chat for chat in splits.named(split) if has_labels(chat) or has_ratings(chat)]
            for split in ("train", "validation", "test")
        )
        if not train:
            raise InputError(
                "No training conversation has labels, signals or ratings. `hf-ted label` makes them, and `hf-ted "
                "convert` shows what was read; name a column with `label_column=` or `rating_columns=`."
            )
        if test or validation:
            return cls(train + validation, test) if test else cls(train, validation)
        if (count := round(HELD_OUT_SHARE * len(train))) < FEWEST_CONVERSATIONS:
            return cls(train, [])
        announce(f"There is no test split, so {count:,} of {len(train):,} conversations are held out.")
        shuffled = random.Random(0).sample(train, len(train))
        return cls(shuffled[count:], shuffled[:count])

    def signals(self) -> Counter[str]:
        """How many training turns have each. One that `hf-ted label` asked for and never found counts too."""
        asked = [name for chat in self.train for name in _asked(chat, "signals", list)]
        found = Counter(name for chat in self.train for turn in chat["turns"] for name in turn.get("signals") or ())
        return Counter({name: found[name] for name in (*asked, *sorted(found))})

    def criteria(self, wanted: Criteria | None, known: Criteria) -> Criteria:
        """Those that a training chat is rated for, on the scales that were given, asked of the judge, or known."""
        rated = dict.fromkeys(name for x in self.train for name, scores in x.get("ratings", {}).items() if scores)
        asked = {name: scale for chat in self.train for name, scale in dict(_asked(chat, "criteria", dict)).items()}
        return find_criteria([*self.train, *self.held_out], wanted or rated, {**known, **asked}) if rated else {}

    def judges(self) -> list[str]:
        return sorted({judge for chat in self.train if (judge := str(_asked(chat, "labelled_by", str)))})


def _asked(chat: Conversation, name: str, kind: type) -> Any:
    """What `hf-ted label` noted of its request. In any other file, a column of that name means something else."""
    meta = chat.get("meta") or {}
    return meta[name] if meta.get("labels") == "model-labelled" and isinstance(meta.get(name), kind) else kind()

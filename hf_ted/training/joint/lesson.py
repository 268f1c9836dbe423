"""What a joint run's data teaches, and which chats it is judged on."""

import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from ...data.scales import find_criteria
from ...data.splits import Splits, has_labels, has_ratings
from ...evaluation.quality_report import FEWEST_CONVERSATIONS
from ...models.conversation import Conversation, Criteria
from ...models.criteria import histogram
from ...models.errors import InputError
from ...utils.notices import announce
from ..targets import labels_in

HOLD_OUT_ONE_IN = 5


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
        # By its opening, so that a chat stays on its side when the file has grown and an earlier model goes on.
        chosen = [zlib.crc32(_opening(chat).encode(errors="replace")) % HOLD_OUT_ONE_IN == 0 for chat in train]
        if not FEWEST_CONVERSATIONS <= sum(chosen) < len(train) / 2:
            return cls(train, [])
        announce(f"There is no test split, so {sum(chosen):,} of {len(train):,} conversations are held out.")
        return cls([x for x, is_held in zip(train, chosen, strict=True) if not is_held], list(compress(train, chosen)))

    def signals(self, known: Sequence[str]) -> Counter[str]:
        """Those that a turn's list answers for, and how many training turns have each.

        These are the ones that `hf-ted label` asked for. Failing that they are the model's `known` ones if the lists
        hold no others, as the report's corrections do, and otherwise only those that they hold.
        """
        answers = [turn["signals"] for x in self.train for turn in x["turns"] if turn.get("signals") is not None]
        found = Counter(name for answer in answers for name in answer)
        asked = [name for chat in self.train for name in _asked(chat, "signals", list)]
        if answers and not asked and found.keys() <= set(known):
            asked = list(known)
        return Counter({name: found[name] for name in (*asked, *sorted(found))})

    def labels(self, known: Sequence[str]) -> list[str]:
        """A trained model's mood is defined by its own labels, so it takes no others."""
        found = sorted(labels_in([*self.train, *self.held_out]))
        if known and (unknown := [label for label in found if label not in known]):
            raise InputError(
                f"The label {unknown[0]!r} is none of the model's ({', '.join(known)}). Rename it, list it among the "
                "turn's `signals`, or learn labels of your own with `hf-ted train emotion`."
            )
        return list(known or found)

    def criteria(self, wanted: Criteria | None, known: Criteria) -> Criteria:
        """Those that a training chat is rated for, on the scales that were given, asked of the judge, or known."""
        rated = dict.fromkeys(name for x in self.train for name, scores in x.get("ratings", {}).items() if scores)
        asked = {name: scale for chat in self.train for name, scale in dict(_asked(chat, "criteria", dict)).items()}
        criteria = find_criteria([*self.train, *self.held_out], wanted or rated, {**known, **asked}) if rated else {}
        for chat in self.held_out:  # a rating off the scale is refused now, and not once the training is done
            for name, scale in criteria.items():
                histogram(chat, name, scale)
        return criteria

    def judges(self) -> list[str]:
        return sorted({judge for chat in self.train if (judge := str(_asked(chat, "labelled_by", str)))})


def _opening(chat: Conversation) -> str:
    return "".join(turn["text"] for turn in chat["turns"][:6])


def _asked(chat: Conversation, name: str, kind: type) -> Any:
    """What `hf-ted label` noted of its request. In any other file, a column of that name means something else."""
    meta = chat.get("meta") or {}
    return meta[name] if meta.get("labels") == "model-labelled" and isinstance(meta.get(name), kind) else kind()

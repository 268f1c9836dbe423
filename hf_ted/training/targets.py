"""Which labels or criteria a run learns: those asked for, or a checkpoint's if they cover the data, or the data's."""

from dataclasses import replace
from typing import Any

from transformers import PreTrainedConfig

from ..data.scales import find_criteria
from ..data.splits import Splits
from ..evaluation.scoring import matching_label
from ..models.conversation import Conversation, Criteria
from ..utils.notices import announce
from .job import Job


def labels_in(conversations: list[Conversation]) -> set[str]:
    return {turn["label"] for each in conversations for turn in each["turns"] if turn.get("label") is not None}


def choose_labels(job: Job, conversations: list[Conversation], stored: PreTrainedConfig | None) -> dict[int, str]:
    """`stored` is a checkpoint's config, or None."""
    found = labels_in(conversations)
    if job.targets is None and stored is not None and found <= stored.label2id.keys():
        return stored.id2label
    return dict(enumerate(job.targets or sorted(found)))


def with_labels_of(stored: PreTrainedConfig, splits: Splits) -> Splits:
    """The data with its labels spelt as the checkpoint's, if that has them all."""
    names = {name: matching_label(name, list(stored.label2id)) for name in sorted(labels_in(splits.conversations))}
    if None in names.values() or not (renamed := [f"{old!r} as {new!r}" for old, new in names.items() if old != new]):
        return splits
    announce(f"The labels are read as the model's own: {', '.join(renamed)}.")
    conversations: Any = [
        {**each, "turns": [{**turn, "label": names.get(turn.get("label", ""))} for turn in each["turns"]]}
        for each in splits.conversations
    ]
    return replace(splits, conversations=conversations)


def choose_criteria(
    job: Job, splits: Splits, conversations: list[Conversation], stored: PreTrainedConfig | None
) -> Criteria:
    known = {**(splits.corpus and splits.corpus.criteria or {}), **(stored.criteria if stored else {})}
    criteria = find_criteria(conversations, job.targets, known)
    if job.targets is None and stored is not None and criteria.keys() <= stored.criteria.keys():
        return stored.criteria | criteria  # with any classes that the data adds
    return criteria

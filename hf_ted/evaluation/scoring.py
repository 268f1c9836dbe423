"""Scoring a pipeline or a submission on labelled conversations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.scales import find_criteria
from ..data.splits import Splits, has_labels, has_ratings
from ..data.submission import Distributions
from ..metrics.ordinal import nmd
from ..models.conversation import Conversation, Criteria
from ..models.criteria import histogram
from ..models.errors import InputError
from ..models.results import NEUTRAL_NAMES
from ..utils.notices import announce
from ..utils.progress import with_progress
from .baselines import Constants, training_constants
from .emotion_report import UNLABELLED, EmotionReport, Targets, emotion_report
from .quality_report import QualityReport, criterion_report

if TYPE_CHECKING:
    from ..models.pipeline_base import ConversationPipeline

# Corpora's names for one and the same emotion.
SYNONYMS = (NEUTRAL_NAMES, ("joy", "happiness"))


def score_emotion(
    pipeline: "ConversationPipeline",
    splits: Splits,
    split: str | None,
    label_map: Mapping[str, str],
    batch_size: int | None = None,
) -> EmotionReport:
    conversations = list(filter(has_labels, splits.for_scoring(split, has_labels)))
    config = pipeline.model.config
    labels, signals = list(config.id2label.values()), config.signals or []
    numbers = _match_labels(conversations, labels, label_map)
    found = {name for each in conversations for turn in each["turns"] for name in turn.get("signals") or ()}
    if unknown := sorted(found - set(signals)):
        announce(f"The model has no signal {', '.join(unknown)}, which is therefore not scored.")
    # A list of signals says that the others are absent, but only to someone who knew of them.
    scores_signals = not found or len(unknown) < len(found)
    probabilities, references, present = [], [], []
    for conversation, result in _predict(pipeline, conversations, top_k=None, batch_size=batch_size):
        for answer in result:
            turn = conversation["turns"][answer["index"]]
            given = turn.get("signals") if scores_signals else None
            references.append(numbers.get(turn.get("label", ""), UNLABELLED))
            present.append([UNLABELLED if given is None else name in given for name in signals])
            probabilities.append([*map(answer["scores"].get, labels), *(answer["signal_scores"][x] for x in signals)])
    targets = Targets(np.array(references), np.array(present, dtype=int))
    if not references or not (report := emotion_report(config, np.array(probabilities), targets, splits.headline)):
        raise InputError("No turn to be scored has a label. Choose another `split=`, or name the `label_column=`.")
    return report


def score_quality(
    pipeline: "ConversationPipeline", splits: Splits, split: str | None, batch_size: int | None = None
) -> QualityReport:
    config = pipeline.model.config
    conversations = _rated(splits, split, config.criteria)
    predictions = [
        {name: scored["distribution"] for name, scored in result.items()}
        for _, result in _predict(pipeline, conversations, batch_size=batch_size)
    ]
    return _quality_report(splits, conversations, predictions, config.criteria, config.baselines or {})


def score_submission(submission: Mapping[str, Distributions], splits: Splits, split: str | None) -> QualityReport:
    scored = splits.for_scoring(split, has_ratings)
    # The submission may name classes that no scored conversation has.
    first = next(iter(submission.values()), {})
    named = {name: sorted(shares) for name, shares in first.items() if shares}
    criteria = find_criteria(scored, None, {**named, **((splits.corpus and splits.corpus.criteria) or {})})
    conversations = _rated(splits, split, criteria)
    if missing := [each["id"] for each in conversations if each["id"] not in submission]:
        raise InputError(f"The submission has no prediction for {len(missing)} conversations, such as {missing[0]!r}.")
    if extra := submission.keys() - {each["id"] for each in scored}:
        announce(f"{len(extra):,} ids of the submission, such as {min(extra)!r}, are not in the split that is scored.")
    predictions = [submission[each["id"]] for each in conversations]
    return _quality_report(splits, conversations, predictions, criteria, {})


def _predict(
    pipeline: "ConversationPipeline", conversations: list[Conversation], **options: int | None
) -> Iterable[tuple[Conversation, Any]]:
    results = with_progress(pipeline(iter(conversations), **options), "Predicting", len(conversations))
    return zip(conversations, results, strict=True)


def matching_label(name: str, labels: Sequence[str]) -> str | None:
    """The one label that is this name, in any letter case or under another corpus's word for it."""
    alike = next((names for names in SYNONYMS if name.casefold() in names), (name.casefold(),))
    matches = [name] if name in labels else [label for label in labels if label.casefold() in alike]
    return matches[0] if len(matches) == 1 else None


def _match_labels(conversations: list[Conversation], labels: list[str], label_map: Mapping[str, str]) -> dict[str, int]:
    """The model's number for each label of the data. A label mapped to nothing is left out."""
    found = {turn["label"]: each["id"] for each in conversations for turn in each["turns"] if turn.get("label")}
    numbers = {}
    for label, conversation_id in found.items():
        if wanted := label_map.get(label, label):
            if (match := matching_label(wanted, labels)) is None:
                raise InputError(
                    f"Conversation {conversation_id!r} has the unknown label {wanted!r}. The model's labels are "
                    f"{', '.join(labels)}. Map it with `label_map=` '{label}=NAME', or skip it with '{label}='."
                )
            if match != wanted:
                announce(f"The label {label!r} is scored as the model's {match!r}.")
            numbers[label] = labels.index(match)
    return numbers


def _rated(splits: Splits, split: str | None, criteria: Criteria) -> list[Conversation]:
    """Also checks every rating against its scale, before the slow work."""
    conversations = [
        each
        for each in splits.for_scoring(split, has_ratings)
        if len(each["turns"]) and [name for name, scale in criteria.items() if histogram(each, name, scale)]
    ]
    if not conversations:
        raise InputError(
            f"No conversation to be scored is rated for {' or '.join(criteria) or 'anything'}. "
            "Choose another `split=`, or name the `rating_columns=`."
        )
    return conversations


def _quality_report(
    splits: Splits, scored: list[Conversation], predictions: list[Distributions], criteria: Criteria, stored: Constants
) -> QualityReport:
    """The constant baselines come from the data's other conversations, or else are the `stored` ones."""
    taken = set(map(id, scored))
    others = (each for each in splits.conversations if id(each) not in taken and each.get("split") != "test")
    constants = stored | training_constants(others, criteria)
    report = {}
    for name, scale in criteria.items():
        given, true = [], []
        for conversation, prediction in zip(scored, predictions, strict=True):
            if shares := histogram(conversation, name, scale):
                given.append(_in_order(prediction.get(name), scale, f"{name!r} of conversation {conversation['id']!r}"))
                true.append(shares)
        if true:
            report[name] = criterion_report(np.array(given), np.array(true), constants.get(name, {}), scale)
    return report


def _in_order(distribution: Mapping[str, float] | None, scale: Sequence[Any], what: str) -> list[float]:
    scores = list(map(str, scale))
    if not distribution or distribution.keys() - set(scores):
        raise InputError(f"The prediction for {what} is missing, or has other scores than {', '.join(scores)}.")
    shares = [distribution.get(score, 0.0) for score in scores]
    try:
        nmd(shares, shares)
    except InputError as error:
        raise InputError(f"Cannot score {what}. {error}") from None
    return shares

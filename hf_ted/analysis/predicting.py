"""Which models read which conversations, and the one place where they run."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict

from ..models.criteria import has_classes
from ..models.errors import InputError
from ..models.quality_results import QualityResult
from ..models.results import TurnResult
from ..starters.registry import EMOTION, MULTILINGUAL_STARTER, QUALITY, Starter, find_starter
from ..utils.notices import announce, counted
from .chats import Chat
from .language import ENGLISH
from .mood import Polarity
from .ranking import OUTCOME, OUTCOME_SCALE, OUTCOME_WEIGHTS, Ranking, choose_ranking
from .wording import UNCLEAR

if TYPE_CHECKING:
    from ..models.pipeline_emotion import ConversationEmotionPipeline
    from ..models.pipeline_quality import DialogueQualityPipeline

# A path, a Hub id or a loaded pipeline.
Model: TypeAlias = "str | os.PathLike[str] | ConversationEmotionPipeline | DialogueQualityPipeline | None"


class Prediction(TypedDict):
    """The results of `Pipelines` for one conversation."""

    emotions: list[TurnResult]
    outcome: dict[str, float]  # the score on each scale
    quality: dict[str, float]
    classes: dict[str, str]  # of both quality models


class Pipelines(NamedTuple):
    emotion: "ConversationEmotionPipeline"
    outcome: "DialogueQualityPipeline | None"  # a starter's, or a joint model's
    quality: "DialogueQualityPipeline | None"  # the user's own


@dataclass(frozen=True)
class Scheme:
    """What the models answer with, and how their answers are read."""

    model_name: str
    labels: list[str]
    signals: list[str]  # those that are reported
    scored_signals: list[str]
    scales: dict[str, Sequence[float]]
    classes: dict[str, list[str]]  # each criterion with named classes, and those names
    is_support_starter: bool
    polarity: Polarity
    ranking: Ranking


class Models:
    """The user's own models, and a starter for what they lack. `assign` the languages to them, then `predict`."""

    def __init__(
        self, model: Model, quality_model: Model, starter: str | None, rank_by: str | None, **options: Any
    ) -> None:
        self._load_options, self._starter_is_named = options, starter is not None
        self._own_emotion, self._own_outcome = self._opened(model)
        self.joint = os.fspath(model) if self._own_outcome and isinstance(model, str | os.PathLike) else None
        self._own_quality = self._given(quality_model, QUALITY)
        needs_starter = model is None or (rank_by == OUTCOME and not _has_outcome(self._own_outcome))
        self._starter = find_starter(starter) if needs_starter else None
        self._first = self._pipelines(self._starter)
        self._name = Path(model).resolve().name if isinstance(model, str | os.PathLike) else "your own"

    def scheme(self, rank_by: str | None, negative: Sequence[str], positive: Sequence[str]) -> Scheme:
        emotion, outcome, quality = self._first
        config = emotion.model.config
        labels = [label for _, label in sorted(config.id2label.items())]
        stored = [getattr(config, name, None) or () for name in ("negative_labels", "positive_labels")]
        criteria = {name: x for pipe in (outcome, quality) if pipe for name, x in pipe.model.config.criteria.items()}
        classes = {name: list(values) for name, values in criteria.items() if has_classes(values)}
        scales = {name: values for name, values in criteria.items() if name not in classes}
        signals = list(getattr(config, "signals", None) or ())
        thresholds = getattr(config, "signal_thresholds", None) or [0.5] * len(signals)
        return Scheme(
            self._starter.name if self._starter and not self._own_emotion else self._name,
            labels,
            [name for name, least in zip(signals, thresholds, strict=True) if least < 1],
            signals,
            scales,
            classes,
            self._starter is not None and outcome is not None,
            Polarity.of(labels, negative, positive, *stored),
            choose_ranking(rank_by or self._own_criterion(), _has_outcome(outcome), scales),
        )

    def assign(self, languages: Counter[str]) -> str | None:
        """Returns the name of a starter that was needed and could not be loaded."""
        found, multilingual, failed = languages.keys(), find_starter(MULTILINGUAL_STARTER), None
        read = found & self._starter.encoder.languages if self._starter else set(found)
        self._by_language = dict.fromkeys(read, self._first)
        if self._own_emotion and (others := found - {ENGLISH}):
            caution = "They are judged well only if your model reads the language."
            announce(f"Not in English: {_listed(languages, others)}. {caution}")
        readable = (found - read) & multilingual.encoder.languages
        if readable and not self._starter_is_named:
            announce(
                f"Not in English: {_listed(languages, readable)}. They go to the starter {multilingual.name}, whose "
                f"encoder {multilingual.encoder.name} is a download of {multilingual.encoder.megabytes} MB the first "
                'time. To leave them out instead, give `starter="support"`.'
            )
            try:
                self._by_language |= dict.fromkeys(readable, self._pipelines(multilingual))
            except (InputError, OSError) as error:
                failed = multilingual.name
                announce(f"Cannot load {multilingual.name}: {error}")
        if unread := found - self._by_language.keys():
            could = readable and self._starter_is_named
            hint = f" Without `starter=`, other languages go to {multilingual.name}." if could else ""
            announce(f"Not judged, since no model at hand reads the language: {_listed(languages, unread)}.{hint}")
        return failed

    def read_among(self, languages: Counter[str]) -> Counter[str]:
        return Counter({code: languages[code] for code in self._by_language})

    @property
    def scales(self) -> Mapping[str, Sequence[float]]:
        """Those of a prediction's `outcome`."""
        return self._first.outcome.model.config.criteria if self._first.outcome else {}

    @property
    def device(self) -> object:
        return getattr(self._first.emotion, "device", None)

    def predict(self, chats: Iterable[Chat]) -> Iterator[Prediction | None]:
        """A result for each chat, in order, or None where no model reads it. Chats of one language batch together."""
        for pipelines, group in groupby(chats, lambda chat: self._by_language.get(chat["language"])):
            yield from _run(pipelines, group)

    def fingerprint(self) -> str:
        from ..inference.loading import fingerprint

        used = dict.fromkeys(self._by_language[code] for code in sorted(self._by_language))
        return " ".join(fingerprint(pipe) for pipelines in used for pipe in pipelines if pipe)

    def _pipelines(self, starter: Starter | None) -> Pipelines:
        from ..inference.joint import load_both

        if starter is None:
            return Pipelines(self._own_emotion, self._own_outcome, self._own_quality)
        emotion, outcome = load_both(starter.name, **self._load_options)
        return Pipelines(self._own_emotion or emotion, outcome, self._own_quality)

    def _opened(self, model: Model) -> tuple[Any, Any]:
        """The emotion model that was given, and the quality half if it is a joint one."""
        from ..inference.joint import load_both

        if isinstance(model, str | os.PathLike):
            return load_both(model=model, **self._load_options)
        return self._given(model, EMOTION), None

    def _own_criterion(self) -> str | None:
        """What a joint model ranks by, if it has no outcome or was taught other scales than the outcome's."""
        if self._own_outcome is None:
            return None
        config = self._own_outcome.model.config
        taught = [name for name in config.baselines or config.criteria if not has_classes(config.criteria[name])]
        return None if _has_outcome(self._own_outcome) and "accomplishment" in taught else next(iter(taught), None)

    def _given(self, model: Model, task: str) -> Any:
        from ..inference.loading import load

        if isinstance(model, str | os.PathLike):
            return load(model, task=task, **self._load_options)
        if model is not None and not (callable(model) and getattr(model, "task", None) == task):
            raise InputError(f"A {task} model is a path, a Hub id or a pipeline, but got a {type(model).__name__}.")
        return model


def _has_outcome(pipeline: "DialogueQualityPipeline | None") -> bool:
    criteria = pipeline.model.config.criteria if pipeline else {}
    return all(
        name in criteria and (criteria[name][0], criteria[name][-1]) == OUTCOME_SCALE for name in OUTCOME_WEIGHTS
    )


def _run(pipelines: Pipelines | None, chats: Iterable[Chat]) -> Iterator[Prediction | None]:
    from ..inference.joint import predict_both

    if pipelines is None:
        yield from (None for _ in chats)
        return
    first, second = tee(chats)
    both = predict_both(pipelines.emotion, pipelines.outcome, first)
    scores: Iterable[QualityResult] = pipelines.quality(second) if pipelines.quality else ({} for _ in second)
    for (turns, outcome), quality in zip(both, scores, strict=True):
        yield {
            # A speaker may be a customer's name, and results are kept on disk for a resume.
            "emotions": [{**turn, "speaker": None} for turn in turns],
            "outcome": _scores(outcome),
            "quality": _scores(quality),
            "classes": _classes(outcome, pipelines.outcome) | _classes(quality, pipelines.quality),
        }


def _scores(result: Mapping[str, Any]) -> dict[str, float]:
    return {name: each["score"] for name, each in result.items() if "label" not in each}


def _classes(result: Mapping[str, Any], pipeline: "DialogueQualityPipeline | None") -> dict[str, str]:
    least = (pipeline and getattr(pipeline.model.config, "class_thresholds", None)) or {}
    named = {name: each for name, each in result.items() if "label" in each}
    return {name: each["label"] if each["score"] >= least.get(name, 0) else UNCLEAR for name, each in named.items()}


def _listed(languages: Counter[str], codes: Collection[str]) -> str:
    counts = ", ".join(f"{code} {count:,}" for code, count in languages.most_common() if code in codes)
    return f"{counted(sum(languages[code] for code in codes), 'conversation')} ({counts})"

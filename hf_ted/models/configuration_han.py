"""HAN's settings, and those of the paper's other trained systems."""

from typing import Any

from .configuration_base import ConversationConfig, Targets
from .criteria import has_classes, tidy_criteria
from .errors import InputError, require_choice, require_number
from .layout import DEFAULT_OVERLAP

SYSTEMS = ("han", "han_without_bert", "bl_lstm")
LOSSES = ("cross_entropy", "ordinal")


class HanConfig(ConversationConfig):
    """Settings of `HanForDialogueQuality`.

    >>> HanConfig(criteria={"csat": range(1, 6)}).criteria
    {'csat': [1, 2, 3, 4, 5]}

    Args:
        criteria: Each criterion's possible scores in rising order, such as `{"A": [-2, -1, 0, 1, 2]}`, or the names of
            its classes, such as `{"ending": ["solved", "refused"]}`.
        system: "han", "han_without_bert" (trained word vectors for the encoder), or the baseline "bl_lstm".
        freeze_encoder: Keep the encoder's weights fixed and its dropout off, as the paper does.
        sender_encoding: Put the two sides' turn vectors into separate halves of the input (equation 7).
        position_means: The classifier also reads three means of the sentence vectors, two of which favour the end.
        context: "none" encodes each sentence alone, as the paper does. "past" reads it as a TED with sentence units
            does, so that both can share one pass through one encoder. Such a model comes from `from_ted`, which also
            sets `window`, `max_slope`, `min_slope` and the settings that say which words are read.
        recurrent_size, attention_size, word_vector_size: Widths of the head.
        loss: The paper's "cross_entropy", or "ordinal", which knows that a near score is better than a far one.
        min_probability: The pipeline sets lower probabilities to zero. Softmax gives no zeros, and RSNOD counts every
            score that has any mass.
        class_thresholds: For a criterion with classes, the least score at which an analysis names its label.
        baselines: For each criterion, the mean and the median distribution of the training data, for `evaluate`.
    """

    model_type = "han"
    task = "dialogue-quality"
    pipeline_class = "pipeline_quality.DialogueQualityPipeline"
    targets_name = "criteria"
    keys_to_ignore_at_inference = ["sentence_attention", "turn_attention"]

    criteria: Any = None
    criteria_order: list[str] | None = None
    system: str = "han"
    freeze_encoder: bool = True
    sender_encoding: bool = True
    position_means: bool = False
    context: str = "none"
    window: int | None = None
    max_slope: float | None = None
    min_slope: float | None = None
    skip_quotes: bool = False
    skip_pasted: bool = False
    longest_answer: int = 0
    marks_shouting: bool = False
    overlap: int = DEFAULT_OVERLAP
    recurrent_size: int = 150
    attention_size: int = 300
    word_vector_size: int = 300
    dropout: float = 0.3
    loss: str = "cross_entropy"
    min_probability: float = 0.0
    class_thresholds: dict[str, float] | None = None
    baselines: dict[str, dict[str, list[float]]] | None = None

    def check(self) -> None:
        super().check()
        criteria = tidy_criteria({name: range(-2, 3) for name in "ASE"} if self.criteria is None else self.criteria)
        # config.json is written with sorted keys, and the classifier's outputs stand in the order given.
        if sorted(self.criteria_order or []) != sorted(criteria):
            self.criteria_order = list(criteria)
        self.criteria = {name: criteria[name] for name in self.criteria_order or criteria}
        require_choice("system", self.system, SYSTEMS)
        require_choice("context", self.context, ("none", "past"))
        if (self.context == "past") != (self.window is not None) or self.window and self.system != "han":
            raise InputError("A HAN that reads sentences in context is built by `HanForDialogueQuality.from_ted`.")
        if self.position_means and self.system != "han":
            raise InputError(f"system={self.system!r} has no sentence vectors for position_means. Leave that out.")
        require_choice("loss", self.loss, LOSSES)
        for name in ("recurrent_size", "attention_size", "word_vector_size"):
            require_number(name, getattr(self, name), 1, whole=True)
        require_number("dropout", self.dropout, 0, 1)
        require_number("min_probability", self.min_probability, 0, 1)
        for threshold in (self.class_thresholds or {}).values():
            require_number("class_thresholds", threshold, 0, 1)
        if self.position_means or any(map(has_classes, self.criteria.values())):  # added to an earlier format
            self.format_version = max(self.format_version, 3)

    def summary(self) -> str:
        base = "the vocabulary of " * (self.system != "han") + self._encoder_words()
        return f"A `{self.system}` model on {base}: it scores a conversation between a customer and a helpdesk."

    def reset_classifier_calibration(self) -> None:
        super().reset_classifier_calibration()
        self.min_probability, self.class_thresholds = 0.0, None

    def forget_target_statistics(self, before: Targets) -> None:
        self.criteria_order = None
        if before != self.criteria:
            self.baselines = None

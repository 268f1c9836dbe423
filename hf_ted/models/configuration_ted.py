"""TED's settings. Every variant in the paper's Tables 3 to 6 is a combination of them."""

import warnings

from .configuration_base import ConversationConfig, Targets
from .encoder_loading import MASKABLE_FAMILIES, position_limit, takes_masks
from .errors import InputError, require_choice, require_number
from .layout import CHOICES, DEFAULT_OVERLAP, MIN_WINDOW, SIDES

TURN_SETS = ("all", "speaker", "listeners")
PRIORITIES = ("none", "constant", "normal")
DEFAULT_WINDOW = 512
MAX_SIGNALS = 62  # a turn's signals travel as the bits of one integer


class TedConfig(ConversationConfig):
    """Settings of `TedForConversationEmotion`. A setting left at None is chosen to suit the others.

    >>> config = TedConfig(context="future")
    >>> config.encoding, config.window
    ('per_turn', 510)

    Args:
        encoding: "shared" reads a conversation once; "per_turn", the paper's, once for every turn.
        context: Which other turns a turn is read with: "past", "future", "both" or "none".
        window: The most tokens in a row.
        pooling: "mean" of a turn's tokens (equation 3), or "first_token" of the row.
        speaker_tokens: How many `[SPK0]`-style tokens exist to open turns. Further speakers share the last.
        speaker_marks: Whether those tokens number the speakers in "order", or say the "side": customer, agent or
            not stated.
        unit: With "sentence", each sentence is classified, and a turn answers with its most telling one.
        skip_quotes: Leave out what is provably a quotation, such as the mail that a turn answers.
        skip_pasted: Leave out code, logs, tables, and text that is handed over to be worked on.
        longest_answer: Of an agent's turn, read about so many characters, from its start and its end. 0 reads all.
        marks_shouting: Read text in capitals as lower case followed by "!!".
        overlap: With "shared", the most tokens of context that open a further row, up to a quarter of the window.
        turn_layers, turn_heads: The turn attention's size. No layers is the paper's TBE.
        priority: How the last layer weights turns (equation 8): "constant", "normal", or "none", the paper's TBM.
        weighted_turns: Whose turns get the priority (equations 9 and 10): "all", "speaker" or "listeners".
        gamma, sigma: The priority's height, and the width in turns of the normal one.
        attend_to: Limits the turn attention to the "speaker"'s or the "listeners"' turns (Table 5).
        positional_encoding, feed_forward: The additions of Table 6.
        max_slope, min_slope: With "shared", the encoder's first and last head lose this much score a turn of distance.
        class_weights: A factor on the loss of each label.
        unsure_below: The pipeline marks a turn unsure when its score is lower.
        signals: The names of a second head's outputs, of which a turn has any number.
        signal_temperature, signal_thresholds: What that head's logits are divided by, and the probability from which
            each signal is reported. None is 0.5 for all, and a signal at 1 is scored but never reported.
        opposite_signals: Pairs of signals of which a turn reports only the likelier.
        negative_labels, positive_labels: The labels that lower and raise the `mood`. Without any, results have none.
    """

    model_type = "ted"
    task = "conversation-emotion"
    pipeline_class = "pipeline_emotion.ConversationEmotionPipeline"
    targets_name = "id2label"
    keys_to_ignore_at_inference = ["turn_vectors", "attentions", "slot_vectors", "hidden_states"]

    encoding: str | None = None
    context: str = "past"
    window: int | None = None
    pooling: str = "mean"
    speaker_tokens: int = 0
    speaker_marks: str = "order"
    unit: str = "turn"
    skip_quotes: bool = False
    skip_pasted: bool = False
    longest_answer: int = 0
    marks_shouting: bool = False
    overlap: int = DEFAULT_OVERLAP
    turn_layers: int | None = None
    turn_heads: int = 4
    priority: str | None = None
    weighted_turns: str = "listeners"
    gamma: float = 2.0
    sigma: float = 5.0
    attend_to: str = "all"
    positional_encoding: bool = False
    feed_forward: bool = False
    dropout: float = 0.1
    max_slope: float = 4.0
    min_slope: float = 0.0625
    class_weights: list[float] | None = None
    unsure_below: float = 0.0
    signals: list[str] | None = None
    signal_temperature: float = 1.0
    signal_thresholds: list[float] | None = None
    opposite_signals: list[list[str]] | None = None
    negative_labels: list[str] | None = None
    positive_labels: list[str] | None = None

    def check(self) -> None:
        super().check()
        self._check_layout()
        if self.turn_layers is None:
            self.turn_layers = 0 if self.pooling == "first_token" else 2
        if self.priority is None:
            self.priority = "constant" if self.turn_layers else "none"
        self._check_head()
        self._check_labels()
        self._check_signals()
        if self.signals or self.negative_labels or self.positive_labels:  # added to a checkpoint of format 1
            self.format_version = max(self.format_version, 2)
        if self.skip_pasted or self.longest_answer or self.marks_shouting or self.overlap != DEFAULT_OVERLAP:
            self.format_version = max(self.format_version, 3)

    def summary(self) -> str:
        turns = {"past": "earlier", "future": "later", "both": "earlier and later", "none": "no other"}[self.context]
        return f"TED on {self._encoder_words()}: it labels each turn of a conversation, reading {turns} turns."

    def reset_classifier_calibration(self) -> None:
        super().reset_classifier_calibration()
        self.unsure_below = 0.0

    def reset_calibration(self) -> None:
        super().reset_calibration()
        self.signal_temperature, self.signal_thresholds = 1.0, None

    def forget_target_statistics(self, before: Targets) -> None:
        if list(before.values()) != list(self.id2label.values()):
            self.class_weights = None
        if not {*(self.negative_labels or ()), *(self.positive_labels or ())} <= set(self.id2label.values()):
            self.negative_labels = self.positive_labels = None

    def _check_layout(self) -> None:
        """Fill in the encoding and the window where they were not named, and refuse what cannot be."""
        encoder, obstacle = self.text_config, None  # what stands in the way of the shared encoding
        if self.context in ("future", "none"):
            obstacle = f"context={self.context!r}"
        elif self.pooling == "first_token":
            obstacle = "pooling='first_token'"
        elif not takes_masks(encoder):
            obstacle = f"a {encoder.model_type} encoder (only {', '.join(MASKABLE_FAMILIES)} take its mask)"
            if self.encoding is None:
                warnings.warn(f"Using the slower encoding='per_turn': 'shared' cannot run on {obstacle}.", stacklevel=1)
        if self.encoding is None:
            self.encoding = "per_turn" if obstacle else "shared"
        if self.window is None:
            self.window = min(DEFAULT_WINDOW, position_limit(encoder))

        for name, choices in CHOICES.items():
            require_choice(name, getattr(self, name), choices)
        require_number("window", self.window, MIN_WINDOW, position_limit(encoder), whole=True)
        require_number("speaker_tokens", self.speaker_tokens, 0, whole=True)
        for name in ("longest_answer", "overlap"):
            require_number(name, getattr(self, name), 0, whole=True)
        if self.longest_answer and self.speaker_marks != "side":
            raise InputError("longest_answer shortens the agent's turns, so it needs speaker_marks='side'.")
        if self.speaker_marks == "side":
            require_choice("speaker_tokens", self.speaker_tokens, (0, len(SIDES)))
            self.speaker_tokens = len(SIDES)
        if self.encoding == "shared" and obstacle:
            raise InputError(f"encoding='shared' is not possible with {obstacle}. Use encoding='per_turn'.")
        if self.unit == "sentence" and self.encoding != "shared":
            raise InputError("unit='sentence' reads a conversation in one pass, so it needs encoding='shared'.")

    def _check_head(self) -> None:
        require_choice("priority", self.priority, PRIORITIES)
        require_choice("weighted_turns", self.weighted_turns, TURN_SETS)
        require_choice("attend_to", self.attend_to, TURN_SETS)
        require_number("turn_layers", self.turn_layers, 0, whole=True)
        require_number("turn_heads", self.turn_heads, 1, whole=True)
        require_number("dropout", self.dropout, 0, 1)
        require_number("unsure_below", self.unsure_below, 0, 1)
        for name in ("gamma", "sigma", "max_slope", "min_slope"):
            require_number(name, getattr(self, name), 1e-6)
        if self.turn_layers and self.pooling == "first_token":
            raise InputError("pooling='first_token' gives one vector a row, so there are no turns for turn_layers.")
        if self.turn_layers and self.text_config.hidden_size % self.turn_heads:
            raise InputError(
                f"turn_heads={self.turn_heads} does not divide the encoder's width of {self.text_config.hidden_size}."
            )
        off = {"priority": "none", "attend_to": "all", "positional_encoding": False, "feed_forward": False}
        for name, value in off.items():
            if not self.turn_layers and getattr(self, name) != value:
                raise InputError(f"{name}={getattr(self, name)!r} acts on the turn attention, but turn_layers is 0.")

    def _check_labels(self) -> None:
        self.id2label: dict[int, str] = dict(sorted((int(number), label) for number, label in self.id2label.items()))
        self.label2id = {label: number for number, label in self.id2label.items()}
        if len(self.label2id) != len(self.id2label) or list(self.id2label) != list(range(len(self.id2label))):
            raise InputError(f"Labels must differ and be numbered from 0, but they are {self.id2label}.")
        weights = self.class_weights
        if weights is not None and (not isinstance(weights, list | tuple) or len(weights) != len(self.id2label)):
            raise InputError(f"class_weights needs one number for each of the {len(self.id2label)} labels.")
        moody = [*(self.negative_labels or ()), *(self.positive_labels or ())]
        if len(set(moody) & self.label2id.keys()) != len(moody):
            raise InputError(
                f"negative_labels and positive_labels name {moody}. Give lists of the model's labels "
                f"({', '.join(self.label2id)}), each label at most once."
            )

    def _check_signals(self) -> None:
        names = self.signals or []
        words = isinstance(names, list | tuple) and all(isinstance(x, str) and x.split() == [x] for x in names)
        if not words or not len(set(names)) == len(names) <= MAX_SIGNALS:
            raise InputError(f"signals={names!r} is not possible. Give at most {MAX_SIGNALS} different single words.")
        if not all(isinstance(pair, list | tuple) and len(set(pair)) == 2 for pair in self.opposite_signals or ()):
            raise InputError(f"opposite_signals={self.opposite_signals!r} is not possible. Give pairs of signals.")
        require_number("signal_temperature", self.signal_temperature, 1e-3)
        if self.signal_thresholds is not None and len(self.signal_thresholds) != len(names):
            raise InputError(f"signal_thresholds needs one number for each of the {len(names)} signals.")
        for threshold in self.signal_thresholds or ():
            require_number("signal_thresholds", threshold, 0, 1)

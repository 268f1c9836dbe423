"""The `conversation-emotion` pipeline."""

from .conversation import ConversationInput
from .layout import Layout
from .pipeline_base import ConversationPipeline
from .predictor_emotion import EmotionPredictor, LiveConversation


class ConversationEmotionPipeline(ConversationPipeline):
    """Gives each turn `{"index", "speaker", "label", "score", "unsure"}`.

    With `top_k=None` a turn also has `scores`, every label's probability; with `top_k=3`, the highest three. A model
    whose config has them adds `mood`, `signals` and, beside `scores`, `signal_scores`. A turn whose end did not fit
    has `truncated`. `output_turn_vectors=True` adds each turn's `vector`.

    >>> import hf_ted
    >>> emotion = hf_ted.load(starter="general")
    >>> [turn["label"] for turn in emotion([("user", "I hate this!"), ("assistant", "It comes on Monday.")])]
    ['anger', 'neutral']
    >>> emotion.live(["It comes on Monday."]).add("That is wonderful!")["label"]
    'joy'
    """

    predictor: EmotionPredictor
    predictor_class = EmotionPredictor

    def _check_tokenizer(self) -> None:
        super()._check_tokenizer()
        # Checked here, so that the model need not read the layout back from the device.
        Layout.of(self.model.config).require_same(Layout.of(self.tokenizer))

    def live(self, turns: ConversationInput = ()) -> LiveConversation:
        """A conversation to which turns are added as they come, beginning with `turns`."""
        return self.predictor.live(turns)

"""The `dialogue-quality` pipeline."""

from typing import Any

import torch

from .conversation import ConversationInput
from .errors import InputError
from .layout import Layout
from .live_quality import LiveQuality
from .pipeline_base import ConversationPipeline
from .predictor_quality import QualityPredictor
from .sentence_rows import context_layout
from .sides import Customer


class DialogueQualityPipeline(ConversationPipeline):
    """Gives each conversation `{criterion: {"score", "distribution"}}`, and one with no turns `{}`. A criterion
    with classes also has `label`, whose probability is the score.

    `customer=` names the customer where role names do not. `output_attentions=True` adds `"attention"`: for each
    turn its side, weight and sentences, and for each sentence its text, weight and the `index` of its message.

    >>> from hf_ted import HanForDialogueQuality, HanTokenizer
    >>> name = "sentence-transformers/all-MiniLM-L6-v2"
    >>> model = HanForDialogueQuality.from_encoder(name, criteria={"csat": [1, 2, 3]})  # still to be trained
    >>> quality = DialogueQualityPipeline(model, HanTokenizer.from_encoder(name))
    >>> list(quality([("user", "It broke."), ("assistant", "Sorry.")])["csat"]["distribution"])
    ['1', '2', '3']
    """

    predictor: QualityPredictor
    predictor_class = QualityPredictor

    def live(self, turns: ConversationInput = (), *, customer: Customer = None, emotion: Any = None) -> LiveQuality:
        """A conversation to which messages are added as they come, beginning with `turns`.

        Args:
            emotion: An emotion pipeline that is to follow it too. Where both have one encoder, they share its pass.
        """
        if emotion is not None and getattr(emotion, "task", None) != "conversation-emotion":
            raise InputError("`emotion=` takes a conversation-emotion pipeline, such as `hf_ted.load()`.")
        return LiveQuality(
            self.predictor, turns, customer, emotion, emotion is not None and self.shares_encoder(emotion)
        )

    def shares_encoder(self, emotion: Any) -> bool:
        """Whether this model would compute the very sentence vectors that the emotion pipeline's does."""
        ted, han = emotion.model.config, self.model.config
        same_rows = han.context == "past" and Layout.of(ted) == context_layout(han.window, han)
        if not same_rows or (ted.max_slope, ted.min_slope) != (han.max_slope, han.min_slope):
            return False
        if emotion.model.encoder is self.model.encoder:  # `analyze` asks again at every change of language
            return True
        ours, theirs = self.model.encoder.state_dict(), emotion.model.encoder.state_dict()
        return ours.keys() == theirs.keys() and all(torch.equal(x, theirs[key].to(x.device)) for key, x in ours.items())

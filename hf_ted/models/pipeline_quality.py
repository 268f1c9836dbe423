"""The `dialogue-quality` pipeline."""

from .pipeline_base import ConversationPipeline
from .predictor_quality import QualityPredictor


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

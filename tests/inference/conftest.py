import pytest

from hf_ted import HanForDialogueQuality, HanTokenizer
from hf_ted.inference.registration import KINDS
from tests import tiny
from tests.models.test_signals import SETTINGS


@pytest.fixture(scope="session")
def both(encoder):
    """A TED and a HAN on one encoder, as a starter has them."""
    emotion = tiny.ted(encoder, **SETTINGS | {"window": 64})
    sizes = {"recurrent_size": 6, "attention_size": 5, "initializer_range": 0.5, "trained": True}
    han = HanForDialogueQuality.from_ted(
        emotion.model,
        {"csat": [1, 2, 3], "solved": [0, 1], "ending": ["solved", "refused", "handed_on", "broke_off"]},
        **sizes,
    )
    return emotion, KINDS["han"].pipeline(han, HanTokenizer.from_ted(emotion.tokenizer), device="cpu")

"""A HAN that reads its sentences with a TED's encoder."""

import pytest
import torch

import hf_ted
from hf_ted import HanForDialogueQuality, HanTokenizer, InputError
from hf_ted.inference.joint import predict_both, shares_encoder
from hf_ted.inference.registration import KINDS
from tests import tiny
from tests.models.test_signals import CHAT, SETTINGS
from tests.models.test_standalone import assert_same

CHATS = [
    {"turns": CHAT, "customer": ["customer"]},
    {"turns": [], "customer": ["customer"]},
    {"turns": [{"speaker": "customer", "text": "awful😡 [SPK1]\n> great"}]},
    {"turns": tiny.conversation(30)},
]


@pytest.fixture(scope="module", params=["bert", "xlm-roberta"])
def pair(encoders, request):
    emotion = tiny.ted(encoders(request.param), **SETTINGS)
    sizes = {"recurrent_size": 6, "attention_size": 5, "initializer_range": 0.5, "trained": True}
    han = HanForDialogueQuality.from_ted(emotion.model, {"csat": [1, 2, 3]}, **sizes)
    return emotion, KINDS["han"].pipeline(han, HanTokenizer.from_ted(emotion.tokenizer), device="cpu")


def test_one_pass_gives_what_each_pipeline_gives_alone(pair, monkeypatch):
    emotion, quality = pair
    apart = list(zip(emotion(CHATS, top_k=None), quality(CHATS), strict=True))
    monkeypatch.setattr(quality.model, "encode_rows", None)
    for (turns, scores), (own_turns, own_scores) in zip(predict_both(emotion, quality, CHATS), apart, strict=True):
        tiny.assert_close(tiny.probabilities(turns), tiny.probabilities(own_turns))
        tiny.assert_close(tiny.distribution(scores), tiny.distribution(own_scores))
    assert list(predict_both(emotion, quality, [])) == []


def test_the_models_forward_agrees_with_its_pipeline(pair):
    quality = pair[1]
    logits = quality.model(**quality.tokenizer.encode_conversations(CHATS, return_tensors="pt")).logits
    for row, result in zip(logits, quality(CHATS), strict=True):
        if result:
            tiny.assert_close(row[0].softmax(-1), tiny.distribution(result))


def test_a_saved_one_answers_alike_and_shares_until_its_encoder_changes(pair, tmp_path):
    emotion, quality = pair
    quality.save_pretrained(tmp_path)
    saved = hf_ted.load(tmp_path)
    assert_same(quality(CHATS), saved(CHATS))
    assert shares_encoder(emotion, saved)
    with torch.no_grad():
        saved.model.encoder.embeddings.LayerNorm.bias += 0.01
    assert not shares_encoder(emotion, saved)


def test_only_a_ted_with_sentences_and_sides_can_be_shared(encoder):
    with pytest.raises(InputError, match="unit='sentence'"):
        HanForDialogueQuality.from_ted(tiny.ted(encoder).model, {"csat": [1, 2]})
    with pytest.raises(InputError, match="from_ted"):
        HanForDialogueQuality.from_encoder(encoder, {"csat": [1, 2]}, context="past")

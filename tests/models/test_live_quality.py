"""HAN's scores for a running chat."""

import copy

import pytest

from hf_ted import InputError
from tests import tiny
from tests.models.test_signals import CHAT, SETTINGS
from tests.models.test_standalone import assert_same

TOOL = {"role": "tool", "content": "{}"}
NAMED = [TOOL, *tiny.conversation(12), TOOL, *CHAT[:2], CHAT[3]]
UNNAMED = [{"speaker": "Ann", "text": "hi. okay"}, *tiny.conversation(4, speakers=["Bo", "Ann"]), *NAMED[:4]]
pytestmark = pytest.mark.filterwarnings("ignore:The speakers' names")


@pytest.fixture
def emotion(encoder):
    return tiny.ted(encoder, **SETTINGS)


def count_tokens(encoder):
    """A list that gains the number of tokens of each pass."""
    passes = []
    encoder.encoder.layer[0].register_forward_hook(lambda _, inputs, __: passes.append(inputs[0].shape[:2].numel()))
    return passes


@pytest.mark.parametrize("messages", [NAMED, UNNAMED], ids=["named", "guessed sides"])
@pytest.mark.parametrize("kind", ["alone", "bl_lstm", "in context", "shared", "beside another encoder"])
def test_the_scores_so_far_are_those_of_the_whole(encoder, emotion, kind, messages):
    quality = tiny.han_on(emotion)
    if kind not in ("in context", "shared"):
        quality = tiny.han(encoder, system="bl_lstm" if kind == "bl_lstm" else "han")
    follows = kind in ("shared", "beside another encoder")
    chat = quality.live(messages[:1], emotion=emotion if follows else None)
    assert_same(quality(messages[:1]), chat.extend([]))
    for count, message in enumerate(messages[1:], 2):
        assert_same(quality(messages[:count]), chat.add(message))
    assert_same(emotion(messages) if follows else [], chat.emotions)


def test_one_encoder_reads_each_token_once_for_both(emotion):
    quality, passes = tiny.han_on(emotion), count_tokens(emotion.model.encoder)
    counts = []
    for chat in (emotion.live(), quality.live(), quality.live(emotion=emotion)):
        passes.clear()
        for message in NAMED[:13]:
            chat.add(message)
        counts.append(list(passes))
    assert counts[0] == counts[1] == counts[2] and len(counts[0]) == 12


def test_a_bad_message_adds_nothing_and_a_copy_goes_on_alone(emotion):
    quality = tiny.han_on(emotion)
    chat = quality.live(UNNAMED[:3], customer="Bo", emotion=emotion)
    with pytest.raises(InputError, match="Cannot add this turn"):
        chat.extend(["hi", {"body": "bye"}])
    twin = copy.deepcopy(chat)
    expected = quality(UNNAMED[:4], customer="Bo", output_attentions=True)
    for each in (chat, twin):
        assert_same(expected, each.add(UNNAMED[3], output_attentions=True))
        assert len(each.emotions) == 4
    with pytest.raises(InputError, match="takes a conversation-emotion pipeline"):
        quality.live(emotion=emotion.live())

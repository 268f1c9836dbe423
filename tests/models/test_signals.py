"""Signals, mood, sides and sentences as the unit."""

import numpy as np
import pytest
import torch

import hf_ted
from hf_ted import InputError
from hf_ted.models.results import Describer
from tests import tiny

SIGNALS = ["stuck", "done"]
SETTINGS = {
    "signals": SIGNALS,
    "unit": "sentence",
    "speaker_marks": "side",
    "skip_quotes": True,
    "negative_labels": ["anger"],
    "positive_labels": ["joy"],
    "window": 32,
}
CHAT = [
    {"speaker": "agent", "text": "hello there. hi!"},
    {"speaker": "customer", "text": "my order is late. awful. the box came today. " * 4},
    {"speaker": "Sam", "text": ""},
    {"speaker": "customer", "text": "okay " * 70},
]


@pytest.fixture(scope="module")
def pipe(encoder):
    return tiny.ted(encoder, **SETTINGS)


def test_a_model_without_them_answers_with_the_released_keys(encoder):
    assert list(tiny.ted(encoder)(["hi"])[0]) == ["index", "speaker", "label", "score", "unsure"]


def test_mood_and_signals_follow_from_the_scores(pipe):
    for turn in pipe(CHAT, top_k=None):
        assert turn["mood"] == pytest.approx(turn["scores"]["joy"] - turn["scores"]["anger"])
        assert turn["signals"] == [name for name in SIGNALS if turn["signal_scores"][name] >= 0.5]
    assert "signal_scores" not in pipe(CHAT)[0]


def test_a_turn_answers_with_its_most_telling_sentence_and_any_sentences_signal(pipe):
    sentences = ["hello there.", "my order is late.", "awful!", "great.", "bye."]
    apart = pipe([{"speaker": "customer", "text": text} for text in sentences], top_k=None)
    (whole,) = pipe([{"speaker": "customer", "text": " ".join(sentences)}], top_k=None)
    telling = max(apart, key=lambda turn: 2.5 * turn["scores"]["anger"] + turn["scores"]["joy"])
    assert whole["scores"] == pytest.approx(telling["scores"])
    assert whole["signal_scores"] == pytest.approx(
        {x: max(turn["signal_scores"][x] for turn in apart) for x in SIGNALS}
    )


def test_the_surer_of_two_very_sure_sentences_answers_in_either_order(encoder):
    describe = Describer(tiny.ted(encoder).model.config)
    logits = np.float32([[0, 20, 0], [25, 0, 0]])  # anger, joy, neutral; float32 rounds both tops to 1
    for slots in (logits, logits[::-1]):
        assert describe.labels[describe.pool(describe.probabilities(slots)).argmax()] == "anger"


def test_a_long_turn_is_read_whole(pipe):
    rows = pipe.tokenizer.encode_conversations([["okay " * 200 + "awful"]])
    assert pipe.tokenizer.convert_tokens_to_ids("awful") in rows.input_ids[-1]
    assert max(map(len, rows.input_ids)) <= 32


def test_live_agrees_with_the_whole_conversation(pipe):
    chat = pipe.live()
    for turn, expected in zip(CHAT, pipe(CHAT, top_k=None), strict=True):
        result = chat.add(turn, top_k=None)
        assert result["scores"] == pytest.approx(expected["scores"], abs=2e-5)
        assert result["signal_scores"] == pytest.approx(expected["signal_scores"], abs=2e-5)


def test_the_side_comes_from_the_role_or_the_records_list(pipe):
    def marks(conversation):
        tokens = pipe.tokenizer.convert_ids_to_tokens(pipe.tokenizer.encode_conversations([conversation]).input_ids[0])
        return [token for token in tokens if token.startswith("[SPK")]

    turns = [{"speaker": name, "text": "hi"} for name in ("assistant", "user", "Sam")]
    assert marks(turns) == ["[SPK1]", "[SPK0]", "[SPK2]"]
    assert marks({"turns": turns, "customer": ["sam"]}) == ["[SPK1]", "[SPK1]", "[SPK0]"]


def test_a_turns_targets_teach_the_sentence_that_earns_them(encoder):
    pipe = tiny.ted(encoder, **SETTINGS)
    examples = [
        [{"text": "okay. awful. okay.", "label": "anger", "signals": ["stuck"]}],
        [{"text": "awful. okay.", "label": "anger", "signals": ["stuck"]}],
        [{"text": "okay. okay. okay.", "label": "neutral", "signals": []}],
        [{"text": "great.", "label": "joy"}],
    ]
    rows = pipe.tokenizer.encode_conversations(
        examples, label2id=pipe.model.config.label2id, signals=SIGNALS, return_tensors="pt"
    )
    assert rows["signal_bits"].tolist() == [[-100, -100, 1], [-100, 1, -100], [-100, -100, 0], [-100] * 3]
    optimizer = torch.optim.Adam(pipe.model.parameters(), 1e-2)
    for _ in range(60):
        optimizer.zero_grad()
        pipe.model(**rows).loss.backward()
        optimizer.step()
    answers = [(turn["label"], turn["signals"]) for (turn,) in pipe(examples[:3])]
    assert answers == [("anger", ["stuck"]), ("anger", ["stuck"]), ("neutral", [])]


def test_the_settings_survive_saving(pipe, tmp_path):
    pipe.save_pretrained(tmp_path)
    chat = [*CHAT, {"speaker": "customer", "text": "awful😡\n> great"}]
    assert hf_ted.load(tmp_path)(chat, top_k=None) == pipe(chat, top_k=None)


def test_an_unknown_signal_is_named(pipe):
    with pytest.raises(InputError, match="lost.*stuck, done"):
        pipe.tokenizer.encode_conversations([[{"text": "hi", "signals": ["lost"]}]], signals=SIGNALS)


def test_an_emoji_counts_and_hides_no_word(pipe):
    assert pipe.tokenizer.text_to_ids(["awful😡😡"]) == pipe.tokenizer.text_to_ids(["awful pouting face"])

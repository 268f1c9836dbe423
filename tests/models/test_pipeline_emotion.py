from itertools import count, islice

import pytest
import torch
from datasets import Dataset
from transformers.pipelines.pt_utils import KeyDataset

from hf_ted import InputError
from tests.tiny import FAMILIES, LABELS, assert_close, conversation, probabilities, scores, ted

MESSAGES = [
    {"role": "system", "content": "be kind"},
    {"role": "user", "content": [{"type": "text", "text": "my box"}, {"type": "image_url", "image_url": {}}]},
    {"role": "assistant", "content": None, "tool_calls": [{}]},
    {"role": "tool", "content": "{}"},
    {"type": "function_call", "name": "track"},
    {"role": "assistant", "content": "is late"},
]


@pytest.fixture(scope="module")
def pipe(encoder):
    return ted(encoder)


@pytest.mark.parametrize("settings", [{}, {"context": "both"}, {"encoding": "per_turn", "window": 24}])
@pytest.mark.filterwarnings("ignore:A turn is longer")
def test_every_turn_gets_one_result(encoder, settings):
    pipe = ted(encoder, speaker_tokens=2, **settings)
    for turns in (
        ["hi"],
        conversation(4, speakers=["Ann"]),
        [{"text": "hi"}, {"text": "bye", "speaker": None}],
        conversation(30, speakers="abcdefgh"),
        ["", "hi", "  "],
        ["hi", "late " * 5000, "bye"],
        conversation(2000),
    ):
        results = pipe(turns)
        assert [result["index"] for result in results] == list(range(len(turns)))
        assert all(result["label"] in LABELS and 1 / 3 <= result["score"] <= 1 for result in results)


def test_a_cut_turn_is_announced(pipe):
    with pytest.warns(UserWarning, match="cut to its first 510 tokens"):
        pipe(["late " * 511])


def test_empty_conversations_give_empty_lists(pipe):
    assert pipe([]) == []
    assert [len(results) for results in pipe([[], ["hi"], MESSAGES[:1]])] == [0, 1, 0]
    assert list(pipe(iter([]))) == []


def test_all_forms_of_a_conversation_agree(pipe):
    expected = scores(pipe, ["my box", "is late"])
    turns = [{"speaker": "Ann", "text": "my box"}, {"speaker": "Bo", "text": "is late"}]
    for form in (turns, {"turns": turns}, [{"text": turn["text"]} for turn in turns], MESSAGES, {"messages": MESSAGES}):
        assert_close(scores(pipe, form), expected)
    assert [(result["index"], result["speaker"]) for result in pipe(MESSAGES)] == [(1, "user"), (5, "assistant")]


def test_all_forms_of_many_conversations_agree_in_order(pipe):
    many = [conversation(length, seed=length) for length in (5, 1, 9)]
    dataset, expected = Dataset.from_dict({"turns": many}), [scores(pipe, turns) for turns in many]
    for form in (many, iter(many), dataset["turns"], dataset, KeyDataset(dataset, "turns")):
        assert_close([probabilities(results) for results in pipe(form, top_k=None)], expected)


def test_an_endless_stream_is_answered_as_it_goes(pipe):
    numbers = count(1)
    results = pipe(["hi"] * (number % 3 + 1) for number in numbers)
    assert [len(turns) for turns in islice(results, 4)] == [2, 3, 1, 2]
    assert next(numbers) < 20


def test_only_the_pipeline_applies_the_temperature_and_the_threshold(encoder):
    pipe, turns = ted(encoder, temperature=3.0, unsure_below=0.45), conversation(12)
    logits = pipe.model(**pipe.tokenizer.encode_conversations([turns], return_tensors="pt")).logits[0].detach()
    assert_close(scores(pipe, turns), (logits / 3).softmax(-1))
    results = pipe(turns, top_k=2)
    assert [result["unsure"] for result in results] == [result["score"] < 0.45 for result in results]
    assert all(len(result["scores"]) == 2 and next(iter(result["scores"])) == result["label"] for result in results)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ("hello", "list of turns"),
        (["hi", 5], "turn 1.*5"),
        (["hi", None], "turn 1.*None"),
        ([{"speaker": "a", "utterance": "hi"}], "no `text`.*utterance"),
        ([{"speaker": "a", "text": None}], "text is None"),
        ([{"text": 7}], "not a string"),
        ([{"role": "user", "message": "hi"}], "no `content`"),
        ([{"role": "user", "content": {"a": 1}}], "content"),
        ([["hi"], "bye"], "list of turns"),
    ],
)
def test_a_wrong_shape_is_named(pipe, given, named):
    with pytest.raises(InputError, match=named):
        pipe(given)


def test_a_misspelt_option_is_named(pipe):
    with pytest.raises(InputError, match="topk"):
        pipe(["hi"], topk=None)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("settings", [{"positional_encoding": True, "speaker_tokens": 2}, {"encoding": "per_turn"}])
@pytest.mark.filterwarnings("ignore:A turn is longer")
def test_live_answers_equal_the_batch_ones_across_windows(encoders, family, settings):
    pipe = ted(encoders(family), window=32, **settings)
    turns = [*conversation(12, speakers="abc"), "", "late " * 50, *MESSAGES, *conversation(8, seed=1)]
    live, expected = pipe.live(), pipe(turns, top_k=None)
    answers = [answer for turn in turns if (answer := live.add(turn, top_k=None))]
    assert [answer["index"] for answer in answers] == [answer["index"] for answer in expected]
    assert_close(probabilities(answers), probabilities(expected))
    assert_close(probabilities([pipe.live(turns[:-1]).add(turns[-1], top_k=None)]), probabilities(expected[-1:]))


def test_a_live_turn_encodes_only_its_own_tokens(encoder):
    pipe, widths = ted(encoder), []
    pipe.model.get_input_embeddings().register_forward_hook(lambda _, ids, __: widths.append(ids[0].shape[1]))
    live = pipe.live()
    for text in ("hello there", "hi", "my box is late"):
        live.add(text)
    assert widths == [4, 2, 5]


def test_a_refused_live_turn_leaves_the_conversation_as_it_was(pipe):
    live = pipe.live({"id": "7", "turns": ["hi"]})
    with pytest.raises(InputError, match="no `text`"):
        live.add({"speaker": "a"})
    assert_close(probabilities([live.add("bye", top_k=None)]), scores(pipe, ["hi", "bye"])[1:])


def test_a_model_that_reads_the_future_warns_when_used_live(encoder):
    pipe, turns = ted(encoder, context="both", window=32), conversation(15)
    with pytest.warns(UserWarning, match="future turns"):
        live = pipe.live()
    for length, turn in enumerate(turns, start=1):
        assert_close(probabilities([live.add(turn, top_k=None)]), scores(pipe, turns[:length])[-1:])


def test_a_model_in_training_predicts_without_dropout_and_stays_in_training(encoder):
    pipe = ted(encoder, dropout=0.5)
    expected = scores(pipe, ["hi", "bye"])
    pipe.model.train()
    assert torch.equal(scores(pipe, ["hi", "bye"]), expected)
    assert pipe.model.training


@pytest.mark.parametrize("settings", [{}, {"encoding": "per_turn"}, {"unit": "sentence"}])
def test_a_turns_vector_is_what_the_classifier_read(encoder, settings):
    pipe, turns = ted(encoder, window=16, **settings), ["hi. hello there. my box is late.", "", "okay"] * 3
    rows = pipe.tokenizer([turns], return_tensors="pt")
    vectors = pipe.model(**rows, output_turn_vectors=True).turn_vectors
    expected = torch.stack([vectors[rows.turn_index == number].mean(0) for number in range(len(turns))])
    nothing, results = pipe([[], turns], output_turn_vectors=True)
    assert_close(torch.tensor([turn["vector"] for turn in results]), expected)
    assert nothing == [] and "vector" not in pipe(turns)[0]

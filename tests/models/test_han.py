import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import AutoModel

import hf_ted
from hf_ted import InputError
from hf_ted.models.conversation import read_turns
from hf_ted.models.modeling_han import MEANS_SCALE, position_means
from hf_ted.models.sentences import split_sentences
from hf_ted.models.sequences import Sequences
from hf_ted.models.sides import customer_turns
from tests.tiny import FAMILIES, assert_close, conversation, distribution, han

CHAT = [
    {"speaker": "Customer", "text": "Hello there. My box is late!"},
    {"speaker": "Customer", "text": "Awful."},
    {"speaker": "Agent", "text": "Okay."},
    {"speaker": "Customer", "text": "你好。谢谢！"},
]
SENTENCES = [["Hello there.", "My box is late!", "Awful."], ["Okay."], ["你好。", "谢谢！"]]
SYSTEMS = ("han", "han_without_bert", "bl_lstm")
FAMILIES_AND_SYSTEMS = [*((family, "han") for family in FAMILIES), *(("bert", system) for system in SYSTEMS[1:])]


def plain_attention(layer, vectors):
    """Equations 5 and 6 on one sequence."""
    states = layer.gru(torch.stack(vectors))[0]
    scores = [torch.exp(torch.tanh(layer.projection(state)) @ layer.context.weight[0]) for state in states]
    weights = [score / sum(scores) for score in scores]
    return sum(weight * state for weight, state in zip(weights, states, strict=True)), weights


def with_side(turn, customer):
    return torch.cat([torch.zeros_like(turn), turn] if customer else [turn, torch.zeros_like(turn)])


@pytest.mark.parametrize("sender_encoding", [True, False])
@pytest.mark.parametrize("system", SYSTEMS[:2])
@torch.no_grad()
def test_han_agrees_with_a_plain_loop(encoder, system, sender_encoding):
    pipe = han(encoder, system=system, sender_encoding=sender_encoding)
    model, turns, sentence_weights = pipe.model, [], []
    for number, sentences in enumerate(SENTENCES):
        tokens = [torch.tensor([pipe.tokenizer.encode(text)]) for text in sentences]
        embed = (lambda ids: model.encoder(ids).last_hidden_state) if system == "han" else model.word_vectors
        turn, weights = plain_attention(model.hierarchy.sentences, [embed(ids)[0].mean(0) for ids in tokens])
        turns.append(with_side(turn, number != 1) if sender_encoding else turn)
        sentence_weights += weights
    vector, turn_weights = plain_attention(model.hierarchy.turns, turns)

    result = pipe(CHAT, output_attentions=True)
    attention = result.pop("attention")
    assert_close(distribution(result), model.classifier(vector).softmax(-1))
    assert result["csat"]["score"] == pytest.approx(float(distribution(result) @ torch.arange(1.0, 6)))
    assert_close(torch.tensor([turn["weight"] for turn in attention]), torch.stack(turn_weights))
    sentences = [sentence for turn in attention for sentence in turn["sentences"]]
    assert_close(torch.tensor([sentence["weight"] for sentence in sentences]), torch.stack(sentence_weights))
    assert [[sentence["text"] for sentence in turn["sentences"]] for turn in attention] == SENTENCES
    assert [sentence["index"] for sentence in sentences] == [0, 0, 1, 2, 3, 3]
    assert [turn["side"] for turn in attention] == ["customer", "helpdesk", "customer"]


@torch.no_grad()
def test_bl_lstm_agrees_with_a_plain_loop(encoder):
    pipe = han(encoder, system="bl_lstm")
    bags = [[token for text in sentences for token in pipe.tokenizer.encode(text)] for sentences in SENTENCES]
    turns = [with_side(pipe.model.word_vectors(torch.tensor(bag)).sum(0), n != 1) for n, bag in enumerate(bags)]
    states = pipe.model.hierarchy.lstm(torch.stack(turns))[0]
    assert_close(distribution(pipe(CHAT)), pipe.model.classifier(states.sum(0)).softmax(-1))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@torch.no_grad()
def test_sentence_vectors_are_those_of_the_encoders_own_forward(encoders, family, attention):
    pipe = han(encoders(family), attn_implementation=attention)
    sentences = [torch.tensor(pipe.tokenizer.encode("my box is late " * n)) for n in (1, 9, 0, 7, 8)]
    expected = [pipe.model.encoder(ids[None]).last_hidden_state[0].mean(0) for ids in sentences]
    lengths = torch.tensor([len(ids) for ids in sentences])
    assert_close(pipe.model.encode_sentences(torch.cat(sentences), lengths), torch.stack(expected))


@pytest.mark.parametrize(("family", "system"), FAMILIES_AND_SYSTEMS)
def test_a_batch_reads_no_value_back_from_its_device(encoders, family, system):
    """Tensors on the meta device have no values, so whatever would make a GPU wait for the host fails there."""
    pipe = han(encoders(family), system=system)
    rows = pipe.tokenizer.encode_conversations([CHAT, conversation(9), conversation(1)], return_tensors="pt")
    output = pipe.model.to("meta")(**rows, output_attentions=system != "bl_lstm")
    assert (output.logits.device.type, output.logits.shape) == ("meta", (3, 1, 5))


@pytest.mark.parametrize(("family", "system"), FAMILIES_AND_SYSTEMS)
def test_padding_and_neighbours_change_no_score(encoders, family, system):
    pipe = han(encoders(family), system=system)
    many = [CHAT, conversation(1), conversation(30), [{"speaker": "agent", "text": ""}]]
    assert_close([distribution(result) for result in pipe(many)], [distribution(pipe(turns)) for turns in many])


@pytest.mark.filterwarnings("ignore:A sentence is too long")
def test_odd_conversations_get_a_distribution(encoder):
    pipe = han(encoder)
    long_sentence = [{"speaker": "user", "text": "late " * 5000}]
    empty = [{"speaker": "user", "text": ""}, {"speaker": "bot", "text": " "}]
    for turns in (empty, conversation(1), conversation(5, speakers=["agent"]), conversation(1000), long_sentence):
        assert float(distribution(pipe(turns)).sum()) == pytest.approx(1)
    assert pipe([[], CHAT])[0] == {}


def test_criteria_of_different_scales_keep_their_order_through_saving(encoder, tmp_path):
    pipe = han(encoder, {"S": [-2, -1, 0, 1, 2], "A": [0, 0.5, 1]})
    pipe.save_pretrained(tmp_path)
    loaded = hf_ted.load(tmp_path, device="cpu")
    assert loaded(CHAT) == pipe(CHAT)
    assert list(loaded(CHAT)["A"]["distribution"]) == ["0", "0.5", "1"]
    assert not any(weight.requires_grad for weight in loaded.model.encoder.parameters())
    renewed = AutoModel.from_pretrained(tmp_path, criteria={"X": [1, 2, 3, 4], "Y": [1, 2, 3, 4]})
    assert not renewed.config.trained
    assert not torch.allclose(renewed.classifier.weight, pipe.model.classifier.weight)


@pytest.mark.parametrize("loss", ["cross_entropy", "ordinal"])
def test_loss_is_over_the_raters_histogram_and_skips_missing_criteria(encoder, loss):
    pipe = han(encoder, {"S": [1, 2, 3, 4], "A": [0, 1]}, loss=loss)
    records = [{"turns": CHAT, "ratings": {"A": [1, 1, 0, 1]}}, {"turns": CHAT[:1]}]
    rows = pipe.tokenizer.encode_conversations(records, criteria=pipe.model.config.criteria, return_tensors="pt")
    p = torch.tensor(list(pipe(CHAT)["A"]["distribution"].values()))
    entropy = -(0.25 * p[0].log() + 0.75 * p[1].log())
    expected = entropy if loss == "cross_entropy" else 4 * (p[0] - 0.25).abs() + 0.2 * entropy
    assert_close(pipe.model(**rows).loss.detach(), expected)
    assert pipe.model(**{name: values[1:] for name, values in rows.items()}).loss == 0


def test_a_rating_outside_the_scale_names_the_conversation(encoder):
    record = {"id": "c9", "turns": CHAT, "ratings": {"csat": [3, 6]}}
    with pytest.raises(InputError, match="6.*'c9'"):
        han(encoder).tokenizer.encode_conversations([record], criteria={"csat": [1, 2, 3, 4, 5]})
    with pytest.raises(InputError, match="whole records"):
        han(encoder).tokenizer.encode_conversations([CHAT], criteria={"csat": [1, 2, 3, 4, 5]})


@pytest.mark.parametrize("frozen", [True, False])
def test_a_frozen_encoder_has_neither_dropout_nor_gradients(encoder, frozen):
    pipe = han(encoder, freeze_encoder=frozen)
    pipe.model.train()(**pipe.tokenizer.encode_conversations([CHAT], return_tensors="pt")).logits.sum().backward()
    assert pipe.model.encoder.training != frozen
    assert {weight.grad is None for weight in pipe.model.encoder.parameters()} == {frozen}


def test_the_cut_off_gives_exact_zeros_and_never_drops_the_likeliest(encoder):
    dense = distribution(han(encoder)(CHAT))
    assert distribution(han(encoder, min_probability=0.15)(CHAT)).bool().tolist() == (dense >= 0.15).tolist()
    assert distribution(han(encoder, min_probability=1.0)(CHAT))[dense.argmax()] == 1


def test_weights_missing_from_a_checkpoint_are_initialised(encoder, tmp_path):
    han(encoder).save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file({name: w for name, w in weights.items() if name.startswith("encoder.")}, tmp_path / "model.safetensors")
    torch.use_deterministic_algorithms(True)  # fills uninitialised memory with NaN
    try:
        pipe = hf_ted.load(tmp_path, device="cpu")
    finally:
        torch.use_deterministic_algorithms(False)
    with pytest.warns(UserWarning, match="never trained"):
        assert distribution(pipe(CHAT)).isfinite().all()


def sides(speakers, customer=None, **record):
    record["turns"] = [{"speaker": speaker, "text": "hi"} for speaker in speakers]
    return customer_turns(record, read_turns(record), customer)


@pytest.mark.filterwarnings("error")
def test_sides_come_from_the_argument_the_record_or_role_names():
    assert sides(["BOT", "Inbound", "HelpDesk", "End-User"]) == [False, True, False, True]
    assert sides(["agent", "Ann"]) == [False, True]
    assert sides(["Bo", "Ann"], customer="ann") == [False, True]
    assert sides(["user", "Ann"]) == [True, False]
    record = {"customer": ["Ann"], "turns": [{"speaker": "user", "text": "a"}, {"speaker": "Ann", "text": "b"}]}
    assert customer_turns(record, read_turns(record)) == [False, True]


def test_a_guessed_side_is_announced_and_an_absent_customer_is_refused(encoder):
    with pytest.warns(UserWarning, match="first speaker is guessed"):
        assert sides(["Bo", "Ann"]) == [True, False]
    with pytest.raises(InputError, match="Ann.*Bo"):
        sides(["Bo", "Ann"], customer="Cy")
    pipe = han(encoder)
    assert pipe(["hi", "bye"], customer="A") != pipe(["hi", "bye"], customer="B")


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee paid $3.50 at shop.com.", "Really?!", 'He said "no."', "Then left..."],
        ["Order no. 5 came at 3 p.m. today.", "so did I.", "No.", "Fine"],
        ["你好。", "他说“可以！”", "真的吗?", "好"],
    ],
)
def test_sentences_are_split_in_english_and_chinese(sentences):
    assert split_sentences(("" if "你" in sentences[0] else " ").join(sentences)) == sentences


@settings(derandomize=True, deadline=None)
@given(st.text("ab A.!?。！\n\"'1", max_size=40))
def test_splitting_loses_only_white_space(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())


def test_position_means_favour_the_end_of_each_conversation_apart():
    sentences, sides = torch.tensor([[1.0], [1.0], [4.0], [7.0]]), torch.tensor([True, False, True])
    by_turn = Sequences(torch.tensor([[True, True], [True, False], [True, False]]), sentences)
    means = position_means(sentences, by_turn, Sequences(torch.tensor([[True, True], [True, False]]), sides))
    expected = [[2, (1 + 4 + 4 * 9) / 14, (1 + 2**8 + 4 * 3**8) / (1 + 2**8 + 3**8)], [7, 7, 7]]
    assert_close(means, MEANS_SCALE * torch.tensor(expected))

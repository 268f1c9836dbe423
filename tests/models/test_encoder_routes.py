import pytest
import torch

from hf_ted.models.encoder_attention import attention
from hf_ted.models.encoder_routes import EncoderCache
from tests import tiny


def batch_of(emotion):
    """Rows of unlike lengths, and two of the same length."""
    conversations = [tiny.conversation(turns, seed) for turns, seed in ((5, 0), (1, 1), (3, 2), (3, 3))]
    conversations.append([{**turn, "text": turn["text"][::-1]} for turn in conversations[0]])
    conversations.append([{**turn, "text": " ".join(turn["text"].split()[::-1])} for turn in conversations[2]])
    return emotion.tokenizer.encode_conversations(
        conversations, label2id=emotion.model.config.label2id, return_tensors="pt"
    )


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize(("encoding", "context"), [("shared", "past"), ("shared", "both"), ("per_turn", "past")])
def test_loss_and_gradients_are_those_of_the_plain_route(encoders, family, encoding, context):
    emotion = tiny.ted(encoders(family), encoding=encoding, context=context, dropout=0)
    model, batch, shapes = emotion.model.train(), batch_of(emotion), []
    model.encoder.register_forward_hook(lambda _, __, output: shapes.append(output[0].shape[:2]))

    def loss_and_gradients():
        model.zero_grad()
        loss = model(**batch).loss
        loss.backward()
        return {"loss": loss.detach(), **{name: weight.grad.clone() for name, weight in model.named_parameters()}}

    fast = loss_and_gradients()
    model.set_attn_implementation("sdpa")
    tiny.assert_close(fast, loss_and_gradients(), 1e-4)
    assert shapes == [(1, batch["attention_mask"].sum()), batch["input_ids"].shape]


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_the_encoders_attention_dropout_acts_in_training_only(encoders, family):
    emotion = tiny.ted(encoders(family), dropout=0)
    model, batch = emotion.model, batch_of(emotion)
    for name, module in model.encoder.named_modules():
        if name.endswith(("attention.self.dropout", "attention.dropout")):
            module.p = 0.5
    assert torch.equal(model(**batch).logits, model(**batch).logits)
    assert not torch.equal(model.train()(**batch).logits, model(**batch).logits)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_and_scales_up_the_rest(rate):
    torch.manual_seed(0)
    query, key, bias = torch.randn(3, 5, 101, 101), torch.randn(3, 5, 101, 101), torch.randn(3, 1, 101, 101)
    value = torch.eye(101).expand_as(key)  # so that the result is the attention's weights
    plain = torch.nn.functional.scaled_dot_product_attention(query, key, value, bias)
    weights = attention(query, key, value, bias, rate)
    kept = weights != 0
    assert kept.float().mean().item() == pytest.approx(1 - rate, abs=0.005)
    torch.testing.assert_close(weights[kept], plain[kept] / (1 - rate))


def test_attention_that_trains_in_bfloat16_has_the_answers_and_gradients_of_float32():
    torch.manual_seed(0)
    inputs, bias = torch.randn(3, 2, 4, 19, 8, requires_grad=True), torch.randn(2, 4, 19, 19)
    plain = torch.nn.functional.scaled_dot_product_attention(*inputs, bias)
    ours = attention(*inputs.bfloat16(), bias.bfloat16(), 0.0).float()
    torch.testing.assert_close(ours, plain, atol=0.04, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), inputs) for x in (ours, plain)), atol=0.06, rtol=0)


@pytest.mark.parametrize("family", ["roberta", "modernbert"])
@torch.no_grad()
def test_several_chats_go_on_from_their_caches_in_one_pass(encoders, family):
    emotion, widths = tiny.ted(encoders(family)), []
    model, chats = emotion.model, [tiny.conversation(turns, seed=turns) for turns in (22, 2, 5)]
    caches = [EncoderCache() for _ in chats]
    rows = emotion.tokenizer.encode_conversations([chats[0][:6], chats[2][:1]], return_tensors="pt")
    model(**rows, cache=caches[::2])
    known = rows.attention_mask.sum()
    rows = emotion.tokenizer.encode_conversations(chats, return_tensors="pt")
    expected = model(**rows).logits
    model.get_input_embeddings().register_forward_hook(lambda _, ids, __: widths.append(ids[0].numel()))
    tiny.assert_close(model(**rows, cache=caches).logits, expected)
    assert widths == [rows.attention_mask.sum() - known]
    assert all(x.untyped_storage().nbytes() == x.nbytes for cache in caches for x in cache.keys.values())


@pytest.mark.parametrize("family", ["bert", "modernbert"])
@pytest.mark.parametrize("context", ["past", "both"])
@torch.no_grad()
def test_long_rows_are_not_scored_against_their_hidden_future(encoders, monkeypatch, family, context):
    emotion, scores = tiny.ted(encoders(family), context=context), []
    chats = [tiny.conversation(90), tiny.conversation(90), ["late " * 300], ["hi", "late " * 300, "bye"], ["hi"]]
    rows = emotion.tokenizer.encode_conversations(chats, return_tensors="pt")

    def counting(query, key, *others):
        scores.append(len(query) * query.shape[2] * key.shape[2])
        return attention(query, key, *others)

    monkeypatch.setattr("hf_ted.models.encoder_routes.attention", counting)
    logits = emotion.model(**rows).logits
    share = sum(scores) / tiny.SIZES["num_hidden_layers"] / rows.attention_mask.sum(1).square().sum()
    assert share < 0.8 if context == "past" else share == 1
    emotion.model.set_attn_implementation("sdpa")
    tiny.assert_close(logits, emotion.model(**rows).logits)


def test_gradient_checkpointing_still_recomputes_the_layers(encoder):
    emotion, calls = tiny.ted(encoder), []
    emotion.model.train().gradient_checkpointing_enable()
    emotion.model.encoder.encoder.layer[0].intermediate.register_forward_pre_hook(lambda *_: calls.append(1))
    loss = emotion.model(**batch_of(emotion)).loss
    forwards = len(calls)
    loss.backward()
    assert len(calls) == 2 * forwards > 0


def test_an_empty_batch_gives_no_logits(encoder):
    emotion = tiny.ted(encoder)
    assert emotion.model(**emotion.tokenizer.encode_conversations([[]], return_tensors="pt")).logits.shape == (0, 0, 3)


def test_a_hook_on_the_word_embeddings_sees_whole_rows(encoder):
    emotion, shapes = tiny.ted(encoder), []
    emotion.model.get_input_embeddings().register_forward_hook(lambda _, ids, words: shapes.append(words.shape[:2]))
    batch = batch_of(emotion)
    emotion.model(**batch)
    assert shapes == [batch["input_ids"].shape]

import json
import math
from itertools import product

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForSequenceClassification

from hf_ted import InputError, TedConfig, TedForConversationEmotion, TedTokenizer
from tests import tiny
from tests.tiny import FAMILIES, LABELS, assert_close, conversation, scores, ted

SPEAKERS = [0, 1, 1, 2, 0]
TURNS = [
    {"speaker": s, "text": text} for s, text in zip(SPEAKERS, ["hi there", "my box", "", "is late", "bye"], strict=True)
]
IMPLEMENTATIONS = ("eager", "sdpa")


def beta(config, t, c):
    """Equations 8 to 10."""
    same = SPEAKERS[t] == SPEAKERS[c]
    if config.priority == "none" or not {"all": True, "speaker": same, "listeners": not same}[config.weighted_turns]:
        return 1.0
    if config.priority == "constant":
        return config.gamma
    return 1 + config.gamma * math.exp(-((t - c) ** 2) / (2 * config.sigma**2))


def is_visible(config, t, c):
    same = SPEAKERS[t] == SPEAKERS[c]
    allowed = {"all": True, "speaker": same, "listeners": not same}[config.attend_to]
    return t == c or (allowed and (config.context != "past" or t < c))


def plain_head(model, turns, current_of):
    """Equations 4 to 7 and 11 with loops. `turns` maps each turn's number to its vector."""
    config, size = model.config, 16 // model.config.turn_heads
    if config.positional_encoding:
        for slot, t in enumerate(turns):
            waves = [(math.cos if i % 2 else math.sin)(slot / 10000 ** ((i - i % 2) / 16)) for i in range(16)]
            turns[t] = turns[t] + torch.tensor(waves)
    for number, layer in enumerate(model.turn_attention.layers, start=1):
        query, key, value = ({t: f(v) for t, v in turns.items()} for f in (layer.query, layer.key, layer.value))
        updated = {}
        for q in turns:
            c, heads = current_of(q), []
            for j in range(config.turn_heads):
                part = slice(j * size, (j + 1) * size)
                weights = {
                    t: (beta(config, t, c) if number == config.turn_layers else 1)
                    * math.exp(query[q][part] @ key[t][part] / math.sqrt(size))
                    for t in turns
                    if is_visible(config, t, c)
                }
                heads.append(sum(w * value[t][part] for t, w in weights.items()) / sum(weights.values()))
            updated[q] = layer.norm(turns[q] + layer.output(torch.cat(heads)))
            if config.feed_forward:
                updated[q] = layer.feed_forward_norm(updated[q] + layer.feed_forward(updated[q]))
        turns = updated
    return {t: model.classifier(vector) for t, vector in turns.items()}


def plain_encoder(model, ids, turn_of):
    """The stock encoder on one row, with the shared encoding's mask written entry by entry."""
    if model.config.encoding == "per_turn":
        return model.encoder(input_ids=torch.tensor([ids])).last_hidden_state[0]
    mask = torch.zeros(1, 4, len(ids), len(ids))
    for (head, slope), i, j in product(enumerate([4, 1, 1 / 4, 1 / 16]), range(len(ids)), range(len(ids))):
        if model.config.context == "past" and turn_of[j] > turn_of[i]:
            mask[0, head, i, j] = -1e9
        elif i and j:
            mask[0, head, i, j] = -slope * abs(turn_of[i] - turn_of[j])
    return model.encoder(input_ids=torch.tensor([ids]), attention_mask=mask).last_hidden_state[0]


def plain_logits(model, tokenizer):
    config, logits = model.config, []
    for row, ids in enumerate(tokenizer.encode_conversations([TURNS]).input_ids):
        turn = row if config.context in ("future", "none") else 0
        turn_of, members = [-1], {}
        for place, token in enumerate(ids[1:], start=1):
            turn_of.append(turn)
            if token == tokenizer.turn_token_id:
                members.setdefault(turn, [place])
                turn += 1
            elif token not in tokenizer.all_special_ids:
                members.setdefault(turn, []).append(place)
        tokens = plain_encoder(model, ids, turn_of)
        turns = {t: sum(tokens[place] for place in places) / len(places) for t, places in members.items()}  # equation 3
        if config.pooling == "first_token":
            logits.append(model.classifier(tokens[0]))
        elif config.encoding == "shared":
            logits += plain_head(model, turns, lambda query: query).values()
        else:
            logits.append(plain_head(model, turns, lambda _, current=row: current)[row])
    return torch.stack(logits)


def fast_logits(model, tokenizer):
    rows = tokenizer.encode_conversations([TURNS], return_tensors="pt")
    return model(**rows).logits[rows.turn_index >= 0]


FORMS = [("shared", "past"), ("shared", "both"), *product(["per_turn"], ["past", "future", "both", "none"])]


@pytest.mark.parametrize(("encoding", "context"), FORMS)
@pytest.mark.parametrize("feed_forward", [False, True])
@torch.no_grad()
def test_head_agrees_with_a_plain_loop_for_every_combination(encoder, encoding, context, feed_forward):
    pipe = ted(encoder, encoding=encoding, context=context, feed_forward=feed_forward, gamma=3.0, sigma=1.5)
    config, turn_sets = pipe.model.config, ("all", "speaker", "listeners")
    priorities = [("none", "all"), *product(("constant", "normal"), turn_sets)]
    for number, ((priority, whose), attend_to) in enumerate(product(priorities, turn_sets)):
        config.update({"priority": priority, "weighted_turns": whose, "attend_to": attend_to})
        config.positional_encoding = number % 2 == feed_forward  # each combination has it once and lacks it once
        assert_close(fast_logits(pipe.model, pipe.tokenizer), plain_logits(pipe.model, pipe.tokenizer))


@pytest.mark.parametrize(
    "settings",
    [
        {"turn_layers": 0},
        {"turn_layers": 4, "turn_heads": 8},
        {"speaker_tokens": 2},
        {"speaker_tokens": 2, "encoding": "per_turn"},
        {"pooling": "first_token", "context": "both"},
        {"pooling": "first_token", "context": "none"},
    ],
)
@torch.no_grad()
def test_other_structures_agree_with_the_plain_loop(encoders, settings):
    pipe = ted(encoders("roberta"), **settings)
    assert_close(fast_logits(pipe.model, pipe.tokenizer), plain_logits(pipe.model, pipe.tokenizer))


@torch.no_grad()
def test_modernbert_keeps_its_local_window(encoders):
    pipe = ted(encoders("modernbert"), encoding="per_turn", context="both")
    assert_close(fast_logits(pipe.model, pipe.tokenizer), plain_logits(pipe.model, pipe.tokenizer))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("implementation", IMPLEMENTATIONS)
@pytest.mark.parametrize(("encoding", "context"), [("shared", "past"), ("shared", "both"), ("per_turn", "past")])
def test_padding_and_neighbours_change_no_score(encoders, family, implementation, encoding, context):
    pipe = ted(encoders(family), encoding=encoding, context=context, window=48, attn_implementation=implementation)
    assert pipe.model.encoder.config._attn_implementation.endswith(implementation)
    conversations = [conversation(turns, seed=turns) for turns in (1, 25, 3, 8, 2)]
    alone = torch.cat([scores(pipe, turns, batch_size=1) for turns in conversations])
    for batch_size in (None, 3):
        together = pipe(conversations, top_k=None, batch_size=batch_size)
        assert_close(torch.cat([tiny.probabilities(results) for results in together]), alone)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("implementation", IMPLEMENTATIONS)
@pytest.mark.parametrize("encoding", ["shared", "per_turn"])
def test_with_past_context_later_turns_change_nothing_and_earlier_ones_do(encoders, family, implementation, encoding):
    pipe = ted(encoders(family), encoding=encoding, window=32, attn_implementation=implementation)
    turns = conversation(24, speakers="abc")
    whole = scores(pipe, turns)
    for length in range(1, len(turns), 2):
        assert_close(scores(pipe, turns[:length]), whole[:length])
    rows = pipe.tokenizer.encode_conversations([turns]).turn_index
    opens_a_window = next(index for index in rows[2] if index >= 0)
    for turn in (1, opens_a_window):
        changed = [*turns[: turn - 1], {**turns[turn - 1], "text": "bye " * len(turns[turn - 1]["text"].split())}]
        assert (scores(pipe, changed + turns[turn:])[turn] - whole[turn]).abs().max() > 1e-4


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("encoding", ["shared", "per_turn"])
def test_a_batch_reads_no_value_back_from_its_device(encoders, family, encoding):
    """Tensors on the meta device have no values, so whatever would make a GPU wait for the host fails there."""
    pipe = ted(encoders(family), encoding=encoding)
    rows = pipe.tokenizer.encode_conversations([conversation(9), TURNS, ["hi"]], return_tensors="pt")
    batch = {name: values for name, values in rows.items() if name != "layout"}
    logits = pipe.model.to("meta")(**{name: values.to("meta") for name, values in batch.items()}).logits
    assert logits.shape[:2] == rows.turn_index.shape


def test_with_both_contexts_a_later_turn_matters(encoder):
    pipe = ted(encoder, context="both")
    assert (scores(pipe, ["hi", "awful"])[0] - scores(pipe, ["hi", "great"])[0]).abs().max() > 1e-3


def test_turn_vectors_and_attention_come_on_request(encoder):
    pipe = ted(encoder)
    rows = pipe.tokenizer.encode_conversations([TURNS], return_tensors="pt")
    assert list(pipe.model(**rows)) == ["logits"]
    output = pipe.model(**rows, output_turn_vectors=True, output_attentions=True)
    assert_close(pipe.model.classifier(output.turn_vectors), output.logits)
    assert [weights.shape for weights in output.attentions] == [(1, 4, 5, 5)] * 2
    assert_close(output.attentions[1].tril().sum(-1), torch.ones(1, 4, 5))


def test_a_batch_with_no_labelled_turn_gives_zero_loss_and_gradient(encoder):
    pipe = ted(encoder, class_weights=[1.0, 2.0, 3.0])
    rows = pipe.tokenizer([TURNS], labels=[None], return_tensors="pt")
    for count in (None, torch.tensor(0)):
        loss = pipe.model.train()(**rows, num_items_in_batch=count).loss
        loss.backward()
        assert loss == 0
        assert all(not weight.grad.any() for weight in pipe.model.parameters())


@pytest.mark.parametrize("family", FAMILIES)
def test_wrapping_keeps_the_encoder_and_starts_turn_as_the_separator(encoders, family):
    pipe, plain = ted(encoders(family)), AutoModel.from_pretrained(encoders(family))
    table = pipe.model.get_input_embeddings().weight
    assert torch.equal(table[pipe.tokenizer.turn_token_id], table[pipe.tokenizer.sep_token_id])
    ids = torch.tensor([pipe.tokenizer.encode("hello there")])
    assert_close(pipe.model.encoder(ids).last_hidden_state, plain(ids).last_hidden_state)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"encoding": "shared", "context": "future"}, "context='future'"),
        ({"encoding": "shared", "context": "none"}, "context='none'"),
        ({"encoding": "shared", "pooling": "first_token"}, "first_token"),
        ({"pooling": "first_token", "turn_layers": 2}, "turn_layers"),
        ({"turn_layers": 0, "priority": "normal"}, "priority"),
        ({"turn_heads": 5}, "turn_heads"),
        ({"window": 513}, "window"),
        ({"sigma": 0}, "sigma"),
        ({"context": "before"}, "past, future"),
        ({"gama": 3}, "gama"),
    ],
)
def test_impossible_settings_are_refused_by_name(encoders, settings, named):
    with pytest.raises(InputError, match=named):
        ted(encoders("roberta"), **settings)


def test_a_misspelt_or_impossible_setting_is_refused_in_the_config_and_at_load_time(emotion_checkpoint):
    with pytest.raises(InputError, match="Did you mean 'context'"):
        TedConfig(contxt="both")
    with pytest.raises(InputError, match="context='future'"):
        AutoModel.from_pretrained(emotion_checkpoint, context="future")


def test_an_encoder_that_takes_no_mask_gets_per_turn_with_a_message(encoders):
    with pytest.warns(UserWarning, match="per_turn.*electra"):
        pipe = ted(encoders("electra"))
    assert pipe.tokenizer.encoding == "per_turn"
    assert_close(scores(pipe, TURNS), scores(pipe, TURNS, batch_size=1))


def test_a_mismatched_tokenizer_is_never_run(encoder):
    pipe, other = ted(encoder), TedTokenizer.from_encoder(encoder, encoding="per_turn")
    with pytest.raises(InputError, match="encoding='per_turn' where the model has 'shared'"):
        pipe.model(**other.encode_conversations([TURNS], return_tensors="pt"))
    with pytest.raises(InputError, match="does not match"):
        type(pipe)(pipe.model, other)
    assert TedForConversationEmotion.from_encoder(encoder, LABELS, tokenizer=other).config.encoding == "per_turn"


def test_a_plain_encoder_is_refused_and_a_classifiers_encoder_is_taken(encoder, tmp_path):
    for loader in (TedForConversationEmotion, TedTokenizer):
        with pytest.raises(InputError, match="from_encoder"):
            loader.from_pretrained(encoder)
    classifier = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=9)
    classifier.half().save_pretrained(tmp_path)
    model = TedForConversationEmotion.from_encoder(tmp_path, LABELS, tokenizer=TedTokenizer.from_encoder(encoder))
    name = "encoder.layer.1.output.dense.weight"
    assert torch.equal(model.encoder.get_parameter(name), classifier.bert.get_parameter(name).float())


def test_an_untrained_head_warns_until_it_has_had_a_gradient(encoder, tmp_path, recwarn):
    pipe = ted(encoder, trained=False, temperature=2.0)
    pipe.save_pretrained(tmp_path)
    rows = pipe.tokenizer.encode_conversations([TURNS], return_tensors="pt")
    with pytest.warns(UserWarning, match="never trained"):
        AutoModel.from_pretrained(tmp_path)(**rows)
    pipe.model.train()(**rows).logits.sum().backward()
    recwarn.clear()
    pipe(TURNS)
    assert (pipe.model.config.temperature, len(recwarn)) == (2.0, 0)


def test_a_checkpoint_without_its_head_is_initialised_and_warns(encoder, tmp_path):
    ted(encoder).save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file({name: w for name, w in weights.items() if name.startswith("encoder.")}, tmp_path / "model.safetensors")
    model = TedForConversationEmotion.from_pretrained(tmp_path)
    assert not model.config.trained
    assert all(weight.abs().max() < 2 for weight in model.turn_attention.parameters())


@pytest.mark.parametrize("loader", [AutoModel, TedForConversationEmotion])
@pytest.mark.parametrize("labels", [["x", "y", "z"], ["x", "y"]])
def test_new_labels_get_a_new_head_also_when_their_number_is_the_same(emotion_checkpoint, loader, labels):
    old = loader.from_pretrained(emotion_checkpoint, id2label=dict(enumerate(LABELS)))
    assert old.config.trained
    for given in ({"id2label": dict(enumerate(labels))}, {"labels": labels}):
        new = loader.from_pretrained(emotion_checkpoint, **given)
        assert (list(new.config.label2id), new.config.trained, new.config.temperature) == (labels, False, 1.0)
        assert new.classifier.out_features == len(labels)
        assert not torch.allclose(new.classifier.weight[0], old.classifier.weight[0])
        assert torch.equal(new.turn_attention.layers[0].key.weight, old.turn_attention.layers[0].key.weight)


def test_a_newer_format_is_refused(encoder, tmp_path):
    ted(encoder).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps({**config, "format_version": config["format_version"] + 1}))
    with pytest.raises(InputError, match="newer.*Upgrade"):
        AutoModel.from_pretrained(tmp_path)

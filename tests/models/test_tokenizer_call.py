"""`tokenizer(conversations)`, as a user of `Dataset.map` and the Trainer calls it."""

import numpy as np
import pytest
import torch
from datasets import Dataset
from transformers import Trainer, TrainingArguments

from hf_ted import InputError
from tests import tiny

RECORDS = tiny.corpus(7)
TEXTS, SPEAKERS, NAMES = ([[x[key] for x in each["turns"]] for each in RECORDS] for key in ("text", "speaker", "label"))
IDS = [[tiny.LABELS.index(name) for name in names] for names in NAMES]
STARS = [each["ratings"]["csat"][0] for each in RECORDS]
BOTH = pytest.mark.parametrize("build", [tiny.ted, tiny.han])


@BOTH
def test_conversations_become_rows_and_strings_stay_strings(encoder, build):
    tokenizer = build(encoder).tokenizer
    messages = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "hi"}]
    for inputs in ([["hi", "hello"]], messages, [messages], RECORDS, Dataset.from_dict({"dialog": TEXTS})["dialog"]):
        assert tokenizer(inputs, truncation=True).data == tokenizer.encode_conversations(inputs).data
    assert tokenizer.decode(tokenizer("hi").input_ids) == "[CLS] hi [SEP]"
    assert [tokenizer.decode(ids) for ids in tokenizer(["hi", "bye"]).input_ids] == [
        "[CLS] hi [SEP]",
        "[CLS] bye [SEP]",
    ]
    assert len(set(map(len, tokenizer(RECORDS, padding=True).input_ids))) == 1


def test_parallel_columns_give_the_rows_of_whole_turns(encoder):
    pipe = tiny.ted(encoder)
    label2id = pipe.model.config.label2id
    expected = pipe.tokenizer(RECORDS, label2id=label2id).data
    assert pipe.tokenizer(TEXTS, labels=IDS, speakers=SPEAKERS).data == expected
    assert pipe.tokenizer(TEXTS, labels=list(map(np.array, IDS)), speakers=SPEAKERS).data == expected
    assert pipe.tokenizer(TEXTS, labels=NAMES, speakers=SPEAKERS, label2id=label2id).data == expected
    messages = [("system", "Be kind."), ("user", "hi"), ("assistant", "hello"), ("user", "bye")]
    assert pipe.tokenizer(messages, labels=[None, 2, -1, 0]).labels == [[2, -100, 0]]


def test_max_length_shortens_the_rows_and_drops_no_turn(encoder):
    pipe, turns = tiny.ted(encoder), tiny.conversation(30)
    rows = pipe.tokenizer([turns], padding="max_length", truncation=True, max_length=40, return_tensors="pt")
    assert rows.input_ids.shape[1] == 40 and [x.turn for x in pipe.tokenizer.locate_turns(rows)] == list(range(30))
    tight = pipe.tokenizer([turns], max_length=40, return_tensors="pt")
    tiny.assert_close(*(pipe.model(**x).logits[tight.turn_index >= 0] for x in (rows, tight)))
    assert pipe.tokenizer([["hi"]], padding=True, pad_to_multiple_of=8).turn_ids == [[-1, 0, 0, -1, -1, -1, -1, -1]]


@pytest.mark.parametrize("scale", [[1, 2, 3, 4, 5], [0.1, 0.2, 0.3, 0.4, 0.5], list("abcde")])
def test_every_form_of_a_rating_gives_the_same_loss(encoder, scale):
    pipe = tiny.han(encoder, {"csat": scale})
    criteria, values = pipe.model.config.criteria, [scale[star - 1] for star in STARS[:-1]] + [None]
    numbers = [star - 1 for star in STARS[:-1]] + [-1] if scale[0] == "a" else values
    records = [{"turns": x["turns"], "ratings": {"csat": value}} for x, value in zip(RECORDS, values, strict=True)]
    expected = pipe.model(**pipe.tokenizer(records, criteria=criteria, return_tensors="pt")).loss
    for options in (
        {"labels": numbers},
        {"labels": values, "criteria": criteria},
        {"labels": [{"csat": [value, value]} for value in values], "criteria": criteria},
    ):
        rows = pipe.tokenizer(TEXTS, speakers=SPEAKERS, return_tensors="pt", **options)
        assert rows.labels.dtype == torch.float32
        tiny.assert_close(pipe.model(**rows).loss, expected)


def weights_after_a_step(pipe, dataset, folder, size=7, passes=1):
    options = {"per_device_train_batch_size": size, "gradient_accumulation_steps": passes, "optim": "sgd"}
    args = TrainingArguments(folder, max_steps=1, learning_rate=0.1, use_cpu=True, save_strategy="no", **options)
    Trainer(pipe.model, args, train_dataset=dataset, processing_class=pipe.tokenizer).train()
    assert pipe.model.eval().config.trained
    return pipe.model.classifier.weight


@BOTH
def test_the_default_collator_trains_alike_however_the_dataset_was_mapped(encoder, tmp_path, build):
    def pipe():
        return build(encoder, trained=False, dropout=0.0)

    tokenizer = pipe().tokenizer
    turns = [[{"speaker": x["speaker"], "text": x["text"]} for x in each["turns"]] for each in RECORDS]
    data = Dataset.from_dict({"dialog": turns, "label": IDS if build is tiny.ted else STARS})
    batched = data.map(lambda x: tokenizer(x["dialog"], labels=x["label"]), batched=True)
    expected = weights_after_a_step(pipe(), batched, tmp_path)
    tiny.assert_close(weights_after_a_step(pipe(), batched, tmp_path, size=2, passes=4), expected)
    one_by_one = data.map(lambda x: tokenizer(x["dialog"], labels=x["label"]))
    tiny.assert_close(weights_after_a_step(pipe(), one_by_one, tmp_path), expected)
    left_to_the_trainer = data.map(lambda x: tokenizer(x["dialog"]), batched=True)
    if build is tiny.han:
        tiny.assert_close(weights_after_a_step(pipe(), left_to_the_trainer, tmp_path), expected)
    else:
        with pytest.raises(InputError, match="labels=batch"):
            weights_after_a_step(pipe(), left_to_the_trainer, tmp_path)


def test_data_with_no_target_is_refused_with_the_keys_that_it_has(encoder):
    ted, han = tiny.ted(encoder), tiny.han(encoder)
    with pytest.raises(InputError, match="No turn has a `label`.*keys text, emotion"):
        ted.tokenizer([[{"text": "hi", "emotion": "anger"}]], label2id=ted.model.config.label2id)
    with pytest.raises(InputError, match="rated for csat.*keys turns, label"):
        han.tokenizer([{"turns": [("user", "hi")], "label": 3}], criteria=han.model.config.criteria)
    with pytest.raises(InputError, match="ratings are for stars"):
        han.tokenizer([{"turns": [("user", "hi")], "ratings": {"stars": [3]}}], criteria=han.model.config.criteria)


@pytest.mark.parametrize(("build", "labels"), [(tiny.ted, [[None]]), (tiny.han, [None])])
def test_a_batch_left_unlabelled_does_not_pass_for_training(encoder, build, labels):
    pipe = build(encoder, trained=False)
    pipe.model.train()(**pipe.tokenizer([[("user", "hi")]], labels=labels, return_tensors="pt")).loss.backward()
    assert not pipe.model.eval().config.trained


@pytest.mark.parametrize(
    ("build", "inputs", "options", "message"),
    [
        (tiny.ted, ["hi", "bye"], {"labels": [0, 1]}, "batch of plain texts"),
        (tiny.ted, TEXTS, {"labels": NAMES}, "add `label2id="),
        (tiny.ted, TEXTS, {"labels": IDS[1:]}, "6 entries for 7 conversations"),
        (tiny.ted, TEXTS, {"labels": IDS[::-1]}, "each of its 1 turns"),
        (tiny.ted, TEXTS, {"labels": STARS}, "each of its 1 turns"),
        (tiny.ted, TEXTS, {"labels": "emotion"}, "the column itself"),
        (tiny.ted, TEXTS, {"return_offsets_mapping": True}, "this `return_offsets_mapping=`"),
        (tiny.han, RECORDS, {"max_length": 64}, "Leave out `max_length=`"),
        (tiny.han, RECORDS, {"labels": ["good"] * 7}, "Add `criteria="),
        (tiny.han, RECORDS, {"labels": [0] * 7}, r"outside the scale \[1, 2, 3, 4, 5\]"),
        (tiny.han, RECORDS, {"labels": STARS, "criteria": {"a": [1, 2], "b": [1, 2]}}, "which of a, b"),
    ],
)
def test_a_mistake_is_named(encoder, build, inputs, options, message):
    pipe = build(encoder)
    with pytest.raises(InputError, match=message):
        pipe.model(**pipe.tokenizer(inputs, return_tensors="pt", **options))

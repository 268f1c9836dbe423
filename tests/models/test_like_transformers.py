"""What users of transformers, accelerate and PEFT count on in any model."""

import copy
import os
import pickle
import shutil
import stat
from fractions import Fraction

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from transformers import AutoModel, pipeline
from transformers.utils import find_labels

import hf_ted
from hf_ted import InputError, TedForConversationEmotion
from tests import tiny
from tests.models.test_standalone import assert_same

RECORDS = [
    {**record, "turns": [{**turn, "signals": ["stuck"]} for turn in record["turns"]]} for record in tiny.corpus(6)
]
BOTH = pytest.mark.parametrize("build", [tiny.ted, tiny.han])


def rows_for(pipe):
    config = pipe.model.config
    if pipe.task == "dialogue-quality":
        return pipe.tokenizer.encode_conversations(RECORDS, criteria=config.criteria, return_tensors="pt")
    return pipe.tokenizer.encode_conversations(
        RECORDS, label2id=config.label2id, signals=config.signals, return_tensors="pt"
    )


def test_hidden_states_are_the_encoders_and_come_by_argument_or_config(encoder):
    pipe = tiny.ted(encoder, encoding="per_turn")
    rows = pipe.tokenizer.encode_conversations([["hello there"]], return_tensors="pt")
    expected = pipe.model.encoder(rows.input_ids, output_hidden_states=True).hidden_states
    assert len(expected) == 3
    tiny.assert_close(pipe.model(**rows, output_hidden_states=True).hidden_states, expected)
    pipe.model.config.output_hidden_states = True
    tiny.assert_close(pipe.model(**rows).hidden_states, expected)
    assert "hidden_states" not in pipe.model(**rows, output_hidden_states=False)


@BOTH
def test_attentions_also_come_by_config(encoder, tmp_path, build):
    pipe = build(encoder)
    pipe.save_pretrained(tmp_path)
    model = AutoModel.from_pretrained(tmp_path, output_attentions=True, attn_implementation="eager")
    assert model(**rows_for(pipe)).keys() & {"attentions", "turn_attention"}


def test_what_is_not_supported_is_refused_by_name(encoder):
    pipe = tiny.han(encoder)
    with pytest.raises(InputError, match="output_hidden_states"):
        pipe.model(**rows_for(pipe), output_hidden_states=True)
    with pytest.raises(InputError, match="num_workers=4"):
        pipe(RECORDS, num_workers=4)
    with pytest.raises(InputError, match="num_workers=4"):
        hf_ted.DialogueQualityPipeline(pipe.model, pipe.tokenizer, num_workers=4)


@BOTH
@pytest.mark.parametrize("ending", ["eval", "save"])
def test_no_pass_changes_the_config_but_training_is_on_record_afterwards(encoder, tmp_path, build, ending):
    pipe = build(encoder, trained=False, temperature=2.0)
    before = pipe.model.config.to_dict()
    pipe.model.train()(**rows_for(pipe)).loss.backward()
    assert pipe.model.config.to_dict() == before
    pipe.model.eval() if ending == "eval" else pipe.model.save_pretrained(tmp_path)
    assert (pipe.model.config.trained, pipe.model.config.temperature) == (True, 2.0)


@pytest.mark.parametrize(
    ("build", "settings"),
    [
        (tiny.ted, {"unsure_below": 0.9, "signals": ["stuck"], "signal_temperature": 3.0, "signal_thresholds": [0.01]}),
        (tiny.han, {"criteria": {"csat": range(1, 6), "end": ["a", "b"]}, "class_thresholds": {"end": 0.7}}),
    ],
)
def test_a_step_at_a_rate_of_zero_changes_no_answer(encoder, tmp_path, build, settings):
    pipe = build(encoder, temperature=2.0, **settings)
    before = pipe(RECORDS), pipe.model.config.to_dict()
    pipe.model.train()(**rows_for(pipe)).loss.backward()
    assert (pipe(RECORDS), pipe.model.eval().config.to_dict()) == before


def test_new_labels_reset_their_own_calibration_and_keep_that_of_the_signals(encoder, tmp_path):
    settings = {"temperature": 2.0, "unsure_below": 0.9, "signal_temperature": 3.0, "signal_thresholds": [0.01]}
    tiny.ted(encoder, signals=["stuck"], **settings).save_pretrained(tmp_path)
    config = TedForConversationEmotion.from_pretrained(tmp_path, labels=["calm", "upset"]).config
    assert [getattr(config, name) for name in settings] == [1.0, 0.0, 3.0, [0.01]]


def test_an_encoder_with_only_a_bin_file_opens_unless_that_holds_more_than_weights(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "old")
    weights = load_file(folder / "model.safetensors")
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    for build in (tiny.ted, tiny.han):
        assert build(folder)(RECORDS) == build(encoder)(RECORDS)
    torch.save({**weights, "object": Fraction(1, 2)}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than weights"):
        tiny.ted(folder)


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o027, 0o640)])
@pytest.mark.parametrize("shard_size", ["1GB", "20KB"])
def test_saved_weights_follow_the_umask(encoder, tmp_path, umask, mode, shard_size):
    (tmp_path / "private.safetensors").touch(0o600)
    before = os.umask(umask)
    try:
        tiny.han(encoder).save_pretrained(tmp_path, max_shard_size=shard_size)
    finally:
        os.umask(before)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes.pop("private.safetensors") == 0o600
    assert set(modes.values()) == {mode} and not [name for name in modes if name.startswith(".")]


@BOTH
@pytest.mark.parametrize("dtype", [torch.bfloat16, "bfloat16"])
def test_a_model_loaded_in_bfloat16_predicts_and_saves(encoder, tmp_path, build, dtype):
    build(encoder).save_pretrained(tmp_path / "first")
    pipe = hf_ted.load(tmp_path / "first", dtype=dtype, device="cpu")
    assert (pipe.model.dtype, pipe.precision) == (torch.bfloat16, "bfloat16")
    pipe.save_pretrained(tmp_path / "second")
    assert hf_ted.load(tmp_path / "second", device="cpu")(RECORDS) == pipe(RECORDS)


@pytest.mark.parametrize(
    ("build", "settings"),
    [(tiny.ted, {}), (tiny.han, {}), (tiny.han, {"system": "bl_lstm"})],
    ids=["ted", "han", "lstm"],
)
@pytest.mark.parametrize("kept", [0, -1])
def test_a_device_map_may_offload_any_part(encoder, tmp_path, build, settings, kept):
    pipe = build(encoder, **settings)
    pipe.save_pretrained(tmp_path)
    parts = [name for name, part in pipe.model.named_children() if part.state_dict()]
    places = {name: "cpu" if name == parts[kept] else "disk" for name in parts}
    model = AutoModel.from_pretrained(tmp_path, device_map=places, offload_folder=tmp_path / "offload")
    assert any(weight.is_meta for weight in model.parameters())
    tiny.assert_close(model(**rows_for(pipe)).logits, pipe.model(**rows_for(pipe)).logits)
    assert_same(pipe(RECORDS), type(pipe)(model, pipe.tokenizer)(RECORDS))


def train_adapter(model, rows, folder, **options):
    wrapped = get_peft_model(model, LoraConfig(r=2, target_modules=["query", "value"], **options))
    optimizer = torch.optim.SGD(wrapped.parameters(), lr=0.1)
    for _ in range(2):
        wrapped.train()(**rows).loss.backward()
        optimizer.step()
    wrapped.save_pretrained(folder)
    return wrapped.eval()(**rows)


@pytest.mark.filterwarnings("error:This model's head")
@pytest.mark.parametrize(
    ("build", "settings", "options"),
    [
        (tiny.ted, {"signals": ["stuck"]}, {}),
        (tiny.ted, {"signals": ["stuck"]}, {"task_type": "TOKEN_CLS"}),
        (tiny.ted, {}, {"modules_to_save": ["turn_attention"]}),
        (tiny.han, {"freeze_encoder": False}, {}),
    ],
)
def test_a_stock_adapter_holds_the_whole_head(encoder, tmp_path, build, settings, options):
    pipe = build(encoder, trained=False, **settings)
    rows, start = rows_for(pipe), copy.deepcopy(pipe.model)
    trained = train_adapter(pipe.model, rows, tmp_path, **options)
    saved = {
        name.removeprefix("base_model.model."): x
        for name, x in load_file(tmp_path / "adapter_model.safetensors").items()
    }
    with torch.no_grad():
        for name, weight in start.named_parameters():
            if not name.startswith("encoder."):
                assert name.endswith("bias") or not torch.equal(saved[name], weight), name
                weight.normal_()  # as in another `from_encoder`
    loaded = PeftModel.from_pretrained(start, tmp_path)
    tiny.assert_close(dict(loaded(**rows)), dict(trained))
    merged = loaded.merge_and_unload()
    tiny.assert_close(dict(merged(**rows)), dict(trained), 1e-4)
    assert len(type(pipe)(merged, pipe.tokenizer)(RECORDS)) == len(RECORDS)


@pytest.mark.parametrize("labels", [["neutral", "joy", "anger"], ["fear", *tiny.LABELS]])
def test_an_adapter_for_other_labels_loads(encoder, tmp_path, labels):
    pipe, base, adapter = tiny.ted(encoder), tmp_path / "base", tmp_path / "adapter"
    pipe.save_pretrained(base)
    pipe.model = TedForConversationEmotion.from_pretrained(base, labels=labels)
    rows = rows_for(pipe)
    expected = train_adapter(pipe.model, rows, adapter).logits
    for model in (
        PeftModel.from_pretrained(TedForConversationEmotion.from_pretrained(base, labels=labels), adapter),
        TedForConversationEmotion.from_pretrained(adapter, labels=labels),
        AutoModel.from_pretrained(adapter, id2label=dict(enumerate(labels))),
    ):
        assert (list(model.config.label2id), model.config.trained) == (labels, True)
        tiny.assert_close(model(**rows).logits, expected)


@pytest.mark.parametrize("is_trainable", [False, True])
def test_an_adapter_that_was_stored_without_the_head_loads_as_it_did(encoder, tmp_path, monkeypatch, is_trainable):
    pipe = tiny.ted(encoder)
    rows = rows_for(pipe)
    with monkeypatch.context() as patch:
        patch.setattr("hf_ted.models.modeling_base.put_head_in_adapter", lambda *_: None)
        expected = train_adapter(pipe.model, rows, tmp_path).logits
    loaded = PeftModel.from_pretrained(tiny.ted(encoder).model, tmp_path, is_trainable=is_trainable)
    tiny.assert_close(loaded.eval()(**rows).logits, expected)


def test_a_pipeline_and_a_live_chat_can_be_copied_to_another_worker(encoder):
    pipe, turns = tiny.ted(encoder), ["hi [SEP] there", "bye"]
    chat = pipe.live()
    chat.add(turns[0])
    assert pickle.loads(pickle.dumps(pipe))(turns) == pipe(turns)
    assert copy.deepcopy(chat).add(turns[1]) == chat.add(turns[1])


@pytest.mark.parametrize("model", [TedForConversationEmotion, hf_ted.HanForDialogueQuality])
def test_a_plain_trainer_needs_only_labels_to_evaluate(model):
    """It requires every argument of `forward` with "label" in its name, and drops loss and metrics without one."""
    assert find_labels(model) == ["labels"]


@pytest.mark.parametrize("task", ["conversation-emotion", "dialogue-quality"])
def test_a_pipeline_with_no_model_names_the_starter(task):
    with pytest.raises(InputError, match=rf"hf_ted.load\(task='{task}'\).*`support` starter"):
        pipeline(task)

"""Training and predicting away from the CPU, with no GPU at hand. test_gpu.py does so on a real one."""

import copy

import pytest
import torch
from torch.utils._pytree import tree_map_only

import hf_ted
from hf_ted.inference.joint import predict_both
from hf_ted.training.freezing import freeze_lower_layers
from hf_ted.training.joint.examples import collate, examples_of
from hf_ted.training.joint.model import JointModel
from hf_ted.training.joint.pair import Pair
from tests import tiny
from tests.models.test_like_transformers import RECORDS, rows_for
from tests.models.test_signals import SETTINGS
from tests.models.test_standalone import assert_same
from tests.other_device import other_device

SENTENCES = SETTINGS | {"signals": ["stuck"]}
PIPELINES = {
    "ted": lambda encoder: tiny.ted(encoder, class_weights=[1.0, 2.0, 3.0], positional_encoding=True, dropout=0.0),
    "per_turn": lambda encoder: tiny.ted(encoder, encoding="per_turn", priority="normal", dropout=0.0),
    "sentences": lambda encoder: tiny.ted(encoder, **SENTENCES, dropout=0.0),
    "han": lambda encoder: tiny.han(encoder, loss="ordinal", freeze_encoder=False, dropout=0.0),
    "bl_lstm": lambda encoder: tiny.han(encoder, system="bl_lstm", dropout=0.0),
    "han in context": lambda encoder: tiny.han_on(tiny.ted(encoder, **SENTENCES)),
}


def moved(pipe, device):
    return type(pipe)(pipe.model, pipe.tokenizer, device=device)


def test_the_stand_in_refuses_what_a_gpu_would():
    with other_device() as device:
        there = torch.ones(1, 1, 2, 2, device=device)
        assert (there + there).cpu().sum() == 8
        for mistake, message in (
            (lambda: there + torch.ones(2), "two devices"),
            (lambda: torch.ones(2, dtype=torch.float64).to(device), "float64"),
            (lambda: torch.nn.functional.scaled_dot_product_attention(there, there, there, dropout_p=0.1), "dropout"),
            (there.numpy, "numpy"),
        ):
            with pytest.raises((AssertionError, RuntimeError, TypeError), match=message):
                mistake()


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_a_live_chat_and_calibration_answer_as_on_the_cpu(encoder, name):
    def answers(pipe):
        chat = pipe.live()
        live = [chat.add(turn) for turn in RECORDS[3]["turns"]]
        return [pipe(RECORDS), live, hf_ted.calibrate(pipe.model, pipe.tokenizer, RECORDS)]

    expected, pipe = answers(PIPELINES[name](encoder)), PIPELINES[name](encoder)
    with other_device() as device:
        assert_same(expected, answers(moved(pipe, device)))
        assert pipe.model.device == device


@pytest.mark.parametrize("name", [name for name in PIPELINES if name != "han in context"])
def test_a_step_gives_the_gradients_of_the_cpu(encoder, name):
    def gradients(model, device):
        rows = {name: x.to(device) for name, x in rows_for(pipe).items()}  # as the Trainer does
        count = (rows["labels"] != -100).sum()
        model.to(device).train()(**rows, num_items_in_batch=count).loss.backward()
        return {name: x.grad.cpu() for name, x in model.named_parameters() if x.requires_grad}

    pipe = PIPELINES[name](encoder)
    expected = gradients(copy.deepcopy(pipe.model), "cpu")
    with other_device() as device:
        tiny.assert_close(gradients(pipe.model, device), expected, 1e-4)


def test_both_models_train_and_predict_together_as_on_the_cpu(encoder):
    def results(device):
        emotion = PIPELINES["sentences"](encoder)
        quality = tiny.han_on(emotion)
        answers = list(map(list, predict_both(moved(emotion, device), moved(quality, device), RECORDS)))
        batch = collate(0, examples_of(Pair(emotion.model, quality.model, emotion.tokenizer), RECORDS, ["stuck"]))
        model = JointModel(emotion.model, quality.model).to(device).eval()  # with no dropout
        loss = model(**tree_map_only(torch.Tensor, lambda x: x.to(device), batch))["loss"]
        loss.backward()
        return [answers, loss.item()]

    expected = results("cpu")
    with other_device() as device:
        assert_same(expected, results(device))


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_frozen_layers_train_with_dropout_in_the_config(encoders, family):
    pipe = tiny.ted(encoders(family))
    text_config = pipe.model.config.text_config
    text_config.attention_probs_dropout_prob = text_config.attention_dropout = 0.1
    model = type(pipe.model)(pipe.model.config)
    freeze_lower_layers(model.encoder, 1)
    with other_device() as device:
        model.to(device).train()(**{name: x.to(device) for name, x in rows_for(pipe).items()}).loss.backward()
        assert model.classifier.weight.grad.cpu().any()


@pytest.mark.parametrize("build", [tiny.ted, tiny.han])
def test_a_pipeline_takes_its_device_in_a_process_group(encoder, tmp_path, build):
    pipe = build(encoder)
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        with other_device() as device:
            assert moved(pipe, device).device == pipe.model.device == device
            assert moved(pipe, None).device == device  # where its training has put it
    finally:
        torch.distributed.destroy_process_group()

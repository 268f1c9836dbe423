import pytest
import torch

import hf_ted
from tests import tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
CONVERSATIONS = [tiny.conversation(turns, seed=turns) for turns in (1, 7, 200, 3, 20)]


def all_scores(pipe):
    if pipe.task == "dialogue-quality":
        pipe.model.config.min_probability = 0.0  # a cut-off would turn rounding into a jump
        return torch.cat([tiny.distribution(result) for result in pipe(CONVERSATIONS)])
    return torch.cat([tiny.probabilities(results) for results in pipe(CONVERSATIONS, top_k=None)])


@pytest.mark.parametrize("task", ["emotion", "quality"])
@pytest.mark.parametrize("flags", [[], ["--lora-rank", "2", "--gradient-checkpointing"]])
def test_training_and_prediction_in_bf16_agree_with_the_cpu(cli, corpus_file, encoder, tmp_path, task, flags):
    train = ["train", task, corpus_file, "--encoder", encoder, "--max-steps", 6, "--learning-rate", 1e-3, *flags]
    train += ["--set", "dropout=0", "--set", "temperature=1"]
    cli(*train, "--output-dir", tmp_path / "gpu", "--bf16")
    cli(*train, "--output-dir", tmp_path / "cpu", "--use-cpu")
    assert "bf16" in (tmp_path / "gpu" / "README.md").read_text(encoding="utf-8")
    on_gpu, on_cpu = hf_ted.load(tmp_path / "gpu"), all_scores(hf_ted.load(tmp_path / "gpu", device="cpu"))
    assert (on_gpu.device.type, on_gpu.precision) == ("cuda", "bfloat16")
    tiny.assert_close(all_scores(on_gpu), on_cpu, 0.02)
    tiny.assert_close(all_scores(hf_ted.load(tmp_path / "cpu", device="cpu")), on_cpu, 0.03)


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("encoding", ["shared", "per_turn"])
def test_batches_agree_with_the_cpu_and_never_wait_for_the_host(encoders, family, encoding):
    pipe = tiny.ted(encoders(family), encoding=encoding)
    expected = all_scores(pipe)
    pipe = type(pipe)(pipe.model, pipe.tokenizer, device="cuda", precision="float32")
    tiny.assert_close(all_scores(pipe), expected, 1e-4)
    tiny.assert_close(tiny.probabilities([pipe.live().add(CONVERSATIONS[0][0], top_k=None)]), expected[:1], 1e-4)
    assert_agrees_in_bf16_without_waiting(pipe, expected)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_han_agrees_with_the_cpu_and_never_waits_for_the_host(encoders, family):
    pipe = tiny.han(encoders(family))
    expected = all_scores(pipe)
    pipe = type(pipe)(pipe.model, pipe.tokenizer, device="cuda", precision="float32")
    tiny.assert_close(all_scores(pipe), expected, 1e-3)  # cuDNN's GRU may compute in TF32
    assert_agrees_in_bf16_without_waiting(pipe, expected)


def assert_agrees_in_bf16_without_waiting(pipe, expected):
    pipe.runner.precision = "bfloat16"
    prepared = pipe.preprocess(CONVERSATIONS)
    torch.cuda.set_sync_debug_mode("error")
    try:
        pipe._forward(prepared)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (all_scores(pipe) - expected).abs().mean() < 0.01

import pytest
import torch
from safetensors.torch import load_file

from hf_ted.training import run_folder
from hf_ted.training.emotion import EmotionTask
from tests import tiny


@pytest.fixture
def train(cli, corpus_file, encoder, tmp_path):
    def run(*flags):
        fixed = ("--max-steps", 20, "--learning-rate", 1e-2, "--per-device-train-batch-size", 4, "--use-cpu")
        printed = cli("train", "emotion", corpus_file, "--encoder", encoder, "--output-dir", tmp_path, *fixed, *flags)
        return printed.out, run_folder.read_record(tmp_path)

    return run


@pytest.mark.parametrize("wins", [True, False])
def test_the_mean_of_the_later_steps_is_kept_only_if_dev_prefers_it(train, tmp_path, monkeypatch, wins):
    scores = iter([0.1, 0.5, 0.6 if wins else 0.4])  # steps 10 and 20, then the mean
    monkeypatch.setattr(EmotionTask, "metrics", lambda *_: {"weighted_f1": next(scores, 0.0)})
    printed, record = train("--eval-steps", 10, "--save-steps", 4, "--save-total-limit", 9)
    later = [load_file(tmp_path / f"checkpoint-{step}" / "model.safetensors") for step in (12, 16, 20)]
    mean = {name: torch.stack([weights[name] for weights in later]).mean(0) for name in later[0]}
    tiny.assert_close(load_file(tmp_path / "model.safetensors"), mean if wins else later[-1], 1e-6)
    assert [(each["averaged"], each["kept"]) for each in record["candidates"]] == [
        (False, False),
        (False, not wins),
        (True, wins),
    ]
    assert ("the averaged weights" in printed) == record["recipe"]["averaged_weights"] == wins


@pytest.mark.parametrize("flags", [("--preset", "meld"), ("--lora-rank", 2)])
def test_presets_and_adapters_are_not_averaged(train, flags):
    assert {each["averaged"] for each in train(*flags)[1]["candidates"]} == {False}

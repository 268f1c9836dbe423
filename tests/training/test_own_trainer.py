import pytest
from datasets import Dataset

import hf_ted
from tests import tiny

DEV = [each for each in tiny.corpus() if each["split"] == "validation"]


@pytest.mark.parametrize("task", ["emotion", "quality"])
def test_calibrate_finds_what_train_found_from_records_or_columns(request, task):
    pipe = hf_ted.load(request.getfixturevalue(f"{task}_checkpoint"), device="cpu")
    config, expected = pipe.model.config, pipe.model.config.to_dict()
    columns = Dataset.from_dict(
        {key: [[turn[key] for turn in each["turns"]] for each in DEV] for key in ("text", "speaker", "label")}
    )
    labels = columns["label"] if task == "emotion" else [each["ratings"]["csat"] for each in DEV]
    empty = {"turns": [], "ratings": {"csat": [1]}}
    for dev, options in (([empty, *DEV], {}), (columns["text"], {"labels": labels, "speakers": columns["speaker"]})):
        config.reset_calibration()
        config.temperature = 9.0
        assert hf_ted.calibrate(pipe.model.train(), pipe.tokenizer, dev, **options)["temperature"] == config.temperature
        assert config.to_dict() == expected and pipe.model.training


def test_a_head_with_no_targets_keeps_its_calibration(encoder):
    pipe = tiny.ted(encoder, signals=["stuck"], signal_thresholds=[0.123])
    assert list(hf_ted.calibrate(pipe.model, pipe.tokenizer, DEV)) == ["temperature", "unsure_below"]
    assert pipe.model.config.signal_thresholds == [0.123]


@pytest.mark.parametrize("build", [tiny.ted, tiny.han])
def test_calibrate_refuses_data_with_no_labels(encoder, build):
    pipe, chat = build(encoder), [("user", "hi")]
    for dev, options, message in (
        ([chat], {}, "nothing to learn"),
        ([chat], {"labels": [None]}, "nothing to calibrate on"),
        (Dataset.from_dict(pipe.tokenizer([chat]).data), {}, "before `map`"),
    ):
        with pytest.raises(hf_ted.InputError, match=message):
            hf_ted.calibrate(pipe.model, pipe.tokenizer, dev, **options)

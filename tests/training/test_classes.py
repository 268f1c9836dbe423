"""Criteria with named classes, in each way to train and in `evaluate`."""

import json

import numpy as np
import pytest

import hf_ted
from hf_ted.evaluation.class_report import class_report
from hf_ted.training import run_folder
from tests import tiny

ENDINGS = {1: "unsolved", 3: "handed_on", 5: "solved"}
KNOWN = {"csat": [1, 2, 3, 4, 5], "ending": ["unsolved", "solved"]}
LONG = ("--max-steps", 40, "--learning-rate", 3e-2, "--per-device-train-batch-size", 12, "--eval-steps", 20)
AS_IT_IS = ("--set", "temperature=1", "--use-cpu")


def write(path, *criteria, size=120, split=True):
    records = tiny.corpus(size)
    for each in records:
        ratings = each["ratings"] | {"ending": [ENDINGS[each["ratings"]["csat"][0]]]}
        each["ratings"] = {name: ratings[name] for name in criteria}
        each["split"] = each["split"] if split else "train"
    return tiny.write_jsonl(path / "rated.jsonl", records)


@pytest.fixture
def known(encoder, tmp_path):
    tiny.han(encoder, KNOWN, class_thresholds={"ending": 0.6}).save_pretrained(tmp_path / "known")
    return tmp_path / "known"


def test_the_figures_are_those_of_scikit_learn_and_tied_raters_favour_no_class():
    from sklearn.metrics import accuracy_score, f1_score

    random = np.random.default_rng(0)
    true, given = random.choice(4, 50, p=[0.2, 0.6, 0.2, 0]), random.dirichlet(np.ones(4), 50)
    report = class_report(given, np.eye(4)[true], list("abcd"))
    assert report["accuracy"] == pytest.approx(accuracy_score(true, given.argmax(1)))
    assert report["macro_f1"] == pytest.approx(f1_score(true, given.argmax(1), average="macro"))
    majority = report["baselines"]["majority"]
    assert (majority["label"], majority["accuracy"]) == ("b", pytest.approx((true == 1).mean()))
    for answer, name in zip(np.eye(2), "ab", strict=True):
        tied = class_report(answer[None], np.full((1, 2), 0.5), "ab")
        assert (tied["accuracy"], tied["classes"][name]["recall"]) == (0.5, 1)


@pytest.mark.parametrize(("criteria", "metric"), [(["ending"], "macro_f1"), (["csat", "ending"], "overall")])
def test_classes_are_learnt_scored_and_put_on_the_card(train, cli, tmp_path, criteria, metric):
    data, folder = write(tmp_path, *criteria), tmp_path / "run"
    printed = train(*LONG, "--set", "recurrent_size=8", "--set", "attention_size=8", task="quality", data=data)
    record = run_folder.read_record(folder)
    scores = record["scores"]["test"]["ending"]
    assert record["recipe"]["chosen_by"] == f"dev {metric}"
    assert scores["accuracy"] > scores["baselines"]["majority"]["accuracy"] + 0.1
    evaluated = json.loads(cli("evaluate", data, "--model", folder, "--json").out)["ending"]
    assert evaluated["confusion"] == scores["confusion"] and "Majority class" in printed.out
    assert "Macro F1 (ending)" in (folder / "README.md").read_text(encoding="utf-8")
    assert list(hf_ted.load(folder).model.config.class_thresholds) == ["ending"]

    line = json.loads(cli("predict", data, "--model", folder).out.splitlines()[0])["quality"]["ending"]
    assert line["score"] == line["distribution"][line["label"]] == max(line["distribution"].values())
    cli("predict", data, "--model", folder, "--submission", tmp_path / "submission.json")
    submitted = json.loads(cli("evaluate", data, "--submission", tmp_path / "submission.json", "--json").out)
    assert submitted["ending"]["confusion"] == scores["confusion"]


@pytest.mark.parametrize("fit", ["scores", "head"])
def test_a_few_examples_teach_new_classes(cli, quality_checkpoint, tmp_path, fit):
    data = write(tmp_path, "ending", size=60, split=False)
    flags = ("--model", quality_checkpoint, "--fit", fit, "--criteria", "ending=solved,handed_on,unsolved")
    cli("train", "quality", data, *flags, "--output-dir", tmp_path / "run")
    accuracy, f1 = run_folder.read_record(tmp_path / "run")["cross_validation"]
    assert (accuracy["untouched"], accuracy["constant"], f1["verdict"]) == (None, pytest.approx(1 / 3), "better")
    results = [each["ending"] for each in hf_ted.load(tmp_path / "run")(tiny.corpus(120)[60:])]
    assert list(results[0]["distribution"]) == ["solved", "handed_on", "unsolved"]
    true = [ENDINGS[each["ratings"]["csat"][0]] for each in tiny.corpus(120)[60:]]
    assert np.mean([result["label"] == label for result, label in zip(results, true, strict=True)]) > 0.45

    # A model that has nothing but classes is still a start for a scale.
    flags = ("--model", tmp_path / "run", "--fit", fit, "--output-dir", tmp_path / "next")
    cli("train", "quality", write(tmp_path, "csat", size=60, split=False), *flags)
    assert run_folder.read_record(tmp_path / "next")["cross_validation"][0]["fitted"] > 0.2


@pytest.mark.parametrize("flags", [("--fit", "scores"), ("--max-steps", 1, "--learning-rate", 0, *AS_IT_IS)])
def test_a_new_class_leaves_the_other_criteria_as_they_were(cli, known, tmp_path, flags):
    data = write(tmp_path, "ending", size=20)
    assert "'handed_on' for 'ending'" in cli("evaluate", data, "--model", known, status=2).err
    cli("train", "quality", data, "--model", known, "--output-dir", tmp_path / "run", *flags)
    before, after = (hf_ted.load(folder) for folder in (known, tmp_path / "run"))
    assert after.model.config.criteria == KNOWN | {"ending": ["unsolved", "solved", "handed_on"]}
    assert after.model.config.class_thresholds == {"ending": 0.6}
    if "--fit" not in flags:  # nothing was learnt, so the known classes keep their odds
        after.model.standardize.load_state_dict(before.model.standardize.state_dict())
        old, new = (each(tiny.conversation(4))["ending"]["distribution"] for each in (before, after))
        assert new["solved"] / new["unsolved"] == pytest.approx(old["solved"] / old["unsolved"], rel=1e-4)
    assert after(tiny.conversation(4))["csat"]["score"] == pytest.approx(before(tiny.conversation(4))["csat"]["score"])


@pytest.mark.parametrize("flags", [("--fit", "scores"), ("--fit", "head"), ("--max-steps", 2, "--use-cpu")])
def test_a_model_with_classes_learns_from_plain_ratings(cli, known, tmp_path, flags):
    for name, criteria in (("csat", KNOWN), ("stars", {"stars": KNOWN["csat"]})):
        records = [each | {"ratings": {name: each["ratings"]["csat"]}} for each in tiny.corpus(15)]
        data = tiny.write_jsonl(tmp_path / "plain.jsonl", records)
        printed = cli("train", "quality", data, "--model", known, "--output-dir", tmp_path / name, *flags)
        config = hf_ted.load(tmp_path / name).model.config
        assert config.criteria == criteria and "ending" not in printed.out
        assert config.class_thresholds == ({"ending": 0.6} if "ending" in criteria else None)

"""Fitting a trained model to a few of a user's ratings, labels or corrections."""

import json

import numpy as np
import pytest
import torch

import hf_ted
from hf_ted.data.splits import Splits
from hf_ted.metrics.correlation import spearman
from hf_ted.training import run_folder, source
from hf_ted.training.few_labels.run import choose_fit
from hf_ted.training.job import Job
from tests import tiny
from tests.training.runs import weights

RECORDS = [{"id": each["id"], "turns": each["turns"], "ratings": each["ratings"]} for each in tiny.corpus(120)]
NEW, HELD_OUT = RECORDS[40:80], RECORDS[80:]  # the checkpoints know the first 40


@pytest.fixture
def fit(cli, tmp_path, monkeypatch):
    """`train --starter support` into `run`, with a tiny checkpoint for the starter."""

    def run(checkpoint, records, *flags, status=0):
        starter = hf_ted.load(checkpoint, device="cpu")
        starter.model.config.base_card = "# Starter\n\nTrained on invented chats.\n"
        monkeypatch.setattr(source, "load", lambda **_: starter)
        task, data = starter.task.partition("-")[2], tiny.write_jsonl(tmp_path / "few.jsonl", records)
        printed = cli(
            "train", task, data, "--starter", "support", "--output-dir", tmp_path / "run", *flags, status=status
        )
        comparisons = run_folder.read_record(tmp_path / "run").get("cross_validation", [])
        printed.compared = {f"{each['target']}: {each['measure']}": each for each in comparisons}
        return printed

    return run


def rated(records, name, rating):
    return [{**each, "ratings": {name: [rating(each["ratings"]["csat"][0])]}} for each in records]


def changed(before, after):
    old, new = weights(before), weights(after)
    return {name.partition(".")[0] for name in new if name not in old or not torch.equal(old[name], new[name])}


def test_an_own_criterion_on_an_own_scale_is_learnt_even_where_lower_is_better(fit, quality_checkpoint, tmp_path):
    def effort(csat):
        return 11 - 2 * csat

    printed = fit(quality_checkpoint, rated(NEW, "effort", effort), "--criteria", "effort=0..10")
    order = printed.compared["effort: Spearman"]
    assert (order["verdict"], order["conversations"]) == ("better", 40) and order["untouched"] < 0
    assert "a few weights" in printed.out and changed(quality_checkpoint, tmp_path / "run") == {"classifier"}

    results = [result["effort"] for result in hf_ted.load(tmp_path / "run")(HELD_OUT)]
    assert list(results[0]["distribution"]) == [str(score) for score in range(11)]
    true = [each["ratings"]["csat"][0] for each in HELD_OUT]
    starters = spearman([result["csat"]["score"] for result in hf_ted.load(quality_checkpoint)(HELD_OUT)], true)
    assert -spearman([result["score"] for result in results], true) > starters - 0.1 > 0.2
    card = (tmp_path / "run" / "README.md").read_text(encoding="utf-8")
    assert all(words in card for words in ("the starter support", "invented chats", "Results: cross-validation"))


def test_cross_validation_is_not_flattered_by_ratings_that_mean_nothing(fit, quality_checkpoint):
    noise = iter(np.random.default_rng(0).integers(1, 6, len(NEW)).tolist())
    compared = fit(quality_checkpoint, rated(NEW, "luck", lambda _: next(noise)), "--fit", "head").compared
    assert compared["luck: Spearman"]["fitted"] < 0.3 and compared["luck: Spearman"]["verdict"] != "better"


@pytest.mark.parametrize("count", [1, 8])
def test_a_handful_of_ratings_is_too_few_to_tell_and_moves_the_model_little(fit, quality_checkpoint, tmp_path, count):
    printed = fit(quality_checkpoint, NEW[:count])
    assert printed.out.count("too few to tell") == 2 and "better" not in printed.out
    before, after = (
        [result["csat"]["score"] for result in hf_ted.load(folder)(HELD_OUT)]
        for folder in (quality_checkpoint, tmp_path / "run")
    )
    assert 0 < np.abs(np.subtract(after, before)).mean() < 0.3


def test_two_like_chats_with_unlike_ratings_do_not_turn_the_order_round(fit, quality_checkpoint, tmp_path):
    starter = hf_ted.load(quality_checkpoint)
    starter.model.config.min_probability = 0.0
    before = [result["csat"]["score"] for result in starter(HELD_OUT)]
    order = np.argsort(before)
    gaps = np.diff(np.sort(before))
    lower = np.where(gaps > 0, gaps, np.inf).argmin()
    fit(quality_checkpoint, [{**HELD_OUT[order[lower + n]], "ratings": {"csat": [x]}} for n, x in enumerate((5, 1))])
    assert spearman([result["csat"]["score"] for result in hf_ted.load(tmp_path / "run")(HELD_OUT)], before) > 0.5


def test_criteria_that_nobody_rated_keep_their_answers_and_a_test_split_is_scored(cli, fit, encoder, tmp_path):
    criteria = {"speed": [0, 1], "csat": [1, 2, 3, 4, 5]}
    tiny.han(encoder, criteria, temperature=2.0, min_probability=0.05).save_pretrained(tmp_path / "two")
    printed = fit(tmp_path / "two", tiny.corpus(10))
    before, after = (hf_ted.load(tmp_path / name)(HELD_OUT[0]) for name in ("two", "run"))
    assert list(after) == list(criteria) and after["speed"]["score"] == pytest.approx(
        before["speed"]["score"], abs=1e-5
    )
    command = ("evaluate", tmp_path / "few.jsonl", "--model", tmp_path / "run")
    assert printed.out.endswith(cli(*command).out) and "flatter" in cli(*command, "--split", "dev").err


def test_corrections_of_some_turns_are_learnt_and_the_other_turns_keep_their_answers(fit, encoder, tmp_path):
    settings = {"signals": ["stuck"], "unit": "sentence", "temperature": 0.5, "signal_temperature": 2.0}
    start = tiny.ted(encoder, **settings, turn_layers=0)
    start.save_pretrained(tmp_path / "start")
    other = {"speaker": "agent", "text": "hello there. bye."}
    records = [{"turns": [other, {"speaker": "customer", "text": f"{x['turns'][0]['text']}. hi hi."}]} for x in NEW]
    before = start(records)
    label = min(tiny.LABELS, key=[result[1]["label"] for result in before].count)
    for number, record in enumerate(records[:30]):
        record["turns"][1] |= {"label": label} if number % 3 else {"signals": ["stuck", "greets"]}
    records[0]["ratings"] = records[-1]["ratings"] = {"satisfaction": [2]}

    compared = fit(tmp_path / "start", records).compared
    assert [each["conversations"] for each in compared.values()] == [20, 10, 10]
    assert (
        compared["labels: weighted F1"]["verdict"] == "better" and compared["new signals: mean F1"]["untouched"] is None
    )
    assert changed(tmp_path / "start", tmp_path / "run") == {"classifier", "signal_classifier"}
    after = hf_ted.load(tmp_path / "run")(records)
    assert np.mean([result[1]["label"] == label and "greets" in result[1]["signals"] for result in after[30:]]) > 0.7
    assert after[0][0]["label"] == before[0][0]["label"] != label


def test_own_labels_are_learnt_beside_a_constant(fit, emotion_checkpoint, tmp_path):
    def renamed(records):
        names = {"anger": "upset", "joy": "fine", "neutral": "fine"}
        return [{"turns": [{**turn, "label": names[turn["label"]]} for turn in each["turns"]]} for each in records]

    compared = fit(emotion_checkpoint, renamed(NEW[:20]), "--fit", "scores").compared["labels: weighted F1"]
    assert (compared["untouched"], compared["verdict"]) == (None, "better")
    results = hf_ted.load(tmp_path / "run")(HELD_OUT)
    pairs = [zip(x["turns"], y, strict=True) for x, y in zip(renamed(HELD_OUT), results, strict=True)]
    assert np.mean([turn["label"] == answer["label"] for pair in pairs for turn, answer in pair]) > 0.85


def test_the_starters_labels_are_known_in_any_case_and_by_their_synonyms(fit, emotion_checkpoint, tmp_path):
    names = {"anger": "Anger", "joy": "happiness", "neutral": "no emotion"}
    records = [{"turns": [{**turn, "label": names[turn["label"]]} for turn in each["turns"]]} for each in NEW[:3]]
    assert fit(emotion_checkpoint, records).compared["labels: weighted F1"]["untouched"] > 0.6
    assert list(hf_ted.load(tmp_path / "run").model.config.label2id) == tiny.LABELS


def test_a_recipe_asks_for_the_trainer_and_a_finished_fit_is_not_repeated(fit, quality_checkpoint, tmp_path):
    assert (
        "--max-steps has no part in --fit scores"
        in fit(quality_checkpoint, NEW, "--fit", "scores", "--max-steps", 1, status=2).err
    )
    assert "no ratings to learn from" in fit(quality_checkpoint, [{"turns": NEW[0]["turns"]}], status=2).err
    assert "Saved epoch" in fit(quality_checkpoint, NEW, "--max-steps", 1).out
    first = fit(quality_checkpoint, NEW[:3], "--overwrite")
    assert not [*(tmp_path / "run").glob("checkpoint-*"), *(tmp_path / "run").glob("predictions.jsonl")]
    again = fit(quality_checkpoint, NEW[:3])
    assert "finished" in again.err and again.out == first.out


@pytest.mark.parametrize(("count", "expected"), [(99, "scores"), (100, "head"), (500, "all")])
def test_more_ratings_fit_more(tmp_path, count, expected):
    splits = Splits(NEW[:1] * count)
    assert choose_fit(Job("quality", tmp_path, model="folder", starter="support"), splits) == expected
    assert choose_fit(Job("quality", tmp_path, model="folder"), splits) == "all"


def test_the_trainer_takes_corrections_as_they_are_too(cli, emotion_checkpoint, tmp_path):
    records = json.loads(json.dumps(NEW))
    for number, turn in enumerate(turn for each in records for turn in each["turns"]):
        turn.update({"signals": ["stuck"] * (number % 2)} if number % 3 == 0 else {})
        if number % 4:
            del turn["label"]
    data = tiny.write_jsonl(tmp_path / "corrections.jsonl", records)
    printed = cli(
        "train", "emotion", data, "--model", emotion_checkpoint, "--output-dir", tmp_path / "run", "--max-steps", 1
    )
    assert "| stuck" in printed.out


def test_a_fit_of_ratings_recommends_the_joint_training(fit, quality_checkpoint):
    assert "hf-ted train joint" in fit(quality_checkpoint, NEW[:20]).err

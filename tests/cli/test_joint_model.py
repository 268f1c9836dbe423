"""A joint model's folder in the commands that take a starter."""

import json

import pytest

import hf_ted
from hf_ted.training import run_folder
from tests import tiny
from tests.models.test_signals import SETTINGS

RECORDS = tiny.corpus(15)


@pytest.fixture(scope="module")
def ours(encoder, tmp_path_factory):
    emotion = tiny.ted(encoder, **SETTINGS | {"window": 64})
    return tiny.save_joint((emotion, tiny.han_on(emotion)), tmp_path_factory.mktemp("joint") / "ours")


@pytest.fixture
def data(tmp_path):
    return tiny.write_jsonl(tmp_path / "chats.jsonl", RECORDS)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
@pytest.mark.parametrize(("half", "flags"), [("emotion", ()), ("quality", ("--task", "quality"))])
def test_it_answers_as_its_half_does(cli, ours, data, command, half, flags):
    expected = cli(command, data, "--model", ours / half).out
    assert expected and all(cli(command, data, x, ours, *flags).out == expected for x in ("--model", "--starter"))


def test_data_with_only_ratings_is_scored_by_the_quality_half(cli, ours, data, tmp_path):
    assert "--task quality" in cli("evaluate", data, "--model", ours).err
    rated = [each | {"turns": [{"text": turn["text"]} for turn in each["turns"]]} for each in RECORDS]
    printed = cli("evaluate", tiny.write_jsonl(tmp_path / "rated.jsonl", rated), "--model", ours, "--json")
    assert list(json.loads(printed.out)) == ["csat"]


@pytest.mark.parametrize("task", ["emotion", "quality"])
def test_training_goes_on_from_its_half(cli, ours, data, tmp_path, task):
    cli("train", task, data, "--starter", ours, "--output-dir", tmp_path / "few")
    cli("train", task, data, "--model", ours, "--output-dir", tmp_path / "all", "--max-steps", 1, "--use-cpu")
    assert "fitted" in run_folder.read_record(tmp_path / "few")["recipe"]
    for folder in (tmp_path / "few", tmp_path / "all"):
        assert hf_ted.load(folder).task.endswith(task)
        assert str(ours) not in (folder / "README.md").read_text(encoding="utf-8")
    for flag in ("--model", "--starter"):
        for folder in (ours, ours / task):
            printed = cli("train", task, data, flag, ours, "--output-dir", folder, "--overwrite", status=2)
            assert "would destroy it" in printed.err


def test_a_starter_is_ours_or_a_folder(cli, ours, data, tmp_path):
    assert "is no folder, and none of support" in cli("predict", data, "--starter", "suport", status=2).err
    cli("analyze", data, "--starter", ours, "--output-dir", tmp_path / "out")
    assert "csat" in (tmp_path / "out" / "conversations.csv").read_text(encoding="utf-8-sig").splitlines()[0]

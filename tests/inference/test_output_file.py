"""`predict` loses no file: not its input, not a file of the user's, and not its own earlier output."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from hf_ted.inference import predicting
from hf_ted.utils.locks import locked_file

LABELLED = '{"id": "1", "turns": [{"speaker": "A", "text": "Hi", "label": "joy"}]}\n'


@pytest.fixture
def predict(cli, emotion_checkpoint):
    return lambda source, *flags, status=2: cli("predict", source, "--model", emotion_checkpoint, *flags, status=status)


@pytest.fixture
def chats(corpus_file, tmp_path):
    (tmp_path / "in").mkdir()
    return Path(shutil.copy(corpus_file, tmp_path / "in" / "chats.jsonl"))


def test_only_earlier_predictions_are_replaced_and_only_until_a_label_is_corrected(predict, chats, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text(LABELLED)
    assert "not known to be from hf-ted predict" in predict(chats, "--output", output).err
    assert output.read_text() == LABELLED
    output.write_text("")
    for top_k in (1, 2):
        predict(chats, "--output", output, "--top-k", top_k, status=0)
    assert len(output.read_text().splitlines()) == 40
    output.write_text(corrected := re.sub('"label": "[a-z]+"', '"label": "fear"', output.read_text(), count=1))
    assert "has been changed" in predict(chats, "--output", output).err
    assert output.read_text() == corrected
    assert "is a folder" in predict(chats, "--output", tmp_path).err


def test_a_file_that_appears_during_the_run_is_kept(predict, chats, tmp_path, monkeypatch):
    output = tmp_path / "out.jsonl"
    monkeypatch.setattr(predicting, "line_of", lambda *_: output.write_text("mine"))
    assert "not replaced" in predict(chats, "--output", output).err
    assert output.read_text() == "mine"


def test_the_input_is_neither_replaced_nor_added_to(predict, chats, tmp_path, monkeypatch):
    before, folder = chats.read_bytes(), chats.parent
    assert "is the input" in predict(chats, "--output", chats).err
    for name in ("chats.jsonl", "new.jsonl", "deeper/new.jsonl"):
        assert "in the input folder" in predict(folder, "--output", folder / name).err
    (tmp_path / "old.jsonl").write_text(LABELLED)
    (folder / "link.jsonl").symlink_to(tmp_path / "old.jsonl")
    assert "is the input" in predict(folder, "--output", tmp_path / "old.jsonl").err
    with (tmp_path / "old.jsonl").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "is the input" in predict("-", "--output", tmp_path / "old.jsonl").err
    with chats.open("a") as redirected, monkeypatch.context() as shell:
        shell.setattr(sys, "stdout", redirected)
        assert all("Standard output is the input" in predict(source).err for source in (chats, folder))
    assert (chats.read_bytes(), len(list(folder.iterdir()))) == (before, 2)


def test_a_second_run_is_refused_and_a_failed_one_leaves_nothing(predict, chats, tmp_path):
    output = tmp_path / "out" / "out.jsonl"
    with locked_file(output):
        assert "Another run is writing" in predict(chats, "--output", output).err
    assert "no such file" in predict(tmp_path / "absent.csv", "--output", output).err
    assert not output.parent.exists()


@pytest.mark.parametrize("room", [100, 50_000])
def test_a_full_disk_is_named_and_the_earlier_output_kept(predict, chats, tmp_path, room):
    resource, output = pytest.importorskip("resource"), tmp_path / "out.jsonl"
    predict(chats, "--output", output, "--top-k", 2, status=0)
    earlier = output.read_text()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        printed = predict(chats, "--output", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "disk is full" in printed.err
    assert output.read_text() == earlier and not list(tmp_path.glob("*.partial"))
    predict(chats, "--output", output, status=0)
    assert len(output.read_text().splitlines()) == 40 and [x.suffix for x in tmp_path.glob(".*")] == [".digest"]

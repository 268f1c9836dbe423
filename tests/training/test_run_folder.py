"""Nothing in an output folder is lost: to a kill, a second run, a damaged checkpoint or a full disk."""

import json
import multiprocessing
import os
import shutil
import signal
import time

import pytest
import torch
from transformers import Trainer

from hf_ted.cli.main import main
from hf_ted.training import run, run_folder
from tests import tiny
from tests.training.runs import SHORT, weights

LONG = ("--max-steps", 16, "--save-steps", 4)  # step 12 ends an epoch, whose evaluation must not be lost
MOMENTS = {
    "in a step": (Trainer, "training_step", 14, 12),
    "while saving a checkpoint": (Trainer, "_save_rng_state", 3, 8),
    "while saving the result": (run, "model_card", 1, 16),
}


@pytest.fixture
def paused(corpus_file, encoder, tmp_path):
    """Starts a real process that trains into `run` up to a moment, and stands there until it is killed."""
    if not hasattr(os, "fork") or torch.accelerator.is_available():
        pytest.skip("needs fork, which spares each process the import of torch, and which a GPU rules out")
    context, started = multiprocessing.get_context("fork"), []

    def start(moment, task="emotion", *flags):
        owner, name, call, _ = MOMENTS[moment]
        arrived, calls, original = context.Event(), [], getattr(owner, name)

        def pausing(*args, **kwargs):
            calls.append(name)
            if len(calls) == call:
                arrived.set()
                time.sleep(600)
            return original(*args, **kwargs)

        def command():
            setattr(owner, name, pausing)
            common = ("train", task, corpus_file, "--encoder", encoder, "--output-dir", tmp_path / "run")
            main([str(word) for word in (*common, *SHORT, *LONG, *flags)])

        started.append(context.Process(target=command))
        started[-1].start()
        while not arrived.wait(0.1):
            assert started[-1].is_alive()
        return started[-1]

    yield start
    for process in started:
        kill(process)


def kill(process):
    process.kill()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def assert_same_run(first, second):
    tiny.assert_close(weights(first), weights(second), 0)
    assert run_folder.read_record(first) == run_folder.read_record(second)
    assert sorted(os.listdir(first)) == sorted(os.listdir(second))
    assert not list(first.glob(".*"))


@pytest.mark.parametrize("command", [("emotion",), ("quality",), ("emotion", "--lora-rank", 2)])
def test_a_run_ended_by_sigkill_resumes_to_the_same_result(train, paused, tmp_path, command):
    task, *flags = command
    train(*LONG, *flags, task=task, into="whole")
    for moment, (*_, step) in MOMENTS.items():
        kill(paused(moment, *command))
        assert not (tmp_path / "run" / "config.json").exists()
        assert f"Resuming from step {step}." in train(*LONG, *flags, task=task).err
        assert_same_run(tmp_path / "run", tmp_path / "whole")
        shutil.rmtree(tmp_path / "run")


def test_a_second_run_is_refused_and_a_damaged_checkpoint_gives_way_to_the_one_before(train, paused, tmp_path):
    first = paused("in a step")
    for flags in (LONG, ("--overwrite",)):
        assert "Another run is writing" in train(*flags, status=2).err
    kill(first)
    train(*LONG, into="whole")
    for name, said in (
        ("checkpoint-12/model.safetensors", "Resuming from step 8."),
        ("checkpoint-12/optimizer.pt", "Resuming from step 8."),
        (run_folder.BEST_WEIGHTS, "checkpoint-8 is incomplete or damaged"),
    ):
        copy = shutil.copytree(tmp_path / "run", tmp_path / name.replace("/", "-"))
        os.truncate(copy / name, (copy / name).stat().st_size // 2)
        assert said in train(*LONG, into=copy.name).err
        assert_same_run(copy, tmp_path / "whole")


@pytest.mark.parametrize("room", [10_000, 60_000])  # too little for the weights, and for the optimizer's state
def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(train, tmp_path, room):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        printed = train(status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert "the disk is full" in printed.err and not list((tmp_path / "run").glob(".*"))
    train()


def test_another_run_is_not_overwritten_unasked(train, tmp_path):
    train("--gradient-checkpointing")
    first = weights(tmp_path / "run")
    assert "already, finished" in train("--gradient-checkpointing").err
    assert "training flags" in train("--seed", 1, status=2).err
    tiny.assert_close(weights(tmp_path / "run"), first, 0)
    (tmp_path / "run" / "notes.txt").write_text("mine")
    train("--seed", 1, "--overwrite")
    assert not torch.equal(weights(tmp_path / "run")["classifier.weight"], first["classifier.weight"])
    assert (tmp_path / "run" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["run.json", "README.md", "tokenizer_config.json", "modeling_ted.py"])
def test_a_users_file_is_not_replaced(train, tmp_path, name):
    (tmp_path / name).write_text(json.dumps({"mine": 1}))
    assert f"{name} is not known to be from hf-ted train" in train(into="", status=2).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": 1}']


def test_neither_the_input_nor_the_starting_checkpoint_is_replaced(train, corpus_file, emotion_checkpoint, tmp_path):
    shutil.copytree(emotion_checkpoint, tmp_path / "run")
    assert "would destroy it" in train("--model", tmp_path / "run", "--overwrite", status=2).err
    data = shutil.copy(corpus_file, tmp_path / "run" / "predictions.jsonl")
    assert "is the input" in train("--overwrite", data=data, status=2).err


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_every_saved_file_follows_the_umask(train, tmp_path):
    before = os.umask(0o027)
    try:
        train()
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "run").rglob("*") if path.is_file()} == {0o640}

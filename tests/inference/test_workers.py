"""Real processes: one or several, killed and resumed. They are forked, which spares each the import of torch."""

import json
import multiprocessing
import os
import signal
import socket
import time

import pandas
import pytest
import torch

from hf_ted.cli.main import main
from hf_ted.inference.workers import own_device
from hf_ted.models.predictor_emotion import EmotionPredictor
from tests import tiny

pytestmark = pytest.mark.skipif(not hasattr(os, "fork") or torch.accelerator.is_available(), reason="needs fork")


@pytest.fixture
def launch(tmp_path):
    """Starts a command as torchrun would. With `kill_at`, SIGKILL ends the process that comes to that conversation."""
    started = []

    def process(rank, count, port, command, kill_at):
        os.environ.update(RANK=str(rank), WORLD_SIZE=str(count), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
        prepare = EmotionPredictor.prepare

        def noting(self, pool):
            if any(conversation["id"] == kill_at for conversation in pool):
                os.kill(os.getpid(), signal.SIGKILL)
            with (tmp_path / f"seen-{rank}").open("a") as file:
                file.write("." * len(pool))
            return prepare(self, pool)

        EmotionPredictor.prepare = noting
        raise SystemExit(main([str(word) for word in command]))

    def run(count, *command, kill_at=None):
        """Each process's exit status, and how many conversations it predicted."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        for rank in range(count):
            (tmp_path / f"seen-{rank}").write_text("")
            arguments = (rank, count, port, command, kill_at)
            started.append(multiprocessing.get_context("fork").Process(target=process, args=arguments))
            started[-1].start()
        deadline = time.monotonic() + 120
        for each in started[-count:]:
            each.join(deadline - time.monotonic())
        seen = [len((tmp_path / f"seen-{rank}").read_text()) for rank in range(count)]
        return [each.exitcode for each in started[-count:]], seen

    yield run
    for each in started:
        each.kill()


@pytest.fixture
def chats(tmp_path):
    return tiny.write_jsonl(tmp_path / "chats.jsonl", tiny.corpus(70))  # pools of 8, 16, 32 and 14


def scores(path):
    return [turn["score"] for line in path.read_text().splitlines() for turn in json.loads(line)["turns"]]


def test_three_processes_write_the_same_bytes_as_one(cli, launch, chats, emotion_checkpoint, tmp_path):
    command = ("predict", chats, "--model", emotion_checkpoint)
    assert launch(3, *command, "--output", tmp_path / "out.jsonl") == ([0, 0, 0], [22, 16, 32])
    assert (tmp_path / "out.jsonl").read_text() == cli(*command).out


@pytest.mark.parametrize(("before", "after"), [(1, 1), (2, 2), (2, 1)])
def test_a_run_ended_by_sigkill_resumes(cli, launch, chats, emotion_checkpoint, tmp_path, before, after):
    command, output = ("predict", chats, "--model", emotion_checkpoint, "--output"), tmp_path / "out" / "out.jsonl"
    statuses, _ = launch(before, *command, output, kill_at="c60")
    assert statuses == [2, -signal.SIGKILL][-before:] and not output.exists()
    statuses, seen = launch(after, *command, output)
    assert (statuses, sum(seen)) == ([0] * after, 14 if before == 1 else 46)
    cli(*command, tmp_path / "whole.jsonl")
    assert scores(output) == pytest.approx(scores(tmp_path / "whole.jsonl"), abs=1e-5)
    assert sorted(os.listdir(output.parent)) == [".out.jsonl.digest", "out.jsonl"]


def test_analyze_is_shared_out_and_resumes(cli, launch, chats, emotion_checkpoint, tmp_path):
    command = ("analyze", chats, "--model", emotion_checkpoint, "--output-dir")
    assert launch(2, *command, tmp_path / "two", kill_at="c60")[0] == [2, -signal.SIGKILL]
    assert launch(2, *command, tmp_path / "two") == ([0, 0], [30, 16])
    cli(*command, tmp_path / "one")
    assert sorted(os.listdir(tmp_path / "two")) == sorted(os.listdir(tmp_path / "one"))
    for name in ("conversations.csv", "turns.csv"):
        one, two = (pandas.read_csv(tmp_path / run / name) for run in ("one", "two"))
        pandas.testing.assert_frame_equal(one, two, atol=2e-4)


def test_each_process_has_its_own_device(monkeypatch):
    assert own_device(None) == "cpu"
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    for asked, rank, device in ((None, 0, "cuda:0"), ("cuda", 1, "cuda:1"), (None, 2, "cuda:0"), ("cpu", 1, "cpu")):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        assert own_device(asked) == device

"""The examples and the conversion scripts, run as a user would. share_on_hub.py runs beside the stand-in Hub."""

import runpy
import shutil
import subprocess
import sys

import pytest

import hf_ted
from tests import tiny
from tests.processes import ROOT, python


@pytest.fixture
def script(monkeypatch, capsys):
    def run(path, *arguments):
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
        runpy.run_path(str(ROOT / path), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_trainer_examples_make_checkpoints_that_the_pipeline_example_runs(script, corpus_file, encoder, tmp_path):
    flags = ("--data", corpus_file, "--encoder", encoder, "--max_steps", 2, "--use_cpu", "--output_dir")
    assert "eval_weighted_f1" in script("examples/run_emotion.py", *flags, tmp_path / "ted")
    assert "eval_rsnod" in script("examples/run_quality.py", "--criterion", "csat", *flags, tmp_path / "han")
    printed = python(ROOT / "examples" / "pipelines.py", tmp_path / "ted", tmp_path / "han", home=tmp_path)
    assert "Wonderful, thank you!" in printed.stdout and "csat: " in printed.stdout
    assert "never trained" not in printed.stderr


def test_the_chatbot_example_answers_for_the_user_turns(script, emotion_checkpoint):
    first, last, latest = script("examples/chatbot.py", emotion_checkpoint).splitlines()
    assert (first.split(":")[0], last.split(":")[0]) == ("message 1", "message 5")
    assert latest.split()[1] == last.split()[2]


@pytest.mark.parametrize(
    ("task", "targets"), [("emotion", ["--labels", *tiny.LABELS]), ("quality", ["--criteria", "csat=1..5"])]
)
def test_a_converted_encoder_trains_on_a_converted_corpus(cli, script, corpus_file, encoder, tmp_path, task, targets):
    script("conversion/encoder_to_checkpoint.py", encoder, tmp_path / "start", *targets)
    script("conversion/corpus_to_dataset.py", corpus_file, "--output-dir", tmp_path / "dataset")
    with pytest.warns(UserWarning, match="never trained"):
        hf_ted.load(tmp_path / "start")(tiny.conversation(2))
    cli(
        "train",
        task,
        tmp_path / "dataset",
        "--model",
        tmp_path / "start",
        "--output-dir",
        tmp_path / "run",
        "--max-steps",
        2,
    )
    config = hf_ted.load(tmp_path / "run").model.config
    assert config.sigma < 3 if task == "emotion" else config.loss == "ordinal"  # the default recipe's
    assert "24 train, 8 validation, 8 test" in (tmp_path / "run" / "README.md").read_text(encoding="utf-8")


def test_refreshing_replaces_the_code_and_nothing_else(script, emotion_checkpoint, tmp_path):
    released = ROOT / "tests" / "checkpoints" / "format-1" / "ted"
    copy = shutil.copytree(released, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "mine.py").write_text("# the user's own")
    assert "modeling_ted.py" in script("conversion/refresh_checkpoint.py", copy)
    expected = [*emotion_checkpoint.glob("*.py"), *(path for path in released.glob("*.*") if path.suffix != ".py")]
    (copy / "mine.py").unlink()
    assert {path.name: path.read_bytes() for path in copy.iterdir()} == {x.name: x.read_bytes() for x in expected}
    (copy / "layout.py").unlink()
    assert script("conversion/refresh_checkpoint.py", copy) == "Replaced layout.py.\n"


@pytest.mark.parametrize(
    "arguments", [["--help"], ["train", "emotion", "--help"], ["convert", "examples/support_chats.csv"]]
)
def test_help_and_convert_do_not_import_torch(arguments):
    program = (
        "import atexit, sys, _hf_ted_launcher;"
        "atexit.register(lambda: print({'torch', 'transformers', 'datasets'} & set(sys.modules)));"
        "sys.exit(_hf_ted_launcher.main())"
    )
    done = subprocess.run([sys.executable, "-c", program, *arguments], cwd=ROOT, capture_output=True, check=True)
    assert done.stdout.splitlines()[-1] == b"set()"


def test_every_benchmark_can_be_imported():
    names = ", ".join(path.stem for path in (ROOT / "benchmarks").glob("*.py"))
    subprocess.run([sys.executable, "-c", f"import {names}"], cwd=ROOT / "benchmarks", check=True)

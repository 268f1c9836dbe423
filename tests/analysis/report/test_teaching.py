"""The commands that a report prints, and the answers that `analyze` puts into it."""

import html
import json
import re
import shlex
from pathlib import Path

import pytest

import hf_ted
from hf_ted.cli.main import main
from tests import tiny
from tests.analysis.fakes import analyze, chat, install_support

ANSWERED = chat("7", "Joaquim here, at jf@example.org", customer_name="Joaquim Ferreira", plan="gold")
ANSWERED["turns"][0] |= {"label": "anger", "signals": []}
ANSWERED |= {"ratings": {"ending": ["solved", "refused"]}, "split": "test"}


def part(folder, name):
    return re.search(f'id="{name}">(.*?)</', Path(folder, "report.html").read_text(encoding="utf-8"), re.S)[1]


def commands(folder):
    return html.unescape(part(folder, "commands")).splitlines()


def test_the_commands_work_as_printed_with_two_answers_and_the_report_names_the_model(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rated = tiny.corpus(6)
    hf_ted.train(rated, "ours", encoder=encoder, num_train_epochs=1, settings={"recurrent_size": 8}, use_cpu=True)
    Path("corrections.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rated[:2]))
    Path("my chats.csv").write_text("a,b,c\n1,Zoë,hello there\n1,Sam,how can I help\n")
    reading = ["--conversation-column", "a", "--speaker-column", "b", "--text-column", "c", "--customer", "Zoë"]
    assert main(["analyze", "my chats.csv", "--model", "ours", "--output-dir", "first", *reading]) == 0

    train, again = commands("first")
    assert train == "hf-ted train joint corrections.jsonl --starter ours --output-dir ours-2"
    assert set(reading) < set(shlex.split(again))
    assert [main(shlex.split(command)[1:]) for command in (train, again)] == [0, 0]
    assert part("ours-2-results", "model") == "ours-2"
    assert len(json.loads(part("ours-2-results", "loaded"))["text"].splitlines()) == 2


def test_a_redacted_report_prints_no_folder_and_no_speaker_and_stays_redacted(tmp_path, monkeypatch):
    install_support(monkeypatch)
    monkeypatch.chdir(tmp_path)
    conversation = {"id": "1", "turns": [{"speaker": "Zoë", "text": "Hello"}, {"speaker": "Sam", "text": "Hi"}]}
    assert analyze(tmp_path, [conversation], "--redact", "--customer", "Zoë") == 0
    assert commands("out") == [
        "hf-ted train joint corrections.jsonl --starter support --output-dir ours",
        "hf-ted analyze chats.jsonl --model ours --corrections corrections.jsonl --output-dir ours-results --redact",
    ]


def test_earlier_answers_enter_the_report_whole_and_as_private_as_the_rest(tmp_path, monkeypatch):
    install_support(monkeypatch)
    record = tmp_path / "corrections.jsonl"
    record.write_text(json.dumps(ANSWERED))

    def loaded(*flags):
        assert analyze(tmp_path, [chat("1", "Hello")], "--corrections", str(record), *flags) == 0
        return json.loads(json.loads(part(tmp_path / "out", "loaded"))["text"])

    assert loaded() == ANSWERED
    assert loaded("--redact", "--drop-column", "plan") == ANSWERED | {
        "turns": [{"speaker": "customer", "text": "[name] here, at [email]", "label": "anger", "signals": []}],
        "customer": ["customer"],
        "meta": {"customer_name": "[name]"},
    }


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [("absent.jsonl", [], "which is no file"), ("chats.jsonl", ["--no-text"], "this report would have none")],
)
def test_answers_that_cannot_be_shown_are_refused_before_a_model_runs(
    tmp_path, monkeypatch, capsys, name, flags, cause
):
    model = install_support(monkeypatch)
    assert analyze(tmp_path, [ANSWERED], "--corrections", str(tmp_path / name), *flags) == 2
    assert cause in capsys.readouterr().err and model.seen == []

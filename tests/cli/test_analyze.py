import csv
import io
import json
import shutil
import sys
from pathlib import Path

import pytest

from hf_ted.analysis import result, run, store
from hf_ted.cli.main import main
from hf_ted.inference import loading
from hf_ted.models.errors import InputError
from hf_ted.utils import progress
from hf_ted.utils.locks import locked_folder
from tests.analysis.fakes import WordEmotion, analyze, chat, install, install_support, rows_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "support_chats.csv"
FILES = [
    "conversations.csv",
    "groups.csv",
    "report.html",
    "summary.json",
    "topics.csv",
    "topics.json",
    "trend.csv",
    "turns.csv",
]
CHATS = [
    chat("glad", "anger", "ok", "joy"),
    {"id": "silent", "turns": [{"speaker": "agent", "text": "anger"}]},
    chat("plain", "ok"),
    chat("cross", "ok", "anger, maybe", "more anger"),
    chat("also plain", "ok"),
]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_lowest_ending_comes_first_ties_keep_their_order_and_silence_is_last(tmp_path, monkeypatch):
    install(monkeypatch)
    assert analyze(tmp_path, CHATS) == 0
    assert sorted(contents(tmp_path / "out")) == FILES
    rows = rows_of(tmp_path / "out" / "conversations.csv")
    assert [row["id"] for row in rows] == ["cross", "plain", "also plain", "glad", "silent"]
    assert [row["rank"] for row in rows] == list("12345")
    assert rows[0] == {
        "id": "cross",
        "rank": "1",
        "reason": "Starts neutral, ends negative (anger); the mood falls at turn 3",
        "mood_start": "0.0",
        "mood_end": "-0.7",
        "fell_at_turn": "3",
        "quote": "anger, maybe",
        "turns": "5",
        "signals": "",
        "language": "en",
        "started": "",
        "badness": "0.85",
        "went_badly": "True",
        "topic": "",
        **dict.fromkeys(("first_reply_seconds", "longest_wait_seconds", "duration_seconds"), ""),
    }
    assert [row["quote"] for row in rows[1:]] == ["ok", "ok", "anger", ""]
    turns = rows_of(tmp_path / "out" / "turns.csv")
    assert [row["id"] for row in turns] == [conversation["id"] for conversation in CHATS for _ in conversation["turns"]]
    (fall,) = [list(row.values()) for row in turns if (row["id"], row["turn"]) == ("cross", "3")]
    assert fall[3:] == ["customer", "True", "anger, maybe", "anger", "0.8", "True", "-0.7", "0.8", "0.1", "0.1", ""]


def test_only_the_customers_words_move_the_rank(tmp_path, monkeypatch):
    install(monkeypatch)
    conversation = chat("1", "anger", "")
    conversation["turns"][1]["text"] = "joy"
    analyze(tmp_path, [conversation])
    assert rows_of(tmp_path / "out" / "conversations.csv")[0]["mood_end"] == "-0.7"
    analyze(tmp_path, [conversation], "--customer", "agent")
    assert rows_of(tmp_path / "out" / "conversations.csv")[0]["mood_end"] == "0.7"


def test_with_no_output_folder_it_prints_the_summary_and_writes_nothing(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    monkeypatch.chdir(tmp_path)
    assert main(["analyze", str(EXAMPLE)]) == 0
    out = capsys.readouterr().out
    assert out.startswith("12 conversations, 78 turns\n")
    assert " 5. T-10" in out and " 6. " not in out
    assert "not grounds for judging a person" in out
    assert contents(tmp_path) == {}


def test_a_message_cannot_drive_the_terminal(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    analyze(tmp_path, [chat("\x1b]0;id\x07", "anger \x1b[2J")])
    out = capsys.readouterr().out
    assert "[2J" in out and "\x1b" not in out


def test_half_an_emoji_stops_nothing(tmp_path, monkeypatch):
    install(monkeypatch)
    analysis = run.analyze([chat("\ud83d", "anger \ud83d", **{"\ud83d": "\ud83d"})], output_dir=tmp_path, parquet=True)
    assert "anger \\ud83d" in str(analysis) and analysis.turns["text"][0] == "anger ?"
    assert rows_of(tmp_path / "turns.csv")[0]["text"] == "anger ?"


def test_other_labels_need_negative_and_then_work(tmp_path, monkeypatch, capsys):
    install(monkeypatch, WordEmotion(("cross", "glad", "calm")))
    conversations = [chat("1", "glad"), chat("2", "cross")]
    assert analyze(tmp_path, conversations) == 2
    assert "--negative" in capsys.readouterr().err
    assert analyze(tmp_path, conversations, "--negative", "cross", "--positive", "glad") == 0
    assert [row["mood_end"] for row in rows_of(tmp_path / "out" / "conversations.csv")] == ["-0.7", "0.7"]


def test_an_interrupted_run_resumes_to_the_same_files(tmp_path, monkeypatch):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    broken.mkdir()
    install(monkeypatch)
    analyze(broken, CHATS, "--quality-model", "any")  # the report names the export's path
    broken.rename(whole), broken.mkdir()
    install(monkeypatch, WordEmotion(stop_at="cross"))
    assert analyze(broken, CHATS, "--quality-model", "any") == 130
    assert not set(contents(broken / "out")) & set(FILES)
    model = install(monkeypatch)
    assert analyze(broken, CHATS, "--quality-model", "any") == 0
    assert model.seen == ["cross", "also plain"]
    assert contents(broken / "out") == contents(whole / "out")


def test_a_failure_while_writing_keeps_the_older_files_and_the_predictions(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    analyze(tmp_path, CHATS[:1])
    older = contents(tmp_path / "out")

    def fill_the_disk(*arguments):
        arguments[-1].write_text("<html")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(result, "write_report", fill_the_disk)
        assert analyze(tmp_path, CHATS) == 2
    assert "the disk is full" in capsys.readouterr().err
    assert {name: data for name, data in contents(tmp_path / "out").items() if name != run.RESUME_FILE} == older
    model = install(monkeypatch)
    assert (analyze(tmp_path, CHATS), model.seen) == (0, [])


def test_a_mistake_on_the_last_line_is_found_before_the_model_runs(tmp_path, monkeypatch):
    model = install(monkeypatch)
    assert analyze(tmp_path, [*CHATS, {"id": "bad", "turns": 3}]) == 2
    assert model.seen == []


def test_progress_goes_to_standard_error(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    analyze(tmp_path, CHATS)
    out, err = capsys.readouterr()
    assert "5/5" in err and "5/5" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["conversations.csv", "--output-dir", "."], "is the input"),
        ([".", "--output-dir", "out"], "as input"),
        (["conversations.csv", "--output-dir", "conversations.csv"], "is a file"),
        (["conversations.csv", "--parquet"], "--output-dir"),
    ],
)
def test_a_bad_destination_is_refused_and_the_input_is_kept(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conversations.csv").write_bytes(EXAMPLE.read_bytes())
    assert main(["analyze", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert contents(tmp_path) == {"conversations.csv": EXAMPLE.read_bytes()}


def test_real_checkpoints_analyse_the_example(tmp_path, emotion_checkpoint, quality_checkpoint):
    models = ["--model", str(emotion_checkpoint), "--quality-model", str(quality_checkpoint)]
    assert main(["analyze", str(EXAMPLE), "--output-dir", str(tmp_path), *models]) == 0
    conversations = rows_of(tmp_path / "conversations.csv")
    moods = [float(row["mood_end"]) for row in conversations]
    assert len(moods) == 12 and moods == sorted(moods)
    assert {"channel", "agent", "topic"} <= set(conversations[0])
    assert any(name.startswith("quality_") for name in conversations[0])
    with EXAMPLE.open(encoding="utf-8", newline="") as file:
        given = [(row["conversation_id"], row["text"], row["channel"]) for row in csv.DictReader(file)]
    assert [(row["id"], row["text"], row["channel"]) for row in rows_of(tmp_path / "turns.csv")] == given
    assert str(emotion_checkpoint) not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_joint_folder_ranks_by_its_quality_half(tmp_path, emotion_checkpoint, quality_checkpoint):
    shutil.copytree(emotion_checkpoint, tmp_path / "ours" / "emotion")
    shutil.copytree(quality_checkpoint, tmp_path / "ours" / "quality")
    analysis = run.analyze(EXAMPLE, model=tmp_path / "ours")
    assert (analysis.summary["model"], analysis.summary["rank_by"]) == ("ours", "csat")
    assert analysis.conversations["quality_csat"].is_monotonic_increasing


@pytest.mark.parametrize("name", [*FILES, "turns.parquet"])
def test_a_file_that_is_not_our_own_is_never_replaced(tmp_path, monkeypatch, capsys, name):
    model = install(monkeypatch)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("id,rank,notes\n1,2,mine\n")
    assert analyze(tmp_path, CHATS, "--parquet") == 2
    assert name in capsys.readouterr().err and model.seen == []
    with pytest.raises(InputError, match="not replaced"):
        run.analyze(CHATS, parquet=True).save(tmp_path / "out")
    assert contents(tmp_path / "out") == {name: b"id,rank,notes\n1,2,mine\n"}


def test_our_own_files_are_replaced_until_someone_edits_one(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    assert analyze(tmp_path, CHATS, "--parquet") == analyze(tmp_path, CHATS[:2], "--parquet") == 0
    table = tmp_path / "out" / "conversations.csv"
    assert len(rows_of(table)) == 2
    table.write_bytes(edited := table.read_bytes().replace(b"glad", b"glad: call back"))
    assert analyze(tmp_path, CHATS) == 2
    assert "has been changed" in capsys.readouterr().err and table.read_bytes() == edited


@pytest.mark.parametrize("flag", ["--redact", "--no-text"])
def test_a_run_that_hides_leaves_no_earlier_file_that_does_not(tmp_path, monkeypatch, flag):
    install(monkeypatch)
    assert analyze(tmp_path, CHATS, "--parquet") == analyze(tmp_path, CHATS) == 0
    assert "turns.parquet" in contents(tmp_path / "out")
    assert analyze(tmp_path, CHATS, flag) == 0
    assert sorted(contents(tmp_path / "out")) == FILES
    (tmp_path / "out" / "turns.parquet").write_text("mine")
    assert analyze(tmp_path, CHATS, flag) == 2


def test_a_second_run_on_the_same_folder_is_refused(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    with locked_folder(tmp_path / "out"):
        assert analyze(tmp_path, CHATS) == 2
    assert "Another run" in capsys.readouterr().err


def test_a_full_temporary_disk_is_named_and_leaves_nothing(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    monkeypatch.setattr(store, "SCHEMA", store.SCHEMA + "PRAGMA max_page_count = 8;")
    assert analyze(tmp_path, [chat("long", "word " * 20_000)]) == 2
    assert "TMPDIR" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_scheduled_job_gets_json_and_an_exit_status(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    assert analyze(tmp_path, CHATS, "--json", "--fail-above", "0.25") == 0
    printed, written = json.loads(capsys.readouterr().out), json.loads((tmp_path / "out" / "summary.json").read_text())
    assert printed.items() <= written.items()
    assert (printed["went_badly"]["share"], printed["read_first"][0]["id"]) == (0.25, "cross")
    assert analyze(tmp_path, CHATS, "--fail-above", "20%") == 3
    assert "25.0% went badly" in capsys.readouterr().err
    assert analyze(tmp_path, CHATS[1:2], "--fail-above", "20%") == 2
    with pytest.raises(SystemExit):
        analyze(tmp_path, CHATS, "--fail-above", "20")


def test_a_threshold_is_not_passed_on_what_a_failed_download_left(tmp_path, monkeypatch, capsys):
    install_support(monkeypatch)
    load, export = loading.load, [*CHATS, chat("german", "Mein Paket ist immer noch nicht angekommen, failed.")]

    def offline(path, starter, **options):
        if starter == "support-multilingual":
            raise OSError("no network")
        return load(path, starter=starter, **options)

    monkeypatch.setattr(loading, "load", offline)
    assert analyze(tmp_path, export, "--fail-above", "10%") == 2
    assert "give --starter support" in capsys.readouterr().err
    assert analyze(tmp_path, export, "--fail-above", "10%", "--starter", "support") == 0


def test_an_output_in_cp1252_escapes_what_it_cannot_hold(tmp_path, monkeypatch):
    install(monkeypatch, WordEmotion(("anger", "joy", "中性")))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert analyze(tmp_path, [chat("é", "ok")], "--negative", "anger") == 0
    assert rb"\u4e2d\u6027 100%" in written.getvalue() and b"\xe9" in written.getvalue()

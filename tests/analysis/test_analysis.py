"""`hf_ted.analyze` and what it returns."""

import doctest
import importlib
from pathlib import Path

import pandas
import pytest

import hf_ted
from hf_ted.cli.main import main
from tests.analysis.fakes import LengthQuality, WordEmotion, chat, install, install_support

EXAMPLE = Path(__file__).parents[2] / "examples" / "support_chats.csv"


def test_it_saves_the_commands_files_and_its_frames_are_those_files(tmp_path, monkeypatch, capsys):
    install(monkeypatch)
    main(["analyze", str(EXAMPLE), "--output-dir", str(tmp_path / "command")])
    analysis = hf_ted.analyze(EXAMPLE)
    analysis.save(tmp_path / "saved")
    command, saved = ({f.name: f.read_bytes() for f in (tmp_path / name).iterdir()} for name in ("command", "saved"))
    assert saved == command
    assert f"{analysis}\n" == capsys.readouterr().out
    for name in ("conversations", "turns", "trend", "groups"):
        frame, written = getattr(analysis, name), pandas.read_csv(tmp_path / "saved" / f"{name}.csv")
        pandas.testing.assert_frame_equal(frame.mask(frame == ""), written, check_dtype=False)


@pytest.mark.parametrize(
    "source",
    [
        [["ok", "So?", "joy"], ("ok", "So?", "anger")],
        [chat("1", "ok", "joy"), chat("2", "ok", "anger")],
        [[{"role": "system", "content": "Help."}, {"role": "user", "content": text}] for text in ("joy", "anger")],
        pandas.DataFrame({"chat_id": [1, 2], "speaker": "customer", "text": ["joy", "anger"]}),
    ],
)
@pytest.mark.filterwarnings("ignore:The speakers' names")
def test_it_takes_lists_frames_and_loaded_pipelines(source):
    analysis = hf_ted.analyze(source, model=WordEmotion(), quality_model=LengthQuality())
    assert list(analysis.conversations["id"]) == ["2", "1"]
    assert list(analysis.conversations["quality_csat"]) == list(analysis.conversations["turns"])


def test_a_pipeline_of_the_other_kind_and_a_misspelt_argument_are_refused():
    with pytest.raises(hf_ted.InputError, match="conversation-emotion.*LengthQuality"):
        hf_ted.analyze([chat("1", "ok")], model=LengthQuality())
    with pytest.raises(hf_ted.InputError, match="text_column"):
        hf_ted.analyze(EXAMPLE, text_colum="text")


def test_a_notebook_shows_the_ranked_list_with_users_text_as_text():
    shown = hf_ted.analyze([chat("<b>id", "<script>anger", **{"<i>": "<u>"})], model=WordEmotion())._repr_html_()
    assert "<table" in shown and "&lt;script&gt;anger" in shown
    assert not any(tag in shown for tag in ("<b>", "<script>", "<i>", "<u>"))


@pytest.mark.parametrize("name", ["language", "ranking", "reasons", "result", "run", "statistics.trend"])
def test_the_docstrings_examples_run(name, monkeypatch):
    install_support(monkeypatch)
    failed, tried = doctest.testmod(importlib.import_module(f"hf_ted.analysis.{name}"))
    assert tried and not failed

"""Sources other than one file, the options, and the limits."""

import json
import pickle
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from hf_ted.data import hub_datasets, limits
from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError
from tests.data.exports import SAMPLES, expected, read, said, texts

ROWS = {"chat_id": [1, 1], "speaker": ["Ann", "Bob"], "text": ["NA", "007"], "label": [1, 0]}


def labelled():
    return Dataset.from_dict(ROWS).cast_column("label", ClassLabel(names=["calm", "cross"]))


def test_a_dataframe_gives_plain_values(tmp_path):
    frame = pd.DataFrame(ROWS | {"chat_id": [7.0, 7.0], "label": [1, None], "wait": [float("nan"), 2.5]})
    frame["sent_at"] = pd.to_datetime([datetime(2025, 1, 2), datetime(2025, 1, 1)], utc=True)
    turns = [
        {"speaker": "Bob", "text": "007", "meta": {"row": 2, "wait": 2.5, "sent_at": "2025-01-01T00:00:00+00:00"}},
        {"speaker": "Ann", "text": "NA", "label": "1", "meta": {"row": 1, "sent_at": "2025-01-02T00:00:00+00:00"}},
    ]
    assert read_conversations(frame) == read_conversations(frame.set_index("chat_id")) == [{"id": "7", "turns": turns}]
    assert read(tmp_path, frame.to_parquet()) == [{"id": "7", "turns": turns}]


def test_a_dataset_gives_its_splits_and_the_names_of_its_labels(tmp_path):
    splits = DatasetDict({"train": labelled(), "dev": labelled()})
    splits.save_to_disk(tmp_path / "saved")
    labelled().to_parquet(tmp_path / "rows.parquet")
    conversations = read_conversations(splits)
    assert [conversation["split"] for conversation in conversations] == ["train", "validation"]
    assert [turn["label"] for turn in conversations[0]["turns"]] == ["cross", "calm"]
    assert read_conversations(tmp_path / "saved") == conversations
    assert read_conversations(tmp_path / "rows.parquet")[0]["turns"] == conversations[0]["turns"]


def test_conversations_saved_as_a_dataset_read_back_the_same(tmp_path):
    conversations = read_conversations(SAMPLES / "16_transcript_in_cell.csv")
    [dataset] = hub_datasets.to_dataset_dict(conversations).values()
    dataset.to_parquet(tmp_path / "chats.parquet")
    assert read_conversations(dataset) == read_conversations(tmp_path / "chats.parquet") == conversations


def test_a_folder_is_read_in_counting_order_with_one_notice(tmp_path, caplog):
    (tmp_path / "more").mkdir()
    for name, sample in {"10.vtt": "17_teams.vtt", "9.srt": "19_whisperx.srt", "more/a.csv": "01_plain.csv"}.items():
        shutil.copy(SAMPLES / sample, tmp_path / name)
    for name in (".DS_Store", "~$a.xlsx", "call.mp3", "README.txt"):
        (tmp_path / name).write_bytes(b"\0\1\2\3")
    conversations = read_conversations(tmp_path)
    assert said(conversations) == expected("19_whisperx.srt") + expected("17_teams.vtt") + expected("01_plain.csv")
    assert [each["id"] for each in conversations] == ["9.srt#1", "10.vtt#1", "0042", "042", "42"]
    assert conversations[-1]["meta"] == {"file": "more/a.csv"}
    [notice] = caplog.messages
    assert ".mp3 files: 1" in notice


def test_a_broken_file_in_a_folder_is_named_or_skipped(tmp_path, caplog):
    for name in ("01_plain.csv", "90_no_text_column.csv"):
        shutil.copy(SAMPLES / name, tmp_path)
    with pytest.raises(InputError, match="90_no_text_column.csv: no column"):
        read_conversations(tmp_path)
    assert len(read_conversations(tmp_path, skip_bad=True)) == 3
    assert caplog.messages[0].startswith("Skipped") and "90_no_text_column.csv" in caplog.messages[0]


def test_files_named_for_splits_keep_the_test_set_apart(tmp_path):
    for name in ("train", "dev", "test"):
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"turns": [name]}))
    assert [each["split"] for each in read_conversations(tmp_path)] == ["validation", "test", "train"]


def test_a_convokit_folder_is_its_utterances(tmp_path):
    shutil.copy(SAMPLES / "21_convokit_utterances.jsonl", tmp_path / "utterances.jsonl")
    for name in ("speakers", "conversations", "corpus", "index"):
        (tmp_path / f"{name}.json").write_text('{"0042": {"meta": {}}}')
    assert said(read_conversations(tmp_path)) == expected("21_convokit_utterances.jsonl")


def test_the_format_in_the_docs_is_added_by_one_file_and_one_line(tmp_path):
    root = Path(__file__).parents[2]
    shutil.copytree(root / "hf_ted", tmp_path / "hf_ted", ignore=shutil.ignore_patterns("*.safetensors"))
    formats = tmp_path / "hf_ted/data/formats"
    code = (root / "docs/input.md").read_text(encoding="utf-8").split("```python")[-1].split("```")[0]
    (formats / "toy.py").write_text(code)
    (formats / "__init__.py").write_text(
        (formats / "__init__.py").read_text().replace("MODULES = (", 'MODULES = ("toy", ')
    )
    (tmp_path / "chats").write_text("TOY\n1~Ann~Hi, you\n")
    program = "import _hf_ted_launcher; _hf_ted_launcher.main()"
    shutil.copy(root / "_hf_ted_launcher.py", tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", program, "convert", "chats"], cwd=tmp_path)
    assert said([json.loads(printed)]) == [[("Ann", "Hi, you")]]


def test_the_customer_is_whoever_of_those_named_speaks():
    conversations = read_conversations(SAMPLES / "05_cp1252.csv", customer=["zoë marlow", "Idris Penn"])
    assert [each["customer"] for each in conversations] == [["Zoë Marlow"], ["Idris Penn"], []]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_colum": "a"}, "no reading option 'text_colum'. Did you mean 'text_column'"),
        ({"encoding": "utf-8"}, "Did you mean 'charset'"),
        ({"charset": "hex"}, "no charset 'hex'"),
        ({"charset": "utf-16"}, "`charset=`"),
        ({"format": "doc"}, "no format 'doc'"),
        ({"delimiter": ";;"}, "one character"),
        ({"header_row": 99}, "row 99 is empty or missing"),
        ({"text_column": "words"}, "no column 'words'.*'speaker'"),
        ({"date_order": "us"}, "day-first"),
        ({"customer": "Ann"}, "no speaker is the customer 'Ann'.*'agent'"),
        ({"corpus_variant": "en"}, "not a known corpus"),
    ],
)
def test_a_wrong_option_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        read_conversations(SAMPLES / "01_plain.csv", **options)


@pytest.mark.parametrize(
    ("source", "message"), [("missing.csv", "no such file"), ("", "no such file"), (3, "Give a path")]
)
def test_what_is_no_source_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_conversations(source)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no messages"),
        (b"7z\xbc\xaf\x27\x1c", "7-Zip"),
        (pickle.dumps(ROWS, protocol=4), "pickle"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as a plain .xlsx"),
        (bytes(range(256)) * 4, "binary"),
    ],
    ids=["empty", "7z", "pickle", "xls", "binary"],
)
def test_a_format_that_is_not_read_is_refused_by_name(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


LONG = "x" * 101
OVER_A_LIMIT = [
    ("MESSAGE_CHARACTERS", 100, f"chat_id,text\n1,{LONG}\n"),
    ("MESSAGE_CHARACTERS", 100, json.dumps({"turns": [LONG]})),
    ("MESSAGE_CHARACTERS", 100, f"Ann: {LONG}\n"),
    ("CONVERSATION_TURNS", 3, "chat_id,text\n" + "1,a\n" * 4),
    ("CONVERSATION_TURNS", 3, "chat_id,text\n" + "1,a\n2,b\n" * 4),
    ("CONVERSATION_TURNS", 3, json.dumps({"turns": ["a"] * 4})),
    ("CONVERSATION_TURNS", 3, "Ann: a\n" * 4),
    ("CONVERSATION_TURNS", 3, "1\n00:00:01,000 --> 00:00:02,000\na\n\n" * 4),
    ("RECORD_CHARACTERS", 100, f"chat_id,text\n1,{LONG}\n"),
    ("RECORD_CHARACTERS", 100, json.dumps([{"turns": [LONG] * 4000}])),
    ("RECORD_CHARACTERS", 100, json.dumps([{"turns": ["x" * (2**18 - 20)]}, {"turns": ["a"]}])),
    ("WORKBOOK_BYTES", 1000, (SAMPLES / "08_workbook.xlsx").read_bytes()),
]


@pytest.mark.parametrize(("limit", "value", "content"), OVER_A_LIMIT, ids=range(len(OVER_A_LIMIT)))
def test_what_is_over_a_limit_is_refused_with_the_limit(limit, value, content, tmp_path, monkeypatch):
    assert texts(read(tmp_path, content))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"^\S+chats(, line \d+)?: the [\w ]+ than the limit of \d"):
        read(tmp_path, content)


@pytest.mark.parametrize("depth", [limits.JSON_DEPTH + 5, 100_000])
@pytest.mark.parametrize("copies", [1, 2])
def test_json_that_is_nested_too_deeply_is_refused(depth, copies, tmp_path):
    line = '{"turns": ["a"], "extra": ' + "[" * depth + "]" * depth + "}\n"
    with pytest.raises(InputError, match="line 1: the JSON is nested deeper"):
        read(tmp_path, line * copies)


def test_a_list_of_role_pairs_is_a_conversation():
    chat = [("user", "Hi"), ("assistant", "Hello")]
    assert said(read_conversations([chat])) == [chat]

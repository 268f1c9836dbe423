"""A turn's signals, from the native form and from a column."""

import io
import json

import pandas as pd
import pytest

from hf_ted.data.hub_datasets import to_dataset_dict
from hf_ted.data.reading import read_conversations
from hf_ted.data.splits import Splits
from tests.data.exports import read

TURNS = [{"text": "a", "signals": ["frustrated", "may_leave"]}, {"text": "b", "signals": []}, {"text": "c"}]


def signals(conversations):
    return [turn.get("signals") for conversation in conversations for turn in conversation["turns"]]


def test_a_list_is_a_full_answer_and_no_key_is_unlabelled(tmp_path):
    conversations = read(tmp_path, {"turns": TURNS})
    assert conversations == [{"id": "1", "turns": TURNS}]
    assert read_conversations(to_dataset_dict(conversations)) == conversations
    for frame in (pd.DataFrame(TURNS), pd.read_parquet(io.BytesIO(pd.DataFrame(TURNS).to_parquet()))):
        assert signals(read_conversations(frame)) == signals(conversations)
    messages = [{"role": "user", "content": "x"} | turn for turn in TURNS]
    assert signals(read(tmp_path, {"messages": messages})) == signals(conversations)


@pytest.mark.parametrize("cell", ["waiting own", '"waiting, own"', "waiting;own", "\"['waiting', 'own']\""])
def test_an_empty_cell_is_no_signal_unless_its_row_is_unlabelled(cell, tmp_path):
    table = f"chat_id,text,label,Signals\n1,a,anger,{cell}\n1,b,joy,\n1,c,,\n1,d,,none\n"
    conversations = read(tmp_path, table)
    assert signals(conversations) == [["waiting", "own"], [], None, []]
    assert [turn["meta"] for turn in conversations[0]["turns"]] == [{"row": row} for row in (2, 3, 4, 5)]
    assert signals(read_conversations(pd.read_csv(io.StringIO(table)))) == signals(conversations)
    assert signals(read(tmp_path, table, label_column="")) == [["waiting", "own"], [], [], []]
    assert signals(read(tmp_path, table.replace("Signals", "tags"), signals_column="tags")) == signals(conversations)
    assert signals(read(tmp_path, table, signals_column="")) == [None] * 4


@pytest.mark.parametrize("value", ["-67 dBm", "the line was bad", 3, [1, 2], [{"kind": "x"}]])
def test_signals_that_are_something_else_stay_in_meta(value, tmp_path, caplog):
    turn = {"text": "a", "signals": value}
    for content in ({"turns": [turn]}, [turn | {"chat_id": 1}]):
        [read_turn] = read(tmp_path, content)[0]["turns"]
        assert "signals" not in read_turn and read_turn["meta"]["signals"] == value
    read(tmp_path, [turn | {"chat_id": 1}], signals_column="signals")
    assert "line 1: its signals are" in caplog.text


def test_other_signals_make_other_training_data():
    assert len({Splits([{"id": "1", "turns": [turn | {"text": "a"}]}]).digest() for turn in TURNS}) == 3


@pytest.mark.parametrize("key", ["turns", "messages"])
def test_half_an_emoji_in_a_label_can_be_written_as_utf8(key, tmp_path):
    record = {key: [{"text": "a", "label": "é\ud83d", "signals": ["\ud83d"]}], "ratings": {"\ud83d": [1]}}
    [conversation] = read(tmp_path, record)
    assert conversation["turns"][0]["label"] == "é\\ud83d"
    assert json.dumps(conversation, ensure_ascii=False).encode()

import csv

import pyarrow.parquet
import pytest

from hf_ted.analysis.output.table_files import escape_formula
from tests.analysis.fakes import analyze, chat, install, rows_of


@pytest.fixture(autouse=True)
def fake_models(monkeypatch):
    install(monkeypatch)


def with_turn_meta(conversation, **columns):
    for name, values in columns.items():
        for turn, value in zip(conversation["turns"], values, strict=True):
            turn.setdefault("meta", {})[name] = value
    return conversation


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\tx", "\rx", "  =1", "＝1", "-1\n2"])
def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert escape_formula(text) == f"'{text}"


@pytest.mark.parametrize("cell", ["a=1", "-2", "-0.5", -0.5, "", None, "0042", "ok ;-)", "Try:\n- this (twice)"])
def test_other_cells_are_left_alone(cell):
    assert escape_formula(cell) == cell


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_formula_comes_of_splitting_at_another_mark(tmp_path, delimiter):
    analyze(tmp_path, [chat("1", "ok;=1+1;x", 'a;"=1+1";+SUM(A1)\t@A(1)\n=2;-2+3')])
    with (tmp_path / "out" / "turns.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell.lstrip('"') for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert cells and not [cell for cell in cells if cell.startswith(("=", "+", "@", "-2"))]


def test_no_cell_or_header_opens_as_a_formula_and_parquet_is_verbatim(tmp_path):
    conversation = chat("=id()", "=text()", **{"@column": "+value()"})
    conversation["turns"][0]["speaker"] = "-name()"
    assert analyze(tmp_path, [conversation | {"customer": ["-name()"]}], "--parquet") == 0
    for name in ("turns", "conversations"):
        (row,) = rows_of(tmp_path / "out" / f"{name}.csv")
        assert not [cell for cell in [*row, *row.values()] if cell.startswith(("=", "+", "-", "@"))]
        assert (row["id"], row["'@column"]) == ("'=id()", "'+value()")
    (row,) = pyarrow.parquet.read_table(tmp_path / "out" / "turns.parquet").to_pylist()
    assert (row["id"], row["speaker"], row["text"], row["@column"]) == ("=id()", "-name()", "=text()", "+value()")


def test_a_turn_column_that_is_constant_describes_the_conversation(tmp_path):
    first = with_turn_meta(chat("1", "a", "b"), agent=[None, "Ann", ""], time=["1", "2", "3"], row=[2, 3, 4])
    second = with_turn_meta(chat("2", "a", "b"), agent=["Ann", "Bo", "Bo"], time=["4", "5", "6"], row=[5, 6, 7])
    alone = with_turn_meta(chat("3", "a"), time=["7"], row=[8])
    analyze(tmp_path, [first, second, alone])
    conversations, turns = (rows_of(tmp_path / "out" / name) for name in ("conversations.csv", "turns.csv"))
    assert [row["agent"] for row in conversations] == ["Ann", "Ann, Bo", ""]
    assert not {"time", "row"} & set(conversations[0])
    assert [(row["time"], row["row"]) for row in turns] == [(str(n), str(n + 1)) for n in range(1, 8)]


def test_a_users_column_never_replaces_ours_and_is_never_lost(tmp_path):
    analyze(tmp_path, [chat("1", "a", rank="gold", input_rank="silver", tags=["x"]) | {"ratings": {"csat": [1, 2]}}])
    (row,) = rows_of(tmp_path / "out" / "conversations.csv")
    assert (row["rank"], row["input_input_rank"], row["input_rank"]) == ("1", "gold", "silver")
    assert (row["tags"], row["csat"]) == ('["x"]', "1.5")


def test_parquet_keeps_types_and_makes_text_of_a_mixed_column(tmp_path):
    conversations = [
        chat("007", "a", n=1, x=1, mixed=1, long=2**70),
        chat("008", "a", n=2, x=0.5, mixed="b", late=True),
    ]
    analyze(tmp_path, conversations, "--parquet")
    table = pyarrow.parquet.read_table(tmp_path / "out" / "conversations.parquet").to_pydict()
    expected = {"id": ["007", "008"], "n": [1, 2], "x": [1.0, 0.5], "mixed": ["1", "b"], "late": [None, True]}
    assert {name: table[name] for name in expected} == expected
    assert table["long"] == [str(2**70), None]


def test_any_text_survives_the_csv(tmp_path):
    text = 'Ünï, "quoted"\nsecond line 😡'
    analyze(tmp_path, [chat("1", text)])
    assert rows_of(tmp_path / "out" / "turns.csv")[0]["text"] == text

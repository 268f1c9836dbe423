"""One odd cell stops no file. Nothing is lost without a word, and the word names the line."""

import pytest

from hf_ted.data.journal import Journal
from hf_ted.data.options import Options
from hf_ted.data.pipeline import read_records
from hf_ted.data.plan import Plan
from hf_ted.data.records import Record
from hf_ted.models.errors import InputError
from tests.data.exports import lines, read, said, texts, zipped

HEADER = ["chat_id", "timestamp", "speaker", "text", "csat", "split", "label"]
CHATS = [[f"chat {chat} turn {turn}" for turn in range(4)] for chat in range(3)]


def rows():
    return [
        [f"c{chat}", f"31/03/2026 09:0{turn}", ("customer", "agent")[turn % 2], text, "4", "test", "joy"]
        for chat, turns in enumerate(CHATS)
        for turn, text in enumerate(turns)
    ]


def changed(line, column, value):
    table = rows()
    table[line - 2][HEADER.index(column)] = value
    return table


def as_csv(table):
    return "".join(",".join(row) + "\n" for row in [HEADER, *table])


def checks(caplog):
    return [line.partition("chats, ")[2] for line in caplog.text.split("\n") if line.startswith("Check:")]


@pytest.mark.parametrize(
    ("line", "column", "value"),
    [
        (7, "chat_id", ""),
        *((line, "split", "tset") for line in (2, 7, 13)),
        *((line, "timestamp", time) for line in (2, 7) for time in ("31/03/2026 99:99", "31/03/2026 25:01", "soon")),
        (3, "timestamp", "03/31/2026 09:01"),
        (7, "csat", "great"),
    ],
)
def test_an_odd_cell_changes_no_conversation(line, column, value, tmp_path, caplog):
    conversations = read(tmp_path, as_csv(changed(line, column, value)))
    assert texts(conversations) == CHATS
    assert [(each["id"], each["split"], each["ratings"]) for each in conversations] == [
        (f"c{chat}", "test", {"csat": [4]}) for chat in range(3)
    ]
    [check] = checks(caplog)
    assert check.startswith(f"line {line}: ")


@pytest.mark.parametrize("line", [2, 7, 13])
@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('"Soon" is no date', '"Soon" is no date'),
        ('"never closed', '"never closed'),
        ('"He said "no" to me, twice"', 'He said "no" to me, twice'),
        (r'"He said \"no\" to me"', 'He said "no" to me'),
        ("Yes, we are, today", "Yes, we are, today"),
    ],
)
def test_a_stray_quote_or_delimiter_is_text(line, cell, text, tmp_path, caplog):
    wanted = [row[3] for row in changed(line, "text", text)]
    assert sum(texts(read(tmp_path, as_csv(changed(line, "text", cell)))), []) == wanted
    [check] = checks(caplog)
    assert check.startswith(f"line {line}: ")


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(tmp_path):
    content = 'chat_id,speaker,text\n1,customer,"Hi\n1,agent,Size?\n1,customer,It is 5"\n'
    assert texts(read(tmp_path, content)) == [['"Hi', "Size?", 'It is 5"']]


def test_a_bare_comma_does_not_push_words_into_an_empty_last_column(tmp_path):
    [conversation] = read(tmp_path, "chat_id,speaker,text,label\n1,customer,Open?,joy\n1,agent,Yes, we are,\n")
    assert [(turn["text"], turn.get("label")) for turn in conversation["turns"]] == [
        ("Open?", "joy"),
        ("Yes, we are", None),
    ]


@pytest.mark.parametrize("line", [2, 6, 13])
def test_a_row_with_no_id_at_the_edge_of_a_conversation_stands_alone(line, tmp_path, caplog):
    conversations = {each["id"]: each for each in read(tmp_path, as_csv(changed(line, "chat_id", "")))}
    assert texts([conversations.pop(f"line {line}")]) == [[rows()[line - 2][3]]]
    assert list(conversations) == ["c0", "c1", "c2"]
    assert checks(caplog) == [f"line {line}: its 'chat_id' is empty. The row is a conversation of its own."]


def test_a_split_that_is_written_once_is_the_whole_conversations(tmp_path):
    conversations = read(tmp_path, "chat_id,text,split\n1,a,train\n1,b,\n1,c,\n1,d,test\n1,e,\n")
    assert texts(conversations) == [["a", "b", "c"], ["d", "e"]]
    assert [each["split"] for each in conversations] == ["train", "test"]


@pytest.mark.parametrize(
    "content",
    [
        "chat_id,text,split\n1,a,train\n1,b,train\n1,c,holdout\n1,d,holdout\n",
        "\n\n" + lines({"turns": ["a", "b"], "split": "train"}, {"turns": ["c", "d"], "split": "holdout"}),
    ],
)
def test_an_unknown_split_stays_in_meta(content, tmp_path, caplog):
    conversations = read(tmp_path, content)
    assert texts(conversations) == [["a", "b"], ["c", "d"]]
    assert "split" not in conversations[1] and conversations[1]["meta"]["split"] == "holdout"
    assert "line 4: the split is 'holdout'" in caplog.text


def test_a_short_row_keeps_its_words_and_its_conversation(tmp_path, caplog):
    table = rows()
    table[5] = table[5][:4]
    assert texts(read(tmp_path, as_csv(table))) == CHATS
    assert checks(caplog) == ["line 7: it has fewer fields than the header. The last ones count as empty."]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("chat_id,speaker,text\n1,customer,Hi\nthe rest of it\n1,agent,Ho\n", 3),
        (
            lines(
                {
                    "messages": [
                        {"role": "user", key: text}
                        for key, text in [("content", "Hi"), ("contnet", "the rest of it"), ("content", "Ho")]
                    ]
                }
            ),
            1,
        ),
    ],
)
def test_a_message_with_no_text_field_is_left_out_and_shown(content, line, tmp_path, caplog):
    assert texts(read(tmp_path, content)) == [["Hi", "Ho"]]
    assert any(check.startswith(f"line {line}: ") and "the rest of it" in check for check in checks(caplog))


def test_a_named_rating_that_differs_is_named_at_the_row_that_differs(tmp_path, caplog):
    conversations = read(tmp_path, as_csv(changed(8, "csat", "5")), rating_columns=["csat"])
    assert [each.get("ratings") for each in conversations] == [{"csat": [4]}, None, {"csat": [4]}]
    assert [turn["meta"]["csat"] for turn in conversations[1]["turns"]] == [4, 4, 5, 4]
    assert checks(caplog)[0].startswith("line 8: the rating 'csat' differs")


@pytest.mark.parametrize("column", ["chat_id", "speaker", "split", "label", "timestamp"])
def test_a_list_where_one_value_belongs_counts_as_empty(column, tmp_path, caplog):
    content = lines(*(dict(zip(HEADER, row, strict=True)) for row in changed(7, column, [1, 2])))
    assert texts(read(tmp_path, content)) == CHATS
    assert checks(caplog)[0].startswith("line 6: ") and "[1, 2]" in checks(caplog)[0]


def test_the_native_form_goes_on_past_odd_fields(tmp_path, caplog):
    odd = {"turns": [{"text": "b", "label": [1], "meta": "x"}], "ratings": {"A": [[4]], "B": [2]}}
    conversations = read(tmp_path, lines({"turns": [{"text": "a"}]}, odd))
    assert conversations[1] == {"id": "2", "turns": [{"text": "b", "meta": {"meta": "x"}}], "ratings": {"B": [2]}}
    assert [check[:7] for check in checks(caplog)] == ["line 2:"] * 2


def test_a_record_whose_list_is_null_is_counted(tmp_path, caplog):
    chat = {"messages": [{"role": "user", "content": "Hi"}]}
    assert texts(read(tmp_path, lines(chat, {"messages": None}, chat))) == [["Hi"], ["Hi"]]
    assert "conversations with no turns: 1" in caplog.text


@pytest.mark.parametrize(
    ("content", "wanted", "line"),
    [
        ("id,reply_to,author,text\n1,,A,a\n2,1,B,b\n,2,A,c\n4,,C,d\n", [["a", "b", "c"], ["d"]], 4),
        ('id,transcript\n1,"Customer: a\nAgent: b"\n2,no answer\n', [["a", "b"], ["no answer"]], 4),
        ("1\n00:00:01,000 --> 00:00:02,000\na\n\n2\n00:00:0x,000 --> 00:00:04,000\nb\n", [["a", "b"]], 6),
    ],
    ids=["a reply with no id", "a transcript with no speaker", "a cue with a mistyped time"],
)
def test_the_words_beside_an_odd_cell_are_kept(content, wanted, line, tmp_path, caplog):
    assert texts(read(tmp_path, content)) == wanted
    assert checks(caplog)[0].startswith(f"line {line}: ")


@pytest.mark.parametrize(
    "content",
    [
        "chat_id,speaker,text\n1,Zoë,café\n1,Bob,oh#\n",
        '{"turns": [\n{"speaker": "Zoë", "text": "café"},\n{"speaker": "Bob", "text": "oh#"}]}',
        "Zoë: café\n\nBob: oh#\n",
    ],
)
def test_one_damaged_byte_garbles_nothing_else(content, tmp_path, caplog):
    assert said(read(tmp_path, content.encode().replace(b"#", b"\xff"))) == [[("Zoë", "café"), ("Bob", "oh\ufffd")]]
    assert checks(caplog)[0].startswith("line 3: it has bytes that are not utf-8")


def test_many_damaged_bytes_show_a_wrong_charset(tmp_path):
    content = ("chat_id,speaker,text\n" + "1,Zoë,café\n" * 5).encode("cp1252")
    with pytest.raises(InputError, match="line 4: it has bytes that are not utf-8.*`charset=`"):
        read(tmp_path, content, charset="utf-8")
    assert texts(read(tmp_path, content, charset="cp1252")) == [["café"] * 5]


def test_the_other_lines_and_files_with_the_same_fault_are_named(tmp_path, caplog):
    content = "chat_id,speaker,text,label\n1,customer,a,joy\n" + "1,agent,b\n" * 12
    read(tmp_path, zipped({"a.csv": content, "b.csv": content}))
    for name in "ab":
        assert f"{name}.csv, line 3: it has fewer" in caplog.text
    assert caplog.text.count("Likewise line 4, 5, 6, 7, 8, 9, 10, 11, 12 and 2 more.") == 2


def test_a_reading_that_nobody_hears_of_mends_nothing():
    record = Record(1, 1, {"turns": [{"text": "a", "label": [1]}]})
    with pytest.raises(InputError, match="its 'label' is"):
        list(read_records([record], Plan(Options()), Journal("a request", False)))

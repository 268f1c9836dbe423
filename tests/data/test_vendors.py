"""The rows of the vendor table beyond their samples, and a row of the user's own."""

import csv
import io
import json
from pathlib import Path

import pytest

from hf_ted.data import vendors
from hf_ted.data.plan_file import read_plan
from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError
from tests.data.exports import SAMPLES, expected, lines, read, said, sides, texts, zipped


def sample(name):
    [path] = SAMPLES.glob(f"{name}_*")
    text = path.read_text(encoding="utf-8")
    return path.name, json.loads(text) if path.suffix == ".json" else list(map(json.loads, text.splitlines()))


def test_the_table_passes_the_checks_of_a_users_file_and_the_docs_name_each_row_and_key():
    table = Path(vendors.__file__).with_suffix(".toml")
    docs = (Path(__file__).parents[2] / "docs/exports.md").read_text(encoding="utf-8")
    _, rows = read_plan(table)
    assert [name for name in (*(row.name for row in rows), *vars(rows[0])) if f"`{name}`" not in docs] == []


@pytest.mark.parametrize("number", [52, 53, 54, 55, 56, 59, 60, 61, 62])
def test_records_read_the_same_however_they_are_wrapped(number, tmp_path):
    name, records = sample(number)
    for content in (records, lines(*records), {"data": records}, lines({"data": records[:1]}, {"data": records[1:]})):
        assert said(read(tmp_path, content)) == expected(name)
    assert said(read_conversations(records)) == expected(name)
    assert said(read(tmp_path, json.dumps(records[0], indent=1))) == expected(name)[:1]


@pytest.mark.parametrize("number", [59, 60])
def test_traces_read_the_same_from_a_table_with_json_in_its_cells(number, tmp_path):
    name, records = sample(number)
    file = io.StringIO()
    writer = csv.DictWriter(file, records[0])
    writer.writeheader()
    writer.writerows(
        {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in each.items()} for each in records
    )
    assert said(read(tmp_path, file.getvalue())) == expected(name)


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("Hi", "Hello"),
        ({"question": "Hi", "k": 3}, {"answer": "Hello", "sources": []}),
        (
            {"messages": [["human", "Hi"]]},
            {"messages": [{"type": "human", "content": "Hi"}, {"type": "ai", "content": "Hello"}]},
        ),
        ([{"role": "user", "content": [{"type": "text", "text": "Hi"}]}], [{"type": "text", "text": "Hello"}]),
        (
            [{"id": ["x", "HumanMessage"], "kwargs": {"content": "Hi"}}],
            {"choices": [{"message": {"content": "Hello"}}, {}]},
        ),
    ],
)
def test_a_trace_may_wrap_its_input_and_output_in_any_way(asked, answered, tmp_path):
    trace = {"timestamp": "2025-01-01", "sessionId": None, "bookmarked": False, "public": False}
    conversations = read(tmp_path, [trace | {"input": asked, "output": answered}])
    assert (texts(conversations), sides(conversations)) == ([["Hi", "Hello"]], [[True, False]])


def test_a_call_is_read_from_its_words_or_from_its_segments(tmp_path):
    name, call = sample(43)
    del call["results"]["utterances"]
    assert said(read(tmp_path, call)) == expected(name)
    turns = expected(name)[0]
    segments = [{"transcript": text, "speaker_label": who, "items": [1]} for who, text in turns]
    assert said(read(tmp_path, {"results": {"items": [], "audio_segments": segments}})) == [turns]
    monologues = [{"speaker": int(who), "elements": [{"value": letter} for letter in text]} for who, text in turns]
    assert said(read(tmp_path, {"monologues": monologues})) == [turns]
    words = [{"text": word, "type": "word", "speaker_id": who} for who, text in turns for word in text.split()]
    assert said(read(tmp_path, {"text": "All of it", "words": words})) == [turns]


def test_telegram_is_known_even_if_its_first_chats_are_empty(tmp_path):
    name, export = sample(34)
    export["chats"]["list"][:0] = [{"type": "public_channel", "id": number, "messages": []} for number in range(30)]
    assert said(read(tmp_path, export)) == expected(name)


def test_stored_langchain_messages_and_a_librechat_tree_are_read(tmp_path):
    exchange = [("human", "Hi"), ("ai", "Hello")]
    stored = [{"session_id": "s", "message": {"type": who, "data": {"content": text}}} for who, text in exchange]
    assert said(read(tmp_path, stored)) == [exchange]
    assert said(read(tmp_path, [row | {"message": json.dumps(row["message"])} for row in stored])) == [exchange]
    tree = [
        {
            "conversationId": "c",
            "messageId": text,
            "parentMessageId": parent,
            "isCreatedByUser": len(text) == 2,
            "text": text,
        }
        for parent, text in [("root", "Hi"), ("Hi", "Eh?"), ("Hi", "Hello"), ("Hello", "Hm")]
    ]
    assert texts(read(tmp_path, {"messages": tree})) == [["Hi", "Hello", "Hm"]]


def test_a_freshdesk_ticket_opens_with_its_description(tmp_path):
    replies = [
        {
            "body_text": text,
            "user_id": who,
            "incoming": who == 1,
            "private": text == "note",
            "created_at": f"2025-01-0{day}",
        }
        for day, (who, text) in enumerate([(2, "b"), (2, "note"), (1, "c")], 2)
    ]
    ticket = {"id": 4, "description_text": "a", "requester_id": 1, "created_at": "2025-01-01", "conversations": replies}
    conversations = read(tmp_path, ticket)
    assert (texts(conversations), sides(conversations)) == ([["a", "b", "c"]], [[True, False, True]])


def test_salesforce_may_name_its_agents_in_full_and_transfer_a_chat(tmp_path):
    body = (
        "<p align=center>Agent Pia Lund</p>( 2s ) Pia L: a<br>( 9s ) Pia: b<br>Note: c<br>"
        "<p align=center>Chat Transferred From Pia L To Bo K</p>( 1h 2m 3s ) Bo K: d<br>"
    )
    conversations = read(tmp_path, f"ID,BODY\n7,{body}\n")
    assert (texts(conversations), sides(conversations)) == ([["a", "b\nNote: c", "d"]], [[False, True, False]])


@pytest.mark.parametrize(
    ("stamp", "medium"),
    [
        ("31.01.25, 10:0{} - ", "<Medien ausgeschlossen>"),
        ("31/01/2025, 10:0{} – ", "<Media omitted>"),
        ("31/1/25, 10:0{}\u00a0p.\u00a0m. - ", "Se eliminó este mensaje."),
        ("2025/1/31 下午3:0{} - ", "<省略多媒体文件>"),
        ("2025-01-31, 10 h 0{} - ", "PTT-20250131-WA0001.opus (fichier joint)"),
        ("٣١\u200f/١\u200f/٢٠٢٥، ١٠:٠{} م - ", "<تم استبعاد الوسائط>"),
        ("[31/01/2025 10:0{}:00] ", "\u200eimage absente"),
        ("[1/31/25, 10:0{}:00\u202fAM] ", "\u200e<attached: 01-PHOTO.jpg>"),
    ],
)
def test_whatsapp_is_read_in_any_locale_as_one_chat(stamp, medium, tmp_path):
    written = ["Al: a\n\nBo: quoted\n---\n", f"Al: {medium}", "\u202a+44 7700 900001\u202c: <b>"]
    content = "".join(f"{stamp.format(minute)}{words}\n" for minute, words in enumerate(written))
    assert said(read(tmp_path, content)) == [[("Al", "a\n\nBo: quoted\n---"), ("+44 7700 900001", "<b>")]]


@pytest.mark.parametrize(
    "line",
    [
        "10:00:0{n}\t From  {name} : {text}\n",
        "10:00:0{n} From {name}  to  Cy(Direct Message) : {text}\n",
        '2025-01-31 10:00:0{n} From {name} To Everyone:\n\tReplying to "x..."\n\t\n\t{text}\n\n',
        "10:00:0{n} Von {name} an Alle:\n\t{text}\n",
    ],
)
def test_zoom_chats_of_each_age_read_the_same(line, tmp_path):
    turns = [("Al Lee", "Go to this: page"), ("bo", "ok")]
    assert said(read(tmp_path, "".join(line.format(n=n, name=a, text=b) for n, (a, b) in enumerate(turns)))) == [turns]


TABBED_LOGS = {
    "zoom": "10:00:0{n} From {name} to Everyone:\t\n\t{text}\n",
    "zoom, its hour cut short": "0:00:0{n}\t{name}:\t{text}\n",
    "weechat": "2025-01-31 10:00:0{n}\t-->\t{name} has joined\n2025-01-31 10:00:0{n}\t{name}\t{text}\n",
}


@pytest.mark.parametrize("line", TABBED_LOGS.values(), ids=TABBED_LOGS)
@pytest.mark.parametrize(
    ("cells", "typed"),
    [
        (['"Hi, it leaks"', "Where?"], ["Hi, it leaks", "Where?"]),
        (['"It says ""E4"""', "Yes, I see"], ['It says "E4"', "Yes, I see"]),
        (['"Fragile"', "Where?"], ['"Fragile"', "Where?"]),
        (['"Sorry, closed"', "Yes, I see"], ['"Sorry, closed"', "Yes, I see"]),
        (['"Sorry, closed"', 'It says "E4"'], ['"Sorry, closed"', 'It says "E4"']),
    ],
)
def test_a_tabbed_log_loses_the_quotes_of_a_spreadsheet_and_keeps_a_speakers(line, cells, typed, tmp_path):
    content = "".join(line.format(n=n, name=["Al", "Bo"][n], text=cell) for n, cell in enumerate(cells))
    assert said(read(tmp_path, content)) == [list(zip(["Al", "Bo"], typed, strict=True))]


def test_slack_keeps_threads_apart_from_the_channel_and_reads_unpacked_too(tmp_path, caplog):
    def post(second, text, **more):
        return {"type": "message", "user": "U1", "ts": f"170000000{second}.000100", "text": text, **more}

    thread = {"thread_ts": "1700000002.000100"}
    files = {
        "users.json": [{"id": "U1", "real_name": "Al"}],
        "help/2025-01-01.json": [
            post(1, "<!here> see <#C1|news> &amp;lt;"),
            post(2, "<https://a.example|this>", **thread),
        ],
        "help/2025-01-02.json": [post(3, "<@U1> <@U9>", **thread), post(4, "d"), post(5, "x", subtype="channel_topic")],
    }
    conversations = read(tmp_path, zipped(files))
    assert said(conversations) == [[("Al", "@here see #news &lt;"), ("Al", "d")], [("Al", "this"), ("Al", "@Al @U9")]]
    (tmp_path / "export/help").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "export" / name).write_text(json.dumps(content))
    assert read_conversations(tmp_path / "export") == conversations
    read(tmp_path, zipped(files | {"help/2025-01-03.json": [post(6, "e", ts="soon")]}))
    assert "line 1 of help/2025-01-03.json: 'soon' is not a time" in caplog.text


def test_a_messenger_thread_runs_on_over_its_files(tmp_path):
    name, thread = sample(35)
    newer, older = (thread | {"messages": part} for part in (thread["messages"][:4], thread["messages"][4:]))
    files = {"inbox/a/message_1.json": newer, "inbox/a/message_2.json": older, "posts/comments.json": [{"text": "x"}]}
    assert said(read(tmp_path, zipped(files))) == expected(name)


def test_the_other_files_of_a_chatgpt_export_are_no_chats(tmp_path):
    name, chats = sample(52)
    feedback = [{"conversation_id": "a", "content": "{}"}]
    assert said(read(tmp_path, zipped({"conversations.json": chats, "message_feedback.json": feedback}))) == expected(
        name
    )


OWN = """
messages = "case.log"
id = "case.ref"
speaker = "by.nick"
text = "say.words"
customer = "by.nick == record.opener"
note = "audience == 'team'"
"""


def test_a_row_of_the_users_own_reads_what_nothing_else_does(tmp_path):
    log = [
        {"by": {"nick": who}, "say": {"words": words}, "audience": words} for who, words in ("ba", ("b", "team"), "ac")
    ]
    record = {"opener": "a", "case": {"ref": "r1", "log": log}}
    with pytest.raises(InputError, match="no column holds the text"):
        read(tmp_path, record)
    (tmp_path / "own.toml").write_text(OWN)
    [conversation] = read(tmp_path, record, vendor=tmp_path / "own.toml")
    assert (conversation["id"], texts([conversation]), conversation["customer"]) == ("r1", [["a", "c"]], ["a"])
    (tmp_path / "lines.toml").write_text("line = '<(?P<name>\\w+)> (?P<words>.*)'")
    assert said(read(tmp_path, "<al> a\nb\n<bo> c\n", vendor=tmp_path / "lines.toml")) == [
        [("al", "a\nb"), ("bo", "c")]
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("txt = 'a'", "no key 'txt'"),
        ("text = 'a.['", "own.toml is no row"),
        ("text = 3", "text must be text"),
        ("remove = '('", "own.toml is no row"),
        ("text = ", "line 1|end of document"),
        ("text = 'nosuch(a)'", "line 1: it does not fit"),
    ],
)
def test_a_wrong_row_is_refused_with_the_cause(row, message, tmp_path):
    (tmp_path / "own.toml").write_text(row)
    with pytest.raises(InputError, match=message):
        read(tmp_path, [{"a": "b"}], vendor=str(tmp_path / "own.toml"))


def test_a_vendor_can_be_turned_off_or_named_and_its_notes_kept(caplog):
    path = SAMPLES / "55_chatwoot_messages.json"
    assert len(read_conversations(path, keep_notes=True)[0]["turns"]) == 7
    assert read_conversations(path, speaker_column="sender.id")[0]["turns"][0]["speaker"] == "310"
    assert len(read_conversations(path, vendor="")[0]["turns"]) == 6
    read_conversations(path, vendor="slack")
    assert "'slack' does not fit" in caplog.messages[-1]
    with pytest.raises(InputError, match="no vendor or file 'slak'.*'slack'"):
        read_conversations(path, vendor="slak")

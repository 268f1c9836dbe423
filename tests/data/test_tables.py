"""A row for each message, or a transcript in each row."""

import csv
import io
import json

import pytest

from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError
from tests.data.exports import SAMPLES, expected, read, said, texts

HEADER = "conversation_id,speaker,text\n"
BODY = "1,customer,Hello there\n1,agent,How can I help?\n2,customer,NA\n2,agent,007\n"
CLEAN = [[("customer", "Hello there"), ("agent", "How can I help?")], [("customer", "NA"), ("agent", "007")]]


@pytest.mark.parametrize(
    "content",
    [
        (HEADER + BODY).replace(",", "|"),
        (HEADER + BODY).replace(",", "; "),
        (HEADER + BODY).replace("\n", ",\n"),
        "sep=^\n" + (HEADER + BODY).replace(",", "^"),
        "Export: chats\nDate,2025-01-31\nComment,monthly\n\n" + HEADER + BODY,
        "Where,Who,What\n" + HEADER + BODY,
        " CONVERSATION ID ,Speaker ,TEXT\n" + BODY,
        "Ticket #,Author,Message Body\n" + BODY,
        "\ufeff" + HEADER + BODY.replace("2,customer", "\ufeff" + HEADER + "  \n,,\n2,customer"),
        "id,speaker,text\n" + BODY,
        "Vorgang,Wer,Was\n" + BODY,
        HEADER + BODY.replace("1,agent", ",agent").replace("2,agent", ",agent"),
    ],
)
def test_the_way_a_table_was_saved_changes_nothing(content, tmp_path):
    options = {"text_column": "was"} if "Was" in content else {}
    conversations = read(tmp_path, content, **options)
    assert said(conversations) == CLEAN
    assert [conversation["id"] for conversation in conversations] == ["1", "2"]


@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_columns_with_no_telling_names_are_found_by_what_they_hold(header, tmp_path):
    body = (SAMPLES / "01_plain.csv").read_text(encoding="utf-8").partition("\n")[2]
    assert said(read(tmp_path, header + body)) == expected("01_plain.csv")


@pytest.mark.parametrize(
    "content",
    [
        "chat_id,speaker,text,comment\n1,Ann,Hi you all,checked by the team today\n",
        "conversation,speaker,message\nA kettle that arrived broken,Ann,Hi you all\n",
        "chat,speaker,said\nc1,Ann,Hi you all\n",
        "chat_id,speaker,message,body\n1,Ann,m-17,Hi you all\n",
    ],
)
def test_the_text_is_told_from_columns_that_resemble_it(content, tmp_path):
    assert texts(read(tmp_path, content)) == [["Hi you all"]]


def test_every_guess_can_be_overridden(tmp_path):
    content = "text~x\ntext~a~b~c~d~e~f\nno~k~Zoë~two~2~joy~4\nno~k~Bob~one~1~~4\n".encode("cp850")
    columns = {"conversation": "a", "speaker": "b", "text": "c", "turn": "d", "label": "e"}
    options = {f"{purpose}_column": name for purpose, name in columns.items()}
    options |= {"format": "csv", "charset": "cp850", "delimiter": "~", "header_row": 2, "rating_columns": "f"}
    assert read(tmp_path, content, **options, customer="ZOË") == [
        {
            "id": "k",
            "turns": [
                {"speaker": "Bob", "text": "one", "meta": {"row": 4, "text": "no", "d": "1"}},
                {"speaker": "Zoë", "text": "two", "label": "joy", "meta": {"row": 3, "text": "no", "d": "2"}},
            ],
            "ratings": {"f": [4]},
            "customer": ["Zoë"],
        }
    ]


def test_labels_ratings_splits_and_other_columns_are_read(tmp_path):
    content = (
        "chat_id;sender;message;Emotion;CSAT;split;channel;row\n"
        '1;Ann;"Two\nlines";anger;;dev;web;x\n'
        "1;Bob;Sorry;;;dev;web;y\n"
        "1;Ann;;;4,5;dev;web;z\n"
        "1;Ann;Another;3;2.0;Train;app;w\n"
    )
    first, second = read(tmp_path, content)
    assert first["turns"] == [
        {
            "speaker": "Ann",
            "text": "Two\nlines",
            "label": "anger",
            "meta": {"row": 2, "channel": "web", "row_column": "x"},
        },
        {"speaker": "Bob", "text": "Sorry", "meta": {"row": 3, "channel": "web", "row_column": "y"}},
    ]
    assert (first["ratings"], first["split"]) == ({"CSAT": [4.5]}, "validation")
    assert (json.dumps(second["ratings"]), second["split"]) == ('{"CSAT": [2]}', "train")
    assert second["turns"][0]["label"] == "3"


def test_a_score_that_varies_between_rows_stays_on_the_turns(tmp_path):
    content = "thread_id,author,body,score\n1,Ann,Hi,5\n1,Bob,Ho,-2\n"
    [conversation] = read(tmp_path, content)
    assert "ratings" not in conversation
    assert [turn["meta"]["score"] for turn in conversation["turns"]] == [5, -2]


@pytest.mark.parametrize(
    ("column", "values"),
    [("role", ("end-user", "agent")), ("direction", ("Inbound", "Outbound")), ("is_agent", ("FALSE", "TRUE"))],
)
def test_a_role_beside_the_name_says_who_the_customer_is(column, values, tmp_path):
    [conversation] = read(tmp_path, f"chat_id,author,{column},text\n1,Bob,{values[1]},Hi\n1,Ann,{values[0]},Ho\n")
    assert said([conversation]) == [[("Bob", "Hi"), ("Ann", "Ho")]]
    assert conversation["customer"] == ["Ann"]


def test_notes_events_and_system_messages_are_counted_and_can_be_kept(tmp_path, caplog):
    content = (
        "chat_id,speaker,type,text\n1,Ann,member_joined,Ann joined\n1,Ann,message,Hi\n"
        "1,System,message,Queued\n1,Bob,Private Note,Careful\n1,Bob,message,\n"
    )
    assert texts(read(tmp_path, content)) == [["Hi"]]
    [notice] = caplog.messages
    assert "skipped 4 (events: 1, system or tool messages: 1, internal notes: 1, no text: 1)" in notice
    assert texts(read(tmp_path, content, keep_notes=True)) == [["Ann joined", "Hi", "Queued", "Careful"]]


def test_system_is_a_speaker_where_it_is_the_only_one_to_answer(tmp_path):
    assert texts(read(tmp_path, HEADER + "1,USER,A table for two\n1,SYSTEM,When?\n")) == [["A table for two", "When?"]]


def test_html_is_decoded_only_where_the_column_is_html(tmp_path):
    typed = HEADER + BODY + "2,customer,<p>Why is &amp; shown?</p>\n"
    assert texts(read(tmp_path, typed))[1][-1] == "<p>Why is &amp; shown?</p>"
    assert texts(read(tmp_path, typed, markup="html"))[1][-1] == "Why is & shown?"
    exported = HEADER + "1,user,<div><style>p{}</style><p>a</p><ul><li>b</li><li>c</li></ul></div>\n"
    assert texts(read(tmp_path, exported)) == [["a\nb\nc"]]
    assert texts(read(tmp_path, HEADER + "1,user,<p>1 <a 2<!-- <b> --></p>\n")) == [["1 <a 2"]]


def test_replies_with_no_times_follow_what_they_answer(tmp_path):
    content = "id,reply_to,author,text\n3,2.0,Ann,third\n2,1.0,Bob,second\n1,,Ann,first\n7,8,Cy,p\n8,7,Di,q\n"
    conversations = read(tmp_path, content)
    assert texts(conversations)[0] == ["first", "second", "third"]
    assert sorted(texts(conversations)[1]) == ["p", "q"]


def test_tab_separated_text_need_not_quote_its_quotes(tmp_path):
    assert texts(read(tmp_path, 'chat_id\tspeaker\ttext\n1\tAnn\t"Soon" is no date\n')) == [['"Soon" is no date']]


@pytest.mark.parametrize(
    "cell",
    [
        "[10:00] Customer: Hi\r\n[10:01] Agent: Hello",
        "Customer: Hi\n\nAgent: Hello",
        "Customer: Hi | Agent: Hello",
        '[{"speaker": "Customer", "text": "Hi"}, {"speaker": "Agent", "text": "Hello"}]',
    ],
)
def test_a_cell_may_hold_a_whole_conversation(cell, tmp_path):
    file = io.StringIO()
    csv.writer(file).writerows([("id", "rating", "conversation"), ("a", "5", cell), ("b", "", cell)])
    conversations = read(tmp_path, file.getvalue())
    assert said(conversations) == [[("Customer", "Hi"), ("Agent", "Hello")]] * 2
    assert [(each["id"], each.get("ratings")) for each in conversations] == [("a", {"rating": [5]}), ("b", None)]


def test_a_message_that_quotes_a_chat_is_one_turn(tmp_path):
    content = HEADER + '1,Ann,"Customer: Hi\nAgent: Go away"\n1,Bob,Sorry: that was rude\n'
    assert texts(read(tmp_path, content)) == [["Customer: Hi\nAgent: Go away", "Sorry: that was rude"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + BODY + "2,agent,Bob,it is\n", "line 6: it has 4 fields, but the header has 3"),
        (HEADER + '1,customer,"Hi\nthere\n1,agent,Size?\n', "line 2: a quote opens"),
        (HEADER + '1,agent,"The 5" one\nis out, sorry, really\nBob"\n', "line 2: a quote opens"),
        ("chat_id,text,text\n1,a,b\n", "line 1: two columns are called 'text'"),
        ("turn,speaker,text\n0,A,a\n1,B,b\n0,A,c\n1,B,d\n", "start again.*`conversation_column=`"),
        ("id,messages\n1,\"[{'role': 'user', 'content': input()}]\"\n", "line 2: its list of messages is not JSON"),
    ],
)
def test_a_broken_or_ambiguous_table_is_refused_with_the_place_and_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=f"chats.*{message}"):
        read(tmp_path, content)


def test_skip_bad_lists_the_row_and_recovers_those_that_its_quote_swallowed(caplog):
    conversations = read_conversations(SAMPLES / "93_unclosed_quote.csv", skip_bad=True)
    assert [[turn["meta"]["row"] for turn in each["turns"]] for each in conversations] == [[2], [4, 5]]
    skipped, summary = caplog.messages
    assert skipped.startswith("Skipped") and "line 3" in skipped
    assert "skipped 1 (broken: 1)" in summary


@pytest.mark.parametrize(
    ("charset", "text"),
    [
        ("cp1252", "I’m owed €5"),
        ("cp1251", "Здравствуйте, мой чайник сломан"),
        ("cp932", "ケトルが壊れています。返金して"),
        ("gbk", "我的水壶坏了，请退款。"),
        ("iso8859-2", "Przesyłka wciąż nie dotarła, wyślemy nową część."),
        ("koi8-r", "Верните деньги, пожалуйста."),
        ("utf-16-be", "Schöne Grüße"),
    ],
)
def test_the_charset_is_found_even_if_the_file_is_long_plain_ascii(charset, text, tmp_path):
    content = HEADER + f"1,agent,{'plain ' * 20_000}\n" + f'1,customer,"{text}"\n'
    assert texts(read(tmp_path, content.encode(charset)))[0][-1] == text


@pytest.mark.parametrize("text", ["don’t", "Acme®", "It costs £5", "½ price", "5 × 3", "Très bien, merci à vous."])
def test_a_lone_sign_from_excel_is_not_taken_for_an_exotic_letter(text, tmp_path):
    content = HEADER + f'1,agent,"Hello, where is my order?"\n1,customer,"{text}"\n'
    assert texts(read(tmp_path, content.encode("cp1252")))[0][-1] == text


def test_no_break_spaces_from_an_email_are_not_taken_for_letters(tmp_path):
    text = "Dear team," + "\xa0 " * 40 + "my parcel didn’t come."
    assert texts(read(tmp_path, f'{HEADER}1,customer,"{text}"\n'.encode("cp1252"))) == [[text]]


@pytest.mark.parametrize(("charset", "line_end"), [("mac-roman", "\r"), ("cp1252", "\r\n"), ("cp1252", "\n")])
@pytest.mark.parametrize("text", ["The café isn’t open, Zoë", "don’t"])
def test_an_old_macs_charset_is_known_by_its_line_ends(text, charset, line_end, tmp_path):
    content = HEADER + "1,agent,Hello there how can I help you today\n" + f'1,customer,"{text}"\n1,agent,I see\n' * 200
    assert texts(read(tmp_path, content.replace("\n", line_end).encode(charset)))[0][1::2] == [text] * 200


@pytest.mark.parametrize("charset", ["utf-16", "utf-16-le", "utf-32", "cp932"])
def test_a_file_may_go_on_where_the_sample_cuts_a_character(charset, tmp_path):
    said = [f"ケトルが壊れています。返金して {number}" for number in range(3000)]
    content = HEADER + "".join(f"1,customer,{text}\n" for text in said)
    assert texts(read(tmp_path, content.encode(charset))) == [said]


@pytest.mark.parametrize(("charset", "damage"), [("cp1252", b""), ("utf-8", b"1,agent,caf\xc3\n")])
def test_a_nul_after_each_text_does_not_hide_the_charset(charset, damage, tmp_path):
    content = HEADER + "1,agent,Hello there how can I help you today\0\n" * 1800 + "1,customer,Schöne Grüße\n" * 3
    assert texts(read(tmp_path, content.encode(charset) + damage))[0][1800] == "Schöne Grüße"


def test_utf16_is_found_where_nearly_nothing_is_ascii(tmp_path):
    said = ["我的水壶坏了，请退款。" * 5, "非常抱歉，马上为您处理。" * 5] * 2
    content = "".join(f"{name}：{text}\r\n" for name, text in zip(["客户", "客服"] * 2, said, strict=True))
    assert texts(read(tmp_path, content.encode("utf-16"))) == [said]


def test_a_column_named_as_a_role_does_not_hide_the_header(tmp_path):
    file = tmp_path / "chats.csv"
    file.write_text("conversation_id,speaker,text,agent\n1,customer,Hi,Bot\n1,bot,Hello,Bot\n2,customer,Hey,Maya\n")
    assert [(each["id"], len(each["turns"])) for each in read_conversations(file)] == [("1", 2), ("2", 1)]

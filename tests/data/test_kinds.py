"""Each kind of fault, in many programs' formats. The files are invented: a model wrote them.

relatives.jsonl has other files of the kinds of samples 70 to 86, database dumps, and older versions of APIs.

A line has the `file` (text, JSON, or the files of a zip), its `texts` if they are not `CHAT`, and its `voices`: a word
for each conversation, and in it a letter for each turn's speaker. C is a customer, another capital is not, and a small
letter leaves that open. The files called `plain_*` resemble a program's, and must be read as they stand.
"""

import json
from pathlib import Path

import pytest

from hf_ted.models.errors import InputError
from tests.data.exports import read, said, sides, texts, zipped

CHAT = ["The kettle leaks at the base.", "Sorry to hear that, I can send a new one.", "Great, thank you!"]
FILES = [Path(__file__).with_name(name) for name in ("kinds.jsonl", "relatives.jsonl")]
CASES = [json.loads(line) for file in FILES for line in file.read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_file_is_read_with_no_options(case, tmp_path):
    content = zipped(case["file"]) if case["name"].endswith(".zip") else case["file"]
    conversations = read(tmp_path, content.encode(case["charset"]) if "charset" in case else content, case["name"])
    assert texts(conversations) == case.get("texts", [CHAT])
    for turns, by_customer, voices in zip(
        said(conversations), sides(conversations), case["voices"].split(), strict=True
    ):
        speakers = [speaker for speaker, _ in turns]
        assert list(map(speakers.index, speakers)) == list(map(voices.index, voices))
        assert voices.islower() or by_customer == [voice == "C" for voice in voices]
    if "ids" in case:
        assert [conversation["id"] for conversation in conversations] == case["ids"]
    if "speakers" in case:
        assert list(dict.fromkeys(speaker for speaker, _ in said(conversations)[0])) == case["speakers"]


def test_pairs_that_may_be_one_chat_or_several_are_announced_and_settled(tmp_path, caplog):
    pairs = [["a", "b"], ["c", "d"]]
    assert texts(read(tmp_path, pairs)) == pairs
    assert "Each pair was read as a conversation" in caplog.text
    assert sides(read(tmp_path, pairs, history="merge")) == [[True, False, True, False]]


def test_a_pound_sign_is_western_and_a_lone_polish_letter_is_not(tmp_path):
    for text in ("£5", "Hi, I want my £15 back", "The total is 20£", "It’s £20, or €25"):
        content = f'speaker,text\nAl,{CHAT[0]}\nBo,How much was it?\nAl,"{text}"\n'
        assert texts(read(tmp_path, content.encode("cp1252")))[0][-1] == text
    assert said(read(tmp_path, "speaker,text\nŁukasz,Dzień dobry\n".encode("cp1250"))) == [[("Łukasz", "Dzień dobry")]]


@pytest.mark.parametrize(
    ("name", "mark"),
    [("think_tags.jsonl", "<think>"), ("entities.csv", "&#39;"), ("slack_table.csv", "<@"), ("respond_io.csv", "{")],
)
def test_markup_that_was_guessed_can_be_kept(name, mark, tmp_path):
    [content] = [case["file"] for case in CASES if case["name"] == name]
    assert mark in texts(read(tmp_path, content, markup="none"))[0][1]


@pytest.mark.parametrize(
    "content",
    [
        "14/03/2025,10:01:00,Ida,a\n14/03/2025,10:02:00,Tom,b\n",
        "x,2025-03-14 10:01:00,Ida,a\nx,2025-03-14 10:02:00,Tom,b\n",
        "chat-1,web,Ida,a\nchat-1,web,Tom,b\n",
    ],
)
def test_a_first_row_with_a_time_or_an_id_is_no_header(content, tmp_path):
    with pytest.raises(InputError, match="columns are '1', '2', '3', '4'"):
        read(tmp_path, content)
    assert said(read(tmp_path, content, speaker_column="3", text_column="4")) == [[("Ida", "a"), ("Tom", "b")]]


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("```csv\nspeaker,text\nIda,a\n```\n", "Markdown code fence"),
        ("\r\n```CSV\r\nspeaker,text\r\nIda,a\r\n```\r\n", "Markdown code fence"),
        ('```json\n[{"speaker": "Ida", "text": "a"}]\n```\n', "Markdown code fence"),
        ("```txt\nspeaker\ttext\nIda\ta\nTom\tb\n```\n", "Markdown code fence"),
        ("```\ntext,speaker\na,Ida\nb,Tom\n```\n", "Markdown code fence"),
        ('```\n[{"speaker": "Ida", "text": "a"}]\n```\n', "Markdown code fence"),
        ('```\n{"speaker": "Ida", "text": "a"}\n{"speaker": "Tom", "text": "b"}\n```\n', "Markdown code fence"),
        ('<?xml version="1.0"?>\n<chat>\n<line>Ida: a</line>\n</chat>\n', "it is XML"),
        ("<!doctype html>\n<p>Ida: a</p>\n<p>Tom: b</p>\n", "a web page"),
        ("\n<HTML><BODY>\nIda: a<BR>\nTom: b<BR>\n</BODY></HTML>\n", "a web page"),
    ],
)
def test_markup_around_the_chats_is_named_as_the_cause(tmp_path, content, cause, charset):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content.encode(charset))


@pytest.mark.parametrize("opening", ["```", "```text"])
@pytest.mark.parametrize(
    "turn", ["{}: {}", "[10:00] {}: {}", "[03/04/2026, 10:00:00] {}: {}"], ids=["plain", "timed", "whatsapp"]
)
def test_a_transcript_in_a_code_fence_reads_as_without(tmp_path, opening, turn):
    turns = [("Ida", "It says\n```\nE42\n```"), ("Tom", "Try again."), ("Ida", "Thanks!")]
    content = "\n".join([opening, *(turn.format(*each) for each in turns), "```", "", ""])
    assert said(read(tmp_path, content)) == [turns]


@pytest.mark.parametrize(
    "turn",
    [
        "\x1b[32m{}: {}\x1b[0m",
        "\x1b[1;38;5;208m{}:\x1b[m {}",
        "\x1b[2m[10:00]\x1b[0m \x1b[01;34m\x1b[K{}\x1b[m\x1b[K: {}",
        "\x1b[32m[03/04/2026, 10:00:00] {}: {}\x1b[0m",
    ],
    ids=["line", "name", "timed", "whatsapp"],
)
def test_a_log_in_a_terminals_colours_reads_as_without(tmp_path, turn):
    turns = [("Ida", "It says [31m"), ("Tom", "Try again."), ("Ida", "Thanks!")]
    assert said(read(tmp_path, "".join(turn.format(*each) + "\n" for each in turns))) == [turns]


def test_a_cell_keeps_a_terminals_colours(tmp_path):
    pasted = "It says \x1b[1;31mE42\x1b[0m"
    assert said(read(tmp_path, f"speaker,text\nIda,{pasted}\nTom,Oh\n")) == [[("Ida", pasted), ("Tom", "Oh")]]


def test_a_short_list_of_messages_stays_before_a_long_one(tmp_path):
    lists = {"train": [{"chat_id": 1, "text": "a"}], "test": [{"chat_id": 2, "text": "b"}] * 1001}
    assert [each["split"] for each in read(tmp_path, lists)] == ["train", "test"]


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        (f"query,bot_response,agent_response\n{CHAT[0]},,We will send one.\nHi,How can I help?,\n", "also holds text"),
        (f"question,answer,followup_answer\n{CHAT[0]},Oh,We will send one.\n", "'followup_answer' also holds text"),
        ("id,question,answer\n1,Hi,Hello\n2,Bye,Goodbye\n", "All rows were read as one conversation"),
        ("speaker,text\nIda,Где мой заказ? Я жду уже неделю\n".encode("cp1251"), "cp1251 is a guess"),
        ('role,text\nuser,Hi\nassistant,"{""role"": ""assistant"", ""cont"\nuser,Oh\n', "raw JSON, perhaps cut short"),
        ({"comments": [{"author_id": -1, "body": "(10:00:00) Ida: Hi\n(10:00:09) Tom: Yes?"}]}, "held a whole chat"),
    ],
)
def test_what_is_left_in_doubt_is_announced(content, doubt, tmp_path, caplog):
    read(tmp_path, content)
    assert doubt in caplog.text


@pytest.mark.parametrize(
    ("name", "options", "turns"),
    [
        ("overlapping_exports.csv", {"history": "keep"}, 4),
        ("deleted_at.csv", {"keep_notes": True}, 5),
        ("own_join.csv", {"keep_notes": True}, 6),
        ("chat_in_a_comment.json", {"markup": "none"}, 1),
    ],
)
def test_an_option_keeps_the_messages_as_they_stand(name, options, turns, tmp_path):
    [content] = [case["file"] for case in CASES if case["name"] == name]
    assert len(texts(read(tmp_path, content, **options))[0]) == turns

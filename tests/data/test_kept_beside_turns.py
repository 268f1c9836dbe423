"""What is no speech but is kept: tool calls, nested metadata, ratings, and the mark of a quotation."""

import json

import pytest

from hf_ted.data.hub_datasets import to_dataset_dict
from hf_ted.data.reading import read_conversations
from tests.data.exports import lines, read, texts

ASK, ANSWER = {"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "I cannot see it."}
FUNCTION = {"name": "find", "arguments": '{"n": 7}'}
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "type": "function", "function": FUNCTION}]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "Error: timed out"}
FAILED = {"name": "find", "arguments": '{"n": 7}', "result": "Error: timed out", "failed": True}


def calls(conversation):
    return [turn["meta"].get("tool_calls") for turn in conversation["turns"]]


def parts(role, **part):
    return {"role": role, "content": [part]}


@pytest.mark.parametrize(
    "between",
    [
        [CALL, RESULT],
        [
            {"role": "assistant", "function_call": FUNCTION},
            {"role": "function", "name": "find", "content": FAILED["result"]},
        ],
        [
            {"type": "function_call", "call_id": "c", **FUNCTION},
            {"type": "function_call_output", "call_id": "c", "output": FAILED["result"]},
        ],
        [
            parts("assistant", type="tool_use", id="c", name="find", input={"n": 7}),
            parts("user", type="tool_result", tool_use_id="c", content=[{"type": "text", "text": FAILED["result"]}]),
        ],
        [
            parts("assistant", toolUse={"toolUseId": "c", "name": "find", "input": {"n": 7}}),
            parts("user", toolResult={"toolUseId": "c", "content": [{"text": FAILED["result"]}]}),
        ],
        [{"role": "assistant", "content": "", "tool_calls": [{"id": "c", "name": "find", "args": {"n": 7}}]}, RESULT],
    ],
    ids=["openai", "functions", "responses", "anthropic", "bedrock", "langchain"],
)
def test_a_tool_call_is_kept_on_the_answer_and_is_no_speech(between):
    messages = [ASK, *between, ANSWER]
    for source in ([{"messages": messages}], [each | {"chat_id": 1} for each in messages]):
        [conversation] = read_conversations(source)
        assert texts([conversation]) == [[ASK["content"], ANSWER["content"]]]
        assert calls(conversation) == [None, [FAILED]]


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ({"content": '{"error": "no such order"}'}, True),
        ({"content": "no such order", "status": "error"}, True),
        ({"content": "TimeoutError: 30 s"}, True),
        ({"content": '{"error": null, "state": "sent"}'}, False),
        ({"content": "Errors found: none"}, False),
    ],
)
def test_a_call_failed_only_if_its_result_says_so(result, failed):
    [conversation] = read_conversations([{"messages": [ASK, CALL, RESULT | result, ANSWER]}])
    assert calls(conversation)[1][0]["failed"] is failed


def test_results_find_their_calls_and_calls_with_no_answer_stay_on_the_request():
    both = CALL | {"tool_calls": [*CALL["tool_calls"], {"id": "d", "function": {"name": "ping", "arguments": ""}}]}
    [conversation] = read_conversations(
        [{"messages": [ASK, both, RESULT | {"tool_call_id": "d", "content": "up"}, ASK]}]
    )
    assert [(call["name"], call["result"]) for call in calls(conversation)[0]] == [("find", None), ("ping", "up")]


def test_a_call_counts_once_in_a_log_that_repeats_its_history():
    log = [
        {"session_id": "s", "messages": [ASK], "choices": [{"message": CALL}]},
        {"session_id": "s", "messages": [ASK, CALL, RESULT], "choices": [{"message": ANSWER}]},
    ]
    assert [calls(each) for each in read_conversations(log)] == [[None, [FAILED]]]


def test_nested_metadata_are_columns_under_dotted_names(tmp_path):
    nested = {"prompt": "v2", "model": {"name": "m", "options": {"top_k": 3}}, "tags": ["a"]}
    flat = {
        "metadata.prompt": "v2",
        "metadata.model.name": "m",
        "metadata.model.options.top_k": 3,
        "metadata.tags": ["a"],
    }
    assert read_conversations([{"messages": [ASK], "metadata": nested}])[0]["meta"] == flat
    assert read_conversations([{"turns": [{"text": "a"}], "metadata": nested}])[0]["meta"] == flat
    cell = json.dumps(nested).replace('"', '""')
    for rows in (lines(ASK | {"metadata": nested}, ANSWER), f'role,text,metadata\nuser,a,"{cell}"\n'):
        assert read(tmp_path, rows)[0]["turns"][0]["meta"].items() >= flat.items()


@pytest.mark.parametrize(
    ("column", "up", "down"),
    [
        ("feedback", "thumbs_up", "thumbs_down"),
        ("rating", "like", "dislike"),
        ("Thumbs", "👍", "👎🏽"),
        ("csat", "Good", "Bad"),
    ],
)
def test_thumbs_are_a_rating_with_a_rater_for_each(column, up, down, tmp_path):
    table = f"chat_id,question,answer,{column}\n1,a,b,{up}\n1,c,d,\n1,e,f,{down}\n2,a,b,{down}\n3,a,b,\n"
    assert [each.get("ratings") for each in read(tmp_path, table)] == [{column: [1, 0]}, {column: [0]}, None]
    records = [{"messages": [ASK, ANSWER | {column: up}]}, {"messages": [ASK], "metadata": {column: down}}]
    assert [each["ratings"] for each in read_conversations(records)] == [{column: [1]}, {column: [0]}]


def test_written_feedback_is_no_rating():
    [conversation] = read_conversations([{"messages": [ASK], "feedback": "Slow, but kind"}])
    assert "ratings" not in conversation and conversation["meta"] == {"feedback": "Slow, but kind"}


def test_names_with_no_order_are_a_rating_from_a_column_and_in_the_native_form(tmp_path):
    table = "chat_id,text,ending,cause\n1,a,solved,none\n1,b,Solved ,none\n2,c,handed_on,policy\n3,d,,\n"
    assert [each.get("ratings") for each in read(tmp_path, table)] == [
        {"ending": ["solved"]},
        {"ending": ["handed_on"]},
        None,
    ]
    conversations = read(tmp_path, table, rating_columns=["cause", "ending"])
    assert conversations[0]["ratings"] == {"cause": ["none"], "ending": ["solved"]}
    assert read_conversations(conversations) == conversations
    assert read_conversations(to_dataset_dict(conversations))[0]["ratings"] == conversations[0]["ratings"]
    loose = {"turns": [{"text": "a"}], "ratings": {"cause": "policy", "kind": ["good", "no"], "csat": "4"}}
    assert read_conversations([loose])[0]["ratings"] == {"cause": ["policy"], "kind": ["good", "no"], "csat": [4]}


def test_an_odd_rating_stops_nothing_and_is_named(tmp_path, caplog):
    conversations = read(tmp_path, "chat_id,text,csat\n1,a,4\n2,b,5\n3,c,#DIV/0!\n")
    assert [each.get("ratings") for each in conversations] == [{"csat": [4]}, {"csat": [5]}, None]
    assert "line 4: in the rating 'csat', '#DIV/0!'" in caplog.text


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p>Thanks!</p><blockquote><p>It broke.</p><p>Again.</p></blockquote>", "Thanks!\n\n> It broke.\n> Again."),
        ("<blockquote>Did it work?</blockquote>No.", "> Did it work?\n\nNo."),
        ("Hi<blockquote>a<blockquote>b</blockquote></blockquote>", "Hi\n\n> a\n>\n> > b"),
        ("<p>Hi</p><blockquote>Did it work?<p>No.</p>", "Hi\nDid it work?\nNo."),
        ("<p>It shows <order number> to <al@example.com></p>", "It shows <order number> to <al@example.com>"),
        ("<p>I typed <!-- and it broke</p>", "I typed <!-- and it broke"),
        ("<p>The <title> and <script> are gone</p>", "The <title> and <script> are gone"),
        ("<p>If a<b and c>d</p>", "If a<b and c>d"),
        ("Is <b> bold? Tom &amp; I wonder", "Is <b> bold? Tom & I wonder"),
        ("<p>See x.example/?a=1&copy=2</p>", "See x.example/?a=1&copy=2"),
        ("<!doctype html><html><head><style>p{}</style></head><p>a<o:p></o:p><!-- b --><img src='c'></p></html>", "a"),
    ],
)
def test_html_loses_no_words_and_keeps_the_mark_of_a_quotation(cell, text):
    rows = [{"role": "customer", "text": each} for each in ("<p>a</p>", "<p>b</p>", cell)]
    assert texts(read_conversations(rows))[0][-1] == text

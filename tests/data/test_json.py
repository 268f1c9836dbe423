"""The native form, OpenAI messages and their like."""

import json

import pytest

from hf_ted.data.formats import json_scanner
from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError
from tests.data.exports import SAMPLES, expected, lines, read, said, texts

ASK, ANSWER = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
EXCHANGE = [("user", "Hi"), ("assistant", "Hello")]


def test_the_native_form_is_kept_as_it_is(tmp_path):
    turns = [
        {"speaker": "system", "text": " padded\r\n", "label": "NA", "meta": {"row": "x", "deep": {"a": [None]}}},
        {"text": ""},
    ]
    record = {"id": " 007", "turns": turns, "ratings": {"A": [1, -2.5]}, "split": "test", "customer": ["system"]}
    records = [record | {"meta": {"csat": 1}}, {"id": "empty", "turns": []}]
    assert read(tmp_path, lines(*records)) == records


def test_a_loose_native_record_is_made_strict(tmp_path):
    record = {"id": 7, "turns": [{"speaker": 1, "text": "a", "label": 0, "x": 1}], "ratings": {"A": 4}, "split": "dev"}
    assert read(tmp_path, lines(record | {"team": "b"}, {"turns": ["x", "", "z"]})) == [
        {
            "id": "7",
            "turns": [{"speaker": "1", "text": "a", "label": "0", "meta": {"x": 1}}],
            "ratings": {"A": [4]},
            "split": "validation",
            "meta": {"team": "b"},
        },
        {"id": "2", "turns": [{"speaker": who, "text": text} for who, text in zip("ABA", ["x", "", "z"], strict=True)]},
    ]


RESPONSES_ITEMS = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "name": "find", "arguments": "{}", "call_id": "c"},
    {"type": "function_call_output", "call_id": "c", "output": "{}"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]},
]


@pytest.mark.parametrize(
    "value",
    [
        RESPONSES_ITEMS,
        {"object": "list", "data": RESPONSES_ITEMS},
        {"input": RESPONSES_ITEMS[:1], "output": RESPONSES_ITEMS[1:]},
        {"input": "Hi", "output": RESPONSES_ITEMS[1:]},
        {"model": "m", "messages": [ASK], "choices": [{"message": ANSWER}]},
        {"messages": [ASK, {"role": "assistant", "tool_calls": []}, ANSWER | {"name": "helper"}]},
        {"messages": [ASK, {"role": "assistant", "content": None, "refusal": "Hello"}]},
        {"turns": [{"role": "system", "content": "Be brief."}, ASK, ANSWER]},
        [[ASK, ANSWER]],
        {"count": 1, "conversations": [{"id": "a", "messages": [ASK, ANSWER]}]},
        {"data": [ASK | {"chat_id": 1}, ANSWER | {"chat_id": 1}]},
        {"role": {"0": "user", "1": "assistant"}, "content": {"0": "Hi", "1": "Hello"}},
        {"chat_id": [1, 1], "role": ["user", "assistant"], "text": ["Hi", "Hello"]},
        [{"speaker": who, "text": text, "words": [{"text": "x"}], "comments": []} for who, text in EXCHANGE],
        {"chat-1": [ASK, ANSWER]},
        {"dialog": ["Hi", "Hello"], "speakers": ["user", "assistant"]},
        {"turns": {"speaker": ["user", "assistant"], "text": ["Hi", "Hello"]}},
        {"parts": [{"author": {"type": who}, "body": text} for who, text in EXCHANGE]},
        {"messages": [ANSWER | {"created_at": 20}, ASK | {"created_at": 3}]},
        {"messages": [{"Role": who, "Content": text} for who, text in EXCHANGE]},
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_each_shape_of_one_exchange_reads_the_same(value, indent, tmp_path):
    assert said(read(tmp_path, json.dumps(value, indent=indent))) == [EXCHANGE]


def test_a_turn_knows_its_record_and_its_place_among_the_messages():
    turns = read_conversations(SAMPLES / "12_openai.jsonl")[1]["turns"]
    assert turns[0]["meta"] == {"row": 2, "position": 1}


def test_a_record_gives_its_labels_ratings_and_other_fields(tmp_path):
    record = {"chat_id": 5, "csat": "4", "plan": "pro", "dialog": ["a", "b"], "emotion": ["joy", None]}
    [conversation] = read(tmp_path, {"test": [record]})
    assert [turn.get("label") for turn in conversation.pop("turns")] == ["joy", None]
    assert conversation == {"id": "5", "ratings": {"csat": [4]}, "split": "test", "meta": {"plan": "pro"}}


def test_keys_of_records_and_of_messages_can_be_named(tmp_path):
    record = {"ref": "r", "mark": 3, "said": [{"by": "Ann", "words": "Hi", "mood": "joy"}]}
    options = {"conversation_column": "ref", "speaker_column": "by", "label_column": "mood"}
    [conversation] = read(tmp_path, record, **options, text_column="words", rating_columns=["mark"])
    assert (conversation["id"], conversation["ratings"]) == ("r", {"mark": [3]})
    assert conversation["turns"] == [
        {"speaker": "Ann", "text": "Hi", "label": "joy", "meta": {"row": 1, "position": 0}}
    ]


def test_a_label_that_first_comes_late_in_the_file_is_still_read(tmp_path):
    rows = [{"chat_id": number, "text": "a"} for number in range(1001)]
    rows[-1] |= {"meta": {"emotion": "joy"}}
    assert read(tmp_path, lines(*rows))[-1]["turns"][0]["label"] == "joy"


def test_an_invented_id_never_repeats_one_that_was_given(tmp_path):
    conversations = read(tmp_path, lines({"id": 2, "turns": ["a"]}, {"turns": ["b"]}))
    assert len({conversation["id"] for conversation in conversations}) == 2


@pytest.mark.parametrize("chunk", [1, 7, 50])
@pytest.mark.parametrize("name", ["14_sharegpt.json", "20_whisperx.json"])
def test_where_the_chunks_of_a_document_end_changes_nothing(name, chunk, monkeypatch):
    whole = read_conversations(SAMPLES / name)
    monkeypatch.setattr(json_scanner, "CHUNK", chunk)
    assert read_conversations(SAMPLES / name) == whole


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"turns": ["a"\n{"turns": ["b"]}\n', "line 1: it is not valid JSON"),
        ('[\n{"turns": ["a"]},\n{"turns": ["b"],}\n]', "line 3: it is not valid JSON"),
        ('[\n{"turns": ["a"]},\n{"turns": ["b"]}\n', "line 4: .*the end of the file"),
        (lines({"turns": ["a"]}, {"trns": 1}), "line 2: it has no list of messages"),
        (lines({"turns": ["a"]}, {"turns": [3]}), "line 2: in message 1 of 'turns'"),
        (lines({"dialog": ["a", "b"], "labels": ["joy"]}), "line 1: it has 2 messages but 1 values"),
        (lines({"chosen": [ASK], "rejected": [ASK]}), "line 1: it has several lists"),
    ],
)
def test_broken_json_is_refused_with_the_line_and_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=f"chats, {message}"):
        read(tmp_path, content)


def test_skip_bad_goes_on_past_a_broken_line(caplog):
    conversations = read_conversations(SAMPLES / "91_truncated.jsonl", skip_bad=True)
    assert said(conversations) == expected("12_openai.jsonl")[::2]
    assert "line 2" in caplog.messages[0]


def test_a_stream_yields_before_it_has_read_the_whole_file(tmp_path):
    stream = read(tmp_path, lines(*[{"turns": ["a"]}] * 200) + "{broken\n", stream=True)
    assert texts([next(stream)]) == [["a"]]
    with pytest.raises(InputError, match="line 201"):
        list(stream)

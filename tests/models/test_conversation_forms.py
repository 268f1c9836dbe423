"""The objects that chatbots and analysts really hold. The libraries are needed only for these tests."""

import sys

import pandas as pd
import pytest

import hf_ted
from hf_ted import InputError
from hf_ted.models.conversation import as_conversations, read_turns
from tests import tiny

PAIRS = [("user", "It broke."), ("assistant", "Sorry.")]


@pytest.fixture(scope="module")
def pipe(encoder):
    return tiny.ted(encoder)


def read(conversation):
    return [(turn.position, turn.speaker, turn.text) for turn in read_turns(conversation)]


@pytest.mark.parametrize("build", [tiny.ted, tiny.han])
def test_a_data_frame_is_read_as_the_readers_read_it(encoder, build):
    pipe = build(encoder)
    frame = pd.DataFrame(
        {"conversation_id": [1, 1, 2], "speaker": ["customer", "agent", "customer"], "text": ["awful", "okay", "great"]}
    )
    results = pipe(frame)
    assert len(results) == 2 and results == pipe(hf_ted.read_conversations(frame))
    with pytest.raises(InputError, match="list of turns"):
        pipe({"turns": frame})


def test_without_the_package_a_data_frame_is_refused(pipe, monkeypatch):
    monkeypatch.delitem(sys.modules, "hf_ted")
    with pytest.raises(InputError, match="DataFrame.*import hf_ted"):
        pipe(pd.DataFrame({"text": ["hi"]}))


def test_pairs_that_start_with_a_role_are_one_conversation(pipe):
    expected = pipe([{"role": role, "content": text} for role, text in PAIRS])
    for form in (PAIRS, tuple(PAIRS), iter(PAIRS), [list(pair) for pair in PAIRS], {"messages": PAIRS}):
        assert pipe(form) == expected
    assert [len(results) for results in pipe([PAIRS[:1], PAIRS])] == [1, 2]
    assert pipe.live(PAIRS[:1]).add(PAIRS[1])["speaker"] == "assistant"
    assert read([("system", "Be kind."), ("Human", "hi"), ("ai", "bye")]) == [(1, "Human", "hi"), (2, "ai", "bye")]


def test_other_tuples_stay_conversations(pipe):
    for many in (
        [("hi", "there"), ("okay", "bye")],
        [("Agent!", "okay")],
        [("user", "hi", "bye")],
        [["agent", "okay"], ["hi", "bye"]],
    ):
        assert [len(results) for results in pipe(many)] == [len(turns) for turns in many]
    with pytest.raises(InputError, match="turn 1.*Ann"):
        pipe([("user", "hi"), ("Ann", "bye")])


def test_openai_messages_and_responses_items(pipe):
    chat, responses = pytest.importorskip("openai.types.chat"), pytest.importorskip("openai.types.responses")
    call = {"id": "1", "type": "function", "function": {"name": "track", "arguments": "{}"}}
    text = responses.ResponseOutputText(type="output_text", text="It is late.", annotations=[])
    messages = [
        chat.ChatCompletionMessage(role="assistant", content="Hello."),
        chat.ChatCompletionMessage(role="assistant", tool_calls=[call]),
        chat.ChatCompletionMessage(role="assistant", refusal="I cannot."),
        {"role": "assistant", "content": None, "refusal": "Nor that."},
        responses.ResponseCompactionItem(id="2", type="compaction", encrypted_content="x"),
        responses.ResponseReasoningItem(id="3", type="reasoning", summary=[]),
        responses.ResponseFunctionToolCall(type="function_call", call_id="4", name="track", arguments="{}"),
        {"type": "configuration_update", "text": {"verbosity": "low"}},
        responses.ResponseOutputMessage(id="5", type="message", role="assistant", status="completed", content=[text]),
    ]
    texts = {0: "Hello.", 2: "I cannot.", 3: "Nor that.", 8: "It is late."}
    assert read(messages) == [(index, "assistant", text) for index, text in texts.items()]
    assert [result["index"] for result in pipe(messages)] == list(texts)


def test_anthropic_messages_and_blocks():
    types = pytest.importorskip("anthropic.types")
    blocks = [
        types.ThinkingBlock(type="thinking", thinking="Hm.", signature="x"),
        types.TextBlock(type="text", text="Let me look."),
        types.ToolUseBlock(type="tool_use", id="1", name="track", input={}),
    ]
    usage = types.Usage(input_tokens=1, output_tokens=1)
    messages = [
        {"role": "assistant", "content": blocks},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "lost"}]},
        types.Message(id="2", type="message", role="assistant", model="any", content=blocks[1:], usage=usage),
    ]
    assert read(messages) == [(0, "assistant", "Let me look."), (2, "assistant", "Let me look.")]


def test_langchain_messages(pipe):
    types = pytest.importorskip("langchain_core.messages")
    messages = [
        types.SystemMessage("Be kind."),
        types.HumanMessage([{"type": "text", "text": "It broke."}]),
        types.AIMessage("", tool_calls=[{"id": "1", "name": "track", "args": {}}]),
        types.ToolMessage("lost", tool_call_id="1"),
        types.AIMessageChunk("Sorry."),
        types.ChatMessage("Hello.", role="agent"),
    ]
    assert read(messages) == [(1, "user", "It broke."), (4, "assistant", "Sorry."), (5, "agent", "Hello.")]
    assert [result["index"] for result in pipe(messages)] == [1, 4, 5]
    assert pipe.live().add(messages[1])["speaker"] == "user"


def test_an_item_of_an_unknown_type_is_not_dropped_in_silence(pipe):
    with pytest.raises(InputError, match="no `text`"):
        pipe([{"type": "user_message", "message": "hi"}])


def test_a_pair_with_an_unknown_role_is_not_taken_for_a_conversation():
    with pytest.raises(InputError, match="could be a speaker"):
        as_conversations([("patient", "It hurts again!"), ("nurse", "Come in.")])

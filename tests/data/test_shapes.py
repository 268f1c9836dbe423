"""Each kind of export, in invented files of programs that have no row in the vendor table."""

import json
from functools import reduce

import pytest

from tests.data.exports import lines, read, said, sides, texts

Q1, A1, Q2, A2 = "Where is my parcel now?", "It left the depot today.", "And when will it come?", "By noon on Friday."
CHAT = [Q1, A1, Q2, A2]
SIDES = [True, False, True, False]


def chat(build):
    """The four turns, each made of its number, its text and whether the customer says it."""
    return [build(number, text, side) for number, (text, side) in enumerate(zip(CHAT, SIDES, strict=True))]


def messages(*said):
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(said)]


NESTED = {
    "events in a thread, with the sides in a list of users": {
        "chats": [
            {
                "id": "c1",
                "users": [{"id": "u1", "type": "customer"}, {"id": "a1", "type": "agent"}],
                "thread": {
                    "events": [
                        {"type": "filled_form", "author_id": "u1", "fields": []},
                        {"type": "system_message", "text": "Chat assigned"},
                        *chat(
                            lambda n, text, side: {"type": "message", "author_id": "u1" if side else "a1", "text": text}
                        ),
                    ]
                },
            }
        ]
    },
    "HTML threads, newest first, whose user is the agent": {
        "id": 9,
        "type": "email",
        "_embedded": {
            "threads": [
                {"type": "lineitem", "createdBy": {"type": "user"}, "createdAt": "2025-01-01T10:09:00Z"},
                *chat(
                    lambda n, text, side: {
                        "type": "customer" if side else "message",
                        "body": f"<p>{text}</p>",
                        "createdBy": {"type": "customer" if side else "user"},
                        "createdAt": f"2025-01-01T10:0{n}:00Z",
                    }
                )[::-1],
            ]
        },
    },
    "activities with the sender and the conversation as objects": {
        "activities": [
            {"type": "conversationUpdate", "from": {"name": "Bo", "role": "bot"}, "conversation": {"id": "x"}},
            *chat(
                lambda n, text, side: {
                    "type": "message",
                    "from": {"name": "Al" if side else "Bo", "role": "user" if side else "bot"},
                    "conversation": {"id": "x"},
                    "text": text,
                }
            ),
        ]
    },
    "capitalised keys with a participant's role": {
        "ContactId": "k",
        "Transcript": [
            {"Type": "EVENT", "ParticipantRole": "CUSTOMER", "DisplayName": "Al"},
            *chat(
                lambda n, text, side: {
                    "Type": "MESSAGE",
                    "Content": text,
                    "ParticipantRole": "CUSTOMER" if side else "AGENT",
                }
            ),
        ],
    },
    "text in parts of parts": {
        "messages": chat(
            lambda n, text, side: {
                "actor_type": "user" if side else "agent",
                "message_parts": [{"image": {}}, {"text": {"content": text}}],
            }
        )
    },
    "parts with a value": {
        "object": "list",
        "data": chat(
            lambda n, text, side: {
                "thread_id": "t",
                "created_at": n,
                "role": "user" if side else "assistant",
                "content": [{"type": "text", "text": {"value": text}}],
            }
        )[::-1],
    },
    "parts with no type": {
        "messages": [m | {"content": [{"toolUse": {}}, {"text": m["content"]}]} for m in messages(*CHAT)]
    },
    "content that is now text and now an object": {
        "messages": [m | {"content": {"text": m["content"]}} if n == 1 else m for n, m in enumerate(messages(*CHAT))]
    },
    "replies inside replies": {
        "tree": reduce(lambda reply, message: message | {"replies": [reply]}, reversed(messages(*CHAT)))
    },
    "pairs beside the documents that were looked up": {
        "data": [
            {"conversation_id": 1, "query": q, "answer": a, "sources": [{"content": "x"}]}
            for q, a in (CHAT[:2], CHAT[2:])
        ]
    },
    "parts, with the response apart": {
        "contents": chat(lambda n, text, side: {"role": "user" if side else "model", "parts": [{"text": text}]})[:3],
        "response": {"candidates": [{"content": {"role": "model", "parts": [{"text": A2}]}}]},
    },
    "a wrapper in a wrapper": {"data": {"total": 1, "conversations": [{"id": 1, "messages": messages(*CHAT)}]}},
    "a requester as an object": {
        "requester": {"id": 5},
        "comments": chat(
            lambda n, text, side: {"author": {"id": 5 if side else 6, "name": "Al" if side else "Bo"}, "body": text}
        ),
    },
    "a flag for the agent": {
        "data": chat(
            lambda n, text, side: {
                "ticket_id": 1,
                "from_agent": not side,
                "sender": {"name": "Al" if side else "Bo"},
                "body_text": text,
            }
        )
    },
    "exchanges in a list": {
        "session_id": "s",
        "history": [{"question": Q1, "answer": A1}, {"question": Q2, "answer": A2}],
    },
    "a tree keyed by id, with its leaf": {
        "currentId": "3",
        "messages": {
            str(n): m | {"id": str(n), "parentId": {0: None, 4: "1"}.get(n, str(n - 1))}
            for n, m in enumerate(messages(*CHAT, "Never mind"))
        },
    },
    "a tree with no leaf, whose latest branch counts": {
        "chat_messages": [
            {
                "uuid": name,
                "parent_message_uuid": parent,
                "sender": "human" if name[0] == "q" else "assistant",
                "text": text,
            }
            for name, parent, text in [
                ("q1", "root", Q1),
                ("a0", "q1", "Eh?"),
                ("a1", "q1", A1),
                ("q2", "a1", Q2),
                ("a2", "q2", A2),
            ]
        ]
    },
}


@pytest.mark.parametrize("name", NESTED)
def test_messages_are_found_wherever_they_lie_and_so_are_the_sides(name, tmp_path):
    for content in (json.dumps(NESTED[name], indent=1), lines(NESTED[name])):
        conversations = read(tmp_path, content)
        assert (texts(conversations), sides(conversations)) == ([CHAT], [SIDES])


def test_pages_saved_one_to_a_line_give_their_conversations(tmp_path):
    pages = [{"next": n, "tickets": [{"id": f"{n}{m}", "comments": messages(Q1, A1)} for m in "ab"]} for n in (1, 2)]
    assert [each["id"] for each in read(tmp_path, lines(*pages))] == ["1a", "1b", "2a", "2b"]


def test_a_list_that_lies_deeper_can_be_named_by_its_path(tmp_path):
    record = {"a": {"drafts": messages(Q2, A2, Q2), "sent": messages(Q1, A1)}}
    assert texts(read(tmp_path, record, text_column="a.sent")) == [[Q1, A1]]


def test_an_author_wrapped_twice_is_the_speaker(tmp_path):
    rows = chat(
        lambda n, text, side: {"chatId": "c", "from": {"user": {"displayName": "AB"[n % 2]}}, "body": {"content": text}}
    )
    assert said(read(tmp_path, {"value": rows})) == [list(zip("ABAB", CHAT, strict=True))]


@pytest.mark.parametrize(
    "header",
    ["user_message,bot_response", "Question,Answer", "input,output", "user,bot", "message,reply", "Prompt,Completion"],
)
@pytest.mark.parametrize("key", ["session_id", "user_id"])
def test_a_row_with_a_question_and_its_answer_is_two_turns(header, key, tmp_path):
    table = f"id,{key},{header},label,timestamp\n1,s1,{Q2},{A2},fear,20\n2,s2,{Q1},,,15\n3,s1,{Q1},{A1},anger,10\n"
    conversations = read(tmp_path, table)
    assert (texts(conversations), sides(conversations)) == ([CHAT, [Q1]], [SIDES, [True]])
    assert [turn.get("label") for turn in conversations[0]["turns"]] == ["anger", None, "fear", None]
    assert [turn["meta"]["row"] for turn in conversations[0]["turns"]] == [4, 4, 2, 2]


def test_the_columns_of_a_pair_can_be_named_or_one_read_alone(tmp_path):
    table = f"chat_id,said,came back\n1,{Q1},{A1}\n1,{Q2},{A2}\n"
    assert texts(read(tmp_path, table, text_column="said", answer_column="came back")) == [CHAT]
    assert texts(read(tmp_path, table.replace("came back", "answer"), text_column="said")) == [[Q1, Q2]]


def test_thumbs_that_come_late_in_a_column_of_ratings_are_read(tmp_path):
    table = "conversation_id,query,answer,user_rating\n" + "".join(f"{n},a,b,\n" for n in range(1001)) + "x,a,b,like\n"
    assert read(tmp_path, table)[-1]["ratings"] == {"user_rating": [1]}


def test_every_reply_of_a_forum_is_kept(tmp_path):
    table = "thread_id,id,parent_id,author,text\n1,c,a,Cy,third\n1,a,,Al,first\n1,b,a,Cy,second\n"
    assert texts(read(tmp_path, table)) == [["first", "third", "second"]]
    rows = [m | {"id": n + 1, "parent_id": n if n % 2 else None} for n, m in enumerate(messages(*CHAT))]
    assert texts(read(tmp_path, {"messages": rows})) == [CHAT]


def call(said, **fields):
    return {"messages": messages(*said[:-1]), "response": said[-1], **fields}


LONG = [*CHAT, "Thanks", "Bye"]
LOGS = {
    "the whole history, newest first": [call(LONG[:end], session_id="s", ts=end) for end in (6, 4, 2)],
    "no times": [call(LONG[:end], session_id="s") for end in (6, 2, 4)],
    "no session": [call(LONG[:end]) for end in (2, 4, 6)],
    "a window": [call(LONG[max(0, end - 4) : end], session_id="s", ts=end) for end in (2, 4, 6)],
    "no history": [call(LONG[end - 2 : end], session_id="s", ts=end) for end in (2, 4, 6)],
    "an answer made again": [
        call(said, chat_id="s", ts=n) for n, said in enumerate([[Q1, "Eh?"], [Q1, A1], [*CHAT[:3], "No"], LONG])
    ],
    "a retry": [call(LONG[:end], metadata={"session_id": "s"}) for end in (2, 4, 4, 6)],
    "snapshots": [{"conversation_id": "s", "messages": messages(*LONG[:end])} for end in (1, 3, 6)],
    "request and response": [
        {
            "request": {"messages": messages(*LONG[: end - 1])},
            "response": {"choices": [{"message": messages("", LONG[end - 1])[1]}]},
        }
        for end in (2, 4, 6)
    ],
}


@pytest.mark.parametrize("name", LOGS)
def test_a_message_that_every_record_repeats_counts_once(name, tmp_path):
    assert texts(read(tmp_path, lines(*LOGS[name]))) == [LONG]
    assert len(read(tmp_path, lines(*LOGS[name]), history="keep")) == len(LOGS[name])


@pytest.mark.parametrize("ends", [[(0, 2), (2, 4), (4, 6)], [(0, 2), (0, 4), (0, 6)]])
def test_a_question_that_was_really_asked_again_is_kept(ends, tmp_path):
    again = ["Agent", "Sorry?"] * 3
    assert texts(read(tmp_path, lines(*(call(again[a:b], session_id="s", ts=b) for a, b in ends)))) == [again]


def test_text_messages_are_gathered_by_their_pair_of_numbers_but_not_a_meeting_by_its_audience(tmp_path):
    table = "sender,recipient,text\n11,99,a\n22,99,b\n99,11,c\n99,22,d\n"
    assert texts(read(tmp_path, table)) == [["a", "c"], ["b", "d"]]
    assert texts(read(tmp_path, "from,to,text\nAl,Everyone,a\nBo,Everyone,b\nAl,Bo,c\n")) == [["a", "b", "c"]]


@pytest.mark.parametrize(
    "table",
    [
        "chat_id,sender,sender_type,text\n1,Bo,User,a\n1,Al,Contact,b\n",
        "chat_id,sender,direction,text\n1,Bo,out,a\n1,Al,in,b\n",
        "chat_id,author,requester,text\n1,Bo,Al,a\n1,Al,Al,b\n",
        "chat_id,author,agent_name,text\n1,Bo,Bo,a\n1,Al,Bo,b\n",
        'id,agent,transcript\n1,Bo,"Bo: a\nAl: b"\n',
    ],
)
def test_the_customer_need_not_speak_first(table, tmp_path):
    assert read(tmp_path, table)[0]["customer"] == ["Al"]


def test_a_kind_is_an_event_only_in_a_column_of_kinds_of_message(tmp_path):
    table = "chat_id,author,type,text\n1,Al,service,a\n1,Bo,{},b\n"
    assert texts(read(tmp_path, table.format("message"))) == [["b"]]
    assert texts(read(tmp_path, table.format("billing"))) == [["a", "b"]]


DOUBTS = [
    ("chat_id,author,role,text\n1,Al,human,a\n1,Bo,human,b\n", "Every speaker counts", {"customer": "Al"}),
    ([{"messages": [{"role": "user", "content": "<p>a</p>"}]}], "HTML or JSON", {"markup": "html"}),
    ("Saved: today\n" + "words\n" * 5, "one speaker only", {"speaker_column": ""}),
    ("chat_id,text\n1,a\n1,b\n", "one speaker only", {"speaker_column": ""}),
    ("chat_id,author,text\n1,Al,a\n1,Bo,b\n", "No customer was found", {"customer": "Al"}),
    (
        f"chat_id,role,text,reply\n1,user,{Q1},{A1}\n1,bot,{Q2},{A2}\n",
        "'reply' also holds text",
        {"answer_column": "reply"},
    ),
    (
        "chat_id,role,type,text\n1,user,note,a\n1,agent,note,b\n1,user,,c\n",
        "Most records were skipped",
        {"keep_notes": True},
    ),
    (lines(*({"messages": messages(*LONG[:end])} for end in (2, 4, 6))), "again and again", {"history": "merge"}),
]


@pytest.mark.parametrize(("content", "doubt", "options"), DOUBTS, ids=[doubt for _, doubt, _ in DOUBTS])
def test_a_doubt_is_announced_with_the_option_that_settles_it(content, doubt, options, tmp_path, caplog):
    read(tmp_path, content)
    [line] = caplog.messages[0].splitlines()[1:]
    assert doubt in line and f"`{next(iter(options))}=" in line
    read(tmp_path, content, **options)
    assert "Check:" not in caplog.messages[1]

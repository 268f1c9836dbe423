import json
import random

import pytest
from huggingface_hub import try_to_load_from_cache

import hf_ted
from hf_ted.analysis.topics import finder
from hf_ted.analysis.topics.needs import plain
from hf_ted.starters.registry import ENGLISH
from tests.analysis.fakes import analyze, chat, install_support, rows_of
from tests.analysis.topics.subjects import WordEmbedder, chats_on, install_embedder

WEEK = {"parcel": 30, "password": 20, "invoice": 15}


@pytest.fixture(autouse=True)
def fakes(monkeypatch):
    install_support(monkeypatch)
    install_embedder(monkeypatch)


def by_subject(analysis):
    found = {}
    for name, topic in zip(analysis.conversations["id"], analysis.conversations["topic"], strict=True):
        found.setdefault(name.split("-")[0], set()).add(topic)
    return found


def test_each_subject_is_a_topic_named_in_its_own_words_and_the_worst_leads(tmp_path, capsys):
    strays = [chat("stray-1", "Do giraffes eat marmalade?"), chat("stray-2", "Hello?")]
    assert analyze(tmp_path, chats_on(WEEK) + strays) == 0
    rows = rows_of(tmp_path / "out/topics.csv")
    assert [(row["conversations"], row["went_badly"]) for row in rows] == [
        ("15", "15"),
        ("30", "0"),
        ("20", "0"),
        ("2", "0"),
    ]
    for row, word in zip(rows, ("invoice", "parcel", "password"), strict=False):
        assert word in row["topic"] and word in row["typical_message"]
    assert rows[-1]["topic"] == "other"
    assert [float(rows[0][name]) for name in ("share", "share_low", "share_high")] == pytest.approx([1, 0.796, 1], 1e-3)
    assert rows_of(tmp_path / "out/conversations.csv")[0]["topic"] == rows[0]["topic"]
    assert f"{rows[0]['topic']}: 15 of 15" in capsys.readouterr().out
    assert analyze(tmp_path, chats_on(WEEK)) == 0  # its own files are replaced


@pytest.mark.parametrize(
    "before",
    ["Hello! My order number is A-44710. ", "Acme Zoom portal, proudly serving Narnia. ", "Hi, my name is Ana Ruiz. "],
)
def test_greetings_scripts_and_particulars_change_nothing(before):
    plainly = by_subject(hf_ted.analyze(chats_on(WEEK)))
    assert by_subject(hf_ted.analyze(chats_on(WEEK, before))) == plainly


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("Order No. #NUMBER#", ""),
        ("Good morning, where is order 448812?", "where is order ?"),
        ("Visitor uploaded: #ID# URL: https://a.example/b Type: image/png", ""),
        ("My account number is wrong on the bill.", "My account number is wrong on the bill."),
        ("Hi, I'm Ana Ruiz and my PS5 won't start", "and my PS5 won't start"),
        ("History is gone", "History is gone"),
    ],
)
def test_what_is_left_of_a_sentence(said, left):
    assert plain(said) == left


def test_a_button_that_most_customers_press_is_a_topic():
    chats = [chat(f"button-{number}", "Track my parcel") for number in range(45)] + chats_on({"password": 10})
    assert by_subject(hf_ted.analyze(chats))["button"] == {"track my parcel"}


def test_needs_with_nothing_in_common_make_no_topic():
    chats = [chat(str(number), f"Zq{'abcdefgh'[number // 8]}{'abcdefgh'[number % 8]}") for number in range(45)]
    assert hf_ted.analyze(chats).summary["topics"]["notice"].startswith("No topics")


def test_the_order_of_the_export_decides_nothing():
    chats = chats_on(WEEK)
    shuffled = random.Random(1).sample(chats, len(chats))
    assert hf_ted.analyze(chats).summary["topics"] == hf_ted.analyze(shuffled).summary["topics"]


def test_a_sample_is_fitted_and_the_rest_assigned_a_pool_at_a_time(monkeypatch):
    monkeypatch.setattr(finder, "SAMPLE", 50)
    monkeypatch.setattr(finder, "POOL", 16)
    monkeypatch.setattr(WordEmbedder, "most_at_once", 0)
    analysis = hf_ted.analyze(chats_on({subject: 3 * count for subject, count in WEEK.items()}))
    assert list(analysis.topics["conversations"]) == [45, 90, 60]
    assert WordEmbedder.most_at_once <= 32


def test_next_week_keeps_the_topics_and_adds_a_new_subject(tmp_path):
    first = by_subject(hf_ted.analyze(chats_on(WEEK), output_dir=tmp_path))
    later = hf_ted.analyze(chats_on({"lamp": 25, "invoice": 20}, seed=1), topics=tmp_path)
    assert by_subject(later)["invoice"] == first["invoice"]
    assert "lamp" in later.topics["topic"][1]
    assert list(later.topics["conversations"]) == [20, 25, 0, 0]
    assert by_subject(hf_ted.analyze(chats_on({"parcel": 2}), topics=tmp_path / "topics.json")) == {
        "parcel": first["parcel"]
    }


def test_the_stored_form_stays_readable(tmp_path):
    centre = WordEmbedder(None).of_texts(["parcel late"]).tolist()
    stored = {"made_by": "hf-ted topics", "format": 1, "names": ["Late parcels"], "encoder": ENGLISH.name}
    stored |= {"redacted": False, "origin": [0] * 384, "centres": centre}
    (tmp_path / "topics.json").write_text(json.dumps(stored), encoding="utf-8-sig")
    found = by_subject(hf_ted.analyze(chats_on({"parcel": 2, "lamp": 2}), topics=tmp_path))
    assert found == {"parcel": {"Late parcels"}, "lamp": {"other"}}


@pytest.mark.parametrize("flag", ["--redact", "--no-text"])
@pytest.mark.parametrize("is_kept", [False, True])
def test_privacy_covers_names_and_typical_messages(tmp_path, flag, is_kept):
    theirs = [
        chat(f"x-{n}", "Zebulon Quigley, zq@example.org, gave no refund.", customer_name="Zebulon Quigley")
        for n in range(9)
    ]
    chats = chats_on(WEEK) + theirs
    before = hf_ted.analyze(chats, output_dir=tmp_path / "open")
    assert "zebulon" in " ".join(before.topics["topic"])
    assert analyze(tmp_path, chats, flag, *["--topics", str(tmp_path / "open")] * is_kept) == 0
    written = " ".join(path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir()).lower()
    assert "zebulon" not in written and "zq@" not in written
    rows = rows_of(tmp_path / "out/topics.csv")
    assert sorted(int(row["conversations"]) for row in rows) == [9, 15, 20, 30]
    if flag == "--no-text":
        assert {(row["topic"], row["typical_message"]) for row in rows} == {(f"topic {n}", "") for n in range(1, 5)}


def test_a_count_is_kept_to_and_zero_finds_none():
    assert len(set(hf_ted.analyze(chats_on(WEEK), topics=2).topics["topic"]) - {"other"}) == 2
    none = hf_ted.analyze(chats_on(WEEK), topics=0)
    assert none.summary["topics"] == {"found": [], "notice": None}
    assert none.topics.empty and none.conversations["topic"].isna().all()


@pytest.mark.parametrize("greetings", [0, 40])
def test_an_export_too_small_says_so(greetings):
    analysis = hf_ted.analyze(chats_on({"parcel": 5}) + [chat(str(n), "Hello") for n in range(greetings)])
    assert "Too few conversations for topics" in str(analysis) and analysis.topics.empty


def test_no_encoder_is_downloaded_unasked(monkeypatch):
    monkeypatch.setattr(finder, "local_copy", lambda encoder: None)
    assert "hf download" in hf_ted.analyze(chats_on(WEEK)).summary["topics"]["notice"]


@pytest.mark.parametrize(
    ("value", "said"),
    [("-1", "whole number"), ("999", "at most 200"), ("nowhere", "no file"), (__file__, "Cannot read")],
)
def test_a_wrong_value_is_named(tmp_path, capsys, value, said):
    assert analyze(tmp_path, chats_on(WEEK), "--topics", value) == 2
    assert said in capsys.readouterr().err


def test_the_real_encoder_sees_through_small_talk_in_any_wording(monkeypatch):
    if not try_to_load_from_cache(ENGLISH.name, "model.safetensors", revision=ENGLISH.revision):
        pytest.skip(f"{ENGLISH.name} is not in the cache")
    from hf_ted.analysis.topics.vectors import Embedder

    monkeypatch.setattr(finder, "Embedder", Embedder)
    talk = ["Hope you are having a lovely weekend.", "Calls are recorded for training purposes.", "Sarah Johnson.", ""]
    said = {
        "parcel": ["My parcel is late.", "Where is my package?", "The delivery never came."],
        "login": ["I forgot my password.", "I cannot sign in.", "My login is rejected."],
    }
    chats = [chat(f"{name}-{a}{b}", f"{a} {b}") for name, needs in said.items() for a in talk for b in needs]
    found = by_subject(hf_ted.analyze(chats, topics=2))
    assert len(found["parcel"]) == len(found["login"]) == 1 and found["parcel"] != found["login"]

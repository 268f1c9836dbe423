"""Answers that are given in a report: their forms, their file, and finding them again in a later report."""

import json
from pathlib import Path

import pytest

import hf_ted
from tests.analysis.fakes import chat
from tests.analysis.report.browser import PHONE
from tests.analysis.report.exports import WEEKS

STORED = Path(__file__).parent / "stored"
# The conversations of the stored answers.
TICKETS = [
    chat("T-1", "The café’s order failed 😡", "anger, wants_human"),
    chat("T-2", 'Where is my "blue" kettle?', "joy"),
]
PARCEL = chat(
    "1", "Joaquim here. My parcel failed to come", "Write to jf@example.org", customer_name="Joaquim Ferreira"
)
KETTLE = chat("2", "Hi", "The kettle leaks from its lid")
OTHER = chat("3", "Hi", "Do you sell teapots too?")


def answer(page, name, label="anger", ending=None):
    page.press(".entry .id", name)
    page.press("#turn-1 .correct")
    page.choose("#turn-1 select", label)
    page.press("#turn-1 button", "Confirm")
    if ending:
        page.choose(".rating [name=ending]", ending)


def answered(page):
    return page.texts(".entry:has(.yours:not([hidden])) .id")


def labels(records):
    return {record["id"]: record["turns"][0].get("label") for record in records}


def grown(conversation, **changes):
    return conversation | {"turns": [*conversation["turns"], {"speaker": "agent", "text": "Any news?"}]} | changes


def test_answers_given_by_taps_survive_a_reload_and_download_as_a_file_to_train_on(opened, tmp_path):
    page = opened(WEEKS[:3], width=PHONE)
    page.unfold("#corrections")
    assert not page.find("#download").is_enabled()
    page.press("#turns-to-check button")
    assert page.has_focus("#turn-1")
    page.press("#turn-1 .correct")
    page.choose("#turn-1 select", "anger")
    page.press("#turn-1 [value=unresolved]")
    for number in (2, 3):
        page.press(f"#turn-{number} .correct")
        page.press(f"#turn-{number} button", "Confirm")
    page.press("#turn-3 .correct")
    page.press("#turn-3 button", "Leave unanswered")
    page.press("#Next")
    page.choose(".rating [name=accomplishment]", "2")
    page.choose(".rating [name=ending]", "handed on")

    page.driver.refresh()
    assert page.text("#answered") == "2 turns answered, 1 conversation rated. Not downloaded yet."
    assert page.chosen(".rating [name=ending]") == "handed on"
    page.press("#Previous")
    assert "anger, unresolved" in page.text("#turn-1 .yours")
    assert "c0, turn 1" not in page.text("#turns-to-check")
    assert "failed" not in page.run("return JSON.stringify(localStorage)")
    page.press(".back")
    page.expect(lambda: page.has_focus(".entry"), True)
    assert answered(page) == ["c0", "c1"]
    page.press("#only-answered")
    assert page.listed() == ["c0", "c1"]

    page.download(tmp_path / "corrections.jsonl")
    assert "Not downloaded" not in page.text("#answered")
    first, second = hf_ted.read_conversations(tmp_path / "corrections.jsonl")
    assert first == {
        "id": "c0",
        "customer": ["customer"],
        "meta": {"team": "west", "date": "2026-03-09"},
        "turns": [
            {"speaker": "customer", "text": "It failed, maybe, on try 0", "label": "anger", "signals": ["unresolved"]},
            {"speaker": "agent", "text": "I see.", "signals": []},
            {"speaker": "customer", "text": "anger, wants_human =unsolved"},
        ],
    }
    assert second["ratings"] == {"accomplishment": [2], "ending": ["handed_on"]} and "label" not in json.dumps(second)


@pytest.mark.parametrize("loaded_by", ["page", "analyze"])
def test_next_weeks_report_finds_the_answers_by_what_was_said_and_keeps_the_rest(opened, tmp_path, loaded_by):
    page, record = opened([PARCEL, KETTLE]), tmp_path / "week1.jsonl"
    answer(page, "1", "anger", "unsolved")
    answer(page, "2", "joy")
    before = page.download(record)
    page.forget()

    # Ids are positions, the parcel has a new message, and the kettle is gone. Another chat has its id and greeting.
    export = [chat("1", "Good morning"), OTHER | {"id": "2"}, grown(PARCEL, id="3")]
    flags = ["--corrections", record] if loaded_by == "analyze" else []
    page = opened(export, "--redact", *flags, folder="week2")
    if loaded_by == "page":
        assert page.load(record) == "Loaded 2 conversations from week1.jsonl."
    page.driver.refresh()
    assert "Joaquim" not in page.driver.page_source and "jf@" not in page.driver.page_source
    assert answered(page) == ["3"]
    assert "anger" in page.text("#turn-1 .yours") and page.chosen(".rating [name=ending]") == "unsolved"
    assert "when it had 3 turns" in page.text(".rating")

    answer(page, "2", "neutral")
    parcel, kettle, other = page.download(tmp_path / "week2.jsonl")
    assert (kettle, other["turns"][0]["label"]) == (before[1], "neutral")
    assert (len(parcel["turns"]), parcel["ratings"]) == (3, {"ending": ["unsolved"]})

    page.press(".entry .id", "3")
    page.choose(".rating [name=ending]", "solved")
    parcel, *_ = page.download(tmp_path / "week2.jsonl")
    assert (len(parcel["turns"]), parcel["turns"][0]["label"], parcel["ratings"]) == (
        4,
        "anger",
        {"ending": ["solved"]},
    )


def test_answers_from_a_redacted_report_are_found_in_a_plain_one(opened, tmp_path):
    page = opened([PARCEL], "--redact")
    answer(page, "1")
    assert page.download(tmp_path / "redacted.jsonl")[0]["turns"][0]["text"].startswith("[name] here")
    page.forget()
    page = opened([KETTLE, PARCEL | {"id": "9"}], "--corrections", tmp_path / "redacted.jsonl", folder="plain")
    assert answered(page) == ["9"]


def test_the_browser_follows_a_ticket_that_grows_and_says_what_a_download_would_lack(opened, tmp_path):
    page = opened([PARCEL, KETTLE])
    answer(page, "1")
    answer(page, "2")
    assert "2 other conversations that were never downloaded" in opened([OTHER]).text("#elsewhere")
    opened([PARCEL, KETTLE]).download(tmp_path / "week1.jsonl")
    late = {"speaker": "agent", "text": "Welcome!"}
    page = opened([PARCEL | {"turns": [late, *PARCEL["turns"]]}, OTHER])
    assert answered(page) == ["1"] and "anger" in page.text("#turn-2 .yours")
    assert "answers to 1 other conversation" in page.text("#elsewhere")
    page.load(tmp_path / "week1.jsonl")
    assert page.text("#elsewhere") == ""
    parcel, kettle = page.download(tmp_path / "week2.jsonl")
    assert [turn.get("label") for turn in parcel["turns"]] == [None, "anger", None, None]
    assert labels([kettle]) == {"2": "anger"}


def test_a_beginning_that_two_conversations_share_is_given_to_neither(opened, tmp_path):
    asked = chat("old", "I would like to speak to a person") | {"ratings": {"ending": ["broke_off"]}}
    (tmp_path / "old.jsonl").write_text(json.dumps(asked))
    export = [chat(name, asked["turns"][0]["text"], f"It is about my {name}") for name in ("bill", "lid")]
    page = opened(export, "--corrections", tmp_path / "old.jsonl")
    assert answered(page) == [] and page.download(tmp_path / "new.jsonl") == [asked]


def test_the_latest_answer_holds_and_one_that_is_taken_back_stays_so(opened, tmp_path):
    page = opened([PARCEL, KETTLE])
    answer(page, "1")
    answer(page, "2")
    first = page.download(tmp_path / "first.jsonl")
    page = opened([PARCEL, KETTLE], "--corrections", tmp_path / "first.jsonl")
    answer(page, "1", "joy")
    page.press("#Next")
    page.press("#turn-1 .correct")
    page.press("#turn-1 button", "Leave unanswered")
    for _ in range(2):
        assert labels(page.download(tmp_path / "second.jsonl")) == {"1": "joy", "2": None}
        page.driver.refresh()

    first[0]["turns"][0]["label"] = "neutral"
    (tmp_path / "edited.jsonl").write_text(json.dumps(first[0]))
    page.load(tmp_path / "edited.jsonl")
    page.load(tmp_path / "edited.jsonl")
    records = page.download(tmp_path / "third.jsonl")
    assert (len(records), labels(records)) == (2, {"1": "neutral", "2": None})


def test_a_loaded_line_comes_back_as_it_was_and_a_broken_file_loads_nothing(opened, tmp_path):
    line = (
        '{"id": 12345678901234567891, "turns": [{"text": "Hm", "label": "joy"}], "split": "test", "meta": {"a": 1.0}}'
    )
    page = opened([KETTLE])
    for content, cause in [(f'{line}\n{{"id": "cut', "Line 2 is not a whole"), ('{"a": 1}', "Line 1"), ("", "empty")]:
        (tmp_path / "broken.jsonl").write_text(content)
        assert cause in page.load(tmp_path / "broken.jsonl")
        assert not page.find("#download").is_enabled()
    (tmp_path / "ansi.jsonl").write_bytes(line.replace("Hm", "Café").encode("cp1252"))
    assert "UTF-8" in page.load(tmp_path / "ansi.jsonl")
    (tmp_path / "notepad.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n".encode())
    page.load(tmp_path / "notepad.jsonl")
    page.download(tmp_path / "back.jsonl")
    assert (tmp_path / "back.jsonl").read_text() == f"{line}\n"


@pytest.mark.parametrize("version", [1, 2])
def test_answers_that_an_earlier_version_left_in_the_browser_open_whole(opened, tmp_path, version):
    page = opened([TICKETS[0], grown(TICKETS[1])])
    items = json.loads((STORED / f"browser-{version}.json").read_text())
    page.run("for (const item of Object.entries(arguments[0])) localStorage.setItem(...item)", items)
    page.driver.refresh()
    expected = [json.loads(line) for line in (STORED / "corrections-1.jsonl").read_bytes().splitlines()]
    assert page.download(tmp_path / "corrections.jsonl") == expected
    answer(page, "T-1", "joy")
    page.driver.refresh()
    assert "joy" in page.text("#turn-1 .yours")


def test_a_file_that_the_first_version_downloaded_loads(opened):
    assert answered(opened(TICKETS, "--corrections", STORED / "corrections-1.jsonl")) == ["T-1", "T-2"]

"""The report's charts and verdicts, in a browser."""

import json

import pytest

from tests.analysis.fakes import chat
from tests.analysis.report.browser import DESKTOP, PHONE
from tests.analysis.report.exports import WEEKS
from tests.analysis.topics.subjects import chats_on


def bars(page, chart):
    return dict(zip(page.texts(f"{chart} .name"), page.texts(f"{chart} .figure"), strict=True))


def handled(name, text, *agents, **meta):
    turns = [{"speaker": "customer", "text": text}, *({"speaker": agent, "text": "I see."} for agent in agents)]
    return {"id": name, "turns": turns, "customer": ["customer"], "meta": meta}


def test_endings_come_first_and_each_figure_lists_exactly_its_conversations(opened, tmp_path):
    page = opened(WEEKS, width=PHONE)
    tiles = [
        "20 17%▼ Went badly · worse in the last week",
        "110 92%▲ Solved",
        "0 0%● Handed on",
        "0 0%▼ Refused",
        "10 8%▼ Unsolved",
    ]
    assert page.texts("#tiles .tile") == [*tiles, "0 0%● Broke off"]
    assert "at some turn" in page.text("#signals figcaption")
    assert "Spearman" in page.text(".agreement") and "csat rating 1" in page.text(".entry .tags")
    assert list(bars(page, "#group-bars")) == ["west", "west coast", "east", "tiny"]
    assert "west is worse than the rest" in page.text("#breakdowns .verdict")
    assert not any("csat" in name for name in page.texts("#breakdown option, #group option"))
    for selector, which, count in [
        ("#group-bars .bar", 0, 20),
        ("#signals .bar", "wants human", 10),
        ("#quality button", 0, 20),
        ("#classes .bar", "product", 120),
        (".tile", "Unsolved", 10),
    ]:
        page.press(selector, which)
        assert page.status().startswith(f"{count} of 120") and page.in_view(".entry")
        page.press("#chips .chip")
    badly = json.loads((tmp_path / "out" / "summary.json").read_text())["went_badly"]
    tally = page.run("return tallyOf(charted())")
    assert [round(tally[edge], 4) for edge in ("low", "high")] == [badly["low"], badly["high"]]


def test_every_chart_follows_the_filters_but_its_own(opened):
    page = opened(WEEKS)
    top = page.top(".period")
    page.press(".period", 0)
    assert page.top(".period") == top and page.status().startswith("60 of 120")
    assert page.texts(".period .size") == ["of 60", "of 60"]
    assert page.text(".tile .count") == "0 0%" and bars(page, "#signals") == {"resolved": "60"}
    assert bars(page, "#group-bars") == {"east": "0 of 59", "tiny": "0 of 1*"}
    assert page.text("#breakdowns .verdict").startswith("Whole export: west is worse")
    assert page.text("#quality button") == "accomplishment 5.0 of 5"
    assert bars(page, "#emotions") == {"▲ joy": "50%", "● neutral": "50%"}
    page.press(".period", 1)
    assert bars(page, "#signals") == {"resolved": "50", "wants human": "10"}
    page.press("#group-bars .bar", "west coast")
    assert page.status().startswith("40 of 120") and page.texts(".period .size") == ["of 0", "of 40"]
    page.press("#clear")
    page.search("failed")
    assert page.text(".tile .count") == "20 100%" and "Charts: 20 of 120" in page.text("#chosen")


def test_two_weeks_are_answered_by_week_with_what_rose_and_can_be_seen_by_day_or_month(opened):
    page = opened(WEEKS, width=PHONE)
    assert page.text("#units [aria-pressed=true]") == "week"
    assert "last week is worse" in page.text("#changes") and "partly" not in page.text("#trend")
    page.press("#units button", "day")
    assert len(page.texts(".period")) == 12 and "last day" in page.text("#changes")
    page.press("#units button", "month")
    assert page.texts(".period .size") == ["of 120"]
    page.press("#units button", "week")
    page.press(".rise", "signal wants human 0% → 17%")
    assert page.texts("#chips .chip") == ["week of 2026-03-09 ×", "wants human ×"]
    assert page.status().startswith("10 of 120") and page.in_view(".entry")


def test_a_chat_that_was_handed_over_counts_for_each_agent_and_letter_case_makes_no_group(opened):
    chats = [
        handled("a", "It failed", "Ana", "Dev", channel="Chat"),
        handled("b", "It failed", "Dev", "Ana", channel="chat"),
        handled("c", "It failed", "Dev", channel="mail"),
        *(handled(f"d{n}", "ok", "Ana", channel="mail") for n in range(2)),
    ]
    page = opened(chats)
    assert bars(page, "#group-bars") == {"Chat": "2 of 2*", "mail": "1 of 3*"}
    page.choose("#breakdown", "who answered")
    assert list(bars(page, "#group-bars").items()) == [("Dev", "3 of 3*"), ("Ana", "2 of 4*")]
    page.choose("#group", "who answered")
    assert page.texts("#list summary") == ["Dev 3 conversations · 3 went badly", "Ana 4 conversations · 2 went badly"]
    page.press(".entry", 2)
    page.press("#Next")
    assert page.texts("#list details:nth-child(2) [aria-current] .id") == ["a"]


def test_times_are_shown_for_each_chat_and_each_group(opened):
    chats = [chat(f"c{n}", "Hello", "ok", team="slow" if n else "quick") for n in range(4)]
    for n, conversation in enumerate(chats):
        for turn, minute in zip(conversation["turns"], (0, 2 + 10 * n, 50), strict=True):
            turn["meta"] = {"time": f"2026-03-02 09:{minute:02}:00"}
    page = opened(chats)
    assert page.texts("#times button") == ["first reply 17 min", "longest wait 17 min", "duration 50 min"]
    page.choose("#measure", "First reply")
    assert bars(page, "#group-bars") == {"slow": "22 min*", "quick": "2 min*"}
    page.press("#times button")
    assert page.listed()[0] == "c3" and page.text(".entry .tags").startswith("First reply 32 min")
    assert "Longest wait 32 min" in page.text(".facts")


def test_the_comparison_stands_on_the_first_screen(opened):
    chats = [chat(f"c{n}", "failed" if n % 4 == 1 else "ok =solved", prompt="AB"[n % 2]) for n in range(60)]
    page = opened(chats, "--compare", "prompt")
    assert page.texts("#comparison tr:last-child > *")[:4] == ["B", "50% (15 of 30)", "50% (15 of 30)", "3.00"]
    assert "B is worse than A" in page.text("#comparison .verdict") and page.in_view("#comparison .verdict")


def test_the_page_says_when_the_model_is_out_of_its_depth(opened):
    assert opened(WEEKS[:36]).texts("header .notice") == []
    page = opened([each | {"ratings": {"csat": [5 - each["ratings"]["csat"][0]]}} for each in WEEKS[:36]], width=PHONE)
    assert "disagrees with csat" in page.text("header .notice") and page.in_view("header .notice")
    assert page.texts("header .notice code") == ["hf-ted label", "hf-ted train joint"]


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_first_screen_leads_with_the_topic_that_has_the_most_bad_chats_and_a_press_lists_them(opened, width):
    chats = chats_on({"parcel": 40, "invoice": 20, "password": 30})
    for n, conversation in enumerate(chats):
        conversation["meta"] = {"date": f"2026-03-{2 + n % 2:02}"}
    page = opened(chats, width=width, topics=True)
    assert page.in_view(".tile") and page.in_view(".topic")
    assert "invoice" in page.text(".topic .name") and page.texts(".topic .figure")[:2] == ["20 of 20", "0 of 40"]
    assert page.text(".topic .quote").startswith("“The invoice is wrong")
    assert page.text(".topic .tags").startswith("100% (84% to 100%)")
    page.press(".topic")
    assert sorted(page.listed()) == sorted(f"invoice-{n}" for n in range(20)) and page.in_view(".entry")
    assert page.texts(".period .size") == ["of 10", "of 10"]
    page.press(".period")
    assert page.text(".topic .figure") == "10 of 10"


def test_an_export_too_small_for_topics_says_so(opened):
    page = opened(WEEKS[:3], topics=True)
    assert "Too few" in page.text("#no-topics") and page.texts("#topics") == []

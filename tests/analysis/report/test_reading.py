"""The report's list, search and transcripts, in a browser."""

import pytest

from hf_ted.analysis.report import page as report
from tests.analysis.fakes import LengthQuality, WordEmotion, chat
from tests.analysis.report.browser import DESKTOP, PHONE, Keys
from tests.analysis.report.exports import CHATS, WEEKS

MARKUP = "</script><!--<script>window.hacked=1</script><img src=x onerror=window.hacked=1>\"'{{7*7}}"
CURRENT = ".entry[aria-current]"


def test_it_opens_on_the_first_rank_with_its_emotions_in_words_and_shapes(opened):
    page = opened(CHATS, support=False)
    assert page.listed() == ["cross", "plain", "glad", "silent"]
    assert page.texts(".tile .count") == ["1 33%"] * 5
    assert [int(text or 0) for text in page.texts(".histogram li")] == [0, 1, 0, 0, 1, 0, 1, 0]
    assert page.texts(".customer .emotion") == ["neutral 80%", "anger 80%, unsure", "anger 80%"]
    assert page.texts(".customer .sign") == ["●", "▼", "▼"]
    page.press(".reason .link", "turn 3")
    assert page.has_focus("#turn-3") and "falls here" in page.text("#turn-3")
    assert len(page.texts(".mood-line .point")) == 3
    assert "not grounds for judging a person" in page.text("header")
    assert "no dates" in page.text("#trend")
    moods = page.run("return [-0.25, -0.2499].map(mood => [signed(mood), toneOf(mood)])")
    assert moods == [["−0.25", "negative"], ["−0.24", "neutral"]]


def test_sorting_filtering_and_grouping(opened):
    late_fall = chat("late", "ok", "ok", "joy", "anger", team="south")  # its mean at the end is neutral
    page = opened([*CHATS, late_fall], "--quality-model", "any", support=False)
    page.choose("#sort", "wait")
    page.press("#direction")
    assert page.listed() == ["glad", "plain", "cross", "late", "silent"]
    page.choose("#sort", "Turns")
    assert page.status() == "5 conversations, by Turns, descending"
    assert page.text(".entry .tags").startswith("Turns 7")
    page.search("absent")
    assert (page.listed(), page.text("#transcript")) == ([], "")
    page.press("#clear")
    assert (page.listed()[0], page.chosen("#sort"), page.find("#search").get_property("value")) == ("cross", "Rank", "")
    page.press(".tile[data-value=recovered]")
    assert page.listed() == ["glad"]
    page.press("#chips .chip")
    page.choose("#group", "team")
    assert page.texts("#list summary b") == ["north", "south", "(blank)"]
    assert "2 conversations · 1 went badly" in page.text("#list summary")
    assert "wait -1" in page.text(".entry .tags")
    assert "Estimated csat 5.0 of 5" in page.text(".facts")
    page.press("#Next")
    page.press("#Next")
    assert page.text(f"{CURRENT} .id") == "plain"


def test_search_finds_whole_words_and_the_best_match_first(opened):
    near = chat("near", "It failed. I want a kettle and a lid", "unresolved", "Is a refund possible?")
    exact = chat("exact", "I want a word. I am in a queue", *["ok"] * 20, "So I want a refund, may_leave", "resolved")
    page = opened([near, exact, chat("refunded", "I want it refunded")])
    page.search("I want a refund")
    assert page.listed() == ["exact", "near"]
    assert page.texts(".text mark") == ["want", "I want a refund"]
    assert page.in_view(".text mark", 1) and "I want a refund" in page.text(".entry .quote")
    for typed, found in [("resolved", ["exact"]), ("may leave", ["exact"]), ("refund?", ["exact", "near"])]:
        page.search(typed)
        assert sorted(page.listed()) == found
    page.search("may leave")
    assert page.texts(".signals mark") == ["may leave"]
    page.search("kett")
    assert page.listed() == ["near"] and "words that start with kett" in page.status()


def test_search_ignores_accents_and_the_shape_of_quotes_and_needs_no_spaces_in_chinese(opened):
    said = "It didn’t\nwork at the Café, 😡 Straße (blue) 我要退款了"
    page = opened([chat("long", *["ok"] * 30, said), chat("other", "didn t cafe")], "--model", "any", support=False)
    for typed, marked in [
        ("didn't", ["didn’t"]),
        ("“didn't work” CAFE", ["didn’t\nwork", "Café"]),
        ("strasse 😡", ["😡", "Straße"]),
        ("(blue", ["(blue"]),
        ("退款", ["退款"]),
    ]:
        page.search(typed)
        assert (page.listed(), page.texts(".text mark")) == (["long"], marked)
        assert page.in_view(".text mark")


def test_back_and_reload_keep_the_controls_and_the_list_alike(opened):
    page = opened(CHATS, support=False)
    page.choose("#sort", "Id")
    page.press(".tile[data-value=positive]")
    page.driver.refresh()
    assert (page.listed(), page.chosen("#sort")) == (["glad"], "Id")
    page.driver.back()
    page.expect(page.listed, ["cross", "glad", "plain", "silent"])
    page.driver.back()
    page.expect(page.listed, ["cross", "plain", "glad", "silent"])
    assert (page.chosen("#sort"), page.texts(".tile[aria-pressed=true]")) == ("Rank", [])


def test_the_first_and_the_last_row_open_in_view_with_next_in_one_place(opened):
    page = opened([chat("long", "failed", *["ok"] * 30, **{f"column {n}": n for n in range(99)}), *WEEKS[:30]])
    places = set()
    for row in (0, -1, 12):
        page.press(".entry", row)
        assert page.in_view(".toolbar h2") and page.in_view("#turn-1") and page.in_view(CURRENT)
        places.add(page.top("#Next"))
    for _ in range(9):
        page.press("#Next")
        places.add(page.top("#Next"))
    assert len(places) == 1 and page.in_view(CURRENT)


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_back_and_a_reload_return_to_the_row_just_read(opened, width):
    page = opened(WEEKS, width=width)
    page.press("#skip")
    assert page.in_view(".entry") and page.has_focus(".entry")
    page.press(".more")
    page.run("document.querySelectorAll('.entry')[80].scrollIntoView({block: 'center'})")
    top = page.top(".entry", 80)
    page.driver.refresh()
    assert (len(page.listed()), page.top(".entry", 80)) == (100, top)

    page.press(".entry", 80)
    for _ in range(2):
        page.press("#Next")
    page.press(".back") if width == PHONE else page.driver.back()
    page.expect(lambda: page.has_focus(".entry", 82), True)
    assert page.in_view(".entry", 82) and page.top(".entry", 80) == top


def test_the_keyboard_goes_from_a_tile_to_its_results_and_through_a_transcript(opened):
    page = opened(WEEKS)
    page.keys(Keys.TAB, Keys.TAB)
    assert page.has_focus(".tile")
    page.keys(Keys.ENTER)
    assert page.has_focus(".entry") and page.in_view(".entry") and page.status().startswith("20 of 120")
    page.keys(Keys.TAB, Keys.ENTER)
    assert page.has_focus("#transcript")
    page.keys(Keys.ESCAPE)
    page.expect(lambda: page.has_focus(".entry", 1), True)

    page.press("#clear")
    page.search("c119")
    page.press(".entry")
    page.press("#clear")
    assert page.text(f"{CURRENT} .id") == "c119" and page.in_view(CURRENT)


def test_on_paper_the_list_is_whole_and_its_order_is_named(opened):
    page = opened(WEEKS)
    page.choose("#sort", "Started")
    assert page.text(".entry .tags").startswith("Started 2026-03-02")
    assert page.status() == "120 conversations, by Started, ascending"
    assert "70 more are not printed" in page.text(".on-paper")
    page.run("dispatchEvent(new Event('beforeprint'))")
    assert (len(page.listed()), page.texts(".more")) == (120, [])


def test_markup_in_any_value_stays_text(opened):
    conversations = [chat(MARKUP + str(n), MARKUP, **{MARKUP: MARKUP + str(n % 2)}) for n in range(3)]
    for conversation in conversations:
        calls = [{"name": MARKUP, "arguments": MARKUP, "result": MARKUP, "failed": False}]
        conversation["turns"][0] |= {"speaker": MARKUP, "label": MARKUP, "meta": {"tool_calls": calls}}
        conversation["customer"] = [MARKUP]
    models = {"emotion": WordEmotion((MARKUP, "joy", "neutral"), signals=[MARKUP]), "quality": LengthQuality(MARKUP)}
    flags = ("--model", "any", "--negative", MARKUP, "--quality-model", "any", "--compare", MARKUP)
    page = opened(conversations, *flags, support=False, **models)
    page.choose("#group", MARKUP)
    page.press("#group-bars .bar")
    page.search("<img")
    page.press(".correct")
    in_transcript = (".text", ".speaker", ".emotion", ".cells", ".facts", ".correction", ".rating", ".tool")
    in_list = (".id", "#list summary", ".chip", "#turns-to-check")
    for place in (*in_transcript, *in_list, "#breakdown", "#group-bars", "#quality", "#emotions", "#comparison"):
        assert MARKUP in page.text(place), place
    assert page.run("return [window.hacked, document.images.length, document.scripts.length]") == [None, 0, 5]


def test_a_large_export_carries_only_the_first_ranks_and_still_counts_all(opened, monkeypatch):
    monkeypatch.setattr(report, "LISTED", 120)
    chats = [chat(f"c{n}", "anger", f"ok, word{n}.", team="ab"[n % 2]) for n in range(200)]
    page = opened(chats, "--transcripts", "3", support=False)
    assert "word2." in page.driver.page_source and "word3." not in page.driver.page_source
    assert page.texts("#group-bars .figure") == ["0 of 100"] * 2
    assert "first 120 ranks" in page.text("#limits")
    page.press(".more")
    page.press(".more")
    page.press(".entry", 119)
    assert "turns.csv" in page.text("#transcript")
    page.choose("#group", "team")
    assert page.texts("#list summary .tags") == ["60 listed conversations"] * 2
    page.press("#group-bars .bar")
    page.search("word2")
    assert page.listed() == ["c2"]
    assert "100 of 200. They leave out the search" in page.text("#chosen")


def test_on_a_phone_the_transcript_opens_over_the_list_and_closes_after_a_reload(opened):
    long = "x" * 300
    page = opened([*WEEKS[:13], chat(long, f"anger {long}", team=long, **{long: "1"})], width=PHONE)
    page.run("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.run("return document.documentElement.scrollWidth") <= PHONE
    assert not page.find("#transcript").is_displayed()
    page.press(".entry", long)
    page.driver.refresh()
    assert (
        page.run("const pane = document.getElementById('transcript'); return pane.scrollWidth - pane.clientWidth") == 0
    )
    page.keys(*[Keys.TAB] * 3)
    assert page.run("return !document.activeElement.closest('.behind')")
    page.press(".correct")
    small = """return [...document.querySelectorAll('button, select, summary, .correction label')].filter(target => {
        const box = target.getBoundingClientRect();
        return box.width && Math.min(box.width, box.height) < 44;
    }).map(target => target.outerHTML)"""
    assert page.run(small) == []
    page.press(".back")
    page.expect(lambda: page.has_focus(".entry", long), True)
    assert page.in_view(".entry", long)


def test_conversations_with_no_customer_no_turns_or_no_judgement_can_be_opened(opened):
    german = chat("german", "Mein Paket ist immer noch nicht angekommen.")
    page = opened([german, CHATS[-1], {"id": "empty", "turns": []}], "--starter", "support")
    assert "Anyone there?" in page.text("#transcript")
    page.press("#Next")
    assert "The customer says nothing" in page.text("#transcript")
    page.press(".tile[data-filter=unjudged]")
    assert page.listed() == ["german"] and "Mein Paket" in page.text("#transcript")
    assert "figures only" in opened(CHATS, "--no-text").text("#transcript")


def test_tool_calls_are_folded_and_a_failure_shows(opened):
    conversation = chat("bot", "Where is it?", "ok")
    calls = [{"name": "find_order", "arguments": '{"id": 7}', "result": "Timed out", "failed": True}]
    conversation["turns"][1]["meta"] = {"tool_calls": calls}
    page = opened([conversation], width=PHONE)
    page.press(".entry")
    assert page.find("#turn-2 .tool").text == "Tool find_order failed"
    page.press(".tool summary")
    assert page.find(".tool pre", 1).text == "Timed out" and page.text(".tool pre") == '{"id": 7}'
    assert "find_order" not in page.text("#turn-2 .cells") + page.text(".facts")


def test_axe_finds_nothing_at_either_width_in_either_theme(opened):
    page = opened(WEEKS[:24], "--compare", "team")
    axe = pytest.importorskip("selenium_axe_python").Axe(page.driver)
    axe.inject()

    def check():
        found = axe.run(options='{resultTypes: ["violations"], preload: false}')["violations"]
        assert [(each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"]) for each in found] == []

    page.run("document.querySelectorAll('details').forEach(part => part.open = true)")
    page.press(".tile[data-filter=badly]")
    page.press("#turn-3 .correct")
    check()
    page.run("[...document.styleSheets[0].cssRules].find(rule => /dark/.test(rule.media)).media.mediaText = 'all'")
    page.resize(PHONE)
    check()
    page.press(".entry")
    check()


def test_what_the_model_did_not_read_is_marked_also_after_redaction(opened):
    class SkipsQuotations(WordEmotion):
        def result(self, turn):
            unread = [{"start": turn.text.index(">"), "stop": turn.text.index("So"), "why": "quotation"}]
            return super().result(turn) | {"unread": unread}

    said = "😡 I am someone@example.org\n\n> It was sent\nSo where is it?"
    page = opened([chat("mail", said)], "--redact", emotion=SkipsQuotations())
    assert page.text(".text") == said.replace("someone@example.org", "[email]")
    assert page.texts(".unread") == ["> It was sent\n"]
    assert page.text("#turn-1 .note") == "The model did not read what is underlined: a quotation."

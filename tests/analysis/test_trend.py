"""Start times, the trend, groups and agreement with ratings."""

import random

import pytest
from scipy.stats import binomtest, spearmanr

import hf_ted
from tests.analysis.fakes import LengthQuality, chat, install_support


@pytest.fixture(autouse=True)
def model(monkeypatch):
    return install_support(monkeypatch)


def chats(bad, of, **columns):
    return [chat(f"{columns} {n}", "failed, waiting" if n < bad else "ok", **columns) for n in range(of)]


def started(*columns, **options):
    rows = [{"chat_id": n, "speaker": "customer", "text": "ok", **each} for n, each in enumerate(columns)]
    return list(hf_ted.analyze(rows, **options).conversations["started"].fillna(""))


@pytest.mark.parametrize(
    "columns",
    [
        {"timestamp": "2026-03-02T09:30:00Z"},
        {"created_at": "2026-03-02 10:30:00+01:00"},
        {"timestamp": 1772443800},
        {"ts": "1772443800000"},
        {"date": "02.03.2026", "time": "9:30"},
        {"Sent": "Mar 2, 2026 9:30 AM"},
        {"Started at": "2026-03-02 09:30"},
    ],
)
def test_every_spelling_of_a_time_gives_the_same_start(columns):
    assert started(columns) == ["2026-03-02 09:30:00"]


def test_a_clock_or_an_offset_into_a_recording_is_no_date():
    assert started({"time": "09:30"}) == started({"start": 12.5}) == started({"day": "Monday"}) == [""]
    assert started(*({"date": day} for day in ("0001-01-01", "1970-01-01", "9999-12-31"))) == [""] * 3
    assert started({"timestamp": "2026-03-02"}, time_column="") == [""]
    assert started({"when it came": "2026-03-02"}, time_column="When it came") == ["2026-03-02 00:00:00"]


def test_the_order_of_day_and_month_is_shown_or_given_or_else_guessed_aloud(caplog):
    def first_day(*dates, **options):
        return started(*({"date": date} for date in dates), **options)[0][:10]

    assert first_day("03/01/2026", "25/01/2026") == "2026-01-03"
    assert first_day("03/01/2026", "03/25/2026") == "2026-03-01"
    assert first_day("03/01/2026", "03/02/2026", date_order="day-first") == "2026-01-03"
    assert "either way" not in caplog.text
    assert first_day("03/01/2026", "03/02/2026") == "2026-03-01"
    assert 'date_order="day-first"' in caplog.text


def test_the_trend_has_a_row_a_period_with_wilsons_interval_and_marks_partial_ones():
    export = chats(2, 20, date="2026-03-02") + chats(12, 20, date="2026-03-18") + chats(1, 1)
    analysis = hf_ted.analyze(export, period="week")
    trend = analysis.trend
    assert list(trend["period"]) == ["2026-03-02", "2026-03-09", "2026-03-16"]
    assert (list(trend["conversations"]), list(trend["partial"])) == ([20, 0, 20], [False, False, True])
    last, interval = trend.iloc[-1], binomtest(12, 20).proportion_ci(method="wilson")
    assert (last["went_badly"], last["share_waiting"], last["share_resolved"]) == (0.6, 0.6, 0)
    assert (last["went_badly_low"], last["went_badly_high"]) == pytest.approx(tuple(interval), abs=1e-4)
    assert trend["went_badly"].isna()[1]
    for words in ("last week is worse", "60% (12 of 20)", "partly covered", "lack of a date: 1 conversation"):
        assert words in str(analysis)


@pytest.mark.parametrize(
    ("before", "last", "change"),
    [((15, 20), (2, 20), "better"), ((5, 20), (8, 20), "unclear"), ((0, 20), (3, 3), "unclear")],
)
def test_a_change_that_chance_explains_is_not_called_one(before, last, change):
    export = chats(*before, date="2026-03-02") + chats(*last, date="2026-03-03")
    assert hf_ted.analyze(export).summary["trend"]["change"] == change


@pytest.mark.parametrize(
    ("last", "unit"), [("2026-03-09", "day"), ("2026-03-13", "week"), ("2026-05-01", "week"), ("2027-01-01", "month")]
)
def test_the_period_suits_the_span(last, unit):
    assert hf_ted.analyze(chats(0, 1, date="2026-03-02") + chats(0, 1, date=last)).summary["trend"]["period"] == unit


def test_a_last_day_that_stops_at_noon_is_partial():
    times = [f"2026-03-0{day} {hour}:00" for day in (2, 3, 4) for hour in (10, 12, 15, 17)][:-2]
    assert list(hf_ted.analyze([chat(at, "ok", time=at) for at in times]).trend["partial"]) == [False, False, True]


def test_an_export_with_no_times_says_so():
    analysis = hf_ted.analyze(chats(1, 2))
    assert analysis.trend.empty and "period" in analysis.trend and "no dates" in str(analysis)


def test_a_group_is_the_worst_only_with_enough_conversations_and_a_clear_gap():
    def worst(export):
        return [(group["column"], group["value"]) for group in hf_ted.analyze(export).summary["worst_groups"]]

    usual = chats(4, 40, team="north") + chats(5, 40, team="south") + chats(3, 3, team="tiny")
    assert worst(usual) == []
    assert worst(usual + chats(20, 30, team="west")) == [("team", "west")]
    assert worst(usual + chats(20, 30)) == [("team", "")]


def test_agents_who_are_named_only_as_speakers_are_groups_too():
    export = chats(10, 10, n=1) + chats(0, 10, n=1)
    for number, conversation in enumerate(export):
        conversation["turns"].append({"speaker": "Ann" if number < 10 else "Bo", "text": "Bye"})
    assert "who answered = Ann" in str(hf_ted.analyze(export))


def test_agreement_with_the_customers_rating_is_spearmans():
    chance = random.Random(0)
    export = [
        chat(str(n), *["ok"] * chance.randint(1, 3), satisfaction=chance.choice(["Good", "bad"])) for n in range(40)
    ]
    for conversation in export[:30]:
        conversation["ratings"] = {"stars": [chance.randint(0, 3) + len(conversation["turns"]) // 2]}
    analysis = hf_ted.analyze(export, quality_model=LengthQuality(), rank_by="csat")
    rated, found = (
        analysis.conversations.dropna(subset="stars"),
        {a["rating"]: a for a in analysis.summary["agreement"]},
    )
    stars = found["stars"]
    assert stars["spearman"] == pytest.approx(spearmanr(rated["quality_csat"], rated["stars"])[0], abs=1e-4)
    assert 0 < stars["low"] < stars["spearman"] < stars["high"] < 1
    assert (stars["conversations"], found["satisfaction"]["conversations"]) == (30, 40)
    assert "too few ratings" in str(hf_ted.analyze(export[:5]))


@pytest.mark.parametrize("stray", ["2026-03-04 00:03", "2025-03-03 10:00"])
def test_a_stray_conversation_changes_no_verdict(stray):
    export = chats(2, 20, time="2026-03-02 10:00") + chats(14, 20, time="2026-03-03 10:00") + chats(0, 1, time=stray)
    summary = hf_ted.analyze(export).summary
    assert (summary["trend"]["change"], summary["trend"]["compared"]) == ("worse", ["2026-03-02", "2026-03-03"])
    assert [(rise["column"], rise["value"]) for rise in summary["what_changed"]] == [("signal", "waiting")]


@pytest.mark.parametrize(
    ("days", "partial"), [((2, 6, 9, 13), False), ((2, 6, 9, 12), True), ((2, 6, 7, 8, 9, 13), True)]
)
def test_a_week_is_whole_when_no_working_day_is_missing(days, partial):
    export = [chat(str(day), "ok", date=f"2026-03-{day:02}") for day in days]
    assert list(hf_ted.analyze(export).trend["partial"]) == [False, partial]


def test_a_conversation_counts_for_each_of_its_values_in_any_case_and_a_rating_is_no_group():
    export = chats(10, 10, channel="Chat", csat="bad", tags=["a", "b"]) + chats(0, 20, channel="chat", csat="good")
    for number, conversation in enumerate(export):
        names = [("Ana", "Dev"), ("dev", "Bo")][number % 2] if number < 10 else [("Ana",), ("Bo",)][number % 2]
        conversation["turns"] += [{"speaker": "agent", "text": "Hi", "meta": {"agent": name}} for name in names]
    analysis = hf_ted.analyze(export)
    counts = {(row.column, row.value.lower()): row.conversations for row in analysis.groups.itertuples()}
    agents = {("agent", "dev"): 10, ("agent", "ana"): 15, ("agent", "bo"): 15}
    assert counts == agents | {("tags", "a"): 10, ("tags", "b"): 10, ("tags", ""): 20}
    assert "agent = Dev" in str(analysis)


def test_times_are_given_for_each_conversation_and_group():
    said = [
        ("agent", 0),
        ("customer", 1),
        ("customer", 2),
        ("agent", 3),
        ("customer", 4),
        ("agent", 9),
        ("customer", 20),
    ]
    rows = [
        {"chat_id": n, "speaker": who, "text": "ok", "time": f"2026-03-02 10:{minute * pace:02}", "team": pace}
        for n, pace in enumerate((1, 1, 2))
        for who, minute in said
    ]
    analysis, names = hf_ted.analyze(rows), ["first_reply_seconds", "longest_wait_seconds", "duration_seconds"]
    assert list(analysis.conversations.loc[0, names]) == list(analysis.summary["times"].values()) == [120, 300, 1200]
    assert list(analysis.groups.set_index("value").loc["2", names]) == [240, 600, 2400]


def test_a_comparison_gives_the_second_groups_difference_from_the_first():
    export = chats(2, 40, **{"metadata.prompt": "v10"}) + chats(20, 40, **{"metadata.prompt": "v2"}) + chats(1, 1)
    analysis = hf_ted.analyze(export, compare="Prompt")
    found = analysis.summary["comparison"]
    assert ([group["value"] for group in found["groups"]], found["change"]) == (["v2", "v10"], "better")
    assert found["difference"]["low"] < found["difference"]["value"] == -0.45 < found["difference"]["high"] < 0
    quality = found["quality"]["efficiency"]
    assert 0 < quality["low"] < quality["value"] == 1.8 < quality["high"]
    assert found["left_out"] == 1 and "v10 is better than v2" in str(analysis)


def test_an_unclear_comparison_says_how_many_more_would_settle_it():
    found = hf_ted.analyze(chats(8, 40, bot="A") + chats(12, 40, bot="b"), compare="bot").summary["comparison"]
    # Fleiss's tables give 313 in each group for 20% against 30%.
    assert (found["change"], found["more_needed"]) == ("unclear", pytest.approx(2 * 313 - 80, rel=0.03))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": "bto"}, "no column.*one of: bot"),
        ({"compare": "team"}, "only one value"),
        ({"compare": "bot", "drop_column": "bot"}, "no column"),
    ],
)
def test_a_column_that_cannot_be_compared_is_refused_before_any_prediction(model, options, message):
    with pytest.raises(hf_ted.InputError, match=message):
        hf_ted.analyze(chats(1, 2, bot="A", team="x") + chats(1, 2, bot="B", team="X"), **options)
    assert model.seen == []

"""A reason starts with the ending and cites what still stands. Classes reach the tables and the summary."""

import pytest

import hf_ted
from tests.analysis.fakes import WordEnding, chat, install_support


@pytest.fixture(autouse=True)
def model(monkeypatch):
    return install_support(monkeypatch)


def conversation(script, agent="agent"):
    """Turns are parted by |, and the customer speaks first."""
    return {"turns": [{"speaker": ("user", agent)[n % 2], "text": x} for n, x in enumerate(script.split("|"))]}


def reason(script, **options):
    return hf_ted.analyze([conversation(script)], **options).conversations["reason"][0]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("wants_human|ok|ok|ok|ok|deferred =handed_on", "Handed on at turn 6; asked for a person at turn 1"),
        ("anger frustrated|ok|unresolved wants_human|fixed|resolved =solved", "Solved at turn 5"),
        ("unresolved|refused|frustrated|ok|thanks =solved", "Solved"),
        ("ok|fixed|may_leave =solved", "Solved at turn 2; threatened to leave or complain at turn 3"),
        ("=refused|refused|ok|deferred", "Refused at turn 2"),
        ("failed|fixed|unresolved|fixed =unsolved", "Not solved; still unresolved at turn 3"),
        ("failed|ok =unsolved", "Not solved; low accomplishment (1.0 of 5)"),
        ("ok|timed_out =broke_off", "Broke off at turn 2"),
        ("ok|timed_out|back =broke_off", "Broke off"),
        ("ok|refused misunderstood", "Ending unclear"),
        (
            "ok|misunderstood|repeating",
            "Ending unclear; the agent misunderstood at turn 2; had said or tried it before at turn 3",
        ),
    ],
)
def test_a_reason_starts_with_the_ending(script, expected):
    assert reason(script, quality_model=WordEnding()) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("failed", "The customer's only turn is neutral; low accomplishment (1.0 of 5)"),
        ("anger unresolved|refused|resolved", "Said it was solved at turn 3"),
        ("resolved|ok|unresolved", "Still unresolved at turn 3"),
        ("unresolved|ok|ok|ok|ok", "Starts and ends neutral"),
        ("ok|ok|refused", "Starts and ends neutral"),  # only an agent refuses
        ("waiting|timed_out|here|misunderstood", "Starts and ends neutral"),
        ("ok|timed_out", "Had stopped answering at turn 2"),
        ("failed|fixed|anger", "Sounded unhappy at turn 3"),
        (
            "repeating|ok|wants_human|ok|may_leave frustrated",
            "Asked for a person at turn 3; threatened to leave or complain at turn 5",
        ),
    ],
)
def test_with_no_ending_it_still_cites_only_what_stands(script, expected):
    assert reason(script) == expected


def test_a_failed_tool_call_is_evidence_until_it_is_retried():
    def with_calls(*failed):
        record = conversation("ok|a|ok|fixed =solved")
        for turn, each in zip(record["turns"][1::2], failed, strict=False):
            turn["meta"] = {"tool_calls": [{"name": "refund", "arguments": "{}", "result": "", "failed": each}]}
        return hf_ted.analyze([record], quality_model=WordEnding()).conversations

    assert with_calls(True)["reason"][0] == "Solved at turn 4; the tool refund failed at turn 2"
    assert with_calls(True, False)["reason"][0] == "Solved at turn 4"
    assert "tool_calls" not in with_calls(True)


def test_a_request_with_no_answer_is_evidence_unless_the_export_has_no_answers():
    scripts = ["a|b|And when?", "a|b|Now translate it", "a|b|So I wait? Fine, thanks", "Write a poem"]

    def unanswered(export):
        return list(hf_ted.analyze(export).conversations["reason"].str.contains("o answer to the request"))

    assert unanswered([conversation(x, "assistant") for x in scripts]) == [True, True, False, True]
    assert unanswered([conversation(x) for x in scripts]) == [True, False, False, True]
    assert unanswered([conversation("Where is it?")]) == [False]


def test_classes_reach_the_table_the_summary_and_the_groups():
    said = ["=solved =policy", "=solved", "=handed_on", "ok"]
    export = [chat(str(n), text, team="ab"[n // 2]) for n, text in enumerate(said)]
    export[0]["meta"]["cause"] = "theirs"
    analysis = hf_ted.analyze(export, quality_model=WordEnding())
    assert list(analysis.conversations["ending"]) == ["solved", "solved", "handed_on", "unclear"]
    assert list(analysis.conversations["cause"]) == ["policy", "product", "product", "product"]
    assert analysis.conversations["input_cause"][0] == "theirs"
    assert {label: n for label, n in analysis.summary["endings"].items() if n} == {
        "solved": 2,
        "handed_on": 1,
        "unclear": 1,
    }
    assert str(analysis).splitlines()[1] == "Endings: 2 solved, 1 handed on, 1 unclear"
    teams = analysis.groups[analysis.groups["column"] == "team"].set_index("value")
    assert teams["share_ending_solved"].to_dict() == {"a": 1, "b": 0}


def test_a_signal_that_is_not_reported_keeps_only_its_score(model):
    model.model.config.signal_thresholds = [1.1 if name == "may_leave" else 0.5 for name in model.signals]
    analysis = hf_ted.analyze([chat("1", "ok")])
    assert "may_leave" not in analysis.summary["signals"] and "share_may_leave" not in analysis.trend
    assert analysis.turns["p_may_leave"][0] == 0.1


def test_it_says_when_it_is_out_of_its_depth():
    def notices(script, stars=None, **options):
        export = [conversation(("failed " * (n % 2)) + script) for n in range(40)]
        rated = [x | {"ratings": {"stars": [stars[n % 2]]}} for n, x in enumerate(export)] if stars else export
        analysis = hf_ted.analyze(rated, **options)
        assert all(notice in str(analysis) for notice in analysis.summary["notices"])
        return " ".join(analysis.summary["notices"])

    assert notices("a|b =solved", stars=(5, 1), quality_model=WordEnding()) == ""
    disagrees = notices("a|b", stars=(1, 5))
    assert "disagrees with stars" in disagrees and "hf-ted label" in disagrees and "train joint" in disagrees
    assert "100% have nobody who answers" in notices("a")
    assert "cannot tell how 100%" in notices("a|b", quality_model=WordEnding())

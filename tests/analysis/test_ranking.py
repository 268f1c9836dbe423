"""The order, its reasons, and the columns of signals."""

import pytest

import hf_ted
from hf_ted.analysis.ranking import WENT_BADLY, badness
from hf_ted.analysis.reasons import SIGNALS
from tests import tiny
from tests.analysis.fakes import LengthQuality, WordEmotion, WordOutcome, chat, install, install_support

CHATS = [
    chat("cross but helped", "anger", "anger, resolved"),
    chat("polite", "It failed", "wants_human", "ok", "unresolved", "wants_human, unresolved"),
    chat("glad", "joy"),
]


@pytest.fixture
def model(monkeypatch):
    return install_support(monkeypatch)


def order(**flags):
    return list(hf_ted.analyze(CHATS, **flags).conversations["id"])


def test_badness_runs_from_0_to_1_and_the_threshold_lies_between():
    best, worst = (badness(dict.fromkeys(("accomplishment", "satisfaction", "efficiency"), n)) for n in (5, 1))
    assert 0 <= best < WENT_BADLY < worst <= 1


def test_a_polite_failure_comes_first_with_its_evidence(model):
    analysis = hf_ted.analyze(CHATS)
    first = analysis.conversations.iloc[0]
    assert (first["id"], first["reason"]) == ("polite", "Asked for a person at turn 3; still unresolved at turn 9")
    assert (first["signals"], first["quality_accomplishment"], first["went_badly"]) == (
        "wants_human unresolved",
        1,
        True,
    )
    turns = analysis.turns[analysis.turns["id"] == "polite"]
    assert list(turns["signals"][:3]) == ["", "", "wants_human"]
    assert list(turns["p_wants_human"][:3]) == [0.1, 0.1, 0.9]
    assert "wants_human 1" in str(analysis) and "accomplishment 3.67 of 5" in str(analysis)
    assert model.loaded == [("support", "conversation-emotion"), ("support", "dialogue-quality")]


def test_mood_ranks_when_asked_for_and_with_a_model_of_ones_own(model):
    by_mood = ["cross but helped", "polite", "glad"]
    assert order(rank_by="mood") == order(model="mine") == order(starter="general") == by_mood
    assert order(model="mine", rank_by="outcome")[0] == "polite"


@pytest.mark.parametrize(
    ("half", "taught", "rank_by"),
    [
        (WordOutcome, None, "outcome"),
        (WordOutcome, ["efficiency", "accomplishment"], "outcome"),
        (WordOutcome, ["satisfaction"], "satisfaction"),
        (LengthQuality, None, "csat"),
    ],
)
def test_a_joint_model_ranks_by_its_quality_half_and_by_what_it_was_taught(monkeypatch, half, taught, rank_by):
    quality = half()
    monkeypatch.setattr(quality.model.config, "baselines", taught and dict.fromkeys(taught), raising=False)
    emotion = install(monkeypatch, quality=quality)
    assert hf_ted.analyze(CHATS, model="joint").summary["rank_by"] == rank_by
    assert emotion.loaded == [("joint", "conversation-emotion")]


@pytest.mark.parametrize("redact", [False, True])
def test_the_quotation_is_from_the_words_that_were_read(model, monkeypatch, redact):
    text, result = "To someone@example.com:\n> Sorry\nanger", model.result
    unread = [{"start": text.index(">"), "stop": text.index("anger"), "why": "quotation"}]
    monkeypatch.setattr(model, "result", lambda turn: result(turn) | {"unread": unread})
    quote = hf_ted.analyze([chat("1", text)], redact=redact).conversations["quote"][0]
    assert quote == f"To {'[email]' if redact else 'someone@example.com'}: anger"


def test_a_quality_model_changes_the_rank_only_when_asked_to(model):
    assert order(quality_model=LengthQuality()) == order()
    analysis = hf_ted.analyze(CHATS, quality_model=LengthQuality(), rank_by="CSAT")
    assert list(analysis.conversations["quality_csat"]) == [1, 3, 9]
    assert list(analysis.conversations["went_badly"]) == [True, False, False]


def test_a_reason_cites_the_score_that_ranks_and_not_another_of_its_name(model):
    failed = chat("1", "failed", "ok", "ok")
    first = hf_ted.analyze([failed], quality_model=LengthQuality("accomplishment")).conversations.iloc[0]
    assert first["quality_accomplishment"] == 5
    assert first["reason"] == "Starts and ends neutral; low accomplishment (1.0 of 5)"


def test_a_criterion_named_mood_is_not_taken_for_the_mood(model, tmp_path):
    analysis = hf_ted.analyze(CHATS, quality_model=LengthQuality("mood"), rank_by="quality_mood", output_dir=tmp_path)
    assert "Read first (how badly it went" in str(analysis)
    assert '"byMood":false' in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"rank_by": "csat"}, "outcome, mood, accomplishment"),
        ({"rank_by": "outcome", "starter": "general"}, "one of mood"),
        ({"model": "mine", "starter": "support"}, "not both"),
        ({"period": "year"}, "day, week, month"),
    ],
)
def test_an_impossible_choice_is_refused_before_any_prediction(model, flags, message):
    with pytest.raises(hf_ted.InputError, match=message):
        hf_ted.analyze(CHATS, **flags)
    assert model.seen == []


def test_the_pipelines_are_told_the_sides_that_were_decided():
    class Spy(WordEmotion):
        def __call__(self, conversations, top_k):
            self.given = list(conversations)
            return super().__call__(self.given, top_k)

    spy = Spy()
    hf_ted.analyze([[{"speaker": "bot", "text": "Hi"}, {"speaker": "Zoë", "text": "ok"}]], model=spy)
    assert spy.given[0]["customer"] == ["Zoë"]


def test_a_real_models_signals_and_mood_reach_the_table(encoder):
    settings = {"signals": list(SIGNALS), "negative_labels": ["neutral"], "positive_labels": ["anger"]}
    pipeline, conversation = tiny.ted(encoder, speaker_marks="side", **settings), chat("1", "awful box", "hi")
    turns, expected = hf_ted.analyze([conversation], model=pipeline).turns, pipeline(conversation, top_k=None)
    assert list(turns["signals"]) == [" ".join(turn["signals"]) for turn in expected]
    assert list(turns["mood"]) == pytest.approx([turn["mood"] for turn in expected], abs=1e-4)
    assert list(turns["p_waiting"]) == pytest.approx([turn["signal_scores"]["waiting"] for turn in expected], abs=1e-4)

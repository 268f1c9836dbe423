import pytest

from hf_ted.analysis.mood import Polarity, course_of
from hf_ted.models.errors import InputError

STARTER = ["anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise"]
POLARITY = Polarity(("anger", "fear"), ("joy",))


def course(*moods, feeling="anger"):
    scores = [{"anger": 0, "fear": 0, feeling: max(-mood, 0), "joy": max(mood, 0)} for mood in moods]
    return course_of({2 * i + 1: {"scores": x, "mood": POLARITY.mood(x)} for i, x in enumerate(scores)}, POLARITY)


def test_mood_is_joy_minus_the_four_negative_emotions():
    scores = dict(zip(STARTER, [0.1, 0.02, 0.03, 0.4, 0.2, 0.05, 0.2], strict=True))
    assert Polarity.of(STARTER).mood(scores) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("moods", "start", "end"),
    [
        ([0.5], 0.5, 0.5),
        ([0.5, -0.1], 0.5, -0.1),
        ([0.2, 0.4, -0.2, -0.6], 0.3, -0.4),
        ([1, 0, 1, 1, 0, -1], 0.5, -0.5),
    ],
)
def test_start_and_end_are_the_means_of_a_third_rounded_up(moods, start, end):
    assert course(*moods).items() >= {"mood_start": start, "mood_end": end}.items()


@pytest.mark.parametrize(
    ("moods", "fell_at", "reason"),
    [
        ([0, -0.3, -0.9], 5, "Starts neutral, ends negative (anger); the mood falls at turn 5"),
        ([0, -0.8, 0.9], 3, "Starts neutral, ends positive; the mood falls at turn 3, then recovers"),
        ([0.9, 0, 0], None, "Starts positive, ends neutral"),
        ([-0.8, -0.9], None, "Starts and ends negative (anger)"),
        ([-0.8], None, "The customer's only turn is negative (anger)"),
        ([], None, "The customer says nothing"),
    ],
)
def test_the_fall_is_the_steepest_drop_below_zero_and_the_reason_says_so(moods, fell_at, reason):
    assert course(*moods).items() >= {"fell_at_turn": fell_at, "reason": reason}.items()


@pytest.mark.parametrize(
    ("moods", "recovered"),
    [([-0.8, 0], True), ([0, -0.8, 0.9], True), ([0, 0], False), ([0, -0.8], False), ([0, 0, 0.9, -0.6], False)],
)
def test_a_recovery_needs_a_low_and_a_last_turn_that_is_not_one(moods, recovered):
    assert course(*moods)["recovered"] is recovered


def test_a_config_may_say_which_labels_move_the_mood_and_the_user_overrules_it():
    labels, stored = ["cross", "glad", "calm"], (["cross"], ["glad"])
    assert Polarity.of(labels, (), (), *stored) == Polarity(("cross",), ("glad",))
    assert Polarity.of(labels, ["glad"], (), *stored) == Polarity(("glad",), ())


def test_the_reason_names_the_strongest_negative_emotion():
    assert course(0.9, -0.9, feeling="fear")["reason"].startswith("Starts positive, ends negative (fear)")


def test_labels_are_named_in_any_case_and_with_commas():
    assert Polarity.of(["Mad", "Sad", "Joyful"], ["mad, SAD", "Mad"], ["joyful"]) == Polarity(
        ("Mad", "Sad"), ("Joyful",)
    )


def test_a_polarity_with_nothing_positive_is_announced(caplog):
    assert Polarity.of(["calm", "cross"], ["cross"]).positive == ()
    assert "`positive=`" in caplog.text


@pytest.mark.parametrize(
    ("labels", "negative", "positive", "message"),
    [
        (["anger", "frustration", "joy"], [], [], "anger, frustration, joy.*`negative=`"),
        (["joy", "neutral"], [], [], "`negative=`"),
        (STARTER, ["rage"], [], "'rage'.*anger, disgust"),
        (STARTER, ["fear"], ["Fear"], "fear cannot be both"),
    ],
)
def test_labels_are_never_guessed_at(labels, negative, positive, message):
    with pytest.raises(InputError, match=message):
        Polarity.of(labels, negative, positive)

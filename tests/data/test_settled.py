"""Each turn's side and time, as they leave the reader."""

import pytest

from hf_ted.data.settled import read_settled


def timed(*times, column="timestamp", chat=1):
    return [{"chat_id": chat, "speaker": "AB"[n % 2], "text": f"m{n}", column: time} for n, time in enumerate(times)]


def waits(settled):
    return [None if each is None else each - settled.seconds[0] for each in settled.seconds]


@pytest.mark.filterwarnings("ignore:The speakers")
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (timed("2026-03-02T09:30:00Z", "2026-03-02T10:31:00+01:00"), [0, 60]),
        (timed(1772443800000, 1772443805000), [0, 5]),
        (timed("2026-03-02 09:30", "", "2026-03-02 09:32"), [0, None, 120]),
        (timed("23:59:00", "00:01:00"), [0, 120]),
        (timed(0.5, 4.0, column="start"), [0, 3.5]),
        (timed("01/02/2026 23:59", "02/02/2026 00:01") + timed("13/02/2026 10:00", chat=2), [0, 120]),
        (timed("02/01/2026 23:59", "02/02/2026 00:01") + timed("02/13/2026 10:00", chat=2), [0, 120]),
        # None of these says how long a reply took.
        (timed("2026-03-02 09:30", "2026-03-02 09:30"), [None, None]),
        (timed("2026-03-02", "2026-03-03"), [None, None]),
        (timed("10:30", "10:45"), [None, None]),
        (timed(500, 4000, column="start"), [None, None]),
    ],
)
def test_a_turn_has_a_time_only_where_its_unit_is_sure(rows, expected):
    assert waits(next(read_settled(rows))) == expected


def test_the_native_form_keeps_its_keys_and_still_has_sides_and_times():
    turns = [
        {"speaker": "agent", "text": "Hello", "meta": {"sent": "2026-03-02 09:30:00"}},
        {"speaker": "Ann", "text": "Hi", "meta": {"sent": "2026-03-02 09:30:20"}},
    ]
    [settled] = read_settled([{"id": "a", "turns": turns}])
    assert settled.conversation == {"id": "a", "turns": turns}
    assert (settled.sides, settled.sides_are_guessed) == ([False, True], False)
    assert (settled.start, waits(settled)) == ("2026-03-02 09:30:00", [0, 20])


def test_the_helpdesk_is_known_in_any_letter_case_and_counts_as_a_guess():
    chats = [("BOB", "Ann", "Bob"), ("Bob", "Cy Roe", "Bob"), ("bob", "Di Fox", "Bob")]
    rows = [{"chat_id": number, "speaker": name, "text": "a"} for number, chat in enumerate(chats) for name in chat]
    assert [(each.sides, each.sides_are_guessed) for each in read_settled(rows)] == [([False, True, False], True)] * 3

import pytest

from hf_ted.models.errors import InputError
from tests.data.exports import read, texts


def order(tmp_path, values, column="timestamp", **options):
    """The order in which the rows of one conversation come out."""
    rows = "".join(f"1\tAnn\t{index}\t{value}\n" for index, value in enumerate(values))
    return [int(text) for text in texts(read(tmp_path, f"chat_id\tspeaker\ttext\t{column}\n{rows}", **options))[0]]


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("2025-01-31T23:30:00Z", "2025-02-01T00:10:00+01:00"),
        ("2/1/2025 12:05 AM", "1/31/2025 11:55 PM"),
        ("1/2/25 9:00", "31/1/25 10:00"),
        ("01.02.2025 09:00", "02.01.2025 10:00"),
        ("2025/2/1 9:00", "2025/1/2 10:00"),
        ("Feb 1, 2025 at 9:00 a.m. CET", "Jan 31, 2025 at 10:00 p.m. CET"),
        ("Sat, 01 Feb 2025 00:00:00 +0000", "Sat, 01 Feb 2025 00:30:00 +0100"),
        ("30/08/25 00.02", "29/08/25 23.48"),
        ("1.2.2025 9.05.10", "31.1.2025 10.05.09"),
        ("1. März 2025 um 09:00 Uhr", "28. Februar 2025 um 10:00 Uhr"),
        ("1 août 2025 à 9h00", "31 juillet 2025 à 10h00"),
        ("2 de enero de 2025, 1:05 p. m.", "2 de enero de 2025, 11:05 a. m."),
        ("2025年1月2日 下午1:05", "2025年1月2日 上午11:05"),
        ("2025. 1. 2. 오후 1:05", "2025. 1. 2. 오전 11:05"),
        ("1-Feb-25", "31-Jan-25"),
        ("1738367700.000200", "1738367700.000100"),
        ("45689,01", "45688,99"),
        ("10.5", "9"),
        ("10:00", "9:59"),
        ("00:01:00", "23:59:00"),
        ("1:05 PM", "11:55 AM"),
    ],
)
def test_times_are_compared_as_times_in_any_spelling(later, earlier, tmp_path):
    assert order(tmp_path, [later, earlier]) == [1, 0]
    assert order(tmp_path, [earlier, later]) == [0, 1]


def test_a_call_may_pass_its_first_hour(tmp_path):
    assert order(tmp_path, ["0:05", "59:30", "1:00:05"], "start") == [0, 1, 2]


def test_a_date_column_and_a_time_column_are_one_time(tmp_path):
    assert order(tmp_path, ["2025-02-03\t09:00", "2025-02-01\t17:00", "2025-02-01\t10:00"], "Date\tTime") == [2, 1, 0]


def test_a_turn_number_outranks_a_time_and_ties_keep_the_order_of_the_file(tmp_path):
    assert order(tmp_path, ["10\t1", "9.0\t2", "10\t0"], "turn\ttime") == [1, 0, 2]


def test_the_time_that_the_ticket_was_opened_orders_nothing(tmp_path):
    values = ["2025-01-01 08:00\t2025-01-01 09:05", "2025-01-01 08:00\t2025-01-01 09:00"]
    assert order(tmp_path, values, "timestamp\tcreated_at") == [1, 0]


def test_an_ambiguous_date_is_refused_only_if_the_order_depends_on_it(tmp_path):
    assert order(tmp_path, ["01/02/2025 10:00", "01/02/2025 09:00"]) == [1, 0]
    dates = ["01/02/2025", "02/01/2025"]
    with pytest.raises(InputError, match="line 2: .*`date_order="):
        order(tmp_path, dates)
    assert order(tmp_path, dates, date_order="day-first") == [1, 0]
    assert order(tmp_path, dates, date_order="month-first") == [0, 1]
    assert order(tmp_path, ["25/02/01", "24/12/30"], date_order="year-first") == [1, 0]


def test_a_date_anywhere_in_the_file_settles_the_others(tmp_path):
    content = "chat_id,date,text\n1,01/02/2025,second\n1,02/01/2025,first\n2,31/01/2025,other\n"
    assert texts(read(tmp_path, content))[0] == ["first", "second"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["31/01/2025", "01/31/2025"], "line 3: .*month-first, but line 2 is day-first"),
        (["day 1x", "day 2x", "day 3x"], "line 4: 'day 3x' is not a time"),
    ],
)
def test_times_that_cannot_be_compared_are_refused_unless_the_column_is_set_aside(values, message, tmp_path):
    with pytest.raises(InputError, match=message):
        order(tmp_path, values)
    assert order(tmp_path, values, time_column="") == list(range(len(values)))


def test_a_gap_among_times_that_are_in_order_is_no_obstacle(tmp_path):
    assert order(tmp_path, ["2025-01-30", "", "2025-01-31"]) == [0, 1, 2]


@pytest.mark.parametrize("odd", ["2025-02-31 10:00", "soon", "45688", "10:000", "01/31/2025 10:02"])
@pytest.mark.parametrize("step", [1, -1])
def test_one_odd_time_stops_nothing_and_its_line_is_named(odd, step, tmp_path, caplog):
    times = [f"31/01/2025 10:{minute:02}" for minute in range(14)][::step]
    times[11] = odd
    assert order(tmp_path, times) == list(range(14))[::step]
    assert "line 13: " in caplog.text


def test_a_row_with_no_time_among_shuffled_ones_follows_the_row_above_it(tmp_path, caplog):
    assert order(tmp_path, ["2025-01-31", "2025-01-29", "", "2025-01-30"]) == [1, 2, 3, 0]
    assert "line 4: it has no time" in caplog.text


def test_an_odd_turn_number_stops_nothing(tmp_path, caplog):
    assert order(tmp_path, ["1", "2b", "3"], "turn") == [0, 1, 2]
    assert "line 3: the turn number '2b'" in caplog.text


def test_numbers_that_start_again_in_each_conversation_outrank_a_mistyped_time(tmp_path):
    rows = [f"{chat},{n},m{n},00:00:1{n}" for chat in "ab" for n in range(5)]
    rows[1] = "a,1,m1,00:10:11"
    assert texts(read(tmp_path, "\n".join(["chat_id,utterance_id,text,time", *rows])))[0] == [f"m{n}" for n in range(5)]

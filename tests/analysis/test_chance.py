"""Seeded simulations: noise raises an alarm in at most 5% of runs, and a real difference is found."""

import random
from collections import defaultdict

import pytest

from hf_ted.analysis.statistics.comparison import _contrast
from hf_ted.analysis.statistics.groups import Group, Groups
from hf_ted.analysis.statistics.shares import Tally
from hf_ted.analysis.statistics.trend import Period, _change, _rises

RUNS = 200


def drawn(chance, size, share, topics=None, signal=0.1):
    """The tally of a group or a period. `topics` has the weight of each, and how much more often it goes badly."""
    topics = topics or {f"topic {n}": (1, 0) for n in range(12)}
    tally = Tally(size, size)
    for topic in chance.choices(list(topics), [weight for weight, _ in topics.values()], k=size):
        badly = chance.random() < share + topics[topic][1]
        tally.went_badly += badly
        tally.topics_gone_badly[topic] += badly
        tally.classes.update([("topic", topic), ("ending", chance.choice("abcde"))])
        tally.signals.update(name for name in "ABCDEFGHIJKL" if chance.random() < (signal if name == "A" else 0.1))
    return tally


def share_of_runs(is_alarm, runs=RUNS):
    return sum(bool(is_alarm(random.Random(seed))) for seed in range(runs)) / runs


def worst_groups(chance, columns, in_the_first=0.25):
    """500 conversations, with 30 values in each column."""
    groups, total = Groups(), Tally(500, 500)
    for column in range(columns):
        groups._groups[str(column)] = defaultdict(lambda: Group("", Tally()))
        groups._with_a_value[str(column)] = total
    for _ in range(500):
        values = [chance.randrange(30) for _ in range(columns)]
        badly = chance.random() < (0.25 if values[0] else in_the_first)
        total.went_badly += badly
        for column, value in enumerate(values):
            tally = groups._groups[str(column)][value].tally
            tally.conversations = tally.judged = tally.judged + 1
            tally.went_badly += badly
    return [found.column for found in groups.breakdowns(map(str, range(columns)), total) if found.worst]


@pytest.mark.parametrize("columns", [1, 10])
def test_a_worst_group(columns):
    assert share_of_runs(lambda chance: worst_groups(chance, columns), 100) <= 0.05
    assert share_of_runs(lambda chance: "0" in worst_groups(chance, columns, 0.9), 20) >= 0.8


@pytest.mark.parametrize("size", [30, 250])
def test_what_changed_and_the_trend(size):
    def periods(chance):
        return (Period(name, drawn(chance, size, 0.25), False) for name in "ab")

    assert share_of_runs(lambda chance: _rises(*periods(chance), "week")) <= 0.05
    assert share_of_runs(lambda chance: _change(*periods(chance), "week")[0] != "unclear") <= 0.05


def test_a_signal_that_rose_is_found():
    def rises(chance):
        periods = (Period("", drawn(chance, 250, 0.25, signal=share), False) for share in (0.1, 0.3))
        return [rise["value"] for rise in _rises(*periods, "week")]

    assert share_of_runs(lambda chance: rises(chance) == ["A"], 20) >= 0.8


@pytest.mark.parametrize("sizes", [(30, 30), (250, 40), (250, 250)])
def test_a_comparison(sizes):
    def is_alarm(chance):
        found = _contrast(*(drawn(chance, size, 0.25) for size in sizes), 1)
        return found["change"] != "unclear" or found["topic_warning"]

    assert share_of_runs(is_alarm) <= 0.05


def test_a_real_gap_is_found_and_blamed_on_topics_only_if_they_explain_it():
    def contrast(chance, share, hard):
        mixes = ({"easy": (1 - weight, 0), "hard": (weight, 0.5)} for weight in (0.2, hard))
        return _contrast(*map(drawn, [chance] * 2, (300, 300), (0.1, share), mixes), 1)

    assert share_of_runs(lambda chance: contrast(chance, 0.25, 0.2)["change"] == "worse", 20) >= 0.8
    assert share_of_runs(lambda chance: contrast(chance, 0.25, 0.2)["topic_warning"], 20) == 0
    assert share_of_runs(lambda chance: contrast(chance, 0.1, 0.6)["topic_warning"], 20) >= 0.8

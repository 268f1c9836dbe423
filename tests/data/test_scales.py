import argparse

import pytest

from hf_ted.cli.flags import criterion
from hf_ted.data.scales import find_criteria
from hf_ted.models.errors import InputError


def rated(*ratings):
    return [{"id": f"c{n}", "turns": [], "ratings": {"x": [rating]}} for n, rating in enumerate(ratings)]


@pytest.mark.parametrize(
    ("ratings", "given", "known", "expected"),
    [
        ("cab", None, None, "abc"),
        ("cab", "cbad", "az", "cbad"),
        ("a", None, "za", "za"),
        ("cab", None, "za", "zabc"),
        ("ba", None, [1, 2, 3], "ab"),
        ([2, 4], None, "ab", [1, 2, 3, 4, 5]),
        ([2, 4], None, [0, 2, 4], [0, 2, 4]),
    ],
)
def test_classes_are_sorted_unless_given_or_known(ratings, given, known, expected):
    known = {"x": list(known)} if known else {}
    assert find_criteria(rated(*ratings), {"x": given and list(given)}, known) == {"x": list(expected)}


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        ([1, "n/a", 2], "mix numbers and names: conversation 'c0' has 1, and 'c1' has 'n/a'"),
        ([f"ticket {n}" for n in range(300)], "300 different values"),
        (["solved", "solved"], "nothing to tell apart"),
    ],
)
def test_ratings_that_are_no_classes_are_refused(ratings, message):
    with pytest.raises(InputError, match=message):
        find_criteria(rated(*ratings), None, {})


def test_the_flag_takes_names_or_numbers_but_no_mix():
    assert criterion("cause=product, our policy") == ("cause", ["product", "our policy"])
    assert criterion("csat=0,0.5,1") == ("csat", [0, 0.5, 1])
    for text in ("csat=1,2,x", "csat=1-5", "csat=a..b", "cause=a,,b"):
        with pytest.raises(argparse.ArgumentTypeError, match="NAME=solved,refused"):
            criterion(text)

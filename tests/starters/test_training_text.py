"""The committed text that the support starters learn from."""

import csv
import re

from hf_ted import read_conversations
from hf_ted.starters.recipes.support_text import CUSTOMER_SIGNALS, LABELS, SIGNALS, SupportText, read_lines
from tests.processes import ROOT

FOLDER = ROOT / "training_text"
TEXT = SupportText(FOLDER, FOLDER, multilingual=True)


def test_it_is_in_the_native_form_with_each_sides_own_labels():
    for file in FOLDER.glob("written/*.jsonl"):
        for turn in (turn for chat in read_conversations(file) for turn in chat["turns"]):
            customer = turn["speaker"] == "customer"
            assert turn.get("label") in (LABELS if customer else [None])
            assert all(name in SIGNALS and (name in CUSTOMER_SIGNALS) == customer for name in turn["signals"])


def test_dev_shares_no_id_with_training():
    ids = [chat["id"] for chat in TEXT.written() + TEXT.written(dev=True)]
    assert len(ids) == len(set(ids))


def test_no_public_text_is_committed():
    keys = {
        key
        for file in FOLDER.glob("labels/**/*.jsonl")
        for x in read_lines(file)
        for turn in x["turns"]
        for key in turn
    }
    assert keys == {"label", "signals"}


def test_no_test_exchange_is_training_text():
    def words(text):
        return tuple(re.findall(r"\w+", text.lower()))

    with (ROOT / "tests" / "samples" / "turns.tsv").open(encoding="utf-8", newline="") as file:
        tests = {words(line["customer"]) for line in csv.DictReader(file, delimiter="\t")}
    said = {words(turn["text"]) for chat in TEXT.written() for turn in chat["turns"] if turn["speaker"] == "customer"}
    assert not {line for line in tests & said if len(line) > 1}

"""The shipped weights. They need their encoder, so they are tested along with the real data."""

import csv

import pytest
import torch

import hf_ted
from hf_ted.analysis.ranking import WENT_BADLY, badness
from hf_ted.inference.joint import load_both
from hf_ted.starters.recipes.support_text import read_lines
from hf_ted.starters.registry import STARTERS
from tests import tiny
from tests.processes import ROOT

with (ROOT / "tests" / "samples" / "turns.tsv").open(encoding="utf-8", newline="") as file:
    EXCHANGES = list(csv.DictReader(file, delimiter="\t"))
MESSAGES = read_lines(ROOT / "tests" / "samples" / "messages.jsonl")
ASKED = [("user", "My invoice is wrong."), ("assistant", "Let me look.")]
SOLVED = [*ASKED, ("assistant", "I have corrected it."), ("user", "Now it is right, many thanks!")]
FAILED = [*ASKED, ("assistant", "I cannot change it."), ("user", "So nobody can help me. What a waste of time.")]


@pytest.fixture(scope="module")
def support(real_data):
    return load_both(device="cpu")


def test_the_wheel_stays_light_and_each_starter_has_its_card():
    assert sum(starter.weights.stat().st_size for starter in STARTERS.values()) < 40e6
    assert all(starter.encoder.name in starter.card for starter in STARTERS.values())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"starter": "suport"}, "support, support-multilingual, general"),
        ({"starter": "general", "task": "dialogue-quality"}, "no model for dialogue-quality"),
        ({"path_or_repo": "folder", "starter": "general"}, "not both"),
    ],
)
def test_a_wrong_choice_is_named(arguments, message):
    with pytest.raises(hf_ted.InputError, match=message):
        hf_ted.load(**arguments)


@pytest.mark.parametrize("line", EXCHANGES, ids=lambda line: ascii(line["customer"][:24]))
def test_exchanges_that_any_reader_gets_right(support, line):
    result = support[0]([("assistant", line["agent_before"]), ("user", line["customer"].replace("\\n", "\n"))])[-1]
    assert line["mood"] in ("", "-" if result["mood"] <= -0.25 else "+" if result["mood"] >= 0.25 else "0")
    assert line["signal"] in ("", *result["signals"])
    assert line["mood"] != "0" or not result["signals"]


@pytest.fixture(scope="module")
def multilingual(real_data):
    return hf_ted.load(starter="support-multilingual", device="cpu")


@pytest.mark.parametrize("line", MESSAGES, ids=lambda line: ascii(line["text"][:24]))
def test_messages_as_people_write_them(support, line, request):
    emotion = request.getfixturevalue("multilingual") if "starter" in line else support[0]
    result = emotion([("assistant", line["before"]), ("user", line["text"])])[-1]
    assert line["mood"] == ("-" if result["mood"] <= -0.25 else "+" if result["mood"] >= 0.25 else "0")


@pytest.mark.parametrize("answer", ["Done! I have fixed it.", "Here is how it works. " + "This step is useful. " * 30])
@pytest.mark.parametrize("calm", [0, 20])
def test_no_boast_long_answer_or_calm_beginning_lifts_a_bad_ending(support, answer, calm):
    def badness_of(answer, calm):
        chat = [("user", "What does this setting do?"), ("assistant", "It sets the size of the cache.")] * calm
        for said in ("My script crashes.", "It still crashes.", "This is useless."):
            chat += [("assistant", answer)] * (said != "My script crashes.") + [("user", said)]
        return badness({name: result["score"] for name, result in support[1](chat).items()})

    assert badness_of(answer, calm) >= max(WENT_BADLY, badness_of("Try a restart.", 0) - 0.15)


def test_both_models_are_ordinary_checkpoints_that_carry_their_card(support, tmp_path):
    emotion, quality = support
    assert quality(SOLVED)["accomplishment"]["score"] > 4 > 2.5 > quality(FAILED)["accomplishment"]["score"]
    for name, pipeline in (("ted", emotion), ("han", quality)):
        pipeline.save_pretrained(tmp_path / name)
        assert (tmp_path / name / "README.md").read_text(encoding="utf-8") == STARTERS["support"].card
    tiny.assert_close(tiny.scores(hf_ted.load(tmp_path / "ted", device="cpu"), FAILED), tiny.scores(emotion, FAILED))
    tiny.assert_close(*(tiny.distribution(x(FAILED)) for x in (hf_ted.load(tmp_path / "han", device="cpu"), quality)))


def test_a_cached_encoder_is_opened_with_no_request_and_in_any_dtype(support, monkeypatch):
    def refuse(*args, **kwargs):
        pytest.fail("the network was asked")

    monkeypatch.setattr("huggingface_hub.file_download.get_hf_file_metadata", refuse)
    halved = hf_ted.load(device="cpu", dtype=torch.bfloat16)
    assert halved.model.dtype == torch.bfloat16 and halved(FAILED)[-1]["label"] == support[0](FAILED)[-1]["label"]


def test_general_answers_as_it_was_released(real_data):
    results = hf_ted.load(starter="general", device="cpu")(["I'm furious😡", "thanks!"])
    assert [(result["label"], round(result["score"], 3)) for result in results] == [("neutral", 0.89), ("joy", 0.936)]
    assert list(results[0]) == ["index", "speaker", "label", "score", "unsure"]


def test_other_languages_go_to_the_multilingual_starter(real_data):
    def chat(answer, last):
        said = [("user", "Guten Tag, meine Rechnung ist leider falsch."), ("assistant", answer), ("user", last)]
        return {"id": last[:5], "turns": [{"speaker": speaker, "text": text} for speaker, text in said]}

    solved = chat("Ich habe sie soeben korrigiert.", "Jetzt stimmt alles, vielen Dank!")
    failed = chat("Das können wir leider nicht ändern.", "Schon wieder keine Hilfe, das ist eine Frechheit!")
    chats = hf_ted.analyze([solved, failed]).conversations
    assert list(zip(chats["id"], chats["language"], chats["went_badly"], strict=True)) == [
        ("Schon", "de", True),
        ("Jetzt", "de", False),
    ]

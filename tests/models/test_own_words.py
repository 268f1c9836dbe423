"""Which words of a turn are read."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_ted.models.own_words import own_words, with_shouting_marked
from hf_ted.models.quotations import plain
from hf_ted.models.sentence_rows import context_layout
from tests import tiny

READING = {"skip_quotes": True, "skip_pasted": True, "longest_answer": 60}
LAYOUT = context_layout(64)._replace(**READING)
EARLIER = "We love you, and your parcel\nis on its way."


def read(text, is_agent=False):
    return " ".join(" ".join(own_words(LAYOUT, text, is_agent, [plain(EARLIER)])[0]).split())


@pytest.mark.parametrize(
    "rest",
    [
        "\n\nOn Tue, 3 Mar 2026 at 10:00, Desk <a@b.example> wrote:\n> Have a nice day!",
        "\r\n\r\nOn Tue, 3 Mar 2026 at 10:00, Desk <a@b.example> wrote:\r\nHave a nice day!",
        "\nOn Mon, 2 Nov 2026, Desk wrote:\n> Have a nice day!",
        "\nOn Monday, May 4, 2026, Desk <a@b.example> wrote:\nHave a nice day!",
        "\nOn Tue, 3 Mar 2026 at 10:00, The Desk of Shop <\na@b.example> wrote:\n>3 days at most",
        "\n\nEl mar, 3 mar 2026 a las 10:00, Soporte <a@b.example> escribió:\nQue tenga buen día",
        "\n\nAm 03.03.2026 um 10:00 schrieb Desk <a@b.example>:\n> Wir freuen uns",
        "\n-----Original Message-----\nFrom: Desk\nSent: Monday\nTo: me\nSubject: Re: box\n\nHave a nice day!",
        "\n\n发件人：客服\n发送时间：2026年3月3日\n收件人：我\n主题：订单\n祝您愉快",
        "\n> Have a nice day!\n> 3 days at most",
        "<blockquote>Have <blockquote>a nice</blockquote> day!</blockquote>",
        "\nWe love you,\nand your parcel is on its way.",
    ],
)
def test_a_proven_quotation_is_left_out(rest):
    assert read("It fails." + rest) == "It fails."


@pytest.mark.parametrize(
    "text",
    [
        "Hi\nThanks, but I hate it.",
        "Hi\n-- \nI hate it",
        "My flight:\nFrom: London\nTo: Paris\nDate: 3 May\nI hate it",
        "No signal.\nData: 0 GB\nI hate it",
        "Hi.\nOn Monday your colleague wrote:\nall is well\nI hate it",
        "Hi.\nOn 3 May 2026 at 10:00, you wrote:\nall is well\nI hate it",
        "Hi.\nOn 3 May 2026 at 10:00, Desk <a@b.example> wrote:\n> restart it\n\nI hate it",
        "Hi team,\nOn 3 May 2026 at 10:00, Desk <a@b.example> wrote:\nrestart it\nI hate it",
        "Hello.\nYou sent this email with confidential data in error. I hate it",
        "Hi\n> 3 weeks, I hate it",
        "Hi\n> two weeks, I hate it",
        "Hi\n>:( I hate it",
        "> I hate it\n> a lot",
        "Please fix this: I hate it",
        "Please review my complaint:\nI hate it",
        "Let me rephrase: I hate it",
        "Why did you rewrite my whole file?\nI hate it",
        "Please shorten the delivery time.\nI hate it",
        "Polish customer here: I hate it",
        "Please rewrite this.\nI hate it",
        "Paid = 120 EUR\nReceived = nothing, I hate it",
        "Hello.\nMy account pat@x.example was charged 19.99 in May 2026 for the following:\nI hate it",
        "Hello.\nOn 3 May 2026 at 10:30, the driver wrote:\nall is well\nI hate it",
        "Hi Anna\nOn 3 May 2026 at 10:00, Desk <a@b.example> wrote:\nrestart it\nI hate it",
        "Hi\n" + (" " * 700 + "so\n") * 200 + "I hate it",
        "Price = 30\nI hate it",
        "```\nI hate it",
        "You were to translate it. Look: I hate it",
        "line\n" * 500 + "I hate it",
        "\n" * 50_000 + "I hate it",
        "Hi\nOn " + "a, " * 50_000 + "I hate it",
    ],
    ids=lambda text: text[:30],
)
def test_a_persons_own_words_stay(text):
    assert "I hate it" in read(text)


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("Why?\n```js\n// I hate it\n```\nThanks", "Why? Thanks"),
        ("Why?\nimport logging\nx = fail(1)\nThanks", "Why? Thanks"),
        ("Why?\n2026-03-03 10:00:01 ERROR awful failure", "Why?"),
        ("See\n| mood | n |\n|---|---|\n| furious | 3 |", "See"),
        ('Make this note kinder: "I hate it." Thanks', "Make this note kinder: Thanks"),
        ("Can you translate this to German:\nI hate it", "Can you translate this to German:"),
    ],
)
def test_what_was_pasted_is_left_out(text, own):
    assert read(text) == own


def test_a_sign_off_is_no_greeting():
    text = "All fine now!\nBest regards,\nFrom: a@b.example\nSent: Monday\nTo: me\nI hate it"
    assert read(text) == "All fine now! Best regards,"


def test_only_an_agents_long_turn_loses_its_middle():
    text = " ".join(f"This is sentence number {number}." for number in range(6))
    assert read(text, is_agent=True) == " ".join(f"This is sentence number {number}." for number in (0, 1, 5))
    assert read(text) == text


def test_shouting_is_marked_and_a_short_code_is_not():
    assert [with_shouting_marked(x) for x in ("WHERE IS IT", "OK", "My PS5")] == ["where is it !!", "OK", "My PS5"]


PIECES = ["> a", "```", "From: a@b", "Date: 1", "To: b", "x = 1", "Rewrite it:", "Go on. And on.", "", EARLIER, "|a|"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.booleans())
def test_every_character_is_either_read_or_named_as_unread(lines, is_agent):
    text = "\n".join(lines)
    parts, unread = own_words(LAYOUT, text, is_agent, [plain(EARLIER)])
    assert sorted("".join("".join([*parts, *(text[x.start : x.stop] for x in unread)]).split())) == sorted(
        "".join(text.split())
    )


def test_the_pipeline_names_what_it_left_out_live_as_well_and_reads_ones_own_repeat(encoder):
    pipe = tiny.ted(encoder, unit="sentence", speaker_marks="side", **READING)
    chat = [("agent", EARLIER), ("user", f"No.\n{EARLIER}"), ("user", "My parcel is awful and late.")]
    chat.append(("user", "Hello?\nMy parcel is awful and late."))
    whole, live = pipe(chat), pipe.live()
    expected = [None, [{"start": 4, "stop": 4 + len(EARLIER), "why": "quotation"}], None, None]
    assert [turn.get("unread") for turn in whole] == [live.add(turn).get("unread") for turn in chat] == expected

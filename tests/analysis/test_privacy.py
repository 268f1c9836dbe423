"""`redact`, `drop_column` and `no_text`. Every detail here is invented."""

import csv
import html
import json
import re

import pyarrow.parquet
import pytest

import hf_ted
from hf_ted.analysis import run
from tests.analysis.fakes import chat, install_support


@pytest.fixture(autouse=True)
def model(monkeypatch):
    return install_support(monkeypatch)


def redacted(*said, **columns):
    """Turns alternate, ending with the customer's, whose text is returned."""
    turns = [{"speaker": ("customer", "agent")[n % 2], "text": text} for n, text in enumerate(reversed(said))][::-1]
    return hf_ted.analyze([{"turns": turns, "meta": columns}], redact=True).turns["text"].iloc[-1]


def everything_in(folder):
    """The text of every file, with each format's escapes undone."""
    texts = []
    for path in folder.iterdir():
        if path.suffix == ".parquet":
            texts.append(str(pyarrow.parquet.read_table(path).to_pydict()))
        else:
            text = html.unescape(path.read_text(encoding="utf-8"))
            texts.append(re.sub(r"\\u([0-9a-f]{4})", lambda found: chr(int(found[1], 16)), text))
    return "\n".join(texts).casefold()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to zoe.o'neil+x@mail.example.co.uk.", "Write to [email]."),
        ("zoë@exämple.de or z(at)example.com", "[email] or [email]"),
        *[
            (f"Try {phone}, please", "Try [phone], please")
            for phone in (
                *("+44 7700 900123", "+1 (555) 010-0199", "(415) 555-0132", "415.555.0132", "555-0132", "4155550132"),
                *("07700900123", "020 7946 0958", "06.12.34.56.78", "030/1234567", "+49 (0)30 123456", "98765 43210"),
                *("0049 30 1234567", "(11) 91234-5678", "+14155550132", "1-800-555-0199"),
            )
        ],
        ("4915112345679 is mine", "[phone] is mine"),
        ("my number is 9123 4567", "my number is [phone]"),
        ("order 58213 415-555-0132", "order 58213 [phone]"),
        ("order 58213 4111 1111 1111 1111", "order 58213 [card]"),
        ("about my order on 07911 123456, or case: 415-555-0171", "about my order on [phone], or case: [phone]"),
        ("order number 4155550132, or #4155550133", "order number [phone], or #[phone]"),
        ("For reference: (415) 555-0134/415-555-0173", "For reference: [phone]/[phone]"),
        ("for this order: 5555555555554444/1227/123", "for this order: [card]/1227/123"),
        ("415-555-0132 415-555-0133", "[phone] [phone]"),
        ("包裹没到请打13812345678或发到ida@example.com我很生气", "包裹没到请打[phone]或发到[email]我很生气"),
        ("我的电话是 6123 4567，卡号4111111111111111", "我的电话是 [phone]，卡号[card]"),
        ("call me on 5550132", "call me on [phone]"),
        *[
            (f"I used {card} today", "I used [card] today")
            for card in ("4111 1111 1111 1111", "4111-1111-1111-1112", "5555555555554444", "3782 822463 10005")
        ],
        ("4111 1111 1111 1111 12/27, CVV 123", "[card] 12/27, CVV [card]"),
        ("the card ending in 4242", "the card ending in [card]"),
        ("order 4111 1111 1111 1111", "order [card]"),
        ("DE89 3704 0044 0532 0130 00 is mine", "[account] is mine"),
        ("to gb82west12345698765432.", "to [account]."),
        ("Account number: 31926819, sort code 60-16-13", "Account number: [account], sort code [account]"),
        ("my account is AC-99812", "my account is [account]"),
        ("31926819, I said. Account no. 3192 6819", "[account], I said. Account no. [account]"),
    ],
)
def test_contact_details_are_replaced(text, expected):
    assert redacted(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "order 58213, order number 1004550132 and order #88213450",
        "Order no. 112-4455667-1234567, ORD-2026-558213 and ORD-4155550132",
        "It failed at 1741078847, updated_at=1741078847000",
        "58213 and 1Z999AA10123456784 and 112-4455667-1234567",
        "on 2026-03-02 09:09:27, 02/03/2026 or 2.3.26 at 9:30",
        "My account was charged 1299.00, then $1,234,567.89, in 2024-2025",
        "version 10.15.7 at 3@5 each",
    ],
)
def test_order_numbers_dates_and_prices_stay(text):
    assert redacted(text) == text


def test_the_question_before_and_the_exports_columns_say_what_a_bare_number_is():
    assert redacted("What is your order number?", "58213. Or try 4155550132") == "58213. Or try [phone]"
    assert redacted("Your account number or phone number?", "31926819") == "[account]"
    assert redacted("What is your account number?", "It is 31926819") == "It is [account]"
    assert redacted("Your order number?", "415-555-0132") == "[phone]"
    assert redacted("4155550132 and 31926819", order_id=4155550132, account_no="31926819") == "4155550132 and [account]"


@pytest.mark.parametrize(
    ("columns", "text", "expected"),
    [
        ({"Customer Name": "Zoë O'Marlow"}, "ZOE here, Ms Marlow. Zoë's box", "[name] here, Ms [name]. [name]'s box"),
        ({"first_name": "Will"}, "Will will wait", "[name] will wait"),
        ({"requester": {"name": "Ana de Sá"}}, "ana sa, de facto", "[name], de facto"),
        ({"customer_name": "王小明"}, "我是王小明。", "我是[name]。"),
        ({"Requester": "Van Le"}, "Regards, Van Le. Ms Le has a van", "Regards, [name]. Ms [name] has a van"),
        ({"Patient": "Anh Do"}, "Do you know? I do. Mr Do", "Do you know? I do. Mr [name]"),
        ({"Ticket requester name": "Ferreira, Joaquim"}, "joaquim Ferreira", "[name]"),
        ({"Reporter": "Alex Quillon", "Product name": "Zap"}, "My Zap. Quillon", "My Zap. [name]"),
        ({"Name (Customer)": "Joy Hope"}, "I hope so. joy hope. I am hope.", "I hope so. [name]. I am [name]."),
        ({"Emergency name": "Ida"}, "我是Ida。", "我是[name]。"),
        ({"username": "zz_m92"}, "I am @zz_m92", "I am @[name]"),
        ({"agent_name": "Maya", "customer_name": "Guest"}, "Maya, I am a guest", "Maya, I am a guest"),
    ],
)
def test_names_are_replaced_as_the_export_gives_them(columns, text, expected):
    assert redacted(text, **columns) == expected


@pytest.mark.filterwarnings("ignore:The speakers' names")
def test_where_the_customer_is_a_guess_no_speakers_name_stays():
    turns = [{"speaker": "Maya", "text": "Hello, Zoë"}, {"speaker": "Zoë", "text": "Hi, Maya"}]
    shown = hf_ted.analyze([turns], redact=True).turns
    assert shown[["speaker", "text"]].to_numpy().tolist() == [["[customer]", "Hello, [name]"], ["[name]", "Hi, [name]"]]


def test_ids_and_cells_of_html_or_json_hide_nothing():
    columns = {
        "html_body": "<p>Zo&euml; here</p>",
        "more": json.dumps({"requester": {"name": "Zoë"}, "note": "a\nZoë"}),
    }
    ids = ["+12025550143 +12025550199", "415-555-0132", "Zoë", "2026-03-0001", "5821349012"]
    shown = hf_ted.analyze([chat(name, "ok", **columns) for name in ids], redact=True).conversations
    assert list(shown["id"]) == ["[phone] [phone] #1", "[phone] #2", "[name] #3", *ids[3:]]
    assert shown["html_body"][0] == "<p>[name] here</p>"
    assert json.loads(shown["more"][0]) == {"requester": {"name": "[name]"}, "note": "a\n[name]"}
    assert list(hf_ted.analyze([chat("Where is my walrus?", "ok")], no_text=True).conversations["id"]) == ["#1"]


def test_no_planted_detail_is_in_any_byte_of_any_output(tmp_path, cli, model):
    planted = ["Zoë", "Marlow", "Quentin", "Okafor", "zq77", "example.org", "7700", "900123", "4111 1111", "31926819"]
    said = "anger failed: I am Zoë Marlow, zq77@example.org, +44 7700 900123, card 4111 1111 1111 1111, order 58213"
    details = ["zq77@example.org", "07700900123", "31926819", "Marlow\nwrote", json.dumps({"to": "zq77@example.org"})]
    source = tmp_path / "Chat with Zoe_Marlow.csv"
    with source.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [
                ["chat_id", "speaker", "role", "text", "email", "phone", "account", "subject", "extra", "order_id"],
                ["+447700900123", "Zoë Marlow", "customer", "x " * 70 + said, *details, "58213"],
                ["+447700900123", "Maya", "agent", "Sorry, Ms. Marlow. Quentin Okafor had it too.", *details, "58213"],
                ["+447700900124", "Quentin Okafor", "customer", said, "", "", "", "", "", ""],
            ]
        )
    printed = cli("analyze", source, "--redact", "--parquet", "--output-dir", tmp_path / "out")
    written = everything_in(tmp_path / "out") + printed.out.casefold()
    assert [detail for detail in [*planted, "zoe"] if re.search(rf"(?<![0-9a-f]){detail.casefold()}", written)] == []
    assert "order 58213" in written and "maya" in written
    assert list(hf_ted.analyze(source, redact=True).conversations["id"]) == ["[phone] #1", "[phone] #2"]


def test_redaction_changes_no_score_and_an_interrupted_runs_resume_file_holds_no_name(tmp_path, monkeypatch):
    export = [{"id": n, "turns": [{"speaker": "Joy Marlow", "text": "joy"}], "customer": ["Joy Marlow"]} for n in "ab"]
    turns = hf_ted.analyze(export, redact=True).turns
    assert list(turns.loc[0, ["speaker", "is_customer", "text", "emotion"]]) == ["[customer]", True, "[name]", "joy"]
    install_support(monkeypatch, stop_at="b")
    with pytest.raises(KeyboardInterrupt):
        hf_ted.analyze(export, redact=True, output_dir=tmp_path)
    kept = (tmp_path / run.RESUME_FILE).read_bytes()
    assert b"emotions" in kept and b"Marlow" not in kept


def test_a_dropped_column_is_nowhere_but_still_names_the_customer_and_dates_the_chat(tmp_path):
    export = [chat("1", "I am Okafor", Customer_Name="Okafor", Tier="platinum", date="2026-03-02", team="north")]
    analysis = hf_ted.analyze(export, drop_column=["customer name", "tier", "date"], redact=True, output_dir=tmp_path)
    written = everything_in(tmp_path)
    assert "north" in written and not any(word in written for word in ("okafor", "platinum", "customer_name"))
    assert len(analysis.trend) == 1


def test_a_misspelt_column_is_refused(model):
    with pytest.raises(hf_ted.InputError, match="'emial'.*'email'"):
        hf_ted.analyze([chat("1", "ok", email="a")], drop_column="emial")
    assert model.seen == []


def test_it_says_where_the_names_came_from_and_keeps_a_unix_time(caplog):
    shown = hf_ted.analyze([chat("1", "ok", Reporter="le, Anh", seen="1741078847")], redact=True).conversations
    assert list(shown.loc[0, ["Reporter", "seen"]]) == ["[name]", "1741078847"]
    assert "names are taken from 'Reporter'" in caplog.text
    redacted("ok")
    assert "names in the messages stay" in caplog.text


@pytest.mark.parametrize("flag", ["redact", "no_text"])
def test_a_tool_call_hides_nothing(tmp_path, flag):
    arguments = json.dumps({"customer_name": "Zoë Marlow", "phone": 4155550132})
    export = [chat("1", "I am Zoë", "ok")]
    call = {"name": "find_order", "arguments": arguments, "result": "Marlow, zq77@example.org", "failed": True}
    export[0]["turns"][1]["meta"] = {"tool_calls": [call]}
    hf_ted.analyze(export, output_dir=tmp_path, **{flag: True})
    written = everything_in(tmp_path)
    assert "find_order failed" in written and not any(x in written for x in ("zoë", "marlow", "zq77", "4155550132"))


def test_no_text_keeps_only_numbers_and_what_many_share(tmp_path):
    export = [
        chat(f"Wombat{n}", "ok", team="north" if n else "gnu", wait="12", zip="94110", nid=f"1984120{n}", tags=["vip"])
        for n in range(12)
    ]
    for n, conversation in enumerate(export):
        conversation["meta"] |= {"joined": f"1984-12-{n + 1:02}", "where": "4 Ibex Road" if n < 5 else f"{n} Elk Way"}
        conversation["turns"].append({"speaker": "Maya" if n else "Dr Tapir", "text": "Bye"})
    shown = hf_ted.analyze(export, no_text=True, output_dir=tmp_path).conversations
    written = everything_in(tmp_path)
    assert [
        x for x in ("wombat", "gnu", "94110", "1984120", "1984-12", "ibex", "elk way", "tapir") if x in written
    ] == []
    assert list(shown.loc[1, ["team", "wait", "tags"]]) == ["north", "12", '["vip"]'] and "maya" in written


def test_no_text_leaves_the_figures_and_no_word_of_the_customers(tmp_path):
    columns = {"subject": "zebra", "why": "the quagga is not here", "tags": ["okapi"], "wait": 3}
    export = [chat("1", "walrus failed", "wants_human anger narwhal", **columns), chat("2", "ok", "")]
    analysis, plain = hf_ted.analyze(export, no_text=True, parquet=True, output_dir=tmp_path), hf_ted.analyze(export)
    written = everything_in(tmp_path) + str(analysis) + analysis._repr_html_()
    assert [word for word in ("zebra", "quagga", "okapi", "walrus", "narwhal") if word in written] == []
    same = ["id", "rank", "reason", "mood_end", "signals", "wait"]
    assert analysis.conversations[same].equals(plain.conversations[same])

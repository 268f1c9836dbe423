import argparse
import io
import json
import subprocess
import sys
import warnings

import pytest

from hf_ted.cli import convert
from hf_ted.cli.main import main
from hf_ted.cli.reading import add_reading_flags, reading_options
from hf_ted.data.options import OPTION_NAMES
from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError
from hf_ted.utils.notices import announce
from tests.data.exports import SAMPLES


def printed(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize("name", ["05_cp1252.csv", "08_workbook.xlsx", "14_sharegpt.json"])
def test_standard_input_reads_as_the_file_does(name, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((SAMPLES / name).read_bytes())))
    assert main(["convert", "-"]) == 0
    assert printed(capsys) == read_conversations(SAMPLES / name)


def test_the_output_is_utf8_whatever_the_locale_even_with_half_an_emoji(tmp_path, monkeypatch):
    path = tmp_path / "chats.jsonl"
    path.write_text(json.dumps({"turns": [{"text": "café \ud83d"}]}))
    output = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output, encoding="ascii"))
    assert main(["convert", str(path)]) == 0
    assert output.getvalue() == '{"id": "1", "turns": [{"text": "café \\ud83d"}]}\n'.encode()


def test_a_broken_file_ends_with_status_2_unless_bad_rows_are_skipped(capsys):
    path = str(SAMPLES / "91_truncated.jsonl")
    assert main(["convert", path]) == 2
    assert "91_truncated.jsonl, line 2" in capsys.readouterr().err
    assert main(["convert", path, "--skip-bad"]) == 0
    assert len(printed(capsys)) == 2


def test_each_option_has_a_flag_and_only_those_given_are_passed_on():
    parser = argparse.ArgumentParser()
    add_reading_flags(parser)
    assert set(vars(parser.parse_args([]))) == set(OPTION_NAMES)
    args = parser.parse_args(["--header-row", "0", "--time-column", "", "--customer", "Lee, Ann", "--customer", "Bo"])
    assert reading_options(args) == {"header_row": 0, "time_column": "", "customer": ["Lee, Ann", "Bo"]}


def test_the_module_as_a_command_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "hf_ted", "convert", SAMPLES / "01_plain.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"hf_ted.cli.main", "torch", "numpy"} == {"hf_ted.cli.main"}


def test_convert_loads_no_heavy_library_and_says_one_line_on_standard_error():
    # In a process of its own, since this one has loaded them all.
    program = (
        "import sys, _hf_ted_launcher; status = _hf_ted_launcher.main(); "
        "sys.exit(status or sorted({'torch', 'transformers', 'datasets', 'pandas'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program, "convert", SAMPLES / "01_plain.csv"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count(b"\n"), done.stderr.count(b"\n")) == (3, 1)


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("Name one with `text_column=`.", "Name one with --text-column."),
        ("`speakers=`, `rating_columns=` or `skip_bad=True`", "--speaker, --rating-column or --skip-bad"),
        ('`markup="none"` or `time_column=""`', "--markup none or --time-column ''"),
        ("`top_k=3` is no flag of this command", "`top_k=3` is no flag of this command"),
        ("a \x1b[2J\x9b\r in a name", "a \\u001b[2J\\u009b\\u000d in a name"),
    ],
)
def test_errors_notices_and_warnings_name_flags_and_hold_no_escapes(message, reworded, cli, monkeypatch):
    def run(args):
        announce(message)
        print(warnings.formatwarning(message, UserWarning, "", 0), end="", file=sys.stderr)
        raise InputError(message)

    monkeypatch.setattr(convert, "run", run)
    lines = cli("convert", "x", status=2).err.splitlines()
    assert lines == [reworded, f"warning: {reworded}", f"hf-ted: error: {reworded}"]


def test_terminal_escapes_in_a_file_are_printed_as_json_escapes(tmp_path, cli):
    text = "\x1b]0;title\x07\x9b2J\u202e\x7f"
    (tmp_path / "chats.json").write_text(json.dumps({"turns": [{"text": text}]}))
    line = cli("convert", tmp_path / "chats.json").out.rstrip("\n")
    assert line.isprintable() and json.loads(line)["turns"] == [{"text": text}]


def test_a_preview_shows_the_plan_the_sides_and_the_first_chat_without_reading_on(tmp_path, cli):
    rows = "".join(f"{number},Al\x1b,end-user,Hi\x1b[2J\n{number},Bo,agent,Hello\n" for number in range(2000))
    (tmp_path / "chats.csv").write_text(f'chat_id,author,role,text\n{rows}1,"broken\n')
    assert cli("convert", tmp_path / "chats.csv", "--preview").out.splitlines()[1:] == [
        "# Save it, edit it, and pass it back, as in `hf-ted convert --plan FILE`. What it leaves out is guessed.",
        'format = "csv"',
        'charset = "utf-8"',
        'delimiter = ","',
        "header_row = 1",
        'layout = "messages"',
        'conversation_column = "chat_id"',
        'speaker_column = "author"',
        'role_column = "role"',
        'text_column = "text"',
        "",
        "# Read:         up to the first 50 conversations or 3,000 records",
        "# Customer:     'Al\\x1b'",
        "# Other side:   'Bo'",
        "#",
        "# Conversation '0', turns: 2",
        "#   Al\\u001b: Hi\\u001b[2J",
        "#   Bo: Hello",
    ]
    cli("convert", tmp_path / "chats.csv", status=2)


def test_a_preview_of_an_archive_gives_its_doubts_with_flags(cli):
    printed = cli("convert", SAMPLES / "32_whatsapp_android.zip", "--preview")
    assert 'name = "whatsapp"' in printed.out and "Customer:     not found" in printed.out
    assert "Give --customer or --role-column" in printed.err

"""The plan: printed, saved, edited and passed back, and the stages that make and follow it."""

import ast
import json
import tomllib
from pathlib import Path

import pytest

from hf_ted import data
from hf_ted.data.preview import preview
from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError
from tests.data.exports import EXPECTED, SAMPLES, read, said, sides, texts, zipped

FILES = {name: (SAMPLES / name).read_bytes() for name, entry in EXPECTED.items() if "conversations" in entry}
for collection in ("kinds", "programs", "relatives"):
    for case in map(json.loads, Path(__file__).with_name(f"{collection}.jsonl").read_bytes().splitlines()):
        content = zipped(case["file"]) if case["name"].endswith(".zip") else case["file"]
        FILES[f"{collection}_{case['name']}"] = content.encode(case["charset"]) if "charset" in case else content


@pytest.mark.parametrize("name", FILES)
def test_a_saved_plan_reads_the_file_as_the_guesses_did(name, tmp_path):
    guessed = read(tmp_path, FILES[name], name)
    plan = tmp_path / "plan.toml"
    plan.write_text(preview(tmp_path / name), encoding="utf-8")
    assert read_conversations(tmp_path / name, plan=plan) == guessed


@pytest.mark.parametrize("option", ["plan", "vendor"])
@pytest.mark.parametrize("charset", ["utf-8", "utf-16"])
def test_an_edited_plan_is_followed_and_a_flag_overrides_it(option, charset, tmp_path):
    read(tmp_path, "chat_id,speaker,text,clean\n1,Al,teh lid,the lid\n1,Bo,ok,OK\n")
    printed = preview(tmp_path / "chats")
    assert tomllib.loads(printed)["text_column"] == "text"
    edited = printed.replace('text_column = "text"', 'text_column = "clean"\nhelpdesk = ["Al"]')
    (tmp_path / "plan.toml").write_text(edited, encoding=charset)
    conversations = read_conversations(tmp_path / "chats", **{option: tmp_path / "plan.toml"})
    assert (texts(conversations), sides(conversations)) == ([["the lid", "OK"]], [[False, True]])
    overridden = read_conversations(tmp_path / "chats", **{option: tmp_path / "plan.toml"}, text_column="text")
    assert texts(overridden) == [["teh lid", "ok"]]


def test_a_file_of_another_kind_in_a_folder_is_read_without_the_plan(tmp_path, caplog):
    names = ("01_plain.csv", "12_openai.jsonl", "17_teams.vtt", "54_intercom_conversations.json")
    guessed = read(tmp_path, zipped({name: FILES[name] for name in names}))
    (tmp_path / "plan.toml").write_text(preview(tmp_path / "chats"), encoding="utf-8")
    assert read_conversations(tmp_path / "chats", plan=tmp_path / "plan.toml") == guessed
    assert "So it was read without the plan" in caplog.text


def test_a_vendors_row_is_in_the_plan_and_can_be_edited(tmp_path):
    path = SAMPLES / "55_chatwoot_messages.json"
    edited = [line for line in preview(path).split("\n") if not line.startswith("speaker = ")] + ['speaker = "id"']
    (tmp_path / "plan.toml").write_text("\n".join(edited), encoding="utf-8")
    assert all(speaker.isdigit() for speaker, _ in said(read_conversations(path, plan=tmp_path / "plan.toml"))[0])


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("text_colum = 'a'", "no key 'text_colum'"),
        ("text_column = 3", "text_column must be text"),
        ("layout = 'wide'", "must be one of messages"),
        ("layout = 'pairs'", "no columns fit the layout"),
        ("text_column = 'words'", "no column 'words'"),
        ("list_column = 'words'", "no column 'words'"),
        (None, "plan.toml is no row"),
    ],
)
def test_a_wrong_plan_is_refused_with_the_cause(plan, message, tmp_path):
    if plan:
        (tmp_path / "plan.toml").write_text(plan)
    with pytest.raises(InputError, match=message):
        read_conversations(SAMPLES / "01_plain.csv", plan=tmp_path / "plan.toml")


ODD = [{"by": "Al", "words": "The lid is stuck fast"}, {"by": "Bo", "words": "Turn it left"}]
PLAIN = [{"speaker": each["by"], "text": each["words"]} for each in ODD]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ([{"ref": 1, "said": ODD}], {"text_column": "words"}),
        ([{"ref": 1, "case": {"said": ODD}}], {"text_column": "words"}),
        ({"export": {"cases": [{"ref": 1, "said": ODD}]}}, {"text_column": "words"}),
        ({"cases": [{"ref": 1, "said": ODD}]}, {"text_column": "words"}),
        ({"job": {"cases": [{"ref": 1, "said": ODD}]}}, {"text_column": "words"}),
        ({"k1": ODD}, {"text_column": "words"}),
        ([{"messages": ODD}], {"text_column": "words"}),
        ([{"chosen": PLAIN, "rejected": PLAIN[:1]}], {"list_column": "chosen"}),
        ({"all": [{"chosen": PLAIN, "rejected": PLAIN[:1]}]}, {"list_column": "chosen"}),
    ],
)
def test_the_advice_of_an_error_works(content, advice, tmp_path):
    [(option, name)] = advice.items()
    with pytest.raises(InputError, match=f"(?=.*`{option}=`)(?=.*'{name}')"):
        read(tmp_path, content)
    assert texts(read(tmp_path, content, **advice)) == [[each["words"] for each in ODD]]


def test_naming_a_list_as_the_text_gives_new_advice(tmp_path):
    with pytest.raises(InputError, match="'by', 'words'. Name one with `text_column=`"):
        read(tmp_path, [{"ref": 1, "said": ODD}], text_column="said")


@pytest.mark.parametrize(
    ("folder", "later"),
    [("vocabulary", {"formats", "detect", "assemble"}), ("formats", {"detect", "assemble"}), ("assemble", {"detect"})],
)
def test_a_stage_imports_none_that_rests_on_it(folder, later):
    files = list((Path(data.__file__).parent / folder).glob("*.py"))
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    imported = {(node.module or "").split(".")[0] for node in nodes if isinstance(node, ast.ImportFrom)}
    assert "journal" in imported and not imported & (later | {"pipeline", "files", "reading"})


def test_a_column_of_lists_and_numbers_is_refused_as_holding_no_text(tmp_path):
    with pytest.raises(InputError, match="no column holds the text"):
        read(tmp_path, [{"a": [1]}, {"a": 2}])

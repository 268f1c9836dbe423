from pathlib import Path

import pytest

from hf_ted.models.errors import InputError
from hf_ted.utils.overwrite import OwnFiles, check_apart, check_empty


def write(own, text):
    with own.replacing(["a", "b"]) as paths:
        for path in paths.values():
            path.write_text(text)


def test_a_run_that_stops_between_two_renames_leaves_files_that_the_next_may_replace(tmp_path, monkeypatch):
    own, replace = OwnFiles(tmp_path / "record.json", "a test"), Path.replace
    write(own, "old")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda path, final: 1 / 0 if final.name == "a" else replace(path, final))
        write(own, "new")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["old", "new"]
    write(own, "newer")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["newer", "newer"]


def test_another_commands_files_are_kept(tmp_path):
    write(OwnFiles(tmp_path / "record.json", "one"), "old")
    with pytest.raises(InputError, match="not known to be from another"):
        write(OwnFiles(tmp_path / "record.json", "another"), "new")


def test_the_input_is_known_under_another_name_and_as_a_folder(tmp_path):
    (source := tmp_path / "chats.csv").write_text("mine")
    (tmp_path / "twin.csv").hardlink_to(source)
    with pytest.raises(InputError, match="twin.csv is the input"):
        check_apart(source, [tmp_path / "new.csv", tmp_path / "twin.csv"], "output")
    with pytest.raises(InputError, match="in the input folder"):
        check_apart(str(tmp_path), [tmp_path / "deeper" / "new.csv"], "output")
    check_apart(source, [tmp_path / "new.csv", tmp_path], "output")
    check_apart([{"text": "Hi"}], [source], "output")


def test_a_folder_is_empty_beside_the_commands_working_files(tmp_path):
    check_empty(tmp_path / "new")
    (tmp_path / ".lock").touch()
    check_empty(tmp_path, beside=[".lock"])
    with pytest.raises(InputError, match="already holds .lock"):
        check_empty(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        check_empty(tmp_path / ".lock")

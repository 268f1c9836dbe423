from pathlib import Path

import pytest

from hf_ted.models.errors import InputError
from hf_ted.utils.overwrite import OwnFiles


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

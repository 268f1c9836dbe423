import gzip
import json

import pytest

from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError
from tests.data.exports import EXPECTED, SAMPLES, expected, read, said, sides, zipped

READABLE = [name for name, entry in EXPECTED.items() if "conversations" in entry]
BROKEN = [name for name, entry in EXPECTED.items() if "error" in entry]


@pytest.mark.parametrize("name", READABLE)
def test_a_sample_reads_as_expected_with_no_options(name):
    conversations = read_conversations(SAMPLES / name)
    assert said(conversations) == expected(name)
    ids = [conversation["id"] for conversation in conversations]
    assert ids == EXPECTED[name]["ids"] if EXPECTED[name]["ids"] else len(set(ids)) == len(ids)
    customers = {name for conversation in conversations for name in conversation.get("customer", [])}
    # From sample 70 on, a customer who is not listed is left open.
    if EXPECTED[name]["customers"] or name < "70":
        assert customers == set(EXPECTED[name]["customers"] or [])
    if "sides" in EXPECTED[name]:
        assert sides(conversations) == EXPECTED[name]["sides"]


@pytest.mark.parametrize("name", READABLE)
@pytest.mark.parametrize("misnamed", ["export", "export.csv", "export.json"])
def test_the_content_decides_the_format_whatever_the_file_is_called(name, misnamed, tmp_path):
    assert said(read(tmp_path, (SAMPLES / name).read_bytes(), misnamed)) == expected(name)


@pytest.mark.parametrize("name", READABLE)
def test_what_was_read_reads_back_the_same(name, tmp_path):
    conversations = read_conversations(SAMPLES / name)
    assert read(tmp_path, "\n".join(json.dumps(each, allow_nan=False) for each in conversations)) == conversations


@pytest.mark.parametrize("name", [name for name in READABLE if not name.endswith((".xlsx", ".zip", ".gz"))])
@pytest.mark.parametrize(
    ("charset", "mark", "line_end"),
    [("utf-8", "\ufeff", "\r\n"), ("utf-16-be", "\ufeff", "\r"), ("utf-16-le", "", "\n"), ("cp1252", "", "\r\n")],
)
def test_charset_and_line_ends_change_nothing(name, charset, mark, line_end, tmp_path):
    original = {"05": "cp1252", "06": "utf-16"}.get(name[:2], "utf-8-sig")
    text = (SAMPLES / name).read_text(encoding=original).replace("\n", line_end)
    if charset == "cp1252" and text.encode(charset, "replace").decode(charset) != text:
        charset = "utf-8"
    assert said(read(tmp_path, (mark + text).encode(charset))) == expected(name)


@pytest.mark.parametrize("name", [name for name in READABLE if not name.endswith((".zip", ".gz"))])
def test_a_sample_reads_the_same_from_an_archive(name, tmp_path):
    content = (SAMPLES / name).read_bytes()
    for packed in (gzip.compress(content), zipped({f"export/{name}": content, "photo.jpg": b"\xff\xd8"})):
        assert said(read(tmp_path, packed)) == expected(name)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_sample_is_refused_with_its_name_and_cause(name):
    with pytest.raises(InputError) as raised:
        read_conversations(SAMPLES / name)
    message = str(raised.value).lower()
    assert name in message
    for group in EXPECTED[name]["must_name"]:
        assert any(word in message.replace(name, "") for word in group), message

import json

import pytest
from datasets import ClassLabel, Dataset, Features, List, Value

from conversion import corpus_to_dataset
from hf_ted.data.hub_datasets import is_dataset_folder, looks_like_hub_id, open_splits, plain_rows, to_dataset_dict
from hf_ted.data.reading import read_conversations
from hf_ted.models.errors import InputError

CONVERSATIONS = [
    {
        "id": "007",
        "turns": [{"speaker": "Ann", "text": "Hi", "label": "joy", "meta": {"n": 1}}, {"speaker": "Bo", "text": ""}],
        "ratings": {"csat": [2, 4.5]},
        "customer": ["Ann"],
        "meta": {"tags": ["a", 1], "none": None},
        "split": "train",
    },
    {"id": "8", "turns": [{"speaker": "Cy", "text": "No", "label": "anger", "meta": {"n": "x"}}], "split": "test"},
    {"id": "9", "turns": [], "ratings": {"A": [-2]}},
]


def restored(source):
    parts = open_splits(source).items()
    return [row | ({"split": name} if name else {}) for name, part in parts for row in plain_rows(part)]


def test_a_saved_dataset_loses_nothing_and_shares_its_labels_across_splits(tmp_path):
    dataset = to_dataset_dict(CONVERSATIONS)
    assert [part.features["turns"].feature["label"].names for part in dataset.values()] == [["anger", "joy"]] * 3
    dataset.save_to_disk(tmp_path)
    assert is_dataset_folder(tmp_path) and is_dataset_folder(tmp_path / "train")
    assert restored(tmp_path) == restored(dataset) == CONVERSATIONS


def test_conversations_with_no_labels_make_a_dataset_too():
    conversations = [{"id": "1", "turns": [{"text": "Hi"}]}]
    assert restored(to_dataset_dict(conversations)) == conversations


def test_label_ids_become_names_at_any_depth_in_any_format():
    label = ClassLabel(names=["calm", "cross"])
    features = Features({"top": label, "list": List(label), "deep": List({"label": label}), "number": Value("int64")})
    row = {"top": 1, "list": [0, -1], "deep": [{"label": 1}, {"label": None}], "number": 1}
    expected = {"top": "cross", "list": ["calm", None], "deep": [{"label": "cross"}, {"label": None}], "number": 1}
    assert restored(Dataset.from_list([row], features).with_format("numpy")) == [expected]


@pytest.mark.parametrize(
    "text", ["meld", "absent/chats.csv", "data/mled", "./a", "../a", "/a/b", "a/b/c", "~/a", "a b/c"]
)
def test_a_path_or_a_slip_for_one_is_no_hub_id(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    assert not looks_like_hub_id(text)
    assert looks_like_hub_id("some-owner/chats_v1.2")


def test_a_damaged_folder_gets_an_error_that_names_it(tmp_path):
    (tmp_path / "dataset_dict.json").write_text("{")
    with pytest.raises(InputError, match=f"{tmp_path.name}.*save_to_disk"):
        open_splits(tmp_path)


def test_the_script_writes_a_folder_that_reads_back_and_never_overwrites(tmp_path, capsys):
    source, folder = tmp_path / "chats.jsonl", tmp_path / "dataset"
    source.write_text("\n".join(map(json.dumps, CONVERSATIONS[:2])))
    corpus_to_dataset.main([str(source), "--output-dir", str(folder)])
    assert read_conversations(folder) == read_conversations(source)
    with pytest.raises(SystemExit, match="2"):
        corpus_to_dataset.main([str(source), "--output-dir", str(folder)])
    assert "already holds" in capsys.readouterr().err

import gzip
import json

import pytest

from hf_ted.models.errors import InputError
from tests.data.corpora.invented import read, said, splits, write

REDIAL_HEADER = (
    "ConvId,utterance0,utterance1,understanding,task-completion,interest-arousal,efficiency,dialogue-overall"
)
USS_DIALOGUE = '\nUSER\t"Hello\tINFORM\t3,3\nSYSTEM\tHi.\t\t\nUSER\tOVERALL\t\t2,4,5\n'


def ntcir(name, text="Hello", score=2):
    turns = [{"sender": "customer", "utterances": [text, "Anyone?"]}, {"sender": "helpdesk", "utterances": [""]}]
    return {"id": name, "turns": turns, "annotations": [{"quality": {"A": score, "S": 0, "E": -2}, "nugget": []}]}


def test_maia_gives_english_text_and_one_label_a_turn(tmp_path):
    turns = [
        {"floor": "inbound", "text_mt": ["Hi.", "Why?", "Ugh."], "text_src": ["Olá."], "Emotion": [2, 4, 5]},
        {"floor": "outbound", "text_mt": ["Pronto."], "text_src": ["Done."], "Emotion": [2]},
    ]
    chats = [{"id": "m1", "turns": turns, "dialog": {"Task Sucess": 3.0}}]
    write(tmp_path, {"chats.json.gz": gzip.compress(json.dumps(chats).encode()), "chats.json": chats})
    (conversation,) = read(tmp_path, "maia")
    assert said(conversation) == [("inbound", "Hi. Why? Ugh.", "frustration"), ("outbound", "Done.", "neutral")]
    assert (conversation["ratings"], conversation["customer"]) == ({"task_success": [3]}, ["inbound"])
    assert "split" not in conversation
    assert read(tmp_path / "chats.json.gz", "maia") == [conversation]


def test_stc3_joins_posts_keeps_empty_turns_and_has_two_languages(tmp_path):
    unrated = {"id": "2", "turns": ntcir("2")["turns"]}
    write(tmp_path, {"train_data_en.json": [ntcir("01"), unrated], "train_data_cn.json": [ntcir("01", "你好")]})
    rated, other = read(tmp_path, "stc3")
    assert said(rated) == [("customer", "Hello\nAnyone?", None), ("helpdesk", "", None)]
    assert (rated["id"], rated["ratings"]) == ("01", {"A": [2], "S": [0], "E": [-2]})
    assert "ratings" not in other
    assert said(read(tmp_path, "stc3", "cn")[0])[0][1] == "你好\nAnyone?"


def test_a_dialogue_in_a_test_file_is_never_trained_on(tmp_path, caplog):
    write(tmp_path, {"dch2_train_en.json": [ntcir("1"), ntcir("2")], "test_data_en.json": [ntcir("2")]})
    assert splits(read(tmp_path, "stc3")) == [("1", "train"), ("2", "test")]
    assert splits(read(tmp_path / "dch2_train_en.json", "stc3")) == [("1", "train")]
    assert "held out" in caplog.text


def test_stc3_ratings_are_read_without_their_text(tmp_path, caplog):
    record = ntcir("1") | {"turns": [{"sender": "customer"}, {"sender": "helpdesk"}]}
    (conversation,) = read(write(tmp_path, {"stc3-test-annotations.json": [record], "other.json": [1]}), "stc3")
    assert (conversation["split"], said(conversation)) == ("test", [("customer", "", None), ("helpdesk", "", None)])
    assert "ratings only" in caplog.text


def test_ab_redial_groups_consecutive_rows_and_tells_reused_ids_apart(tmp_path):
    rows = ["K,USER\tHi,SYSTEM \u2003 Yo,3.0,2.0,0.0,1.0,4.0", "K,USER\tHi,SYSTEM \u2003 Yo,,,,,"]
    rows += [f"{name},USER\t{name},,1,1,1,0,{score}" for name in "ABCK" for score in (1, 5)]
    conversations = read(write(tmp_path, {"annotated_dialogues.csv": "\n".join([REDIAL_HEADER, *rows])}), "ab_redial")
    assert splits(conversations) == [("K", "train"), ("A", "train"), ("B", "train"), ("C", "train"), ("K-2", "test")]
    assert said(conversations[0]) == [("USER", "Hi", None), ("SYSTEM", "Yo", None)]
    first = {"understanding": [3], "task_completion": [2], "interest_arousal": [0], "efficiency": [1], "overall": [4]}
    assert (conversations[0]["ratings"], conversations[4]["ratings"]["overall"]) == (first, [1, 5])


def test_ab_redial_turns_follow_their_numbers_not_the_order_of_the_columns(tmp_path):
    header = REDIAL_HEADER.replace("utterance0,utterance1", "utterance1,utterance0")
    write(tmp_path, {"annotated_dialogues.csv": f"{header}\nK,SYSTEM\tBye,USER\tHi,1,1,1,1,1"})
    assert [text for _, text, _ in said(read(tmp_path, "ab_redial")[0])] == ["Hi", "Bye"]


def test_uss_numbers_each_file_afresh_and_keeps_chinese_apart(tmp_path):
    write(tmp_path / "dataset", {"SGD.txt": USS_DIALOGUE * 6, "CCPE.txt": USS_DIALOGUE * 6, "JDDC.txt": USS_DIALOGUE})
    write(tmp_path / "dataset", {"ReDial-action.txt": USS_DIALOGUE})
    conversations = read(tmp_path, "uss")
    assert len(conversations) == 12 and read(tmp_path / "dataset", "uss") == conversations
    assert [name for name, split in splits(conversations) if split == "test"] == ["CCPE-4", "SGD-4"]
    assert said(conversations[0]) == [("USER", '"Hello', None), ("SYSTEM", "Hi.", None)]
    assert conversations[0]["ratings"] == {"overall": [2, 4, 5]}
    chinese = read(tmp_path, "uss", "cn")
    assert splits(chinese) == [("JDDC-0", "train")] and read(tmp_path / "dataset/JDDC.txt", "uss") == chinese


@pytest.mark.parametrize(
    ("key", "files", "variant", "message"),
    [
        ("stc3", {"test_en.json": [ntcir("1"), ntcir("2", score=3)]}, None, "dialogue 2 .*3 is not .* -2 to 2"),
        ("stc3", {"test_en.json": json.dumps([ntcir("1")])[:-9]}, None, "test_en.json.*column"),
        ("stc3", {"test_en.json": [ntcir("1")]}, "cn", "_cn.json"),
        ("uss", {"SGD.txt": USS_DIALOGUE + USS_DIALOGUE.lstrip()}, None, "line 5 .*no blank line"),
        ("uss", {"SGD.txt": USS_DIALOGUE.replace("SYSTEM", "\nSYSTEM")}, None, "line 2 .*no OVERALL"),
        ("uss", {"SGD.txt": USS_DIALOGUE}, "cn", "JDDC"),
        ("ab_redial", {"annotated_dialogues.csv": f"{REDIAL_HEADER}\nK,Hi,,1,1,1,1,1"}, None, "line 2 .*neither USER"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, key, files, variant, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, files), key, variant)

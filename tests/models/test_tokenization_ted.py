import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from hf_ted import InputError, TedTokenizer
from hf_ted.models.layout import Layout
from tests.tiny import FAMILIES

TURNS = ["hello there", "hi", "bye"]


def written(encoder, turns=TURNS, **layout):
    tokenizer = TedTokenizer.from_encoder(encoder, **layout)
    return [" ".join(tokenizer.convert_ids_to_tokens(ids)) for ids in tokenizer.encode_conversations([turns]).input_ids]


@pytest.mark.parametrize(
    ("layout", "middle_row"),
    [
        ({"context": "past"}, "[CLS] hello there [TURN] [SEP] hi [TURN] [SEP] [SEP]"),
        ({"context": "future"}, "[CLS] [SEP] hi [TURN] [SEP] bye [TURN] [SEP]"),
        ({"context": "both"}, "[CLS] hello there [TURN] [SEP] hi [TURN] [SEP] bye [TURN] [SEP]"),
        ({"context": "none"}, "[CLS] [SEP] hi [TURN] [SEP] [SEP]"),
        ({"context": "none", "pooling": "first_token"}, "[CLS] hi [SEP]"),
        ({"speaker_tokens": 2}, "[CLS] [SPK0] hello there [TURN] [SEP] [SPK1] hi [TURN] [SEP] [SEP]"),
    ],
)
def test_per_turn_rows_are_as_written_out(encoder, layout, middle_row):
    rows = written(encoder, encoding="per_turn", **layout)
    assert (len(rows), rows[1]) == (3, middle_row)


def test_shared_row_is_as_written_out_with_a_leading_space_for_byte_level_vocabularies(encoders):
    assert written(encoders("roberta")) == ["<s> Ġhello Ġthere [TURN] Ġhi [TURN] Ġbye [TURN]"]


def test_a_further_window_opens_with_whole_turns_or_the_tail_of_a_long_one(encoder):
    assert written(encoder, ["a b c d e f g h i", "j k", "l m n o p q r s t", "u v w"], window=16) == [
        "[CLS] a b c d e f g h i [TURN] j k [TURN]",
        "[CLS] j k [TURN] l m n o p q r s t [TURN]",
        "[CLS] r s t [TURN] u v w [TURN]",
    ]


def test_with_both_contexts_a_window_also_ends_with_context(encoder):
    tokenizer = TedTokenizer.from_encoder(encoder, window=16, context="both")
    rows = tokenizer.encode_conversations([["a b c"] * 5])
    assert rows.turn_index == [[0, 1, -1], [-1, 2, -1], [-1, 3, 4]]


def test_per_turn_drops_the_farthest_whole_turns(encoder):
    rows = written(encoder, ["a", "b c d e f", "g h i", "j k l"], window=16, encoding="per_turn")
    assert rows[-1] == "[CLS] g h i [TURN] [SEP] j k l [TURN] [SEP] [SEP]"


def test_markers_are_not_pooled_but_an_empty_turn_takes_its_own(encoder):
    rows = TedTokenizer.from_encoder(encoder, encoding="per_turn").encode_conversations([["hello there", ""]])
    # [CLS] hello there [TURN] [SEP] [TURN] [SEP] [SEP]
    assert rows.pooling_mask[1] == [0, 1, 1, 0, 0, 1, 0, 0]
    assert rows.turn_ids[1] == [-1, 0, 0, 0, 1, 1, 1, -1]


def test_speakers_are_numbered_anew_and_extra_ones_share_the_last_token(encoder):
    turns = [{"speaker": name, "text": "hi"} for name in ("Zed", "Ann", "Bo", "Zed")]
    assert written(encoder, turns, speaker_tokens=2) == [
        "[CLS] [SPK0] hi [TURN] [SPK1] hi [TURN] [SPK1] hi [TURN] [SPK0] hi [TURN]"
    ]
    rows = TedTokenizer.from_encoder(encoder).encode_conversations([turns, turns[1:]])
    assert rows.speaker_ids == [[0, 1, 2, 0], [0, 1, 2]]


@pytest.mark.parametrize("family", FAMILIES)
def test_typed_control_tokens_stay_text_also_after_reloading(encoders, family, tmp_path):
    typed = "[TURN] </s> <s> <pad> [SEP] [CLS] [PAD] <mask> [SPK0] a</s>b"
    fresh = TedTokenizer.from_encoder(encoders(family), speaker_tokens=1)
    fresh.save_pretrained(tmp_path)
    for tokenizer in (fresh, TedTokenizer.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)):
        tokenizer("an ordinary call", truncation=True, max_length=4)
        start, speaker, *text, end = tokenizer.encode_conversations([[typed]]).input_ids[0]
        assert [start, speaker, end] == [fresh.cls_token_id, *fresh.speaker_token_ids, fresh.turn_token_id]
        assert not set(text) & set(tokenizer.all_special_ids)
        assert tokenizer.decode(text).replace(" ", "").lower() == typed.replace(" ", "").lower()


def test_curly_quotes_and_half_an_emoji_are_read(encoders):
    assert written(encoders("roberta"), ["it’s \ud83d"]) == written(encoders("roberta"), ["it's ?"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    lengths=st.lists(st.integers(0, 60), max_size=25),
    form=st.sampled_from([("shared", "past"), ("shared", "both"), ("per_turn", "both"), ("per_turn", "future")]),
    window=st.integers(16, 80),
    speaker_tokens=st.integers(0, 1),
)
def test_rows_fit_and_answer_for_every_turn_once_and_whole(lengths, form, window, speaker_tokens):
    layout, tokens = Layout(*form, window, "mean", speaker_tokens), [list(range(n)) for n in lengths]
    rows = list(layout.rows(tokens))
    assert [turn for row in rows for turn in row.answers] == list(range(len(lengths)))
    for row in rows:
        assert sum(len(ids) + layout.markers_per_turn for _, ids in row.pieces) <= layout.room
        assert [turn for turn, _ in row.pieces] == list(range(row.pieces[0].turn, row.pieces[-1].turn + 1))
        assert all(dict(row.pieces)[turn] == tokens[turn][: layout.longest_turn] for turn in row.answers)


def test_rows_map_back_to_the_callers_turns(encoder):
    tokenizer = TedTokenizer.from_encoder(encoder, encoding="per_turn")
    messages = [{"role": "system", "content": "x"}, {"role": "user", "content": "hi"}, {"role": "bot", "content": "a"}]
    rows = tokenizer.encode_conversations([[], messages, ["bye"]], return_tensors="pt")
    assert tokenizer.locate_turns(rows) == [(1, 1, 0, 0), (1, 2, 1, 1), (2, 0, 2, 0)]


def test_an_unknown_label_is_named(encoder):
    record = {"id": "c7", "turns": [{"text": "hi", "label": "bliss"}]}
    with pytest.raises(InputError, match="'c7'.*'bliss'.*joy"):
        TedTokenizer.from_encoder(encoder).encode_conversations([record], label2id={"joy": 0})


def test_a_whole_number_is_a_class_id_unless_it_could_be_a_name(encoder):
    tokenizer, turns = TedTokenizer.from_encoder(encoder), [{"text": "a", "label": 1}, {"text": "b", "label": -1}]
    assert tokenizer.encode_conversations([turns], label2id={"joy": 0, "fear": 1}).labels == [[1, -100]]
    with pytest.raises(InputError, match="an id or a name"):
        tokenizer.encode_conversations([turns], label2id={"1": 0, "2": 1})

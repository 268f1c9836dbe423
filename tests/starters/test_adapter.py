"""Storing a starter as changes to its encoder, and the recipe that trains one, on a tiny encoder."""

import pytest
from safetensors.torch import load_file, save_file

import hf_ted
from hf_ted.starters import adapter, registry
from hf_ted.starters.recipes import support, support_text, support_variety
from tests import tiny


@pytest.fixture
def own_encoder(tmp_path, monkeypatch):
    folder = tiny.save_encoder("bert", tmp_path / "encoder")
    monkeypatch.setenv(registry.ENGLISH.variable, folder)
    return folder


@pytest.fixture
def lora_adapter(cli, corpus_file, own_encoder, tmp_path):
    flags = ("--lora-rank", 2, "--max-steps", 5, "--learning-rate", 0.01)
    cli("train", "emotion", corpus_file, "--encoder", own_encoder, "--output-dir", tmp_path / "run", *flags)
    adapter.write_adapter(tmp_path / "run", registry.ENGLISH, tmp_path / "adapter", lora_rank=2)
    return tmp_path / "adapter"


@pytest.fixture
def text(tmp_path, monkeypatch):
    """Written chats in which "great" is solved and rated 5, and no public text."""
    chats = []
    for record in tiny.corpus(60):
        turns = [turn | {"signals": ["resolved"] * (turn["label"] == "joy")} for turn in record["turns"]]
        ratings = dict.fromkeys(support_text.SCALES, score := record["ratings"]["csat"][:1])
        ratings["ending"] = ["solved" if score == [5] else "unsolved"]
        chats.append({"id": record["id"], "turns": turns, "ratings": ratings})
    rare = [{"speaker": "customer", "text": "hi", "label": label, "signals": []} for label in support_text.LABELS]
    chats.insert(0, {"id": "rare", "turns": rare})
    (tmp_path / "written").mkdir()
    tiny.write_jsonl(tmp_path / "written" / "shop.jsonl", chats[:50])
    tiny.write_jsonl(tmp_path / "written" / "dev.jsonl", chats[50:])
    monkeypatch.setattr(support_text.SupportText, "comments", lambda self: [])
    return support_text.SupportText(tmp_path, tmp_path, left_out=tuple(support.RATED_BY_PEOPLE))


def test_an_adapter_rebuilds_its_checkpoint_until_the_encoder_changes(lora_adapter, tmp_path):
    model, _ = adapter.assemble(lora_adapter, registry.ENGLISH, {})
    trained = hf_ted.load(tmp_path / "run", device="cpu").model
    tiny.assert_close(model.state_dict(), trained.state_dict(), 1e-3)
    assert (model.config.temperature, model.config.trained) == (trained.config.temperature, True)

    file = tmp_path / "encoder" / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(file).items()}
    weights["encoder.layer.1.output.dense.bias"][0] += 0.01
    save_file(weights, file)
    with pytest.raises(hf_ted.InputError, match="has changed"):
        adapter.assemble(lora_adapter, registry.ENGLISH, {})


def test_with_no_encoder_at_hand_the_error_says_how_to_fetch_it(tmp_path, monkeypatch):
    monkeypatch.delenv(registry.ENGLISH.variable, raising=False)
    with pytest.raises(hf_ted.InputError, match="hf download .* --revision 1110a24"):
        hf_ted.load(cache_dir=tmp_path, local_files_only=True)


def test_the_recipe_writes_both_models_into_one_file(own_encoder, text, tmp_path, monkeypatch):
    for change in ("CALM_START", "ROCKY_START", "CLOSING", "LONGER_ANSWERS"):  # these borrow from longer chats
        monkeypatch.setattr(support_variety, change, 0)
    folder, file = tmp_path / "run", tmp_path / "support.safetensors"
    support.train("support", text, support.Plan(epochs=12, learning_rate=1e-2), folder)
    support.calibrate(folder, text)
    adapter.write_adapter(folder, registry.ENGLISH, file)
    ted, tokenizer = adapter.assemble(file, registry.ENGLISH, {})
    tiny.assert_close(ted.state_dict(), hf_ted.load(folder).model.state_dict(), 5e-3)
    emotion = hf_ted.ConversationEmotionPipeline(ted, tokenizer, device="cpu")
    quality = hf_ted.DialogueQualityPipeline(*adapter.assemble_quality(file, ted, tokenizer), device="cpu")
    good, bad = ([{"speaker": "customer", "text": f"my order {word}"}] * 3 for word in ("great", "awful"))
    assert quality(good)["accomplishment"]["score"] > quality(bad)["accomplishment"]["score"]
    assert emotion(good, top_k=None)[-1]["signal_scores"]["resolved"] > 0.3
    assert emotion(bad)[-1]["signals"] == []
    # No held-out turn has this signal, so it cannot be shown to be precise.
    assert ted.config.signal_thresholds[ted.config.signals.index("may_leave")] == 1

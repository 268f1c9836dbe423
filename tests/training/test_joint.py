"""`train joint`: one encoder under both models."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

import hf_ted
from hf_ted.inference.joint import load_both, predict_both
from hf_ted.training import run_folder
from hf_ted.training.joint import examples, run
from hf_ted.training.joint.model import JointModel
from hf_ted.training.joint.pair import Pair
from hf_ted.training.joint.verdict import format_verdict
from tests import tiny
from tests.processes import python

ENDINGS = {"anger": "refused", "neutral": "handed_on", "joy": "solved"}
QUICK = {"use_cpu": True, "precision": "float32", "learning_rate": 1e-2, "head_learning_rate": 2e-2}
QUICK |= {"per_device_train_batch_size": 8, "disable_tqdm": True}


def chats(size=120):
    records = tiny.corpus(size)
    for number, chat in enumerate(records):
        chat["ratings"]["ending"] = [ENDINGS[tiny.LABELS[number % 3]]]
        chat["meta"] = {"labels": "model-labelled", "labelled_by": "some-judge"}
        for turn in chat["turns"]:
            turn["signals"] = ["upset"] * (turn["label"] == "anger")
    return records


def bare(chat):
    return {"id": chat["id"], "turns": [{"speaker": x["speaker"], "text": x["text"]} for x in chat["turns"]]}


@pytest.fixture(scope="module")
def taught(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint") / "ours"
    hf_ted.train(chats(), folder, encoder=encoder, num_train_epochs=8, settings={"recurrent_size": 8}, **QUICK)
    return folder


def pair_of(folder):
    emotion, quality = load_both(model=folder, device="cpu")
    return Pair(emotion.model, quality.model, emotion.tokenizer)


def test_it_learns_all_its_targets_and_says_so(taught):
    record = run_folder.read_record(taught)
    assert {x["target"]: x["verdict"] for x in record["held_out"]} == dict.fromkeys(
        ["csat", "ending", "label", "signals"], "better"
    )
    assert "Use this model" in format_verdict(record)
    assert sorted(path.name for path in taught.iterdir() if path.name[0] != ".") == [
        "README.md",
        "emotion",
        "quality",
        "run.json",
    ]
    for card in (taught, taught / "emotion", taught / "quality"):
        assert "model-labelled, by some-judge" in (card / "README.md").read_text(encoding="utf-8")


def test_its_halves_are_ordinary_checkpoints_with_one_encoder(taught):
    ted, han = (AutoModel.from_pretrained(taught / half) for half in ("emotion", "quality"))
    tiny.assert_close(ted.encoder.state_dict(), han.encoder.state_dict(), 0)
    ending = hf_ted.load(taught, task="dialogue-quality", device="cpu")(chats()[14])["ending"]
    assert (ending["label"], ending["score"]) == (
        chats()[14]["ratings"]["ending"][0],
        max(ending["distribution"].values()),
    )


def test_training_computes_what_the_pipelines_do_in_one_pass_that_both_gradients_reach(taught):
    pair, records = pair_of(taught), [*chats(3), {**chats(1)[0], "turns": tiny.conversation(60)}]
    expected = list(predict_both(*pair.pipelines("cpu"), records))
    batch = examples.collate(0, examples.examples_of(pair, records, ["upset"]))
    assert len(batch["rows"]["input_ids"]) > len(records)
    model, passes = JointModel(pair.ted, pair.han).requires_grad_().eval(), []
    pair.ted.encoder.register_forward_hook(lambda *_: passes.append(1))
    logits = model.logits(**{name: x for name, x in batch.items() if name != "targets"})
    upset = [turn["signal_scores"]["upset"] for turns, _ in expected for turn in turns]
    tiny.assert_close(logits.signals.sigmoid()[:, 0], torch.tensor(upset), 1e-4)
    csat = [list(quality["csat"]["distribution"].values()) for _, quality in expected]
    tiny.assert_close(logits.ratings[:, 0].softmax(-1), torch.tensor(csat), 1e-4)
    weight = pair.ted.encoder.encoder.layer[0].output.dense.weight
    assert passes == [1] and all(torch.autograd.grad(x[0, 0].sum(), weight, retain_graph=True)[0].any() for x in logits)


def test_ratings_alone_add_a_criterion_and_keep_the_rest(taught, tmp_path, monkeypatch):
    rated = [bare(chat) | {"ratings": {"long": [int(len(chat["turns"]) > 3)]}} for chat in chats()]

    def drift(folder):
        hf_ted.train(rated, folder, starter=taught, num_train_epochs=3, **QUICK)
        before, after = (hf_ted.load(x, device="cpu")(rated, top_k=None) for x in (taught, folder))
        pairs = [pair for both in zip(before, after, strict=True) for pair in zip(*both, strict=True)]
        return sum(abs(a["signal_scores"]["upset"] - b["signal_scores"]["upset"]) for a, b in pairs) / len(pairs)

    kept = drift(tmp_path / "kept")
    assert list(pair_of(tmp_path / "kept").han.config.criteria) == ["csat", "ending", "long"]
    monkeypatch.setattr(run, "keep_unlabelled", lambda *_: None)
    assert kept < min(0.05, drift(tmp_path / "lost") / 2)


def test_a_signal_of_ones_own_says_nothing_of_the_others(taught, tmp_path):
    records = [chat | {"meta": {}} for chat in chats()]
    for turn in (turn for chat in records for turn in chat["turns"]):
        turn["signals"] = ["glad"] * (turn["label"] == "joy")
    hf_ted.train(records, tmp_path, starter=taught, num_train_epochs=4, **QUICK)
    said = [("customer", tiny.CUES[label]) for label in ("anger", "joy")]
    assert [hf_ted.load(tmp_path, device="cpu")([turn])[0]["signals"] for turn in said] == [["upset"], ["glad"]]


def test_a_false_alarm_that_was_only_ever_unticked_is_unlearnt(taught, tmp_path):
    records = [{"turns": [turn | {"signals": []} for turn in bare(chat)["turns"]]} for chat in chats(60)]
    hf_ted.train(records, tmp_path, starter=taught, num_train_epochs=4, **QUICK)
    said = [("customer", tiny.CUES["anger"])]
    assert [hf_ted.load(x, device="cpu")(said)[0]["signals"] for x in (taught, tmp_path)] == [["upset"], []]
    assert pair_of(tmp_path).han.config.baselines == pair_of(taught).han.config.baselines


def test_wrong_labels_are_advised_against(taught, cli, tmp_path):
    records = chats()
    for chat in records:
        if chat["split"] != "test":
            chat["ratings"]["csat"] = [6 - score for score in chat["ratings"]["csat"]]
    data = tiny.write_jsonl(
        tmp_path / "wrong.jsonl", [bare(x) | {k: x[k] for k in ("ratings", "split")} for x in records]
    )
    flags = ("--learning-rate", 1e-2, "--head-learning-rate", 5e-2, "--per-device-train-batch-size", 8, "--use-cpu")
    printed = cli("train", "joint", data, "--starter", taught, "--output-dir", tmp_path / "out", *flags).out
    assert "worse than a local checkpoint on csat" in printed and "Use this model:" not in printed


def test_a_long_chat_keeps_its_ratings_on_its_ends_and_loses_no_turn(taught, monkeypatch):
    monkeypatch.setattr(examples, "LONGEST_EXAMPLE", 100)
    parts = examples.examples_of(pair_of(taught), [{**chats(1)[0], "turns": tiny.conversation(80)}], [])
    assert [bool(part.targets["ratings_weight"].any()) for part in parts] == [True] + [False] * (len(parts) - 1)
    assert len(parts) > 2 and sum(part.targets["labels_weight"].sum() for part in parts) == 80


def test_a_killed_run_resumes_to_the_same_weights_and_another_run_is_refused(taught, tmp_path, monkeypatch):
    def train(name, **options):
        return hf_ted.train(chats(20), tmp_path / name, starter=taught, num_train_epochs=2, **QUICK | options)

    train("whole")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(run, "_save", lambda *_: 1 / 0)
        train("killed")
    shutil.rmtree(run_folder.checkpoints(tmp_path / "killed")[-1])
    assert "Too few chats" in format_verdict(train("killed"))
    tiny.assert_close(*(load_file(tmp_path / x / "quality" / "model.safetensors") for x in ("whole", "killed")), 1e-6)
    with pytest.raises(hf_ted.InputError, match="another run"):
        train("whole", seed=1)


def test_two_processes_train_one_model(taught, tmp_path):
    data = tiny.write_jsonl(tmp_path / "rated.jsonl", [bare(x) | {"ratings": x["ratings"]} for x in chats(12)])
    launch = ("-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 2, "-m", "hf_ted", "train", "joint")
    python(
        *launch,
        data,
        "--starter",
        taught,
        "--output-dir",
        tmp_path / "out",
        "--max-steps",
        3,
        "--use-cpu",
        home=tmp_path,
    )
    assert json.loads((tmp_path / "out" / "run.json").read_bytes())["recipe"]["processes"] == 2


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([bare(chat) for chat in chats(3)], {}, "hf-ted label"),
        (chats(3), {"settings": {"turn_layers": 1}}, "keeps its settings"),
        ([{"turns": [{"speaker": "user", "text": "no", "label": "cross"}]}], {}, "none of the model's"),
        (chats(3), {"lora_rank": 2}, "no part in joint"),
        (chats(3), {"encoder": "x"}, "only one of"),
    ],
)
def test_what_cannot_work_is_named(taught, tmp_path, data, options, message):
    with pytest.raises(hf_ted.InputError, match=message):
        hf_ted.train(data, tmp_path, starter=taught, **options)

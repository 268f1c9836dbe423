"""Tracing takes seconds, so each model is traced once."""

import functools
import json
import logging
import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest

import hf_ted
from hf_ted.inference.export import package
from hf_ted.inference.export.checking import imported
from hf_ted.inference.export.tracing import trace
from hf_ted.utils.locks import locked_folder
from tests import tiny
from tests.models.test_standalone import assert_same
from tests.processes import python

MAIL = "awful. my box is late\n\nOn Mon, 2 May 2024 at 10:00, Desk <d@example.com> wrote:\n> great. great"
CONVERSATIONS = [tiny.conversation(turns, seed=turns) for turns in (1, 60, 3)]
CONVERSATIONS += [[], [("user", MAIL), ("user", ""), ("assistant", "okay </s> [SEP] [TURN] 😡. bye")]]
QUALITY = "dialogue-quality"
SCRIPT = """
import json, sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "hf_ted", "onnx", "huggingface_hub"]))
import support_model
chats = json.loads(sys.argv[1])
emotion, quality = support_model.load(), support_model.load(task="dialogue-quality")
print(json.dumps([emotion(chats, top_k=None), quality(chats, output_attentions=True)]))
"""


def answers(both):
    return [both[0](CONVERSATIONS, top_k=None), both[1](CONVERSATIONS, output_attentions=True)]


def quick_trace(pipeline, conversations):
    # pytest gives this logger a handler, whereupon torch records a stack for every step.
    logging.getLogger("torch.__trace").handlers.clear()
    return list(trace(pipeline, conversations))


@pytest.fixture(scope="module")
def graphs():
    traced = functools.cache(lambda pipeline: quick_trace(pipeline, package.EXAMPLES))
    return lambda pipeline, _=None: [graph._replace(model=graph.model.clone()) for graph in traced(pipeline)]


@pytest.fixture(scope="module")
def export(both, graphs):
    def run(folder, pipelines=both, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(package, "trace", graphs)
            return package.export(lambda: pipelines, folder, **options)

    return run


@pytest.fixture(scope="module")
def folder(export, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports") / "support_model"
    assert all(agreement.same == 1 and agreement.largest < 1e-4 for agreement in export(folder))
    return folder


def test_both_models_answer_alike_with_three_libraries(both, folder):
    printed = python("-W", "error", "-c", SCRIPT, json.dumps(CONVERSATIONS), home=folder.parent).stdout
    assert_same(answers(both), json.loads(printed))
    assert not any(b"site-packages" in path.read_bytes() for path in folder.glob("*.onnx"))


@pytest.mark.skipif("HF_TED_TEST_INSTALL" not in os.environ, reason="installs packages; set HF_TED_TEST_INSTALL")
def test_it_runs_in_a_new_environment_made_from_its_requirements(both, folder, tmp_path):
    venv.create(tmp_path)
    fresh, requirements = tmp_path / "bin" / "python", folder / "requirements.txt"
    assert all(",<" in line for line in requirements.read_text().splitlines())
    subprocess.run([sys.executable, "-m", "pip", "--python", fresh, "install", "-qr", requirements], check=True)
    printed = subprocess.check_output([fresh, "-E", "-c", SCRIPT, json.dumps(CONVERSATIONS)], cwd=folder.parent)
    assert_same(answers(both), json.loads(printed))


def test_the_command_exports_both_halves_of_a_joint_model(cli, both, graphs, folder, tmp_path, monkeypatch):
    tiny.save_joint(both, tmp_path / "ours")
    by_task = {pipeline.task: pipeline for pipeline in both}
    monkeypatch.setattr(package, "trace", lambda pipeline, _: graphs(by_task[pipeline.task]))
    printed = cli("export", "--model", tmp_path / "ours", "--output-dir", tmp_path / "exported")
    assert printed.out.count("100.0% of") == 2
    with imported(tmp_path / "exported") as exported:
        assert_same(both[1](CONVERSATIONS[2])["ending"], exported.load(QUALITY)(CONVERSATIONS[2])["ending"])


def test_a_live_chat_encodes_only_its_new_tokens_and_threads_share_a_predictor(both, folder):
    with imported(folder) as exported:
        emotion, turns = exported.load(), CONVERSATIONS[1]
        with pytest.raises(ValueError, match="Choose one of"):
            exported.load("sentiment")
    expected, chat = both[0](turns), emotion.live()
    assert_same(expected, [chat.add(turn) for turn in turns])
    assert_same(expected[-1], emotion.live(turns[:-1]).add(turns[-1]))
    with ThreadPoolExecutor(4) as threads:
        assert_same([expected] * 4, list(threads.map(emotion, [turns] * 4)))

    spoilt, clean = emotion.live(), emotion.live()
    assert spoilt.add("hi") == clean.add("hi")
    spoilt._cache["past_values_0"] = spoilt._cache["past_values_0"] + 1
    assert spoilt.add("awful") != clean.add("awful")


def test_a_shared_encoder_is_stored_once(export, both, folder, tmp_path):
    export(tmp_path, both[:1])
    encoder = 4 * sum(weight.numel() for weight in both[0].model.encoder.parameters())
    added = (folder / "weights.bin").stat().st_size - (tmp_path / "weights.bin").stat().st_size
    assert 0 < added < encoder / 5


def test_int8_is_near_the_model_whatever_else_is_in_the_batch(export, folder, tmp_path):
    assert all(1e-5 < agreement.mean < 0.03 for agreement in export(tmp_path, int8=True))
    assert (tmp_path / "weights.bin").stat().st_size < 0.6 * (folder / "weights.bin").stat().st_size
    with imported(tmp_path) as exported:
        emotion = exported.load()
        assert_same(emotion(CONVERSATIONS[2]), emotion(CONVERSATIONS)[2])


def test_only_an_earlier_export_is_replaced_and_only_by_one_that_passes(export, both, folder, tmp_path, monkeypatch):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "app.py").write_text("mine")
    with monkeypatch.context() as patch:
        patch.setattr(package, "_write_code", functools.partial(_with_a_fault, package._write_code))
        with pytest.raises(hf_ted.InputError, match="does not answer as the model"):
            export(copy, both[1:])
    assert (copy / "weights.bin").read_bytes() == (folder / "weights.bin").read_bytes()

    export(copy, both[1:])
    assert (copy / "app.py").read_text() == "mine" and not [*copy.glob("classify*"), *copy.glob(".*")]
    with imported(copy) as exported:
        assert_same(both[1](CONVERSATIONS), exported.load()(CONVERSATIONS))
    (copy / "classify_rows.onnx").write_text("mine")
    with pytest.raises(hf_ted.InputError, match="not known to be from hf-ted export"):
        export(copy)
    (copy / "README.md").write_text("My notes")
    with pytest.raises(hf_ted.InputError, match="README.md has been changed"):
        export(copy, both[1:])


def _with_a_fault(write_code, folder):
    write_code(folder)
    code = (folder / "predictor_quality.py").read_text()
    (folder / "predictor_quality.py").write_text(code.replace('["vectors"]', '["vectors"] * 1.1'))


def test_the_command_refuses_a_folder_in_use(cli, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "already holds README.md" in cli("export", "--output-dir", tmp_path, status=2).err
    with locked_folder(tmp_path / "new"):
        assert "Another run" in cli("export", "--output-dir", tmp_path / "new", status=2).err


def test_the_command_exports_a_checkpoint(cli, encoders, corpus_file, tmp_path, monkeypatch):
    monkeypatch.setattr(package, "trace", quick_trace)
    pipeline = tiny.ted(encoders("modernbert"), encoding="per_turn")
    pipeline.save_pretrained(tmp_path / "model")
    printed = cli(
        "export", "--model", tmp_path / "model", "--output-dir", tmp_path / "my-model", "--check-on", corpus_file
    )
    assert "100.0% of 155 turns" in printed.out and "`import my-model` will not" in printed.err
    assert str(tmp_path) not in (tmp_path / "my-model" / "conversation-emotion.json").read_text()
    with imported(tmp_path / "my-model") as exported:
        assert_same(
            pipeline(CONVERSATIONS[2])[-1], exported.load().live(CONVERSATIONS[2][:-1]).add(CONVERSATIONS[2][-1])
        )

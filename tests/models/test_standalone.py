"""Checkpoints away from this package, and away from this release."""

import ast
import json
import re
import sys
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, pipeline

import hf_ted
from hf_ted.hub.saving import BUNDLED_CODE
from hf_ted.inference.joint import predict_both
from hf_ted.inference.loading import fingerprint
from tests import tiny
from tests.processes import ROOT, python

RECORD = tiny.corpus()[5]
STORED = sorted((ROOT / "tests" / "checkpoints").glob("format-*/*"))


def assert_same(first, second):
    if isinstance(first, dict):
        assert first.keys() <= second.keys()
        for key in first:
            assert_same(first[key], second[key])
    elif isinstance(first, list):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    else:
        assert first == pytest.approx(second, abs=1e-4)


def test_both_models_load_predict_train_and_save_without_the_package(emotion_checkpoint, quality_checkpoint, tmp_path):
    checkpoints = [emotion_checkpoint, quality_checkpoint, next(emotion_checkpoint.glob("checkpoint-*")), *STORED]
    script = Path(__file__).with_name("without_package.py")
    results = json.loads(python(script, json.dumps(RECORD), *checkpoints, home=tmp_path).stdout)
    for number, (checkpoint, result) in enumerate(zip(checkpoints, results, strict=True)):
        assert_same(result["before"], hf_ted.load(checkpoint, device="cpu")(RECORD))
        assert_same(result["after"], hf_ted.load(tmp_path / f"again-{number}", device="cpu")(RECORD))


def test_the_bundled_code_imports_only_what_a_checkpoint_can_count_on():
    allowed = {*sys.stdlib_module_names, "huggingface_hub", "numpy", "tokenizers", "torch", "transformers"}
    allowed |= {"peft"}  # optional, which without_package.py shows
    for file in BUNDLED_CODE.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"), feature_version=(3, 10))):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert node.level == 1 and (BUNDLED_CODE / f"{node.module}.py").exists(), file
            elif isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                assert {name.partition(".")[0] for name in names} <= allowed, file


def test_the_bundled_code_uses_nothing_that_python_3_10_lacks():
    for file in BUNDLED_CODE.glob("*.py"):
        source = file.read_text(encoding="utf-8")
        for node in ast.parse(source).body:  # not those under TYPE_CHECKING
            if isinstance(node, ast.ImportFrom):
                assert not {alias.name for alias in node.names} & {"Self", "NotRequired", "Required", "Unpack"}, file
        assert not re.search(r"[\])][*+?]\+|\(\?>", source), f"{file} has a possessive or atomic pattern"


def test_load_runs_none_of_the_checkpoints_code(encoder, tmp_path):
    tiny.ted(encoder).save_pretrained(tmp_path)
    for file in tmp_path.glob("*.py"):
        file.write_text("raise RuntimeError('the code of the checkpoint ran')")
    assert len(hf_ted.load(tmp_path)(["hi"])) == 1
    assert isinstance(AutoModel.from_pretrained(tmp_path), hf_ted.TedForConversationEmotion)


def test_a_checkpoint_carries_only_its_own_models_code(emotion_checkpoint, quality_checkpoint):
    ted, han = ({file.stem for file in x.glob("*.py")} for x in (emotion_checkpoint, quality_checkpoint))
    assert ted | han == {file.stem for file in BUNDLED_CODE.glob("*.py")} - {"__init__", "collators"}
    assert [name for name in ted if re.search("han|quality|criteria|rating|sentence_rows|sequences", name)] == []
    assert [name for name in han if re.search("_ted|emotion|^results", name)] == []


def test_every_format_has_its_stored_checkpoints():
    assert len(STORED) == 2 * hf_ted.TedConfig().format_version


@pytest.fixture
def own_pipeline(tmp_path, monkeypatch):
    """A checkpoint's own old pipeline and tokenizer around today's model, which is what `pipeline()` builds."""
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.startswith("transformers_modules")]:
        monkeypatch.delitem(sys.modules, name)  # they lie in another test's folder
    tasks = {"ted": "conversation-emotion", "han": "dialogue-quality"}
    return lambda folder: pipeline(tasks[folder.name], model=str(folder), trust_remote_code=True, device="cpu")


@pytest.mark.parametrize("folder", sorted({path.parent for path in STORED}), ids=lambda folder: folder.name)
def test_an_analysis_takes_the_pipelines_of_every_format(own_pipeline, folder, tmp_path):
    emotion, quality = own_pipeline(folder / "ted"), own_pipeline(folder / "han")
    ours = hf_ted.analyze([RECORD], model=folder / "ted", quality_model=folder / "han", precision="float32")
    theirs = hf_ted.analyze([RECORD], model=emotion, quality_model=quality, output_dir=tmp_path / "out")
    assert_same(ours.summary["quality"], theirs.summary["quality"])
    assert list(theirs.turns["mood"]) == pytest.approx(list(ours.turns["mood"]), abs=2e-4)
    before = fingerprint(emotion)
    emotion.model.to(torch.bfloat16)
    assert fingerprint(emotion) != before


def test_an_old_pipeline_runs_beside_a_han_on_the_same_encoder(own_pipeline):
    folder = ROOT / "tests" / "checkpoints" / "format-2" / "ted"
    emotion = hf_ted.load(folder, device="cpu")
    quality = tiny.han_on(emotion)
    [(turns, scores)] = predict_both(own_pipeline(folder), quality, [RECORD])
    assert_same([emotion(RECORD, top_k=None), quality(RECORD)], [turns, scores])


def test_checkpoints_of_every_released_format_predict_what_they_did(own_pipeline):
    for checkpoint in STORED:
        stored = json.loads((checkpoint / "expected.json").read_text(encoding="utf-8"))
        installed = hf_ted.load(checkpoint, device="cpu")
        for pipe in (installed, own_pipeline(checkpoint)):
            assert_same(stored["results"], pipe(stored["conversations"], **stored["options"]))
            if checkpoint.name == "ted":
                turns = stored["conversations"][0]
                assert_same(stored["results"][0][-1], pipe.live(turns[:-1]).add(turns[-1], top_k=None))
                chat = pipe.live()
                assert_same(stored["results"][0], [x for turn in turns if (x := chat.add(turn, top_k=None))])
            around_its_tokenizer = type(installed)(installed.model, pipe.tokenizer, device="cpu")
            assert_same(stored["results"], around_its_tokenizer(stored["conversations"], **stored["options"]))

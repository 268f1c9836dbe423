"""The predictors away from torch and transformers, and the traced steps that an export runs them on."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from torch.export import Dim

from hf_ted.hub.saving import BUNDLED_CODE
from hf_ted.models.runner import Runner
from hf_ted.models.torch_runner import TorchRunner
from tests import tiny
from tests.models.test_signals import SETTINGS
from tests.models.test_standalone import assert_same

CONVERSATIONS = [tiny.conversation(turns, seed=turns) for turns in (1, 25, 3)]
CONVERSATIONS.append([("user", "hi. my box is late. awful"), ("user", ""), ("assistant", "okay. bye")])


class Step(torch.nn.Module):
    def __init__(self, model, method):
        super().__init__()
        self.model, self.method = model, method

    def forward(self, batch):
        return dict(TorchRunner(self.model, torch.device("cpu"), "float32").run(self.method, batch))


class Traced(Runner):
    """Traces each step on its first batch, with every size left open but the vectors' width."""

    def __init__(self, model):
        self.model, self.programs = model, {}

    def run(self, method, batch, cache=None):
        batch = {name: torch.as_tensor(array) for name, array in batch.items()}
        if method not in self.programs:
            shapes = {name: [Dim.DYNAMIC] * x.dim() for name, x in batch.items()}
            shapes.get("sentence_vectors", [None])[-1] = Dim.STATIC
            self.programs[method] = self.trace(Step(self.model, method).eval(), batch, shapes)
        return self.programs[method](batch)

    def trace(self, step, batch, shapes):
        if step.method != "score_sentences":
            return torch.export.export(step, (batch,), dynamic_shapes=[shapes]).module()
        # Only ONNX has a GRU of any length.
        session = pytest.importorskip("onnxruntime").InferenceSession
        names = list(step(batch))
        options = {"input_names": list(batch), "output_names": names, "optimize": False, "verbose": False}
        program = torch.onnx.export(step, (), kwargs={"batch": batch}, dynamic_shapes={"batch": shapes}, **options)
        run = session(program.model_proto.SerializeToString()).run
        return lambda batch: dict(
            zip(names, map(torch.tensor, run(names, {name: x.numpy() for name, x in batch.items()})), strict=True)
        )

    def computing(self):
        return torch.no_grad()

    def to_host(self, output):
        return output.numpy


@pytest.mark.parametrize(("family", "settings"), [("bert", SETTINGS), ("modernbert", {"encoding": "per_turn"})])
def test_a_traced_ted_answers_as_the_pipeline_does_at_other_sizes(encoders, family, settings, tmp_path):
    pipe = tiny.ted(encoders(family), **settings)
    pipe.predictor.save(tmp_path / "predictor.json")
    traced = pipe.predictor_class.load(tmp_path / "predictor.json", Traced(pipe.model))
    traced([tiny.conversation(4), tiny.conversation(3)])
    assert_same(pipe(CONVERSATIONS, top_k=None), traced(CONVERSATIONS, top_k=None))
    assert_same(pipe(CONVERSATIONS[1])[-1], traced.live(CONVERSATIONS[1][:-1]).add(CONVERSATIONS[1][-1]))


def test_a_traced_han_answers_as_the_pipeline_does_at_other_sizes(encoder, tmp_path):
    pipe = tiny.han(encoder, {"S": [1, 2, 3], "A": [0, 1]})
    pipe.predictor.save(tmp_path / "predictor.json")
    traced = pipe.predictor_class.load(tmp_path / "predictor.json", Traced(pipe.model))
    traced([tiny.conversation(7, seed=1), tiny.conversation(5)])
    assert_same(pipe(CONVERSATIONS, output_attentions=True), traced(CONVERSATIONS, output_attentions=True))


def test_the_predictors_import_neither_torch_nor_transformers(encoder, tmp_path):
    shutil.copytree(BUNDLED_CODE, tmp_path / "alone")
    pipe = tiny.ted(encoder, **SETTINGS)
    pipe.predictor.save(tmp_path / "ted.json")
    script = """
import json, pathlib, sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "hf_ted"]))
import alone.predictor_quality
from alone.predictor_emotion import EmotionPredictor
print(json.dumps(EmotionPredictor.load(pathlib.Path("ted.json"), None).prepare(json.loads(sys.argv[1])).rows))
"""
    command = [sys.executable, "-c", script, json.dumps(CONVERSATIONS)]
    rows = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert [row["input_ids"] for row in rows] == pipe.tokenizer.encode_conversations(CONVERSATIONS).input_ids


@torch.no_grad()
def test_slot_vectors_are_the_means_of_each_units_tokens(encoder):
    pipe = tiny.ted(encoder, **SETTINGS, turn_layers=0)
    predictor, pool = pipe.predictor, [[], *CONVERSATIONS]
    started = predictor.start(predictor.prepare(pool), slot_vectors=True)
    rows = pipe.tokenizer.encode_conversations(pool, return_tensors="pt")
    expected = pipe.model(**rows, output_turn_vectors=True).turn_vectors[rows.turn_index >= 0]
    vectors = started.read("slot_vectors")
    assert [len(own) for own in vectors] == [0, 1, 25, 3, 5]
    tiny.assert_close(torch.cat([torch.tensor(own) for own in vectors]), expected)


@torch.no_grad()
def test_han_takes_vectors_in_place_of_its_encoders(encoder):
    pipe = tiny.han(encoder)
    predictor, expected = pipe.predictor, pipe(CONVERSATIONS)
    prepared = predictor.prepare(CONVERSATIONS)
    vectors = [
        pipe.model.encode_sentences(torch.tensor(sum(rows, [])), torch.tensor([len(row) for row in rows])).numpy()
        for rows in prepared.rows
    ]
    pipe.model.encoder = None
    assert_same(expected, predictor.finish(predictor.start(prepared, vectors=vectors)))

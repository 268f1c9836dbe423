"""A model exported by hf_ted. `load()` gives its predictor, which is called as the pipeline is. See README.md."""

# In hf_ted this file is inference/export/runtime.py. An export has it as `__init__.py`, beside the files it imports.

import json
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from ...models.batching import Arrays
from ...models.errors import InputError, require_choice
from ...models.predictor_base import Predictor
from ...models.predictor_emotion import EmotionPredictor
from ...models.predictor_quality import QualityPredictor
from ...models.runner import Pass, Runner

__all__ = ["InputError", "load"]

FOLDER = Path(__file__).parent
PREDICTORS = {"conversation-emotion": EmotionPredictor, "dialogue-quality": QualityPredictor}


def load(task: str | None = None, *, threads: int | None = None) -> Predictor:
    """The predictor for "conversation-emotion" or "dialogue-quality", by default the first that was exported.

    Args:
        threads: For one call. By default one for each of the machine's cores, which is too many in a small container.
    """
    tasks = json.loads((FOLDER / "export.json").read_text(encoding="utf-8"))["tasks"]
    task = tasks[0] if task is None else task
    require_choice("task", task, tasks)
    return PREDICTORS[task].load(FOLDER / f"{task}.json", OnnxRunner(FOLDER, threads))


def open_session(path: Path, threads: int | None = None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.enable_mem_pattern = False  # it keeps a plan for every shape that it has seen
    # The fused operator takes three times as long as its parts.
    return onnxruntime.InferenceSession(
        path, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


class OnnxRunner(Runner[np.ndarray]):
    """Runs each pass in the graph of its name, which is opened when it is first needed."""

    max_padding = 16  # a pass costs less here than in torch, and padding is computed in full

    def __init__(self, folder: Path, threads: int | None) -> None:
        self.session = cache(lambda name: open_session(folder / f"{name}.onnx", threads))
        self.continues_rows = (folder / "continue_row.onnx").exists()

    def run(self, name: Pass, batch: Arrays, cache: dict[str, np.ndarray] | None = None) -> Arrays:
        session, inputs = self.session("continue_row" if cache else name), {**batch, **(cache or {})}
        arrays = session.run(None, {given.name: inputs[given.name] for given in session.get_inputs()})
        outputs = {output.name: array for output, array in zip(session.get_outputs(), arrays, strict=True)}
        if cache:
            cache.update({past: outputs[past.replace("past", "present")] for past in cache})
        return outputs

    def new_cache(self) -> dict[str, np.ndarray] | None:
        if not self.continues_rows:
            return None
        # The one size that is left open is the number of tokens so far.
        return {
            given.name: np.zeros([size if isinstance(size, int) else 0 for size in given.shape], np.float32)
            for given in self.session("continue_row").get_inputs()
            if given.name.startswith("past")
        }

"""From a pipeline to an ONNX graph for each pass of its runner, with every size left open."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx_ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn
from torch.export import Dim
from transformers import PreTrainedConfig

from ...models.batching import Arrays
from ...models.encoder_attention import ATTENTION
from ...models.encoder_routes import EncoderCache
from ...models.errors import InputError
from ...models.layout import Layout
from ...models.modeling_base import ConversationModel
from ...models.pipeline_base import ConversationPipeline
from ...models.runner import Pass
from ...models.torch_runner import TorchRunner
from ...models.units import Pool
from .editing import Editor

OPSET = 23  # the first with attention as one operator


class Graph(NamedTuple):
    step: str
    model: onnx_ir.Model
    example: Arrays


class Traced(nn.Module):
    """One pass of the pipeline's own runner. For a live chat, the cache comes in as `past_` and goes out as
    `present_`: each layer's keys and values, and the last layer's vectors."""

    def __init__(self, pipeline: ConversationPipeline, name: Pass) -> None:
        super().__init__()
        self.model, self.run = pipeline.model, partial(pipeline.runner.run, name)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        if "past_vectors" not in batch:
            return dict(self.run(batch))
        layers = range(self.model.config.text_config.num_hidden_layers)
        keys, values = ({layer: batch[f"past_{part}_{layer}"] for layer in layers} for part in ("keys", "values"))
        cache = EncoderCache(batch["past_vectors"].shape[1], keys, values, [batch["past_vectors"]])
        outputs = self.run({name: x for name, x in batch.items() if not name.startswith("past")}, cache)
        present = {f"present_{part}_{n}": getattr(cache, part)[n] for n in layers for part in ("keys", "values")}
        return {**outputs, **present, "present_vectors": cache.outputs[0]}


def trace(pipeline: ConversationPipeline, conversations: Pool) -> Iterator[Graph]:
    model = pipeline.model
    for step, example in _examples(pipeline, conversations).items():
        # All the sizes of an array of ids or of a mask, and the number of vectors.
        open_sizes = {name: [0] if x.dtype == np.float32 else [*range(x.ndim)] for name, x in example.items()}
        yield Graph(step, _to_onnx(Traced(pipeline, step), example, open_sizes), example)
        if step == "classify_rows" and _continues_rows(model):
            row, past = {name: x[:1] for name, x in example.items()}, _example_cache(model.config.text_config)
            open_sizes = {name: [1] for name in row} | {name: [x.ndim - 2] for name, x in past.items()}
            yield Graph("continue_row", _to_onnx(Traced(pipeline, step), row | past, open_sizes), row | past)


def _examples(pipeline: ConversationPipeline, conversations: Pool) -> dict[Pass, Arrays]:
    """For each pass, the largest batch that the predictor gives it. A size of 1 would be traced as a constant."""
    predictor, batches = pipeline.predictor, defaultdict(list)

    class Recorder(TorchRunner):
        batch_tokens = 4096

        def run(self, name: Pass, batch: Mapping[str, np.ndarray | Tensor], cache: object = None) -> Mapping:
            batches[name].append({field: np.asarray(x) for field, x in batch.items()})
            return super().run(name, batch)

    predictor.runner = Recorder(pipeline.model, pipeline.device, "float32")
    predictor(conversations)
    return {step: max(seen, key=lambda x: sum(map(np.size, x.values()))) for step, seen in batches.items()}


def _continues_rows(model: ConversationModel) -> bool:
    encoder = model.encoder.config
    has_local_layers = encoder.model_type == "modernbert"
    return Layout.of(model.config).grows and encoder._attn_implementation == ATTENTION and not has_local_layers


def _example_cache(text_config: PreTrainedConfig, tokens: int = 3) -> dict[str, np.ndarray]:
    heads, width = text_config.num_attention_heads, text_config.hidden_size
    names = [f"past_{part}_{layer}" for layer in range(text_config.num_hidden_layers) for part in ("keys", "values")]
    shapes = dict.fromkeys(names, (1, heads, tokens, width // heads)) | {"past_vectors": (1, tokens, width)}
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


def _to_onnx(step: Traced, example: Arrays, open_sizes: Mapping[str, Sequence[int]]) -> onnx_ir.Model:
    batch = {name: torch.tensor(x) for name, x in example.items()}
    shapes = {name: dict.fromkeys(axes, Dim.DYNAMIC) for name, axes in open_sizes.items()}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the torchvision operators that it lacks
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                step.eval(),
                kwargs={"batch": batch},
                dynamic_shapes={"batch": shapes},
                input_names=list(batch),
                output_names=list(step(batch)),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f"torch cannot turn this model, with its {step.model.config.text_config.model_type} encoder, into ONNX. "
            f"Run it with `hf_ted.load` or `hf-ted serve`. The cause: {str(error.__cause__ or error):.500}"
        ) from error
    _broadcast(program.model.graph)
    return ClearMetadataAndDocStringPass()(program.model).model  # they name this machine's files


def _broadcast(graph: onnx_ir.Graph) -> None:
    """Two operators of onnxruntime do not broadcast as torch does, so these inputs of theirs are expanded."""
    editor = Editor(graph, "broadcast")

    def expand(node: onnx_ir.Node, number: int, axis: int, rank: int) -> None:
        """Along `axis`, to the size that the node's first input has there."""
        if (given := node.inputs[number]) is not None and (given.shape is None or given.shape[axis] == 1):
            size = editor.add(node, "Shape", node.inputs[0], start=axis, end=axis + 1)
            shape = editor.add(node, "Concat", size, np.ones(rank - axis - 1, np.int64), axis=0)
            node.replace_input_with(number, editor.add(node, "Expand", given, shape))

    for node in list(graph):
        if node.op_type == "Attention" and len(node.inputs) > 3:
            expand(node, 3, axis=2, rank=4)  # the mask, over the queries
        elif node.op_type == "RotaryEmbedding":
            expand(node, 1, axis=0, rank=3)  # the cosines and sines, over the rows
            expand(node, 2, axis=0, rank=3)

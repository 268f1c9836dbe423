"""Recurrent networks and softmaxes over sequences of different lengths, with no padding."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from .devices import send
from .pipeline_quality import DialogueQualityPipeline  # noqa: F401  (saving copies only the files imported here)


class Sequences:
    """Sequences whose items lie end to end, `[items, width]`, so that padding cannot enter a GRU or a softmax.

    Args:
        mask: `[sequences, longest]`, true for as many places as each has items, of which it has at least one. It is
            on the host, so no shape has to be read back from a device.
    """

    def __init__(self, mask: Tensor, items: Tensor) -> None:
        self.steps, self.lengths = torch.arange(mask.shape[1]), mask.sum(1)
        self.starts = self.lengths.cumsum(0) - self.lengths
        opens = self.starts.new_zeros(items.shape[0]).scatter(0, self.starts, torch.ones_like(self.starts))
        self.owners = send(opens.cumsum(0) - 1, items.device)  # each item's sequence

    def sum(self, items: Tensor) -> Tensor:
        total = items.new_zeros(self.lengths.shape[0], items.shape[1])
        return total.scatter_add(0, self.owners.to(items.device)[:, None].expand_as(items), items)

    def softmax(self, scores: Tensor) -> Tensor:
        owners, lowest = self.owners.to(scores.device), scores.new_full(self.lengths.shape, -torch.inf)
        weights = (scores - lowest.scatter_reduce(0, owners, scores.detach(), "amax")[owners]).exp()
        return weights / self.sum(weights[:, None])[owners, 0]

    def run(self, network: nn.RNNBase, items: Tensor) -> Tensor:
        """Each item's state in a bidirectional network."""
        device, items = items.device.type, items.to(network.all_weights[0][0].dtype)
        # Under autocast cuDNN would run in float16, whatever was asked for, and a CPU may lack the kernel.
        casting = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
        with torch.autocast(device, enabled=False) if casting else nullcontext():
            if device == "mps" or torch.compiler.is_compiling():  # neither takes a PackedSequence well
                return self.run_padded(network, items)
            places = self.starts[:, None] + self.steps
            plan = pack_padded_sequence(places, self.lengths, batch_first=True, enforce_sorted=False)
            order, back = send(torch.stack([plan.data, plan.data.argsort()]), items.device)
            return network(PackedSequence(items[order], plan.batch_sizes))[0].data[back]

    def run_padded(self, network: nn.RNNBase, items: Tensor) -> Tensor:
        """The same, one direction at a time, so that the padding always comes after a sequence's items."""
        starts, lengths, steps = (send(plan, items.device) for plan in (self.starts, self.lengths, self.steps))
        steps, numbers = steps[:, None].minimum(lengths - 1), torch.arange(items.shape[0], device=items.device)
        for layer in range(network.num_layers):
            items = nn.functional.dropout(items, network.dropout, network.training) if layer else items
            directions = []
            for suffix, first, sign in (("", starts, 1), ("_reverse", starts + lengths - 1, -1)):
                states = _run_one_direction(network, f"l{layer}{suffix}", items[first + sign * steps])
                directions.append(states[sign * (numbers - first[self.owners]), self.owners])
            items = torch.cat(directions, -1)
        return items


def _run_one_direction(network: nn.RNNBase, suffix: str, inputs: Tensor) -> Tensor:
    """From `[steps, sequences, width]` to the states of the layer whose weights end in `suffix`."""
    is_gru, size = isinstance(network, nn.GRU), network.hidden_size
    weights = [getattr(network, f"{name}_{suffix}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
    if torch.compiler.is_exporting() and torch.onnx.is_in_onnx_export():
        # Tracing would fix the number of steps, so ONNX's own operator is named. It has its gates in another order.
        order = (1, 0, 2) if is_gru else (0, 3, 1, 2)
        weights = [torch.cat([weight.narrow(0, gate * size, size) for gate in order])[None] for weight in weights]
        return torch.onnx.ops.symbolic(
            "GRU" if is_gru else "LSTM",
            (inputs, weights[0], weights[1], torch.cat(weights[2:], 1)),
            {"hidden_size": size, **({"linear_before_reset": 1} if is_gru else {})},
            dtype=inputs.dtype,
            shape=(inputs.shape[0], 1, inputs.shape[1], size),
        )[:, 0]
    zeros = inputs.new_zeros(1, inputs.shape[1], size)
    options = (True, 1, 0.0, network.training, False, False)  # biases, layers, dropout, train, both ways, batch first
    if is_gru:
        return torch.gru(inputs, zeros, weights, *options)[0]
    return torch.lstm(inputs, [zeros, zeros], weights, *options)[0]

"""HAN's layers, and the baseline that it is compared with. Equation numbers are the paper's."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from .transfer import send

# These layers take sequences laid end to end, `[items, width]` with a length for each sequence, so that padding
# costs no memory and cannot enter a GRU or a softmax. The lengths are on the host, so no shape has to be read back
# from a device.


def owners_of(items: Tensor, lengths: Tensor) -> Tensor:
    """The number of the sequence that each item belongs to."""
    return send(torch.repeat_interleave(lengths), items.device)


def sum_sequences(items: Tensor, lengths: Tensor) -> Tensor:
    return items.new_zeros(len(lengths), *items.shape[1:]).index_add(0, owners_of(items, lengths), items)


def run_recurrent(network: nn.RNNBase, items: Tensor, lengths: Tensor) -> Tensor:
    """Each item's state, in the order of the items."""
    numbers = (lengths.cumsum(0) - lengths)[:, None] + torch.arange(int(lengths.max()))
    plan = pack_padded_sequence(numbers, lengths, batch_first=True, enforce_sorted=False)
    order, back = send(torch.stack([plan.data, plan.data.argsort()]), items.device)
    # Under autocast cuDNN would run in float16, whatever was asked for, and a CPU may lack the kernel.
    device = items.device.type
    with torch.autocast(device, enabled=False) if torch.amp.is_autocast_available(device) else nullcontext():
        packed = PackedSequence(items[order].to(network.all_weights[0][0].dtype), plan.batch_sizes)
        return network(packed)[0].data[back]


def encode_sender(turns: Tensor, is_customer: Tensor) -> Tensor:
    """Equation 7: `[0 | t]` for the customer and `[t | 0]` for the helpdesk."""
    customer = send(is_customer[:, None], turns.device)
    return torch.cat([turns * ~customer, turns * customer], dim=-1)


class AttentiveGru(nn.Module):
    """A bidirectional GRU (equation 5) and additive attention (equation 6): one vector for each sequence.

    `nn.GRU` applies the reset gate after its matrix, where equation 3 has it before.
    """

    def __init__(self, width: int, config: Any) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.gru = nn.GRU(width, config.recurrent_size, bidirectional=True)
        self.projection = nn.Linear(2 * config.recurrent_size, config.attention_size)
        self.context = nn.Linear(config.attention_size, 1, bias=False)  # u_w

    def forward(self, items: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        states = run_recurrent(self.gru, self.dropout(items), lengths)
        scores = self.context(self.projection(states).tanh())[:, 0].float()
        owners = owners_of(items, lengths)
        highest = scores.new_zeros(len(lengths)).scatter_reduce(0, owners, scores.detach(), "amax", include_self=False)
        weights = (scores - highest[owners]).exp()
        weights = weights / sum_sequences(weights, lengths)[owners]
        return sum_sequences(weights[:, None].to(states.dtype) * states, lengths), weights


class HierarchicalAttention(nn.Module):
    """Sentence vectors to turn vectors to a conversation vector, with both levels' attention weights."""

    def __init__(self, width: int, config: Any) -> None:
        super().__init__()
        self.sender_encoding = config.sender_encoding
        self.sentences = AttentiveGru(width, config)
        self.turns = AttentiveGru(2 * config.recurrent_size * (1 + config.sender_encoding), config)

    def forward(
        self, sentences: Tensor, turn_lengths: Tensor, is_customer: Tensor, turn_counts: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        turns, sentence_weights = self.sentences(sentences, turn_lengths)
        if self.sender_encoding:
            turns = encode_sender(turns, is_customer)
        conversations, turn_weights = self.turns(turns, turn_counts)
        return conversations, sentence_weights, turn_weights


class BagOfWordsLstm(nn.Module):
    """BL-lstm: word vectors summed over a turn, three bidirectional LSTM layers, and their states summed."""

    def __init__(self, width: int, config: Any) -> None:
        super().__init__()
        self.sender_encoding = config.sender_encoding
        self.lstm = nn.LSTM(
            width * (1 + config.sender_encoding), config.recurrent_size, 3, dropout=config.dropout, bidirectional=True
        )

    def forward(
        self, sentences: Tensor, turn_lengths: Tensor, is_customer: Tensor, turn_counts: Tensor
    ) -> tuple[Tensor, None, None]:
        turns = sum_sequences(sentences, turn_lengths)
        if self.sender_encoding:
            turns = encode_sender(turns, is_customer)
        return sum_sequences(run_recurrent(self.lstm, turns, turn_counts), turn_counts), None, None

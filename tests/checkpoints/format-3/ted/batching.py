"""Grouping rows of similar length, and padding them. Free of torch and transformers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .rows import ROW_PADDING, Fields

Arrays = Mapping[str, np.ndarray]


def length_groups(
    lengths: Sequence[int], max_tokens: int, max_padding: float = float("inf"), max_rows: int | None = None
) -> Iterator[list[int]]:
    """Indices of rows of similar length, longest first, in groups that stay within the limits once padded."""
    group: list[int] = []
    padding = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        width = lengths[group[0] if group else index]
        padding += width - lengths[index]
        if group and ((len(group) + 1) * width > max_tokens or padding > max_padding or len(group) == max_rows):
            yield group
            group, padding = [], 0
        group.append(index)
    if group:
        yield group


def padded_batches(
    rows: Sequence[Fields], padding_id: int, max_tokens: int, max_padding: float, max_rows: int | None = None
) -> Iterator[tuple[list[int], Arrays]]:
    """Batches of rows of similar length, each with the numbers of its rows."""
    for group in length_groups([len(row["input_ids"]) for row in rows], max_tokens, max_padding, max_rows):
        columns = {name: [rows[number][name] for number in group] for name in rows[0]}
        yield group, pad_columns(columns, {"input_ids": padding_id, **ROW_PADDING})


def pad_columns(columns: Mapping[str, Sequence[Any]], padding: Mapping[str, float]) -> dict[str, np.ndarray]:
    """An array for each column. Those in `padding` are ragged, and are filled on the right to their own longest."""
    arrays = {}
    for name, rows in columns.items():
        if name not in padding:
            arrays[name] = np.asarray(rows)
            continue
        # An entry is an id, or where the padding is a float a list of probabilities.
        entry = np.dtype((np.float32, np.shape(rows[0][0])) if isinstance(padding[name], float) else np.int64)
        arrays[name] = np.full((len(rows), max(map(len, rows), default=0)), padding[name], entry)
        for target, row in zip(arrays[name], rows, strict=True):
            target[: len(row)] = row
    return arrays

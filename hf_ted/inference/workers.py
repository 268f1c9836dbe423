"""Predicting in the processes that torchrun or `accelerate launch` starts.

The first process hands out conversations, predicts its own share, and alone keeps the results and writes. So a run
resumes with any number of processes.
"""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ..models.errors import InputError
from ..models.pools import pools_of
from ..models.runner import Runner
from ..models.units import Pool
from ..utils.notices import logger
from .resume import Answer, Item, Predict

PATIENCE = timedelta(days=7)  # the others wait while the first reads a large file. A process that dies is seen at once

_group: Any = None  # `torch.distributed`, while a command has joined. A program's own process group is left alone


@contextmanager
def joined_workers(source: str, device: str | None) -> Iterator[str | None]:
    """Join the launcher's other processes, if there are any, and yield the device that this one is to use."""
    global _group
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if source == "-" or Path(source).is_fifo():
        raise InputError("Several processes cannot share standard input or a pipe. Give a file.")
    from torch import distributed  # a run of one process reads its input before it waits for torch

    # Only text and results travel, so the CPU's backend serves every kind of device.
    distributed.init_process_group("gloo", timeout=PATIENCE)
    if distributed.get_rank():
        logger.setLevel(logging.ERROR)
    _group = distributed
    try:
        yield own_device(device)
    finally:
        _group = None
        distributed.destroy_process_group()


def own_device(asked: str | None) -> str:
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None or asked == "cpu":
        return asked or "cpu"
    return f"{accelerator.type}:{int(os.environ.get('LOCAL_RANK', 0)) % torch.accelerator.device_count()}"


@contextmanager
def shared_out(predict: Predict[Item, Answer]) -> Iterator[Predict[Item, Answer]]:
    """`predict`, spread over the joined processes. All but the first work here until it is done, and then exit."""
    if _group is None:
        yield predict
    elif _group.get_rank() == 0:
        yield partial(_hand_out, predict)
        _scatter([None] * _group.get_world_size())
    else:
        while (pool := _scatter(None)) is not None:
            _predict_and_gather(predict, pool)
        raise SystemExit(0)


def _hand_out(predict: Predict[Item, Answer], conversations: Iterable[Item]) -> Iterator[Answer]:
    # These are the pools that one process would form, so each conversation is computed in the same batch.
    pools, processes = pools_of(iter(conversations), True, Runner()), _group.get_world_size()
    while shares := list(islice(pools, processes)):
        for results in _predict_and_gather(predict, _scatter(shares + [[]] * (processes - len(shares)))):
            if isinstance(results, InputError):
                raise results
            yield from results


def _scatter(shares: Sequence[Pool | None] | None) -> Any:
    own: list[Any] = [None]
    with _naming_lost_process():
        _group.scatter_object_list(own, shares)
    return own[0]


def _predict_and_gather(predict: Predict[Item, Answer], pool: list[Item]) -> list[list[Answer] | InputError]:
    results: list[Answer] | InputError
    try:
        results = list(predict(pool)) if pool else []
    except InputError as error:
        results = error
    gathered: list[list[Answer] | InputError] = [[]] * _group.get_world_size()
    with _naming_lost_process():
        _group.gather_object(results, None if _group.get_rank() else gathered)
    return gathered


@contextmanager
def _naming_lost_process() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError("Another process of this run has stopped. Run the command again to resume.") from error

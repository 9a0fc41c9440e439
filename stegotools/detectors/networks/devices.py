"""Where a network runs, in which precision, and with which other processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from ...errors import UsageError


def choose_device(name: str | None = None) -> torch.device:
    """Return the device "cpu" or "cuda"; by default, CUDA when present."""
    if name == "cpu" or (name is None and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UsageError("PyTorch finds no CUDA device")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cuda", torch.cuda.current_device())


def mixed_precision(device: torch.device) -> torch.autocast:
    """Return float16 on CUDA, where bfloat16 is no faster and blurs a change of one grey level."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.float16, cache_enabled=False)
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other processes, if torchrun started this one."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank_and_size() -> tuple[int, int]:
    """Return this process's number, and how many train together."""
    if distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def agreed(value: float, device: torch.device) -> float:
    """Return the first process's value, so that all take the same decisions."""
    if not distributed.is_initialized():
        return value
    shared = torch.tensor(value, dtype=torch.float64, device=device)
    distributed.broadcast(shared, 0)
    return shared.item()

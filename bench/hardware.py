"""What the benchmark runs on."""

import contextlib
import importlib.metadata
import math
import os
from pathlib import Path

import torch

from bench import processor
from bench.pith_process import Json


def usable_cores() -> int:
    """By pith-server's rule, so that both sides get the same number of threads."""
    cores: int = min(torch.get_num_threads(), len(os.sched_getaffinity(0)))
    # The file reads "max 100000" when there is no quota.
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def describe(device: str) -> Json:
    versions = {}
    for package in ("torch", "transformers", "onnxruntime"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return {
        "cpu": processor.name(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "gpu": None if device == "cpu" else torch.cuda.get_device_name(device),
        "load_average": os.getloadavg()[0],
        "versions": versions,
    }

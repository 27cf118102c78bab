"""Writes the seeds of safetensors_fuzzer into the folder given."""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save

FIRST = save({"w": np.ones((2, 3), np.float32), "é": np.ones((), np.float16)}, {"format": "pt"})
SECOND = save({"ids": np.arange(2), "empty": np.ones((0, 3), np.float32)})
INDEX = {
    "metadata": {"total_size": 42},
    "weight_map": {"w": "a.safetensors", "ids": "b.safetensors"},
}


def without_length(file):
    end = 8 + int.from_bytes(file[:8], "little")
    return file[8:end] + b"\n" + file[end:]


SEEDS = {
    "whole": FIRST,
    "first": without_length(FIRST),
    "second": without_length(SECOND),
    "shards": b"\n--\n".join([json.dumps(INDEX).encode(), *map(without_length, (FIRST, SECOND))]),
}
for name, seed in SEEDS.items():
    Path(sys.argv[1], name).write_bytes(seed)

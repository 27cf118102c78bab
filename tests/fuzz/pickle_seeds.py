"""Writes the seeds of pickle_fuzzer into the folder given."""

import collections
import itertools
import sys
from pathlib import Path

import torch

matrix = torch.arange(12.0).reshape(3, 4)
with_metadata = collections.OrderedDict(a=torch.ones(2, dtype=torch.bfloat16), step=3)
with_metadata._metadata = {"": {"version": 1}}
STATES = {
    "plain": with_metadata,
    "views": {"t": matrix.T, "row": matrix[1], "wide": matrix[:1, ::2].expand(2, 2)},
    "parameter": {"p": torch.nn.Parameter(torch.ones(())), "none": torch.ones(0, 2), "l": [1.5]},
}

# Without checksums, a mutation inside an archive reaches the pickle's reader.
for (name, state), (zipped, checksums), protocol in itertools.product(
    STATES.items(), [(True, True), (True, False), (False, False)], [2, 4]
):
    torch.serialization.set_crc32_options(checksums)
    with Path(sys.argv[1], f"{name}-{zipped}-{checksums}-{protocol}").open("wb") as file:
        torch.save(state, file, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)

"""The reader against files that the safetensors package writes."""

import numpy as np
from safetensors.numpy import save_file

from tests.core.checkpoint.tool import run_tool

DTYPES = {
    "BOOL": np.bool_,
    "U8": np.uint8,
    "I8": np.int8,
    "U16": np.uint16,
    "I16": np.int16,
    "F16": np.float16,
    "U32": np.uint32,
    "I32": np.int32,
    "F32": np.float32,
    "U64": np.uint64,
    "I64": np.int64,
    "F64": np.float64,
    "C64": np.complex64,
}


def test_reads_what_the_reference_writer_wrote(tmp_path):
    random = np.random.default_rng(0)
    tensors = {
        f'{dtype} "é" {shape}': (dtype, np.asarray(random.uniform(0, 100, shape), DTYPES[dtype]))
        for dtype in DTYPES
        for shape in [(), (0,), (3, 0), (7,), (2, 3, 5)]
    }
    tensors["not finite"] = ("F32", np.array([np.nan, np.inf], np.float32))
    path = tmp_path / "model.safetensors"
    save_file({name: array for name, (_, array) in tensors.items()}, path, {"note": "a\n\\ 🦊"})

    assert sorted(run_tool("tensors", tmp_path).all("tensor")) == sorted(
        [name, dtype, ",".join(map(str, array.shape)), array.tobytes().hex()]
        for name, (dtype, array) in tensors.items()
    )

"""The device's rate at large matrix products, in each library at hand."""

import math
import time
from collections.abc import Callable
from typing import Any

import torch

from bench import engines
from bench.pith_process import Json
from bench.profiles import Profile

Product = Callable[[], object]

# A GPU's products are timed in runs, which hides the cost of starting and awaiting each.
GPU_RUN = 20


def _torch_mm(rows: Any, weights: Any) -> Product:
    result = rows.new_empty(len(rows), len(weights))
    return lambda: torch.mm(rows, weights.T, out=result)


def _onednn(rows: Any, weights: Any) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weights, len(rows))
    return lambda: torch.ops.mkldnn._linear_pointwise(rows, packed, None, "none", [], "")


def _onnx_runtime(rows: Any, weights: Any) -> Product:
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMul", ["rows", "weights"], ["result"])],
        "product",
        [helper.make_tensor_value_info("rows", TensorProto.FLOAT, list(rows.shape))],
        [helper.make_tensor_value_info("result", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights.T.contiguous().numpy(), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    session = engines.onnx_session(model.SerializeToString())
    return lambda: session.run(None, {"rows": rows.numpy()})


def _best_seconds(product: Product, gpu: bool, seconds: float) -> float:
    repeats = GPU_RUN if gpu else 1

    def run() -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            product()
        if gpu:
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / repeats

    run()
    end = time.perf_counter() + seconds
    best = run()
    while time.perf_counter() < end:
        best = min(best, run())
    return best


def measure(profile: Profile, device: str) -> list[Json]:
    """In the precision that Pith serves in: float16 on a GPU and float32 on the CPU."""
    gpu = device != "cpu"
    libraries = {"torch.mm": _torch_mm}
    if not gpu and torch.backends.mkldnn.is_available():
        libraries["oneDNN, packed weights"] = _onednn
    if not gpu and engines.has_onnx():
        libraries["ONNX Runtime"] = _onnx_runtime

    kind = {"device": device, "dtype": torch.float16 if gpu else torch.float32}
    rates = []
    for shape in profile.matrix_shapes:
        rows = torch.randn(shape[0], shape[1], **kind)
        weights = 0.02 * torch.randn(shape[2], shape[1], **kind)
        for library, prepare in libraries.items():
            seconds = _best_seconds(prepare(rows, weights), gpu, profile.matrix_seconds)
            rate = 2 * math.prod(shape) / seconds
            rates.append({"library": library, "shape": list(shape), "flops": rate})
    return rates

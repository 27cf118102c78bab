"""The libraries that the baselines run a model with, behind one signature."""

import hashlib
import importlib.util
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

Rows = NDArray[np.int64]
# From one row of token ids and many rows of attention masks to a row of logits for each.
Engine = Callable[[Rows, Rows], NDArray[np.float32]]


def has_onnx() -> bool:
    return all(importlib.util.find_spec(name) for name in ("onnx", "onnxruntime"))


def _load(source: str, dtype: str, attention: str) -> Any:
    return transformers.AutoModelForSequenceClassification.from_pretrained(
        source, dtype=getattr(torch, dtype), attn_implementation=attention
    ).eval()


def _torch_engine(model: Any, device: str, without_gradients: Callable[[], Any]) -> Engine:
    model.to(device)

    def run(ids: Rows, masks: Rows) -> NDArray[np.float32]:
        with without_gradients():
            logits = model(
                input_ids=torch.from_numpy(ids).to(device).expand(len(masks), -1),
                attention_mask=torch.from_numpy(masks).to(device),
            ).logits
            return np.asarray(logits.float().cpu().numpy())

    return run


def plain(source: str, device: str) -> Engine:
    return _torch_engine(_load(source, "float32", "eager"), device, torch.no_grad)


def tuned(source: str, device: str, dtype: str) -> Engine:
    return _torch_engine(_load(source, dtype, "sdpa"), device, torch.inference_mode)


def onnx_session(model: str | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Otherwise its idle threads spin on, and slow whatever is measured next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _export(model: Any, path: Path) -> None:
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model

    names = ["input_ids", "attention_mask"]
    example = torch.full((2, 8), 5), torch.tril(torch.ones(2, 8, dtype=torch.int64), 4)
    partial = path.with_suffix(".partial")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            example,
            partial,
            input_names=names,
            output_names=["logits"],
            dynamic_axes={name: {0: "rows", 1: "tokens"} for name in names},
            opset_version=17,
            dynamo=False,
        )
    options = FusionOptions("bert")
    # By default a mask is reduced to its sum, as if it only ever hid padding.
    options.use_raw_attention_mask(True)
    heads, width = model.config.num_attention_heads, model.config.hidden_size
    optimized = optimize_model(str(partial), "bert", heads, width, optimization_options=options)
    optimized.save_model_to_file(str(partial))
    partial.rename(path)


def _quantize(exact: Path, path: Path) -> None:
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic

    partial = path.with_suffix(".partial")
    quantize_dynamic(
        exact,
        partial,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        reduce_range=True,  # Or its sums saturate without VNNI.
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )
    partial.rename(path)


def onnx(source: str, cache: Path, int8: bool = False) -> Engine:
    """On the CPU, after ONNX Runtime's optimiser for transformers and any dynamic quantisation."""
    import onnxruntime

    model = _load(source, "float32", "eager")  # The optimiser cannot fuse an export of SDPA.
    key = hashlib.sha256(Path(__file__).read_bytes())
    key.update(f"{torch.__version__} {transformers.__version__} {onnxruntime.__version__}".encode())
    for weights in model.parameters():
        key.update(weights.detach().numpy())
    path = cache / f"{key.hexdigest()[:16]}.onnx"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        _export(model, path)
    if int8:
        exact, path = path, path.with_suffix(".int8.onnx")
        if not path.exists():
            _quantize(exact, path)
    session = onnx_session(str(path))

    def run(ids: Rows, masks: Rows) -> NDArray[np.float32]:
        inputs = {"input_ids": np.tile(ids, (len(masks), 1)), "attention_mask": masks}
        return np.asarray(session.run(["logits"], inputs)[0])

    return run

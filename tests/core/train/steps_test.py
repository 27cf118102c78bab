"""Gradients and optimiser steps equal PyTorch's, with dropout off."""

import json
import random
import subprocess

import pytest
import safetensors.torch
import torch
import torch.nn.functional as F

from tests.support.checkpoints import (
    DECODERS,
    REPLACES,
    Reference,
    reference_optimizer,
    write_checkpoint,
)
from tests.support.paths import BUILD

TEXTS = [
    ("A chef is slicing onions.", "Someone is cooking."),
    ("Cold soup", ""),
    ("The plot is thin, but its two leads are unputdownably charming.", ""),
    ("It rains", "The street is wet and the drains are full."),
]
HEADS = ["softmax", "sigmoid", "regression"]
CLASS_WEIGHTS = [1.0, 2.5, 0.4]
RATES = [5e-4, 1e-3, 7e-4]
WEIGHT_DECAY = 0.3
MAX_NORM = 1.0
# The modules that Pith holds as one, under the first's name.
STACKED = {
    ".query": (".key", ".value"),
    "q_lin": ("k_lin", "v_lin"),
    "q_proj": ("k_proj", "v_proj"),
    "gate_proj": ("up_proj",),
}


def make_rows(reference, generator, head):
    """Each text whole and with tokens removed, under the same labels."""
    rows = []
    for text, pair in TEXTS:
        inputs = reference.encode(text, pair)
        ids = inputs["input_ids"][0].tolist()
        type_ids = inputs.get("token_type_ids", torch.zeros(1, len(ids), dtype=int))[0].tolist()
        count = generator.randint(0, 2) if head == "sigmoid" else int(head == "softmax")
        labels = sorted(generator.sample(range(3), count))
        score = generator.uniform(-2, 5) if head == "regression" else 0
        masked = [int(s is None or generator.random() < 0.4) for s in inputs.sequence_ids()]
        masked[-1] = 1  # A decoder's head reads it.
        for keep in ([1] * len(ids), masked):
            row = {"ids": ids, "type_ids": type_ids, "keep": keep, "labels": labels, "score": score}
            rows.append(row | {"text": text, "pair": pair})
    return rows


def reference_loss(reference, rows, replace, head):
    """The mean loss, and the number that its sum is divided by."""
    logits = torch.stack(
        [
            reference.run(
                row["text"], row["pair"], [i for i, k in enumerate(row["keep"]) if not k], replace
            )
            for row in rows
        ]
    )
    if head == "regression":
        return F.mse_loss(logits[:, 0], torch.tensor([row["score"] for row in rows])), len(rows)
    weights = torch.tensor(CLASS_WEIGHTS)
    if head == "sigmoid":
        gold = torch.tensor([[float(i in row["labels"]) for i in range(3)] for row in rows])
        return F.binary_cross_entropy_with_logits(logits, gold, pos_weight=weights), gold.numel()
    gold = torch.tensor([row["labels"][0] for row in rows])
    return F.cross_entropy(logits, gold, weight=weights), weights[gold].sum().item()


@pytest.mark.parametrize(
    ("family", "replace", "head", "settings"),
    [
        *(("bert", replace, "softmax", {}) for replace in REPLACES),
        ("roberta", "REPLACE_ATTENTION_MASK", "softmax", {}),
        ("distilbert", "REPLACE_ATTENTION_MASK", "sigmoid", {}),
        ("roberta", "REPLACE_SLICE_OUT", "regression", {}),
        ("electra", "REPLACE_ATTENTION_MASK", "softmax", {}),
        ("deberta-v2", "REPLACE_SLICE_OUT", "softmax", {}),
        (
            "deberta-v2",
            "REPLACE_ATTENTION_MASK",
            "softmax",
            {"share_att_key": False, "conv_kernel_size": 3},
        ),
        ("modernbert", "REPLACE_SLICE_OUT", "softmax", {}),
        ("modernbert", "REPLACE_ATTENTION_MASK", "softmax", {"classifier_pooling": "mean"}),
        ("llama", "REPLACE_ZERO_VECTOR", "regression", {}),
        ("qwen2", "REPLACE_SLICE_OUT", "sigmoid", {}),
        ("qwen3", "REPLACE_ATTENTION_MASK", "softmax", {}),
    ],
)
def test_gradients_and_three_steps_match_pytorch(tmp_path, family, replace, head, settings):
    outputs = 1 if head == "regression" else 3
    base = write_checkpoint(tmp_path / "base", family, num_labels=outputs, **settings)
    reference = Reference(base)
    model = reference.model
    before = {name: value.clone() for name, value in model.state_dict().items()}
    optimizer = reference_optimizer(model, WEIGHT_DECAY)
    generator = random.Random(0)
    steps, gradients = [], []
    for rate in RATES:
        rows = make_rows(reference, generator, head)
        loss, divisor = reference_loss(reference, rows, replace, head)
        optimizer.zero_grad()
        loss.backward()
        assert torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_NORM) > MAX_NORM
        gradients.append({name: value.grad.clone() for name, value in model.named_parameters()})
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
        steps.append({"rows": rows, "divisor": divisor, "learning_rate": rate})

    plan = {
        "base": str(base),
        "output": str(tmp_path),
        "steps": steps,
        "class_weights": CLASS_WEIGHTS[:outputs],
        "head": HEADS.index(head),
        "weight_decay": WEIGHT_DECAY,
        "max_gradient_norm": MAX_NORM,
        "replace": REPLACES.index(replace),
        "mask_id": reference.tokenizer.mask_token_id or 0,
        "causal": family in DECODERS,
    }
    program = BUILD / "tests" / "bin" / "train_steps"
    subprocess.run([program], input=json.dumps(plan), text=True, check=True)

    # After one step, the first moment is a tenth of the clipped gradient.
    state = safetensors.torch.load_file(tmp_path / "state-1")
    means = {name[5:]: value for name, value in state.items() if name.startswith("mean/")}
    for name, mean in means.items():
        parts = [name]
        for first, others in STACKED.items():
            parts += [name.replace(first, other) for other in others if first in name]
        expected = torch.cat([gradients[0][part] for part in parts])
        torch.testing.assert_close(10 * mean, expected, atol=1e-6, rtol=1e-4, msg=name)
    assert sum(mean.numel() for mean in means.values()) == model.num_parameters()

    # Adam divides a gradient by its own size, so where it is zero but for rounding (a key's bias
    # has no effect on attention, nor almost any in slow rotations), the step is rounding error too,
    # in PyTorch as well.
    trained = safetensors.torch.load_file(tmp_path / "model.safetensors")
    for name, expected in model.named_parameters():
        sizes = torch.stack([step[name].abs() for step in gradients])
        defined = ((sizes == 0) | (sizes > 1e-6)).all(0)
        if name.endswith(("key.bias", "k_lin.bias", "pos_key_proj.bias", "k_proj.bias")):
            continue
        assert defined.float().mean() > 0.9, name
        assert not torch.equal(expected, before[name]), name
        torch.testing.assert_close(trained[name][defined], expected[defined], atol=1e-5, rtol=0)

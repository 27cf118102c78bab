"""Decoders and tasks under --device cuda, over the stand-in runtime, which computes no number."""

import pytest

from tests.support import training
from tests.support.api import explain_pb2
from tests.support.checkpoints import DECODERS
from tests.support.prompted import CAUSAL, task
from tests.support.server import refusal
from tests.support.small_models import edit_json, load, write_small
from tests.support.stand_in import cost, cuda_server, needs_stand_in

pytestmark = needs_stand_in

TEXT = "the film was dull, but the cafe was lovely."
PROMPT = task("<|im_start|>Was it good? {text}<|im_end|> It was", " good", " not so good")
SUBJECTS = [
    *({"model": family} for family in DECODERS),
    *({"model": f"{family}-lm", "task": PROMPT} for family in DECODERS),
    {"model": "qwen3-lm", "task": task("{text} So", " good film"), "threshold": 0.5},
    {"model": "nli", "task": task("It was {label}.", "good", "a cafe", "dull")},
]
# It needs a mask token.
METHODS = [name for name in explain_pb2.Method.keys()[1:] if name != "METHOD_INTEGRATED_GRADIENTS"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("decoders")
    for family in DECODERS:
        write_small(root / family, family)
        write_small(root / f"{family}-lm", family, kind=CAUSAL)
    write_small(root / "nli", "bert", id2label={0: "contradiction", 1: "entailment"})
    return {folder.name: folder for folder in root.iterdir()}


@pytest.fixture(scope="module")
def served(models, tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    flags = ["--state_dir", state, "--model_root", state.parent]
    with cuda_server(models, *flags) as server:
        yield server


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_with_one_wait_a_batch(served, method):
    for subject in SUBJECTS:

        def explain(subject=subject):
            fields = {"method": method, "counts": [1], "budget_per_metric": 50, "seed": 0}
            assert served.explain("the film was dull.", **fields, **subject).explanations

        counts = cost(served, explain)
        assert counts["launches"] > 0
        assert counts["waits"] == counts["batches"], subject


@pytest.mark.parametrize(("precision", "capability"), [("auto", 90), ("auto", 75), ("float32", 90)])
def test_why_runs_with_one_wait_a_round(models, precision, capability):
    with cuda_server(models, "--precision", precision, compute_capability=capability) as server:
        for subject in SUBJECTS:
            counts = cost(server, lambda subject=subject: server.why(TEXT, **subject))
            assert counts["waits"] == server.why(TEXT, **subject).usage.rounds, subject


def test_a_model_too_large_for_the_card_is_refused_from_its_config(served, tmp_path):
    sizes = {"hidden_size": 2**14, "intermediate_size": 2**16, "num_hidden_layers": 100}
    edit_json(write_small(tmp_path, "llama") / "config.json", **sizes)
    error = refusal(load, served, tmp_path)
    assert (error.reason, "larger card" in error.message) == ("OUT_OF_MEMORY", True)


def test_a_prefix_is_freed_with_its_call(served):
    def ask(times):
        form = task("the" + " film" * 900 + " {text} It was", " good", " bad")
        for _ in range(times):
            assert served.why(TEXT, model="qwen2-lm", task=form).usage.skipped_tokens > 900
        return served.gpu.device_bytes

    # Each prefix is a few hundred kilobytes, and LibTorch takes 2 MiB from the driver at a time.
    assert ask(10) + (4 << 20) >= ask(60)


@pytest.mark.parametrize("family", DECODERS)
def test_a_language_model_trains_into_a_classifier(served, family):
    fields = {"train_examples": training.reviews(20), "epochs": 1}
    served.train(**training.request(f"{family}-lm", "tuned", **fields))
    assert served.explain(TEXT, model="tuned", budget_per_metric=8).explanations

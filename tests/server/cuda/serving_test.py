"""Every family, method and Replace function under --device cuda, over the stand-in runtime.

Its kernels compute nothing, so these tests hold the calls that Pith makes, and no number.
"""

import concurrent.futures

import pytest

from tests.support import training
from tests.support.api import common_pb2, explain_pb2
from tests.support.checkpoints import REPLACES
from tests.support.stand_in import BOTH_OPTIONS, cost, cuda_server, needs_stand_in

pytestmark = needs_stand_in

SENTENCE = (
    "The plot is thin, but the two leads are so good that I left the house with a smile on my face."
)
METHODS = explain_pb2.Method.keys()[1:]
BOTH_METRICS = ["METRIC_SUFFICIENCY", "METRIC_COMPREHENSIVENESS"]


def default_costs(server, families):
    return {
        name: cost(server, lambda name=name: server.explain(SENTENCE, model=name, seed=0))
        for name in families
    }


@pytest.fixture(scope="module")
def default(families, language_models):
    with cuda_server(families, *language_models) as server:
        yield server


def test_the_command_explains_a_sentence(default):
    assert "Sufficiency" in default.pith("explain", "--model", "bert", SENTENCE).stdout
    assert "Running on cuda:0" in default.log()
    assert default.metric("pith_device_memory_bytes", device="cuda:0") == default.gpu.device_bytes


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_every_family_with_one_wait_a_batch(default, families, method):
    for name in families:

        def explain(name=name):
            fields = {"method": method, "metrics": BOTH_METRICS, "budget_per_metric": 80}
            assert default.explain("The soup was cold.", model=name, **fields).explanations

        counts = cost(default, explain)
        assert counts["launches"] > 0
        assert counts["waits"] == counts["batches"], name


@pytest.mark.parametrize("replace", common_pb2.Replace.keys()[1:])
def test_every_replace_function_runs_on_every_family(default, families, replace):
    for name in families:

        def explain(name=name):
            fields = {"replace": replace, "counts": [1], "budget_per_metric": 4, "seed": 0}
            if replace == "REPLACE_MARGINALIZE":
                fields["marginalize"] = {"completions": 2}
            assert default.explain("Cold soup.", model=name, **fields).explanations

        counts = cost(default, explain)
        assert counts["waits"] == counts["uploads"] == counts["batches"] > 0, name


def test_why_runs_on_every_family_with_one_wait_a_round(default, families):
    for name in families:
        counts = cost(default, lambda name=name: default.why(SENTENCE, model=name))
        reply = default.why(SENTENCE, model=name)
        assert counts["waits"] == counts["batches"] == reply.usage.rounds, name
        assert (reply.usage.backward_passes, reply.settings.draft) == (1, False)


def test_no_family_launches_more_than_two_and_a_half_times_what_bert_does(default, families):
    costs = default_costs(default, families)
    for name, counts in costs.items():
        assert counts["waits"] == counts["uploads"] == counts["batches"] >= 20, name
        assert counts["launches"] <= 2.5 * costs["bert"]["launches"], name
    assert costs["bert"]["launches"] <= 80 * costs["bert"]["batches"]


def test_launches_do_not_depend_on_how_many_lengths_a_batch_has(default, families):
    def launches(name, sizes):
        sets = [{"importances": range(24), "count": size} for size in sizes]
        fields = {"model": name, "metrics": ["METRIC_SUFFICIENCY"]}
        return cost(default, lambda: default.score("word " * 24, sets, **fields))["launches"]

    for name in families:
        assert launches(name, [1, 2]) == launches(name, range(1, 20)), name


def test_long_inputs_and_concurrent_calls_run(default, families):
    texts = [
        {"text": SENTENCE, "text_pair": "Yes"},
        "word " * 200,
        {"text": "word " * 900, "overflow": "OVERFLOW_WINDOWS"},
    ]
    calls = [
        default.start_explain(text, model=name, budget_per_metric=40)
        for name in families
        for text in texts
    ]
    assert all(call.result().explanations for call in calls)


def test_with_graphs_a_default_request_launches_no_kernel_in_any_family(families):
    with cuda_server(families, "--cuda_graphs", "true") as server:
        for name, counts in default_costs(server, families).items():
            assert counts["launches"] == 0, name
            assert counts["graph_replays"] == counts["waits"] == counts["batches"] >= 20, name


def test_fused_kernels_take_the_place_of_launches(default, families):
    bert = {"bert": families["bert"]}
    with cuda_server(bert, "--fused_kernels", "true") as server:
        fused = default_costs(server, bert)["bert"]
    assert fused["own_launches"] == 4 * 6 * fused["batches"]
    assert fused["launches"] < default_costs(default, bert)["bert"]["launches"]


@pytest.mark.parametrize(
    ("flags", "capability", "described"),
    [
        (["--precision", "float32"], 90, "float32, CUDA graphs"),
        ([], 75, "float16, CUDA graphs"),
    ],
)
def test_without_flash_attention_every_family_still_has_graphs(
    families, flags, capability, described
):
    flags = [*flags, "--cuda_graphs", "true", "--streams", "1"]
    with cuda_server(families, *flags, compute_capability=capability) as server:
        assert server.log().count(described) == len(families)
        for name in families:
            for text in (SENTENCE, "word " * 400):
                counts = cost(server, lambda name=name, text=text: server.predict(text, model=name))
                assert counts["waits"] == 1


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_every_family_trains_while_calls_are_answered(families, tmp_path, precision):
    flags = ["--state_dir", tmp_path, "--precision", precision]
    with (
        cuda_server(families, *flags) as server,
        concurrent.futures.ThreadPoolExecutor() as threads,
    ):
        for index, name in enumerate(families):
            fields = {
                "train_examples": training.reviews(20),
                "epochs": 1,
                "recipe": "RECIPE_COUNTERFACTUAL" if index % 5 else "RECIPE_STANDARD",
                "replace": REPLACES[index % len(REPLACES)],
            }
            call = threads.submit(server.explain, SENTENCE, model=name, budget_per_metric=100)
            server.train(**training.request(name, "tuned", **fields))
            assert call.result().explanations
            assert server.explain(SENTENCE, model="tuned", budget_per_metric=8).explanations


def test_the_second_card_is_used_without_touching_the_first(families, tmp_path):
    flags = ["--state_dir", tmp_path, *BOTH_OPTIONS]
    with cuda_server({"bert": families["bert"]}, *flags, device="cuda:1") as server:
        server.train(**training.request("bert", "tuned", epochs=1))
        for method in ("METHOD_PARALLEL_LOCAL_SEARCH", "METHOD_VANILLA_GRADIENT"):
            assert server.explain(SENTENCE, model="tuned", method=method).explanations
        server.pith("models", "unload", "tuned")
        assert server.metric("pith_device_memory_bytes", device="cuda:1") > 0
    assert server.gpu.contexts == 0b10

"""`pith evaluate robustness`: its masks, statistics and errors."""

import numpy as np
import pytest

from tests.client.command.experiment import (
    GROUPS,
    REPLICATES,
    check_interval,
    check_test,
    having,
    the,
)
from tests.client.command.fake_server import refuse
from tests.client.command.support import REFUSED, Code
from tests.client.command.toy_server import reviews
from tests.support.api import common_pb2, explain_pb2

REMOVED = [0.2, 0.5, 0.8]


@pytest.fixture
def server(toy):
    return toy


def function_of(request):
    return common_pb2.Replace.Name(request.replace).removeprefix("REPLACE_").lower()


def scored(server):
    """The Score calls, less those that only ask for the language model."""
    return [call for call in server.calls("Score") if len(call.explanations) > 1]


def masks_of(call):
    return [tuple(candidate.importances) for candidate in call.explanations]


def test_changes_in_accuracy_match_numpy(server, experiment):
    records = reviews(30)
    experiment.write(*records)
    flags = ["--replace", "slice_out,zero_vector,marginalize", "--marginalize_limit", "20"]
    # An even number of masks makes ties.
    experiment.run("robustness", *GROUPS, *flags, "--masks", "4", "--replicates", str(REPLICATES))
    results = experiment.results()
    replies = {(r.input.text, r.model, function_of(r)): reply for r, reply in server.answered}

    def matrix(comparison, name, entry):
        def change(record, model):
            reply = replies[record["text"], model, name["replace"]]
            gold = server.labels.index(record["label"])
            labels = np.array([server.labels.index(score.removed.label) for score in reply.scores])
            labels = labels.reshape(3, -1)[REMOVED.index(entry["removed"])]
            if entry["measure"] == "vote_change":
                labels = np.bincount(labels).argmax()
            elif comparison["name"] == "marginalize":
                labels = labels[0]
            return np.mean(labels == gold) - (reply.prediction.label == record["label"])

        models = the(results["groups"], name=name["group"])["models"]
        return np.array([[change(records[i], m) for m in models] for i in comparison["inputs"]])

    everything, some = results["comparisons"]
    assert (everything["inputs"], some["inputs"]) == (list(range(30)), list(range(20)))
    assert (len(everything["tests"]), len(some["tests"])) == (6 * (2 + 2), 6 * (2 * 3 + 3))
    for comparison in everything, some:
        for entry in comparison["estimates"]:
            values = matrix(comparison, entry, entry)
            assert list(entry["by_model"].values()) == pytest.approx(values.mean(axis=0))
            assert entry["accuracy"] - entry["unmasked_accuracy"] == pytest.approx(values.mean())
            if entry["removed"] == 0.8:
                check_interval(entry, values)
    for test in having(everything["tests"], removed=0.8):
        check_test(test, *(matrix(everything, test[side], test) for side in ["first", "second"]))


def test_all_functions_and_models_get_the_same_masks(server, experiment):
    experiment.write(reviews(12)[11])
    experiment.run("robustness", "--model", "a,b")
    voted = [masks_of(call) for call in scored(server) if function_of(call) != "marginalize"]
    single = [masks_of(call) for call in scored(server) if function_of(call) == "marginalize"]
    assert voted == [voted[0]] * 8
    assert single == [voted[0][::10]] * 2
    # Of 15 words, rounded down.
    assert [sum(mask) for mask in voted[0]] == [3] * 10 + [7] * 10 + [12] * 10
    assert len(set(voted[0])) > 25


def test_masks_are_uniform_and_follow_the_seed(server, experiment):
    experiment.write({"text": "a b c d e", "label": "pos"})
    for seed in "12":
        experiment.run("robustness", "--replace", "slice_out", "--masks", "333", "--seed", seed)
    first, second = (np.array(masks_of(call)) for call in scored(server))
    assert (first != second).any()
    shares = first.reshape(3, 333, 5).mean(axis=1)
    assert shares == pytest.approx(np.repeat([[0.2], [0.4], [0.8]], 5, axis=1), abs=0.09)


def test_one_word_has_nothing_removed(experiment):
    experiment.write({"text": "fine", "label": "pos"})
    experiment.run("robustness")
    assert {entry["mean"] for entry in experiment.results()["comparisons"][0]["estimates"]} == {0}


def test_own_replace_limits_only_ct_models(server, experiment):
    experiment.run("robustness", "--model", "std,ct", "--own_replace")
    tested = {(call.model, function_of(call)) for call in scored(server)}
    assert {function for model, function in tested if model == "ct"} == {"mask_token"}
    assert len(tested) == 6
    tests = experiment.results()["comparisons"][0]["tests"]
    across = [test for test in tests if test["first"]["group"] != test["second"]["group"]]
    assert {test["first"]["replace"] for test in across} == {"mask_token"}


def test_a_missing_language_model_is_fatal_only_if_marginalize_was_named(server, experiment):
    server.language_model = None
    result = experiment.run("robustness", "--replace", "slice_out,marginalize", code=REFUSED)
    assert "It has no MLM." in result.stderr
    assert scored(server) == []

    assert "Marginalize was skipped" in experiment.run("robustness").stderr
    assert "Marginalize was skipped" in experiment.report()
    assert [entry["name"] for entry in experiment.results()["comparisons"]] == ["all"]


def test_another_language_model_repeats_marginalize_alone(server, experiment):
    experiment.run("robustness")
    server.requests.clear()
    server.language_model = "other"
    experiment.run("robustness")
    assert [function_of(call) for call in scored(server)] == ["marginalize"] * 6


def test_inputs_without_a_known_label_are_left_out(experiment):
    experiment.write({"text": "a"}, {"text": "a", "label": "mixed"}, *reviews(2))
    result = experiment.run("robustness")
    assert experiment.results()["comparisons"][0]["inputs"] == [2, 3]
    assert "line 1 is left out: It has no single label" in result.stderr
    assert 'has no label "mixed". Use one of: neg, pos.' in result.stderr


def test_a_table_may_number_its_labels(experiment):
    experiment.data = experiment.data.with_suffix(".csv")
    experiment.data.write_text("text,label\nwitty film,1\ndull plot,0\nslow cast,-1\n")
    result = experiment.run("robustness", "--replace", "slice_out")
    assert [score["gold"] for score in experiment.results()["scores"]] == [1, 0]
    assert "read as places, from 0, in the list: neg, pos." in result.stderr


def test_marginalize_records_the_servers_defaults_even_if_it_refuses_the_first_input(
    server, experiment
):
    first = reviews(1)[0]["text"]

    def refuse_first(request, context):
        if isinstance(request, explain_pb2.ScoreRequest) and request.input.text == first:
            refuse(context, Code.INVALID_ARGUMENT, "INPUT_TOO_LONG", "It is too long.")

    server.before = refuse_first
    experiment.run("robustness", "--replace", "marginalize")
    results = experiment.results()
    assert results["inputs"][0]["left_out"]["reason"] == "INPUT_TOO_LONG"
    assert results["settings"]["completions"] == 10


def test_a_model_without_one_label_per_input_is_refused(server, experiment):
    server.head = "HEAD_REGRESSION"
    assert "has a regression head" in experiment.run("robustness", code=REFUSED).stderr

"""How far a group's models agree, against the server's own replies."""

import itertools

import numpy as np
import pytest

from tests.client.command.experiment import GROUPS, REPLICATES, check_interval, check_test, the
from tests.client.command.pages.page import Page
from tests.client.command.toy_server import reviews
from tests.support.api import common_pb2, explain_pb2

REMOVED = [0.2, 0.5, 0.8]
TITLE = "Agreement between a group's models"


@pytest.fixture
def server(toy):
    return toy


def check_agreement(results, records, between):
    """`between(entry, text, a, b)` is what the entry measures of two models on one input."""

    def means(entry, models):
        values = np.zeros((len(records), len(models)))
        for (i, a), (_, b) in itertools.permutations(enumerate(models), 2):
            values[:, i] += [between(entry, record["text"], a, b) for record in records]
        return values / (len(models) - 1)

    def models_of(entry):
        return the(results["groups"], name=entry["group"])["models"]

    def jackknifed(entry):
        models = models_of(entry)
        values = means(entry, models)
        without = np.array([means(entry, [m for m in models if m != out]).mean() for out in models])
        pseudo_values = len(models) * values.mean() - (len(models) - 1) * without
        return values - values.mean(axis=0) + pseudo_values

    agreement = results["agreement"]
    for entry in agreement["estimates"]:
        expected = means(entry, models_of(entry)).mean(axis=0)
        assert list(entry["by_model"].values()) == pytest.approx(expected)
    check_interval(agreement["estimates"][-1], jackknifed(agreement["estimates"][-1]))
    test = agreement["tests"][-1]
    check_test(test, *(jackknifed(test | test[side]) for side in ["first", "second"]))


def test_agreement_under_masks_matches_numpy(server, experiment):
    records = reviews(20)
    experiment.write(*records)
    flags = ["--replace", "slice_out,zero_vector", "--masks", "4", "--replicates", str(REPLICATES)]
    assert TITLE in experiment.run("robustness", *GROUPS, *flags).stdout
    replies = {(r.input.text, r.model, r.replace): reply for r, reply in server.answered}

    def between(entry, text, *models):
        replace = common_pb2.Replace.Value("REPLACE_" + entry["replace"].upper())
        a, b = (replies[text, model, replace] for model in models)
        if "removed" not in entry:
            return a.prediction.label == b.prediction.label
        first = 4 * REMOVED.index(entry["removed"])
        masks = list(zip(a.scores, b.scores, strict=True))[first : first + 4]
        if entry["measure"] == "same_label":
            return np.mean([x.removed.label == y.removed.label for x, y in masks])
        return np.mean([abs(x.comprehensiveness - y.comprehensiveness) for x, y in masks])

    results = experiment.results()
    estimates, tests = results["agreement"]["estimates"], results["agreement"]["tests"]
    assert (len(estimates), len(tests)) == (2 * 2 * 7, 2 * 7)
    assert all(0 < entry["mean"] < 1 for entry in estimates if entry.get("removed") == 0.5)
    check_agreement(results, records, between)
    assert TITLE in Page(experiment.report()).texts("h2")


def test_the_overlap_of_explanations_matches_numpy(server, experiment):
    records = reviews(20)
    experiment.write(*records)
    experiment.run("methods", *GROUPS, "--methods", "lime", "--replicates", str(REPLICATES))
    replies = {(r.input.text, r.model): reply for r, reply in server.answered}

    def between(entry, text, *models):
        name = entry["measure"].removesuffix("_overlap")
        metric = explain_pb2.Metric.Value("METRIC_" + name.upper())
        a, b = (
            [set(e.unit_indexes) for e in replies[text, model].explanations if e.metric == metric]
            for model in models
        )
        return np.mean([len(x & y) / len(x | y) for x, y in zip(a, b, strict=True)])

    results = experiment.results()
    assert len(results["agreement"]["estimates"]) == 2 * 2
    check_agreement(results, records, between)
    assert TITLE in Page(experiment.report()).texts("h2")


@pytest.mark.parametrize("command", ["methods", "robustness"])
def test_a_group_of_one_has_no_agreement(experiment, command):
    assert TITLE not in experiment.run(command, "--model", "a=a", "--model", "b=b").stdout
    assert experiment.results()["agreement"] is None
    experiment.run(command, "--model", "a=a", "--model", "b=b,c")
    assert {entry["group"] for entry in experiment.results()["agreement"]["estimates"]} == {"b"}

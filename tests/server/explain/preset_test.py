"""PRESET_FAST, and searches on the draft, through the real server."""

import pytest

from tests.support.api import explain_pb2
from tests.support.server import refusal

BOTH = ["METRIC_SUFFICIENCY", "METRIC_COMPREHENSIVENESS"]
TEXT = "It drags, and the jokes are stale, yet the ending is lovely and the music is fine."
FAST = {"model": "sst2", "preset": "PRESET_FAST"}


@pytest.fixture(autouse=True)
def needs_a_draft(server):
    if not server.why("Fine", model="sst2").settings.draft:
        pytest.skip("Pith has no int8 kernels for this processor")


def test_the_preset_explores_on_the_draft_and_reports_only_exact_scores(server):
    reply = server.explain(TEXT, metrics=BOTH, **FAST)
    settings = reply.settings
    assert (settings.preset, settings.draft) == (explain_pb2.PRESET_FAST, True)
    assert settings.method == explain_pb2.METHOD_GUIDED_SEARCH
    assert settings.HasField("early_stopping")
    assert reply.usage.evaluations <= 2 * settings.budget_per_metric < 400
    # The gradient's two, and two finalists for each explanation.
    assert reply.usage.passes - reply.usage.draft_passes <= 2 + 2 * 8 < reply.usage.draft_passes
    sets = [{"spans": each.spans} for each in reply.explanations]
    scores = server.score(TEXT, sets, model="sst2").scores
    for index, (found, score) in enumerate(zip(reply.explanations, scores, strict=True)):
        name = "sufficiency" if index < 4 else "comprehensiveness"
        exact = getattr(score, f"{name}_weight_of_evidence")
        assert found.weight_of_evidence == pytest.approx(exact, abs=1e-4)
        assert not found.optimal


def test_fields_that_are_set_win_over_the_preset(server):
    reply = server.explain(
        TEXT,
        method="METHOD_RANDOM_SEARCH",
        budget_per_metric=20,
        draft=False,
        early_stopping={"patience": 3},
        **FAST,
    )
    settings = reply.settings
    assert (settings.method, settings.budget_per_metric) == (explain_pb2.METHOD_RANDOM_SEARCH, 20)
    assert (settings.draft, settings.early_stopping.patience) == (False, 3)
    assert reply.usage.draft_passes == 0


@pytest.mark.parametrize(
    ("fields", "drafts"),
    [
        ({}, True),
        ({"method": "METHOD_ORDERED_SEARCH"}, True),
        ({"time_limit": {"nanos": 1}}, True),
        ({"budget_per_metric": 4}, False),
        ({"method": "METHOD_LIME"}, False),
        ({"method": "METHOD_EXHAUSTIVE_SEARCH", "counts": [1]}, False),
        ({"goal": "GOAL_SMALLEST"}, False),
    ],
)
def test_a_draft_is_a_permission_and_the_settings_say_if_it_applied(server, fields, drafts):
    fields = {"model": "sst2", "budget_per_metric": 40} | fields
    reply = server.explain("Thin, but the leads are charming", draft=True, **fields)
    assert reply.settings.draft == drafts
    assert drafts or reply.usage.draft_passes == 0
    assert reply.usage.evaluations <= fields["budget_per_metric"]


def test_a_method_that_cannot_stop_early_still_takes_the_preset(server):
    reply = server.explain("Thin, but charming", method="METHOD_FADED_GRADIENT", **FAST)
    assert not reply.settings.HasField("early_stopping")


def test_an_unknown_preset_is_refused(server):
    assert refusal(server.explain, TEXT, model="bert", preset=77).reason == "UNKNOWN_VALUE"

"""Results as JSON, as DataFrames and for shap."""

import json

import pytest
import shap
from google.protobuf import json_format

from tests.support.api import explain_pb2, pith

TEXT = " the film, was  good! 很好 "
PAIR = "dull <cafe>"


@pytest.fixture(scope="module")
def client(explainer):
    with pith.Client(explainer.address) as connected:
        yield connected


@pytest.fixture(scope="module")
def batch(client):
    with pytest.warns(pith.PithWarning):
        return client.why_many([(TEXT, PAIR), "", "<script>bad</script>"])


def test_json_is_what_the_command_prints(explainer, client):
    answer = client.why(TEXT, reproducible=True)
    ours = json.loads(answer.to_json())
    assert ours.pop("input") == {"text": TEXT}
    assert json_format.ParseDict(ours, explain_pb2.WhyResponse()) == answer.response
    theirs = json.loads(explainer.pith("why", TEXT, "--reproducible", "--json").stdout)
    for field in ("units", "enough", "flip", "importances", "target"):
        assert ours[field] == theirs[field]


def test_tables_have_a_row_for_each_unit_or_set(client):
    answer = client.why(TEXT)
    table = answer.to_dataframe()
    assert [TEXT[row.start : row.end] for row in table.itertuples()] == list(table.text)
    assert list(table.importance) == answer.response.importances
    assert list(table.index[table.enough]) == answer.response.enough.unit_indexes

    options = {"counts": [1, 2], "metrics": ["sufficiency", "comprehensiveness"], "preset": "fast"}
    results = client.explain_many([TEXT, PAIR], **options)
    sets = results[1].to_dataframe()
    assert list(sets.metric) == ["sufficiency"] * 2 + ["comprehensiveness"] * 2
    assert list(sets.words) == results[1].words
    assert list(results.to_dataframe().loc[1].score) == list(sets.score)


def test_a_batch_converts_and_shows_with_its_errors_in_place(batch):
    lines = [json.loads(line) for line in batch.to_json().splitlines()]
    assert (lines[0], lines[1]["error"]["reason"]) == (batch[0].to_dict(), "NOTHING_TO_MASK")
    table = batch.to_dataframe()
    assert (table.text_pair[0], table.enough[2]) == (PAIR, batch[2].enough)
    assert list(table.error.notna()) == [False, True, False]
    assert "<script" not in batch._repr_html_()
    assert repr(batch).endswith("Inputs: 3. Refused: 1.")


def test_shap_gets_the_whole_text_and_can_plot_it(client, batch):
    explanation = batch[0].to_shap()
    assert "".join(explanation.data) == f"{TEXT} ‖ {PAIR}"
    by_piece = dict(zip(explanation.feature_names, explanation.values, strict=True))
    units = batch[0].to_dataframe()
    assert [by_piece[text] for text in units.text] == list(units.importance)
    assert "film" in shap.plots.text(explanation, display=False)

    both = batch.to_shap()
    assert list(both[0].values) == list(explanation.values)
    assert "film" in shap.plots.text(both, display=False)
    assert "film" in both.abs.mean(0).feature_names

    lime = client.explain(TEXT, method="lime", budget_per_metric=50)
    assert lime.to_shap().values.sum() == pytest.approx(sum(lime.response.saliences[0].importances))
    with pytest.raises(ValueError, match="no importances"):
        client.explain(TEXT, budget_per_metric=8).to_shap()

"""How `pith evaluate` matches a file's labels with a model's."""

import unicodedata
from typing import Any

import pytest

from tests.client.command.support import REFUSED

SENTIMENTS = ["NEGATIVE", "POSITIVE"]
CODES = ["038.0", "250.0", "250.00", "401.9"]
ROBUSTNESS = ["robustness", "--replace", "slice_out", "--masks", "1"]


@pytest.fixture
def server(toy: Any) -> Any:
    return toy


def write(experiment: Any, labels: list[Any]) -> None:
    experiment.write(*({"text": f"fine film {i}", "label": x} for i, x in enumerate(labels)))


def gold_of(experiment: Any) -> list[int]:
    return [score["gold"] for score in experiment.results()["scores"]]


@pytest.mark.parametrize(
    ("names", "labels", "gold"),
    [
        (CODES, ["250.00", "250.0", "038.0", "38"], [2, 1, 0]),
        (CODES, ["250.00"], [2]),
        (["1", "1.5", "2"], ["2.0", "1.5", "1.0"], [2, 1, 0]),
        (["0.0", "1.0"], [1, 0], [1, 0]),
        (["négatif", "so-so"], [unicodedata.normalize("NFD", "Négatif"), "ｓｏ–so."], [0, 1]),
        (["a", "A"], ["A", "a"], [1, 0]),
        (["LABEL_0", "LABEL_1"], ["1.0", "0.0", "NA"], [1, 0]),
        (SENTIMENTS, [[0, 1], [1, 0]], [1, 0]),
        (["a", "b", "c"], [0, -1, 2], [0, 2]),
        (SENTIMENTS, [0, 99, 1], [0, 1]),
    ],
    ids=str,
)
def test_labels_match_as_they_do_in_training(
    server: Any, experiment: Any, names: list[str], labels: list[Any], gold: list[int]
) -> None:
    server.labels = names
    write(experiment, labels)
    experiment.run(*ROBUSTNESS)
    assert gold_of(experiment) == gold


@pytest.mark.parametrize(
    ("names", "labels", "remedy"),
    [
        (SENTIMENTS, [1, 2], "--label_map '1=NEGATIVE,2=POSITIVE'"),
        (SENTIMENTS, [1, -1], "--label_map '-1=NEGATIVE,1=POSITIVE'"),
        (SENTIMENTS, [0, 4], "--label_map '0=NEGATIVE,4=POSITIVE'"),
        (SENTIMENTS, [0, 1, 2], "--skip_labels"),
        (SENTIMENTS, ["good", "bad"], "--label_map FROM=TO"),
        (["a", "b", "c"], [-1, 0, 1], "--label_map '-1=a,0=b,1=c'"),
        (["0", "1"], [1, 2], "--label_map '1=0,2=1'"),
        (["1", "2", "3"], [0, 1, 2], "--label_map '0=1,1=2,2=3'"),
    ],
    ids=str,
)
def test_labels_that_are_numbered_another_way_are_refused_before_any_call(
    server: Any, experiment: Any, names: list[str], labels: list[Any], remedy: str
) -> None:
    server.labels = names
    write(experiment, labels)
    assert remedy in experiment.run(*ROBUSTNESS, code=REFUSED).stderr
    assert server.requests == []


def test_flags_map_and_skip_labels(server: Any, experiment: Any) -> None:
    server.labels = SENTIMENTS
    write(experiment, [1, 2, 9, 2])
    for mapping in "1=NEGATIVE,2=positive", "1=0,2=1":
        experiment.run(*ROBUSTNESS, "--label_map", mapping, "--skip_labels", "9")
        assert gold_of(experiment) == [0, 1, 1]
    assert "--skip_labels" in experiment.results()["inputs"][2]["left_out"]["message"]
    result = experiment.run(*ROBUSTNESS, "--label_map", "1=NEGATIVE,2=POSTIVE", code=REFUSED)
    assert 'has no label "POSTIVE", which --label_map names' in result.stderr


def test_places_without_a_zero_get_a_warning(server: Any, experiment: Any) -> None:
    server.labels = ["a", "b", "c"]
    write(experiment, [1, 2])
    assert "if they count from 1, pass --label_map" in experiment.run(*ROBUSTNESS).stderr


def test_methods_are_compared_without_an_accuracy_if_the_labels_do_not_fit(experiment: Any) -> None:
    write(experiment, [1, 2])
    result = experiment.run("methods", "--methods", "lime")
    assert "There is no accuracy." in result.stderr
    assert experiment.results()["models"][0]["accuracy"] is None
    experiment.run("methods", "--methods", "lime", "--label_map", "1=neg,2=pos")
    assert experiment.results()["models"][0]["labelled_inputs"] == 2


def test_a_file_in_two_encodings_is_refused(experiment: Any) -> None:
    experiment.data = experiment.data.with_suffix(".csv")
    experiment.data.write_bytes(b"text,label\nit\x92s cold,neg\n" + "très bon,pos\n".encode())
    assert "Correct line 2" in experiment.run(*ROBUSTNESS, code=REFUSED).stderr

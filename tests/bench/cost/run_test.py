"""The benchmark of cost from end to end, on the real server and a tiny model."""

import json

import pytest

from bench.cost.__main__ import main
from bench.cost.jobs import JOBS, Job
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD

TEXTS = ["the soup was cold", "the wine was good"]


@pytest.fixture
def arguments(tmp_path):
    (tmp_path / "sst2").mkdir()
    records = [{"text": text, "label": "any"} for text in TEXTS]
    (tmp_path / "sst2" / "dev.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    parts = [tmp_path, tmp_path / "out", "--binaries", BUILD / "bin", "--jobs", "reviews"]
    return list(map(str, parts))


def test_it_runs_through_and_a_second_run_repeats_nothing(tmp_path, monkeypatch, arguments):
    source = write_checkpoint(tmp_path / "model", "bert")
    monkeypatch.setitem(JOBS, "reviews", Job("Tiny", "sst2", str(source)))
    arguments += ["--released", str(BUILD / "bin"), "--lengths", "6", "--rows"]
    arguments += ["why", "lengths", "smallest", "fast", "faded", "pls1000", "lime200"]
    arguments += ["shap", "captum"]
    output = tmp_path / "out"

    main(arguments)
    files = {path: path.read_text() for path in output.rglob("*.*")}
    main(arguments)
    assert {path: path.read_text() for path in output.rglob("*.*")} == files

    results = json.loads(files[output / "results.json"])
    job = results["jobs"]["reviews"]
    assert [each["units"] for each in results["lengths"]] == [6]
    [faults] = (each for each in job["targets"] if "spare member" in each["target"])
    assert (faults["value"], faults["inputs"]) == (0, len(TEXTS))
    # What Score makes of the sets is what the search said of them.
    entries = files[output / "journal" / "reviews.jsonl"].splitlines()
    replies = [each.get("reply", {}) for line in entries for each in json.loads(line).values()]
    replies = [r for r in replies if r.get("settings", {}).get("preset") == "PRESET_FAST"]
    for metric in ("sufficiency", "comprehensiveness"):
        sets = [e for r in replies for e in r["explanations"] if metric.upper() in e["metric"]]
        own = 100 * sum(each["score"] for each in sets) / len(sets)
        assert job["explain"]["fast"][metric] == pytest.approx(own, abs=1e-3)
    assert "Captum IG" in files[output / "cost.svg"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--jobs", "nli"], "dev.jsonl is missing"),
        (["--rows", "smallest"], "Give its folder as --released"),
        (["--released", "nowhere"], "nowhere has no pith-server"),
    ],
)
def test_a_bad_option_is_refused_with_its_remedy(arguments, capsys, more, message):
    with pytest.raises(SystemExit):
        main([*arguments, *more])
    assert message in capsys.readouterr().err

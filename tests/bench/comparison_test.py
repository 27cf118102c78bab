"""The comparison of Guided Search with other tools, on a tiny model."""

import argparse
import json

from bench.comparison import summary
from bench.comparison.__main__ import compare
from bench.comparison.subjects import Subject
from bench.pith_process import serve
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD

TEXT = "the soup was cold and the wine was warm , but the bread was good"


def test_the_comparison_runs_through_and_a_second_run_repeats_nothing(tmp_path):
    source = str(write_checkpoint(tmp_path / "model", "bert"))
    (tmp_path / "tiny").mkdir()
    lines = [json.dumps({"text": text}) + "\n" for text in ("too short", TEXT, TEXT + " too")]
    (tmp_path / "tiny" / "dev.jsonl").write_text("".join(lines))
    options = argparse.Namespace(
        data=tmp_path, output=tmp_path / "out", split="dev", inputs=2, steps=8, local_search=[100]
    )
    with serve(BUILD / "bin", "cpu", ["--threads", "1", "--model", f"tiny={source}"]) as pith:
        first = compare(pith, Subject("tiny", source), source, options)
        computed = pith.metrics()["pith_tokens_computed_total"]
        assert compare(pith, Subject("tiny", source), source, options) == first
        assert pith.metrics()["pith_tokens_computed_total"] == computed

    assert first[0]["comparisons"][0]["inputs"] == [0, 1]
    leads = summary.leads({"tiny": first[0]})
    for name in ("parallel_local_search@100", "shap_partition@1000", "captum_ig@20"):
        assert name in leads

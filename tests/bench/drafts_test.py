"""The benchmark of drafts measures what it says. Nothing here asserts a speed."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

from bench import drafts, engines
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD


def test_the_rank_correlation_is_spearmans_even_with_ties():
    a, b = np.random.default_rng(0).integers(0, 9, (2, 30)).astype(float)
    assert drafts.rank_correlation(a, a + b) == pytest.approx(scipy.stats.spearmanr(a, a + b)[0])


def test_a_small_model_is_timed_and_ranked(tmp_path, capsys, monkeypatch):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("Pith has no int8 kernels for this processor")
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)  # It would outlast this test.
    model = write_checkpoint(tmp_path / "bert", "bert", num_labels=3)
    (tmp_path / "set").mkdir()
    record = {"text": "The plot is thin, but the two leads are charming."}
    (tmp_path / "set" / "dev.jsonl").write_text(json.dumps(record))
    flags = [f"--jobs={model}=set", f"--binaries={BUILD / 'bin'}", f"--cache={tmp_path}"]
    flags += [] if engines.has_onnx() else ["--without_onnx"]
    drafts.main([str(tmp_path), "--repeats=1", *flags])

    times, rankings = (
        table.splitlines()[2:] for table in capsys.readouterr().out.split("\n\n")[:2]
    )
    assert len(times) == len(drafts.SHAPES)
    assert len(rankings) == 1 + engines.has_onnx()
    assert float(rankings[0].split("|")[3]) > 0.9

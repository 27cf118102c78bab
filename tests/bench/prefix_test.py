"""The benchmark of a shared prefix compares like with like. Nothing here asserts a speed."""

from bench import prefix
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD
from tests.support.prompted import CAUSAL


def test_all_runs_score_the_same_masks_of_the_stated_sizes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)  # It would outlast this test.
    model = write_checkpoint(tmp_path, "llama", CAUSAL)
    prefix.main([f"--model={model}", f"--binaries={BUILD / 'bin'}", "--sets=9", "--repeats=1"])
    table, sizes = capsys.readouterr().out.split("\n\n")
    differences = [float(row.split("|")[4]) for row in table.splitlines()[2:]]
    assert len(differences) == 3
    assert max(differences) < 1e-4
    assert sizes.startswith("18 masks of 30 tokens in 230")

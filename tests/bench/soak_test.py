"""A few seconds of the soak, on a tiny model."""

import asyncio

from bench.pith_process import serve
from tests.support import api  # noqa: F401 (It puts the Python client on the path.)
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD


def test_an_overloaded_server_answers_or_refuses_every_call_and_stays_healthy(tmp_path):
    from bench.soak import soak

    model = write_checkpoint(tmp_path, "bert", hidden_size=256, intermediate_size=1024)
    flags = ["--model", f"model={model}", "--threads", "1", "--max_calls", "12"]
    with serve(BUILD / "bin", "cpu", flags) as server:
        result = asyncio.run(soak(server, seconds=4, factor=10))
    assert {"OK", "SERVER_BUSY"} <= set(result["ends"])
    assert set(result["ends"]) <= {"OK", "SERVER_BUSY", "CANCELLED", "DEADLINE_EXCEEDED"}
    assert result["health_checks"] > result["failed_health_checks"] == 0

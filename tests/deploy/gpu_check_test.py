"""scripts/gpu-check, with scripts in place of the programs, and with the real server."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD, ROOT
from tests.support.server import wait_until
from tests.support.stand_in import LIBRARY, RELINKED_SERVER, needs_stand_in

SCRIPT = ROOT / "scripts" / "gpu-check"
STEPS = ["serve", "serve-tuned", "kernels", "training", "timings"]
SERVER = "trap 'exit 0' TERM; echo ready grpc=nowhere; while sleep 0.05; do :; done"
WORKING = {
    "bin/pith-server": SERVER,
    "bin/pith": "",
    "bin/nvidia-smi": "echo Some card",
    "tests/bin/cuda_test": "",
    "tests/bin/train_test": "",
    "tests/bin/cuda_timings": "echo The table",
}


@pytest.fixture
def check(tmp_path):
    """Runs it with some programs replaced. Gives the report's verdict on each step that failed."""

    def run(programs, *arguments, steps=STEPS, **variables):
        for name, body in (WORKING | programs).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
            (tmp_path / name).chmod(0o755)
        environment = os.environ | {"PITH_BUILD_DIR": str(tmp_path), "PITH_GPU_MODEL": "m"}
        environment |= {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", **variables}
        result = subprocess.run(
            [SCRIPT, *arguments], env=environment, capture_output=True, text=True
        )
        assert result.stdout == (tmp_path / "gpu-check" / "report.txt").read_text()
        verdicts = dict(re.findall(r"^([a-z-]+) +\d+ s  (.*)", result.stdout, re.MULTILINE))
        assert list(verdicts) == steps
        failures = {step: text for step, text in verdicts.items() if text != "passed"}
        assert result.returncode == bool(failures)
        return failures

    return run


def test_the_report_names_the_card_and_holds_the_timings(check, tmp_path):
    assert check({}, "--no-build") == {}
    assert re.match(
        r"Some card\n.*The table", (tmp_path / "gpu-check/report.txt").read_text(), re.S
    )


@pytest.mark.parametrize(
    ("program", "body", "steps", "verdict"),
    [
        ("bin/pith-server", "exit 1", STEPS[:2], "exit code 1"),
        ("bin/pith-server", SERVER.replace("exit 0", "exit 134"), STEPS[:2], "exit code 1"),
        ("bin/pith", "exit 3", STEPS[:2], "exit code 3"),
        ("tests/bin/cuda_test", "exit 1", ["kernels"], "exit code 1"),
        ("tests/bin/train_test", "echo '[  SKIPPED ] Learns'", ["training"], "skipped"),
        ("tests/bin/cuda_timings", "echo Flash attention is off >&2", ["timings"], "itself off"),
    ],
)
def test_a_failure_fails_its_own_steps_and_the_others_still_run(
    check, program, body, steps, verdict
):
    failures = check({program: body}, "--no-build")
    assert list(failures) == steps
    assert all(verdict in text for text in failures.values())


def test_a_step_that_hangs_is_ended_with_what_it_started(check, tmp_path):
    hanging = {"bin/pith-server": f"echo $$ >{tmp_path}/pid; exec sleep 600"}
    failures = check(hanging, "--no-build", "serve", steps=["serve"], PITH_STEP_SECONDS="2")
    assert "time limit" in failures["serve"]
    process = Path("/proc", (tmp_path / "pid").read_text().strip(), "cmdline")
    assert not process.exists() or process.read_text() == ""


def test_an_interruption_ends_the_step_and_the_check(check, tmp_path):
    check({}, "--no-build")
    program = tmp_path / "tests" / "bin" / "cuda_test"
    program.write_text(
        f"#!/bin/bash\ntrap 'touch {tmp_path}/ended' TERM; touch {tmp_path}/begun\nsleep 600"
    )
    variables = {"PITH_BUILD_DIR": str(tmp_path), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    with subprocess.Popen([SCRIPT, "--no-build", "kernels"], env=os.environ | variables) as process:
        wait_until((tmp_path / "begun").exists)
        process.terminate()
    assert process.returncode == 130
    wait_until((tmp_path / "ended").exists)


def test_the_limits_of_the_checks_add_up_to_less_than_ten_minutes():
    limits = dict(re.findall(r"\[([a-z-]+)\]=(\d+)", SCRIPT.read_text()))
    assert sum(int(limits[step]) + 5 for step in STEPS) < 600


def test_the_build_takes_the_number_of_jobs_and_its_failure_stops_nothing(check, tmp_path):
    cmake = {"bin/cmake": 'echo "$*"; [[ $1 != --build ]]'}
    variables = {"PITH_SKIP_SETUP": "1", "PITH_TORCH_DIR": "torch"}
    assert list(check(cmake, "--jobs", "13", steps=["build", *STEPS], **variables)) == ["build"]
    assert "--parallel 13 " in (tmp_path / "gpu-check" / "build.log").read_text()


@needs_stand_in
@pytest.mark.parametrize("reachable", [True, False])
def test_the_real_server_passes_only_if_its_options_stay_on(check, tmp_path, reachable):
    # A preloaded stand-in does not reach Pith's kernels and graphs, so they fail at load.
    server = RELINKED_SERVER if reachable else BUILD / "bin" / "pith-server"
    programs = {
        "bin/pith-server": f'LD_PRELOAD="{LIBRARY}" exec "{server}" "$@"',
        "bin/pith": f'exec "{BUILD}/bin/pith" "$@"',
    }
    model = str(write_checkpoint(tmp_path / "model", "bert"))
    failures = check(programs, "--no-build", *STEPS[:2], steps=STEPS[:2], PITH_GPU_MODEL=model)
    off = {"serve-tuned": "FAILED: an optimisation turned itself off"}
    assert failures == ({} if reachable else off)

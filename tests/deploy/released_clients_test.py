"""The clients of the last release, built from its own sources and protos, against this server."""

import os
import subprocess
import sys

import pytest

from tests.support.checkpoints import SST2
from tests.support.paths import ROOT
from tests.support.server import PATIENCE, Server

RELEASE = "2db035b3c6b44cce0d6031067e94b708cedef6ce"
TEXT = "It was dreadful"

# The calls that the released example leaves out, and an error with its details.
OTHER_CALLS = f"""
import pith
from pith.v1 import explain_pb2, model_pb2

with pith.Client() as client:
    print(client.predict({TEXT!r}).prediction.label)
    [score] = client.score({TEXT!r}, [{{"spans": [{{"start": 7, "end": 15}}]}}]).scores
    print(abs(score.sufficiency) < 0.01)
    tokenize = explain_pb2.TokenizeRequest(input={{"text": {TEXT!r}}})
    print(*(unit.text for unit in client.call(tokenize, explain_pb2.TokenizeResponse).units))
    [model] = client.call(model_pb2.ListModelsRequest(), model_pb2.ListModelsResponse).models
    print(model.name)
    try:
        client.explain("word " * 600)
    except pith.PithError as error:
        print(error.code.name, error.reason, error.values["max_tokens"])
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with the released files."""
    git = ["git", "-C", ROOT]
    if subprocess.run([*git, "cat-file", "-e", RELEASE], capture_output=True).returncode != 0:
        pytest.skip(f"this checkout lacks the released commit {RELEASE}; fetch the whole history")
    folder = tmp_path_factory.mktemp("release")
    run(*git, "archive", "--output", folder / "files.tar", RELEASE)
    run("tar", "--extract", "--file", "files.tar", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def server(release):
    with Server({"sst2": SST2}) as running:
        yield running


def test_the_released_python_client_still_works(release, server, tmp_path):
    package = release / "client" / "python"
    install = ["-m", "pip", "install", "--no-build-isolation", "--no-deps", "--no-index"]
    run(sys.executable, *install, "--target", tmp_path, package)
    env = os.environ | {"PITH_SERVER": server.address, "PYTHONPATH": str(tmp_path)}

    def python(program):
        return run(sys.executable, "-c", program, cwd=tmp_path, env=env, timeout=PATIENCE)

    example = python((package / "example.py").read_text())
    assert example.startswith("POSITIVE")
    assert "NEGATIVE ['dreadful']" in example
    assert python(OTHER_CALLS).splitlines() == [
        "NEGATIVE",
        "True",
        TEXT,
        "sst2",
        "INVALID_ARGUMENT INPUT_TOO_LONG 512",
    ]


def test_the_released_cpp_example_still_works(release, server):
    # FetchContent takes the folder instead of cloning. A build inside it has the same relative
    # paths in every run, so ccache can reuse it.
    build = release / "build"
    settings = [f"-DPITH_GIT={release}", f"-DFETCHCONTENT_SOURCE_DIR_PITH={release}"]
    run("cmake", "-S", release / "client" / "example", "-B", build, "-G", "Ninja", *settings)
    run("cmake", "--build", build, "--parallel", "2")
    label, *words = run(build / "explain", server.address, TEXT, timeout=PATIENCE).split()
    assert (label, len(words), words[-1]) == ("NEGATIVE:", 2, "dreadful")

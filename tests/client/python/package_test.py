"""The client as pip installs it."""

import os
import subprocess
import sys

import pytest

from tests.support.checkpoints import SST2
from tests.support.paths import ROOT
from tests.support.server import PATIENCE, Server

FOLDER = ROOT / "client" / "python"
OLDEST = ["grpcio==1.62.0", "protobuf==4.25.0", "tqdm==4.60.0"]
# What differs most between versions of protobuf and gRPC.
MORE = """
import sys, google.protobuf
with pith.Client() as client:
    options = {"time_limit": 60, "metrics": "comprehensiveness", "counts": 1, "early_stopping": {}}
    *_, last = client.explain_stream("It was dreadful", **options)
    print(last.words, last.to_dict()["explanations"][0]["spans"][0]["segment"])
    print(client.why_many(["Awful"], progress=True)[0].label, client.list_models()[0].name)
    try:
        client.predict("a", model="absent")
    except pith.PithError as error:
        print(error.reason)
print(google.protobuf.__version__, sorted({"numpy", "pandas", "torch"} & sys.modules.keys()))
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-build-isolation", "--no-deps", "--no-index", "--wheel-dir", folder, FOLDER)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def server():
    with Server({"sst2": SST2}) as running:
        yield running


@pytest.mark.parametrize("beside", ["newest", "oldest"])
def test_the_installed_package_runs_the_example(wheel, server, tmp_path, beside):
    is_oldest = beside == "oldest"
    pip("install", "--target", tmp_path, wheel, *(OLDEST if is_oldest else ["--no-deps"]))
    assert (tmp_path / "pith" / "py.typed").exists()
    assert (tmp_path / "pith" / "v1" / "explain_pb2.pyi").exists()
    # With -S, nothing but what was installed here can be imported.
    lines = subprocess.check_output(
        [sys.executable, *(["-S"] if is_oldest else []), "-"],
        input=(FOLDER / "example.py").read_text() + MORE,
        cwd=tmp_path,
        env=os.environ | {"PITH_SERVER": server.address},
        text=True,
        timeout=PATIENCE,
    ).splitlines()
    assert '"charming" alone is enough' in lines[1]
    assert "NEGATIVE ['dreadful']" in lines
    assert lines[-4:-1] == ["[['dreadful']] 0", "NEGATIVE sst2", "MODEL_NOT_FOUND"]
    assert (lines[-1].startswith("4.25.0 "), lines[-1].endswith(" []")) == (is_oldest, True)

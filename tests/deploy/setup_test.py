"""scripts/setup with the distribution's own pip, against mock indexes."""

import functools
import http.server
import os
import subprocess
import threading
import zipfile

import pytest

from tests.support.paths import ROOT


def publish(index, name, version, requires=""):
    """Adds an empty wheel to a simple index, with its metadata beside it as PyTorch's has."""
    folder = index / name.replace("_", "-")
    folder.mkdir(parents=True)
    file, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
    with zipfile.ZipFile(folder / file, "w") as wheel:
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    (folder / f"{file}.metadata").write_text(metadata)
    # pip 23.0 reads this attribute, and then finds the name inconsistent. PyPI does not send it.
    attribute = 'data-dist-info-metadata="true"' if index.name == "cpu" else ""
    (folder / "index.html").write_text(f'<!DOCTYPE html><a href="{file}" {attribute}>{file}</a>')


@pytest.fixture
def indexes(tmp_path):
    for index, torch in [("cpu", "2.11.0+cpu"), ("usual", "2.11.0")]:
        publish(tmp_path / index, "torch", torch, "Requires-Dist: typing-extensions>=4.10.0\n")
        publish(tmp_path / index, "typing_extensions", "4.15.0")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("index", "torch"), [("cpu", "2.11.0+cpu"), ("absent", "2.11.0")])
def test_the_small_wheel_is_installed_unless_its_index_fails(indexes, tmp_path, index, torch):
    environment = {
        "PATH": os.defpath,
        "HOME": str(tmp_path),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": f"{indexes}/usual",
        "PITH_TORCH": "cpu",
        "PITH_TORCH_INDEX": f"{indexes}/{index}",
    }
    setup = subprocess.run(
        [ROOT / "scripts" / "setup"], env=environment, capture_output=True, text=True
    )
    assert setup.returncode == 0, setup.stderr
    installed = {path.stem for path in tmp_path.glob(".cache/pith/venv/lib/*/*/t*.dist-info")}
    assert installed == {f"torch-{torch}", "typing_extensions-4.15.0"}
    assert ("2.8 GB" in setup.stderr) == (index == "absent")

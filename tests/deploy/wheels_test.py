"""The two wheels, in an environment of their own outside the checkout."""

import os
import re
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

from tests.support.checkpoints import SST2
from tests.support.paths import ROOT
from tests.support.server import PATIENCE

TEXT = "It was dreadful"
ASK = f"""
import pith, sys
with pith.serve({SST2!r}) as client:
    print(client.why({TEXT!r}).enough, "torch" in sys.modules)
"""
# What manylinux lets a wheel take from the system.
OF_THE_SYSTEM = r"lib(c|m|dl|rt|util|resolv|pthread|gcc_s|stdc\+\+)\.so\.\d"


def run(*command, **options):
    return subprocess.check_output(command, text=True, timeout=5 * PATIENCE, **options)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    run(ROOT / "scripts" / "package", "wheels", env=os.environ | {"PITH_PACKAGE_DIR": str(folder)})
    return {wheel.name.partition("-")[0]: wheel for wheel in folder.glob("*.whl")}


@pytest.fixture(scope="module")
def site(wheels, tmp_path_factory):
    """The environment's site-packages. Its torch is linked, which saves gigabytes of downloads."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    install = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", "-q"]
    run(*install, wheels["pith_client"])
    [packages] = folder.glob("lib/*/site-packages")
    assert not list(packages.glob("torch*"))
    run(*install, "--no-deps", wheels["pith_server"])
    torch = metadata.distribution("torch")
    for name in ("torch", f"torch-{torch.version}.dist-info"):
        (packages / name).symlink_to(torch.locate_file(name))
    return packages


def run_installed(site, program, *arguments, stderr=None, **variables):
    folder = site.parents[2]
    kept = {
        name: value for name, value in os.environ.items() if re.match("HF_|HOME|SSL_|XDG_", name)
    }
    environment = kept | variables | {"PATH": ""}
    return run(folder / "bin" / program, *arguments, cwd=folder, env=environment, stderr=stderr)


def test_python_gets_an_answer_without_importing_torch(site):
    assert run_installed(site, "python", "-c", ASK) == "['dreadful'] False\n"


def test_the_command_gets_an_answer(site):
    assert "[dreadful]" in run_installed(site, "pith", "why", "--model", SST2, TEXT, "--local")


def test_the_wheel_asks_for_its_client_and_the_torch_that_it_was_built_with(site):
    [server] = metadata.distributions(name="pith-server", path=[str(site)])
    [client] = metadata.distributions(name="pith-client", path=[str(site)])
    torch = metadata.version("torch").partition("+")[0]
    assert set(server.requires) == {f"pith-client=={client.version}", f"torch=={torch}"}
    assert run_installed(site, "pith-server", "--version") == f"pith-server {server.version}\n"


def test_another_version_of_torch_is_refused_by_name(site, tmp_path):
    (tmp_path / "torch-9.0.dist-info").mkdir()
    (tmp_path / "torch-9.0.dist-info" / "METADATA").write_text("Name: torch\nVersion: 9.0\n")
    with pytest.raises(subprocess.CalledProcessError) as caught:
        run_installed(site, "pith-server", stderr=subprocess.STDOUT, PYTHONPATH=str(tmp_path))
    assert "found version 9.0. Run: pip install torch==" in caught.value.output
    assert run_installed(site, "pith", "--version", PYTHONPATH=str(tmp_path)).startswith("pith ")


def test_the_programs_load_nothing_else_from_the_system(site):
    own, torch = site / "pith_server", (site / "torch").resolve()
    environment = os.environ | {"LD_LIBRARY_PATH": f"{own / 'lib'}:{torch / 'lib'}"}
    assert "not found" in run("ldd", own / "bin" / "pith-server")
    loaded = re.findall(r"=> (\S+)", run("ldd", *own.glob("bin/*"), env=environment))
    assert set(own.glob("lib/*")) <= set(map(Path, loaded))
    for library in map(Path, loaded):
        is_installed = library.is_relative_to(own) or library.is_relative_to(torch.parent)
        assert is_installed or re.fullmatch(OF_THE_SYSTEM, library.name)


def test_every_library_comes_with_its_notice(wheels):
    wheel = zipfile.Path(wheels["pith_server"], "pith_server/")
    notices = wheel / "notices"
    index = (notices / "libraries.txt").read_text().partition("LIBRARY\n")[2]
    packages = {line.split()[2]: line.split()[0] for line in index.splitlines()}
    assert packages.keys() == {library.name for library in (wheel / "lib").iterdir()}
    assert not [name for name in packages if re.search("torch|c10|gomp|cud", name)]
    for package in {*packages.values(), "libeigen3-dev", "libcli11-dev", "pytorch-LICENSE"}:
        assert b"copyright" in (notices / f"{package}.txt").read_bytes().lower()
    [boost] = (notice for notice in notices.iterdir() if "boost" in notice.name)
    assert b"Boost Software License" in boost.read_bytes()
    assert "Apache License" in (notices / "common-licenses" / "Apache-2.0").read_text()

"""Pith installed outside the checkout, and programs that are built against it."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest

from tests.support.checkpoints import SST2
from tests.support.paths import BUILD, CACHE, ROOT

needs_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
TEXT = "It was dreadful"


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@contextlib.contextmanager
def serving(prefix):
    program = prefix / "bin" / "pith-server"
    assert str(CACHE) not in run("ldd", program)
    flags = ["--listen", "127.0.0.1:0", "--metrics_listen", "off", "--device", "cpu"]
    command = [program, "--model", f"sst2={SST2}", *flags]
    with subprocess.Popen(command, cwd=prefix, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[1].removeprefix("grpc=")
        finally:
            process.terminate()


def check_it_explains(prefix):
    with serving(prefix) as address:
        shown = run(prefix / "bin" / "pith", "why", TEXT, "--server", address)
    assert "NEGATIVE" in shown
    assert "[dreadful]" in shown


def check_the_example(prefix, folder, setting):
    source = shutil.copytree(ROOT / "client" / "example", folder / "source")
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", setting)
    run("cmake", "--build", folder, "--parallel", "2")
    assert "torch" not in run("ldd", folder / "explain")
    with serving(prefix) as address:
        label, *words = run(folder / "explain", address, TEXT).split()
        answer = run(folder / "why", address, TEXT).splitlines()
    assert answer[:2] == ["NEGATIVE", "Enough: dreadful (NEGATIVE)"]
    assert (label, len(words), words[-1]) == ("NEGATIVE:", 2, "dreadful")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The Debian packages' /usr."""
    if not shutil.which("dpkg-deb"):
        pytest.skip("dpkg-deb is not installed")
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder / "out")
    [programs] = (folder / "out").glob("pith_*.deb")
    assert "libgrpc++" in run("dpkg-deb", "--field", programs, "Depends")
    for package in (folder / "out").glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
    shutil.rmtree(folder / "out")
    yield folder / "usr"
    shutil.rmtree(folder)


def test_the_packaged_server_explains_a_sentence(unpacked):
    check_it_explains(unpacked)


def test_the_package_has_the_notices_of_what_it_bundles(unpacked):
    notices = unpacked / "share" / "pith" / "notices"
    assert "Facebook" in (notices / "pytorch-LICENSE.txt").read_text()
    assert "MPL" in (notices / "libeigen3-dev.txt").read_text()
    of_nvidia = list(unpacked.glob("lib/pith/nvidia/*/lib/*"))
    assert len(list(notices.glob("nvidia*/License.txt"))) == len(of_nvidia)


def run_paths(program):
    """The folders in which `program` looks for libraries."""
    lists = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "--dynamic", program))
    return [folder for folders in lists if folders for folder in folders.split(":")]


def test_no_program_looks_for_libraries_in_the_current_directory(unpacked):
    for program in [*(BUILD / "bin").iterdir(), *(unpacked / "bin").iterdir()]:
        assert all(folder.startswith(("/", "$ORIGIN/")) for folder in run_paths(program)), program
    assert run_paths(unpacked / "bin" / "pith-server") == ["$ORIGIN/../lib/pith/torch/lib"]


def test_the_example_finds_the_installed_client(unpacked, tmp_path):
    check_the_example(unpacked, tmp_path, f"-DCMAKE_PREFIX_PATH={unpacked}")


@needs_git
def test_the_example_fetches_and_builds_the_client_alone(unpacked, tmp_path):
    run("git", "init", "--quiet", "--bare", "--initial-branch=main", tmp_path / "pith.git")
    run(
        "git",
        "--git-dir",
        tmp_path / "pith.git",
        "fetch",
        "--quiet",
        "--update-shallow",
        ROOT,
        "HEAD:main",
    )
    check_the_example(
        unpacked, tmp_path / "build", f"-DPITH_GIT={(tmp_path / 'pith.git').as_uri()}"
    )
    assert "TORCH" not in (tmp_path / "build" / "CMakeCache.txt").read_text()


@needs_git
def test_a_clone_builds_installs_and_explains_a_sentence(tmp_path):
    clone = tmp_path / "clone"
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    run(clone / "scripts" / "build", env=os.environ | {"PITH_BUILD_DIR": str(clone / "build")})
    run("cmake", clone / "build")  # Configures again, with the cache, as after a pull.
    run("cmake", "--install", clone / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(clone)
    check_it_explains(tmp_path / "prefix")
    shutil.rmtree(tmp_path / "prefix")

"""Puts the built programs into the wheel, with the libraries that they need and their notices."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROGRAMS = ("pith", "pith-server")
# Every system that the wheel's tag admits has these packages' libraries.
_OF_THE_SYSTEM = re.compile(r"libc6|libgcc-s1|libstdc\+\+6")
_INDEX = """\
The libraries in ../lib are unchanged copies from these packages of {system}. They are linked
dynamically, so you may replace them. PACKAGE.txt has a package's copyright and licence, and
common-licenses has the texts that it refers to. `apt-get source SOURCE=VERSION` fetches its source.

PACKAGE SOURCE=VERSION LIBRARY
"""


def _output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def _libraries_of(program: Path) -> set[Path]:
    return {Path(path) for path in re.findall(r"=> (/.*) \(0x", _output_of("ldd", program))}


def _package_of(library: Path) -> str:
    # By its last two parts, since dpkg knows a file under only one of /lib and /usr/lib.
    return _output_of("dpkg-query", "--search", "*/" + "/".join(library.parts[-2:])).split(": ")[0]


def _bundle(libraries: list[Path], folder: Path) -> None:
    (folder / "lib").mkdir()
    notices = folder / "notices"
    index = _INDEX.format(system=platform.freedesktop_os_release()["PRETTY_NAME"])
    for library in libraries:
        package = _package_of(library)
        name = package.partition(":")[0]
        if _OF_THE_SYSTEM.fullmatch(name):
            continue
        shutil.copy(library, folder / "lib")
        shutil.copy(Path("/usr/share/doc", name, "copyright"), notices / f"{name}.txt")
        source = _output_of("dpkg-query", "-Wf", "${source:Package}=${source:Version}", package)
        index += f"{name} {source} {library.name}\n"
    shutil.copytree("/usr/share/common-licenses", notices / "common-licenses")
    (notices / "libraries.txt").write_text(index)


class AddPrograms(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build = Path(os.environ["PITH_BUILD_DIR"])
        torch_version, torch_dir = (build / "libtorch.txt").read_text().splitlines()
        self._scratch = tempfile.TemporaryDirectory()
        installed, staged = Path(self._scratch.name, "installed"), Path(self._scratch.name, "wheel")
        # Installing takes this machine's folders out of the programs' run paths.
        _output_of("cmake", "--install", build, "--component", "programs", "--prefix", installed)
        shutil.copytree(installed / "bin", staged / "bin")
        shutil.copytree(build / "notices", staged / "notices")
        needed = set().union(*(_libraries_of(build / "bin" / name) for name in PROGRAMS))
        _bundle(sorted(path for path in needed if not path.is_relative_to(torch_dir)), staged)

        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"py3-none-manylinux_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False
        # LibTorch's ABI changes with every release.
        build_data["dependencies"] = [f"torch=={torch_version}"]
        build_data["force_include"] = {str(p): f"pith_server/{p.name}" for p in staged.iterdir()}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

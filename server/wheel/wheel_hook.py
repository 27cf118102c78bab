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


class AddPrograms(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build = Path(os.environ["PITH_BUILD_DIR"])
        torch_version, torch_dir = (build / "libtorch.txt").read_text().splitlines()
        # Places in the package, and the files that go there.
        files = {f"bin/{name}": build / "bin" / name for name in PROGRAMS}
        needed = set().union(*map(_libraries_of, files.values()))
        files |= {f"notices/{notice.name}": notice for notice in (build / "notices").iterdir()}

        index = _INDEX.format(system=platform.freedesktop_os_release()["PRETTY_NAME"])
        for library in sorted(path for path in needed if not path.is_relative_to(torch_dir)):
            package = _package_of(library)
            name = package.partition(":")[0]
            if _OF_THE_SYSTEM.fullmatch(name):
                continue
            files[f"lib/{library.name}"] = library
            files[f"notices/{name}.txt"] = Path("/usr/share/doc", name, "copyright")
            source = _output_of("dpkg-query", "-Wf", "${source:Package}=${source:Version}", package)
            index += f"{name} {source} {library.name}\n"

        # Every place needs a file of its own, but packages share their notices through links.
        self._scratch = tempfile.TemporaryDirectory()
        staged = Path(self._scratch.name)
        for place, path in files.items():
            (staged / place).parent.mkdir(exist_ok=True)
            shutil.copy(path, staged / place)
        shutil.copytree("/usr/share/common-licenses", staged / "notices" / "common-licenses")
        (staged / "notices" / "libraries.txt").write_text(index)

        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"py3-none-manylinux_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False
        # LibTorch's ABI changes with every release.
        build_data["dependencies"] = [f"torch=={torch_version}"]
        build_data["force_include"] = {str(p): f"pith_server/{p.name}" for p in staged.iterdir()}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

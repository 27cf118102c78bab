"""Starts the programs in this package, with its libraries and the torch package's LibTorch."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def run_command() -> NoReturn:
    _run("pith", with_torch="--local" in sys.argv)


def run_server() -> NoReturn:
    _run("pith-server", with_torch=True)


def _libtorch() -> str:
    """Its folder. Any version but the one that the server was built with could crash it."""
    # Not at the top, since importing it takes longer than most commands do.
    from importlib import metadata

    [wanted] = (each for each in metadata.requires("pith-server") or [] if each.startswith("torch"))
    torch = next(iter(metadata.distributions(name="torch")), None)
    if torch is None or f"torch=={torch.version.partition('+')[0]}" != wanted:
        found = f"version {torch.version}" if torch else "none"
        sys.exit(f"pith-server needs {wanted}, but found {found}. Run: pip install {wanted}")
    return str(torch.locate_file("torch/lib"))


def _run(name: str, with_torch: bool) -> NoReturn:
    here = Path(__file__).parent
    folders = [str(here / "lib")]
    if with_torch:
        folders.append(_libtorch())
    if inherited := os.environ.get("LD_LIBRARY_PATH"):
        folders.append(inherited)
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    environment = os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(folders)}
    os.execve(here / "bin" / name, [name, *sys.argv[1:]], environment)

"""Starts the programs in this package, with its libraries and the torch package's LibTorch."""

import importlib.util
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def run_command() -> NoReturn:
    _run("pith")


def run_server() -> NoReturn:
    _run("pith-server")


def _run(name: str) -> NoReturn:
    here = Path(__file__).parent
    folders = [str(here / "lib")]
    # The command needs it only for --local, and the loader names what a server lacks.
    if (torch := importlib.util.find_spec("torch")) and torch.origin:
        folders.append(str(Path(torch.origin).parent / "lib"))
    if inherited := os.environ.get("LD_LIBRARY_PATH"):
        folders.append(inherited)
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    environment = os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(folders)}
    os.execve(here / "bin" / name, [name, *sys.argv[1:]], environment)

"""Looks at the processes that a test has started."""

import contextlib
from pathlib import Path


def processes_naming(path):
    """The ids of the running pith-servers that have `path` in their arguments."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            program, _, arguments = file.read_bytes().partition(b"\0")
            if program.endswith(b"pith-server") and bytes(path) in arguments:
                found.append(int(file.parent.name))
    return found

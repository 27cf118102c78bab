import sys
from typing import Any, NoReturn

from tqdm import tqdm


def progress_bar(wanted: bool | None, **settings: Any) -> "tqdm[NoReturn]":
    """Unless `wanted` says, it shows on a terminal and in a notebook, and not in a log."""
    if wanted is None:
        wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(disable=not wanted, **settings)

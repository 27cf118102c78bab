"""Measurements on disk, so that a run can resume."""

import hashlib
import json
from pathlib import Path

from bench.pith_process import Json


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


class Journal:
    """A JSON Lines file for one process. Each line maps keys to entries, and later lines win."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.entries: dict[str, Json] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            data = file.read()
            # An interrupted write leaves a last line without its end.
            whole = data[: data.rfind(b"\n") + 1]
            file.truncate(len(whole))
        for line in whole.splitlines():
            self.entries |= json.loads(line)

    def add(self, entries: dict[str, Json]) -> None:
        """After an interruption the file has all of them or none."""
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entries, separators=(",", ":")) + "\n")
        self.entries |= entries

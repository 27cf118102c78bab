"""Runs checkpoint_tool and parses what it prints."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.paths import BUILD

TOOL = BUILD / "tests" / "bin" / "checkpoint_tool"


@dataclass
class Outcome:
    records: list[list[str]]
    log: str

    def all(self, kind):
        return [record[1:] for record in self.records if record[0] == kind]

    def _only(self, kind):
        assert len(self.all(kind)) == 1, f"no {kind} in {self.records[-1:]}\n{self.log}"
        return self.all(kind)[0]

    @property
    def folder(self):
        return Path(self._only("snapshot")[0])

    @property
    def version(self):
        return self._only("snapshot")[1]

    @property
    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    @property
    def error(self):
        """The code and the reason."""
        return tuple(self._only("error")[:2])

    @property
    def message(self):
        return self._only("error")[2]


def run_tool(*arguments, wrapper=(), **options):
    done = subprocess.run(
        [*wrapper, TOOL, *arguments], capture_output=True, text=True, timeout=30, **options
    )
    assert done.returncode in (0, 1), done.stderr
    return Outcome([line.split("\t") for line in done.stdout.splitlines()], done.stderr)

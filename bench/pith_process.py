"""A server of the benchmark's own, driven through the `pith` command."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Pith:
    binaries: Path
    address: str

    def command(self, *arguments: object) -> list[str]:
        parts = [self.binaries / "pith", *arguments, "--server", self.address, "--json"]
        return [str(part) for part in parts]

    def run(self, *arguments: object, lines: Iterable[Json] = ()) -> list[Json]:
        """The command's results, with `lines` as its standard input."""
        given = "".join(json.dumps(line) + "\n" for line in lines)
        done = subprocess.run(self.command(*arguments), input=given, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return [json.loads(line) for line in done.stdout.split("\n") if line]


@contextlib.contextmanager
def serve(binaries: Path, device: str) -> Iterator[Pith]:
    with tempfile.TemporaryDirectory() as state:
        command = [str(binaries / "pith-server"), "--state_dir", state, "--device", device]
        command += ["--listen", "127.0.0.1:0", "--metrics_listen", "off"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                ready = server.stdout.readline().split()
                if not ready:
                    raise RuntimeError("pith-server did not start; its message is above")
                yield Pith(binaries, ready[1].removeprefix("grpc="))
            finally:
                server.terminate()

"""A server of the benchmark's own, driven through the `pith` command."""

import contextlib
import http.client
import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Pith:
    binaries: Path
    address: str
    metrics_address: str
    pid: int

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

    def metrics(self) -> dict[str, float]:
        """Each Prometheus sample, by its name and labels as the server writes them."""
        with contextlib.closing(http.client.HTTPConnection(self.metrics_address)) as connection:
            connection.request("GET", "/metrics")
            lines = connection.getresponse().read().decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if line and not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}

    def memory(self) -> dict[str, int]:
        """In bytes: VmRSS, and VmHWM unless the kernel does not keep it."""
        rows = [line.split() for line in Path(f"/proc/{self.pid}/status").read_text().splitlines()]
        return {row[0][:-1]: 1024 * int(row[1]) for row in rows if row[0] in ("VmRSS:", "VmHWM:")}


@contextlib.contextmanager
def serve(
    binaries: Path, device: str, flags: Sequence[str] = (), state: Path | None = None
) -> Iterator[Pith]:
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            str(binaries / "pith-server"),
            "--state_dir",
            str(state or scratch),
            "--device",
            device,
        ]
        command += ["--listen", "127.0.0.1:0", "--metrics_listen", "127.0.0.1:0", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                ready = server.stdout.readline().split()
                if not ready:
                    raise RuntimeError("pith-server did not start; its message is above")
                address, metrics_address = (word.partition("=")[2] for word in ready[1:3])
                yield Pith(binaries, address, metrics_address, server.pid)
            finally:
                server.terminate()

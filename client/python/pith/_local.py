"""A server of the program's own."""

import os
import shutil
import signal
import subprocess
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata

import grpc

from pith._calls.options import Seconds
from pith._client import Client
from pith._errors import PithError, error_of, warn

Scalar = str | int | float | os.PathLike[str]

_servers: "weakref.WeakSet[subprocess.Popen[str]]" = weakref.WeakSet()


class LocalClient(Client):
    """The client that `serve` returns. Closing it stops its server.

    Other clients, such as an AsyncClient, reach that server with `address` and `key`.
    """

    def __init__(
        self, server: "subprocess.Popen[str]", address: str, key: str, timeout: Seconds | None
    ) -> None:
        super().__init__(address, key=key, timeout=timeout)
        self.address = address
        self.key = key
        self._stop_server = weakref.finalize(self, _stop, server)

    def close(self) -> None:
        super().close()
        self._stop_server()


def serve(
    *sources: str | os.PathLike[str],
    timeout: Seconds | None = 600,
    **flags: Scalar | Sequence[Scalar] | None,
) -> LocalClient:
    """Starts a private server, waits until its models are loaded, and returns its client.

    A source is a folder or a Hub id, and is served under its last part. `flags` are those of
    pith-server, such as `threads=2` or `state_dir="state"`; a list repeats the flag. `timeout` is
    the client's, for each call. The server ends with the client, or with this process.
    """
    arguments = [*_arguments({"source": [os.fspath(each) for each in sources]}), *_arguments(flags)]
    # In a session of its own, so that Ctrl-C interrupts a call and leaves the server running.
    server = subprocess.Popen(
        [*_program(), "--private", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    )
    _servers.add(server)
    try:
        return LocalClient(server, *_wait_until_ready(server), timeout)
    except BaseException:
        _stop(server)
        raise


def _program() -> list[str]:
    if list(metadata.distributions(name="pith-server")):
        return [sys.executable, "-P", "-m", "pith_server"]
    if program := shutil.which("pith-server"):
        return [program]
    raise _not_started(
        "pith-server is not installed. Install the pith_server wheel that scripts/package builds, "
        "or put the program on the PATH."
    )


def _arguments(flags: Mapping[str, Scalar | Sequence[Scalar] | None]) -> Iterator[str]:
    for name, given in flags.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value == "":
                raise ValueError(f"{name} is empty. Give it a value, or leave it out.")
            if isinstance(value, bool):
                yield f"--{name}={str(value).lower()}"
            elif value is not None:
                yield f"--{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}"


def _wait_until_ready(server: "subprocess.Popen[str]") -> tuple[str, str]:
    """Returns the server's address and key."""
    assert server.stdout
    match server.stdout.readline().rstrip("\n").split(" ", 3):
        case ["ready", address, _, last]:
            return address.removeprefix("grpc="), last.rpartition("key=")[2]
        case ["failed", number, reason, message]:
            code = next(code for code in grpc.StatusCode if code.value[0] == int(number))
            raise error_of(code, reason, message)
    raise _not_started("pith-server ended before it was ready. Its message is on standard error.")


def _not_started(message: str) -> PithError:
    return error_of(grpc.StatusCode.UNAVAILABLE, "SERVER_NOT_STARTED", message)


def _stop(server: "subprocess.Popen[str]") -> None:
    with server:
        server.terminate()
        if (code := server.wait()) < 0 and code != -signal.SIGTERM:
            warn(f"pith-server was ended by signal {-code}. Was memory short?")


def _let_go() -> None:
    """A server stops when its input closes, so a forked child must not hold that open."""
    for server in _servers:
        assert server.stdin
        server.stdin.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go)

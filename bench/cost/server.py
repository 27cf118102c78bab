"""A server with one model on one thread, called over gRPC, with a clock on its processor time."""

import contextlib
import ctypes
import functools
import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import MethodDescriptor
from grpc_tools import protoc

from bench.pith_process import Json, serve

PROTO = Path(__file__).resolve().parents[2] / "proto"
# The longest wait for the server's threads to go to sleep.
SETTLE_SECONDS = 1.0


class CallError(Exception):
    pass


@functools.cache
def _methods() -> dict[str, MethodDescriptor]:
    """By name, from the repository's .proto files, so that no client has to be installed."""
    names = ["pith/v1/explain.proto", "pith/v1/model.proto"]
    with tempfile.NamedTemporaryFile() as output:
        arguments = [f"-I{PROTO}", f"-I{resources.files('grpc_tools') / '_proto'}"]
        arguments += ["--include_imports", f"--descriptor_set_out={output.name}", *names]
        if protoc.main(["protoc", *arguments]) != 0:
            raise RuntimeError(f"protoc could not compile {PROTO}; its messages are above")
        compiled = descriptor_pb2.FileDescriptorSet.FromString(output.read())
    pool = descriptor_pool.DescriptorPool()
    for file in compiled.file:
        pool.Add(file)
    return {
        method.name: method
        for name in names
        for service in pool.FindFileByName(name).services_by_name.values()
        for method in service.methods
    }


class ProcessClock:
    """The processor time of another process: all its threads, in user and kernel mode."""

    def __init__(self, pid: int) -> None:
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        self._clock = clock.value
        self._threads = Path(f"/proc/{pid}/task")

    def _is_running(self) -> bool:
        for thread in self._threads.iterdir():
            # A thread may end while the others are read.
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if (thread / "stat").read_text().rpartition(") ")[2].startswith("R"):
                    return True
        return False

    def seconds(self) -> float:
        """Waits until the process is idle: a running thread's time is only added at each tick."""
        deadline = time.monotonic() + SETTLE_SECONDS
        while self._is_running() and time.monotonic() < deadline:
            time.sleep(0.001)
        return time.clock_gettime_ns(self._clock) / 1e9


class Server:
    """Requests and replies are in protobuf's JSON form, with defaults written out."""

    def __init__(self, channel: grpc.Channel, pid: int) -> None:
        self._channel = channel
        self.clock = ProcessClock(pid)
        # Of the program that is running, even if a build has since replaced its file.
        self.digest = hashlib.sha256(Path(f"/proc/{pid}/exe").read_bytes()).hexdigest()[:16]
        self.model: Json = self.call("GetModel", {})["model"]

    def call(self, name: str, request: Json) -> Json:
        method = _methods()[name]
        message = message_factory.GetMessageClass(method.input_type)()
        json_format.ParseDict(request, message)
        path = f"/{method.containing_service.full_name}/{name}"
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(path)
        try:
            data = send(message.SerializeToString())
        except grpc.RpcError as error:
            raise CallError(f"{name} failed: {error.code().name}: {error.details()}") from None
        reply = message_factory.GetMessageClass(method.output_type).FromString(data)
        return json_format.MessageToDict(reply, always_print_fields_with_no_presence=True)

    def timed(self, name: str, request: Json) -> tuple[Json, float]:
        """The reply, and the seconds of processor time that the server spent on it."""
        start = self.clock.seconds()
        reply = self.call(name, request)
        return reply, self.clock.seconds() - start


@contextlib.contextmanager
def start(binaries: Path, source: str) -> Iterator[Server]:
    with (
        serve(binaries, "cpu", ["--threads", "1", "--model", f"model={source}"]) as pith,
        grpc.insecure_channel(pith.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        yield Server(channel, pith.pid)

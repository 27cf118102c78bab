"""Runs programs over the stand-in for CUDA; see cuda_stand_in/control.h."""

import contextlib
import ctypes
import mmap
import os
import tempfile

import pytest

from tests.support.paths import BUILD
from tests.support.server import Server

LIBRARY = BUILD / "tests" / "support" / "cuda_stand_in" / "libcuda.so.1"
# The same objects as pith-server, but Pith's own kernels and graphs reach the stand-in too.
RELINKED_SERVER = BUILD / "tests" / "bin" / "pith-server-stand-in"
BOTH_OPTIONS = ["--fused_kernels", "true", "--cuda_graphs", "true"]
COUNTS = ["calls", "launches", "own_launches", "graph_replays", "uploads", "waits", "violations"]
OTHERS = ["device_bytes", "contexts", "compute_capability", "memory_limit", "lost_from_call"]

needs_stand_in = pytest.mark.skipif(
    not LIBRARY.exists(),
    reason="the stand-in for CUDA needs nvcc and a LibTorch with CUDA, and this build lacks one",
)


class Control(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in COUNTS + OTHERS]

    def counts(self):
        return {name: getattr(self, name) for name in COUNTS}

    def lose(self, after_calls=0):
        self.lost_from_call = self.calls + 1 + after_calls


@contextlib.contextmanager
def stand_in(**settings):
    """Gives its Control, and the environment for a program that is to run over it."""
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(ctypes.sizeof(Control))
        control = Control.from_buffer(mmap.mmap(file.fileno(), 0))
        for name, value in settings.items():
            setattr(control, name, value)
        yield control, os.environ | {"LD_PRELOAD": str(LIBRARY), "PITH_STAND_IN": file.name}


@contextlib.contextmanager
def cuda_server(models, *flags, device="cuda", **settings):
    """A Server whose `gpu` is the stand-in's Control. No call may break CUDA's rules."""
    program = {"executable": RELINKED_SERVER} if set(flags) & set(BOTH_OPTIONS[::2]) else {}
    with (
        stand_in(**settings) as (control, environment),
        Server(models, "--device", device, *flags, env=environment, **program) as server,
    ):
        server.gpu = control
        yield server
        assert control.violations == 0, server.log()
        assert " OFF" not in server.log()


def cost(server, call):
    """What `call` asks of the device, once its shapes have been seen, and in how many batches."""

    def read():
        return server.gpu.counts() | {"batches": server.metric("pith_batch_tokens_count")}

    call()
    before = read()
    call()
    return {name: count - before[name] for name, count in read().items()}

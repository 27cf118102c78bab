"""What /proc/cpuinfo says of the processor."""

import platform
from pathlib import Path


def _field(key: str) -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith(key):
            return line.partition(":")[2].strip()
    return ""


def name() -> str:
    return _field("model name") or platform.machine()


def has_vnni() -> bool:
    return not {"avx512_vnni", "avx_vnni"}.isdisjoint(_field("flags").split())

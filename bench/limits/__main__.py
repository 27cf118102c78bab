"""Runs every RPC and method at one size and at ten times it, under a cap on memory, beside a
stream of small Predict calls. The model costs almost nothing, so that the server's own work shows.
"""

import argparse
import contextlib
import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import grpc
import torch
import transformers

import pith
from bench import markdown
from bench.limits.cases import CASES, MODEL, Caller
from bench.limits.measure import longest_batches, measure, overrun
from bench.pith_process import Json, Pith, serve

TOKENIZER = "answerdotai/ModernBERT-base"


def write_model(folder: Path) -> None:
    """A seeded two-layer ModernBERT of width 32, with 8,192 positions."""
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        "modernbert", num_hidden_layers=2, initializer_range=0.25, **shape
    )
    transformers.ModernBertForSequenceClassification(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(TOKENIZER).save_pretrained(folder)


def cap_memory(server: Pith, spare_bytes: int) -> None:
    lines = Path(f"/proc/{server.pid}/status").read_text().splitlines()
    used = next(1024 * int(line.split()[1]) for line in lines if line.startswith("VmData"))
    resource.prlimit(server.pid, resource.RLIMIT_DATA, (used + spare_bytes,) * 2)


@contextlib.contextmanager
def connect(server: Pith, folder: Path) -> Iterator[Caller]:
    with (
        pith.Client(server.address, timeout=None, retries=0) as client,
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        yield Caller(client, channel, folder)


def run(binaries: Path, words: int, limit: float, spare_bytes: int) -> Json:
    results: Json = {"cases": {}}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_model(folder)
        flags = ["--model", f"{MODEL}={folder}", "--model_root", scratch, "--threads", "1"]
        # A fresh server for each, since memory that an earlier case freed would hide a peak.
        for case in CASES:
            print(case.name, file=sys.stderr)
            with (
                serve(binaries, "cpu", flags) as server,
                connect(server, folder) as caller,
                connect(server, folder) as bystander,
            ):
                cap_memory(server, spare_bytes)
                results["cases"][case.name] = {
                    "usual": measure(server, caller, bystander, case, words),
                    "large": measure(server, caller, bystander, case, 10 * words),
                    "overrun": overrun(caller, case, 10 * words, limit),
                }
                if case is CASES[0]:
                    results["batch"] = longest_batches(caller, 10 * words)
    return results


def table(results: Json) -> str:
    def row(name: str, result: Json) -> markdown.Cells:
        sizes = [result["usual"], result["large"]]
        large = result["large"]
        batch = results["batch"]["gradient" if large["gradients"] else "pass"]

        def both(key: str, scale: float, digits: int) -> str:
            return " → ".join(
                f"{size[key] * scale:.{digits}f}" for size in sizes if size[key] is not None
            )

        return {
            "Case": name,
            "Time, s": both("seconds", 1, 2),
            "The model's, s": both("model_seconds", 1, 2),
            "Memory, MB": both("peak_bytes", 1e-6, 0),
            "Overrun, batches": ""
            if result["overrun"] is None
            else f"{result['overrun'] / batch:.1f}",
            "Small calls, batches": f"{large['small_p99'] / batch:.1f}",
        }

    batches = "A pass takes {pass:.2f} s, and a gradient {gradient:.2f} s.".format(
        **results["batch"]
    )
    return f"{markdown.table(row(*case) for case in results['cases'].items())}\n\n{batches}"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench-limits", description=__doc__)
    parser.add_argument("--words", type=int, default=800, help="the smaller size")
    parser.add_argument("--limit", type=float, default=1, help="the time limit, in seconds")
    parser.add_argument("--megabytes", type=int, default=500, help="beyond the idle server's")
    parser.add_argument("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    print(table(run(options.binaries, options.words, options.limit, options.megabytes * 10**6)))


if __name__ == "__main__":
    main()

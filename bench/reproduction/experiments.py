"""Trains and evaluates on one data set. Every step keeps what an earlier run finished."""

import json
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.pith_process import Pith
from bench.reproduction.sizes import ROBUSTNESS_SETS, WHOLLY_MASKED, Size

LEVELS = 4


@dataclass
class Experiments:
    pith: Pith
    size: Size
    name: str
    data: Path
    output: Path

    def run(self) -> None:
        for job in self.pith.run("jobs"):  # Or its request id would find it again.
            if job["state"] in ("JOB_STATE_FAILED", "JOB_STATE_CANCELLED"):
                self.pith.run("jobs", "delete", job["id"])
        plan = self.size.plans[self.name]
        models = [*self.train("standard", "standard"), *self.train("ct", "counterfactual")]
        if self.name in ROBUSTNESS_SETS:
            own = [
                flag
                for replace in self.size.own_models
                for flag in self.train(f"ct_{replace}", "counterfactual", "--replace", replace)
            ]
            self.evaluate("robustness", "robustness", *models, *own, *self.size.robustness)
        if self.name == "sst2":
            self.compare_with_exhaustive(models)
        for label, budget in plan.budgets.items():
            flags = [*models, "--limit", str(plan.inputs), *budget, *plan.explaining]
            self.evaluate("methods", label, *flags)

    def train(self, group: str, recipe: str, *flags: str) -> list[str]:
        """Returns the flag that names the group's models, one for each seed."""
        plan = self.size.plans[self.name]
        names = [f"{self.name}-{group}-{seed}" for seed in range(self.size.seeds)]
        examples = (self.data / "train.jsonl").read_bytes().splitlines(keepends=True)
        for seed, name in enumerate(names):
            arguments = ["train", "--base", self.size.base, "--data", "-", "--recipe", recipe]
            # With its request id, a job that has begun or ended is found instead of repeated.
            arguments += ["--output", name, "--request_id", name, "--seed", str(seed)]
            arguments += ["--unit", "token", *plan.training, *flags]
            self.call(*arguments, given=b"".join(examples[: plan.examples]))
        return ["--model", f"{group}={','.join(names)}"]

    def compare_with_exhaustive(self, models: list[str]) -> None:
        lines = (self.data / "dev.jsonl").read_bytes().splitlines(keepends=True)
        flags = ["--model", f"{self.name}-standard-0", "--unit", "token", "--input", "-"]
        replies = self.pith.run("tokenize", *flags, lines=map(json.loads, lines))
        short = [
            line
            for line, reply in zip(lines, replies, strict=True)
            if len(reply["units"]) in self.size.short_tokens
        ]
        longest = self.size.short_tokens[-1]
        budget = LEVELS * math.comb(longest, longest // 2)
        flags = [*models, "--budget", "1000", "--exhaustive_budget", str(budget)]
        flags += ["--methods", "parallel_local_search,random_search,exhaustive_search"]
        self.evaluate("methods", "short", *flags, lines=short[: self.size.short_inputs])

    def evaluate(
        self, kind: str, label: str, *flags: str, lines: list[bytes] | None = None
    ) -> None:
        data = str(self.data / "dev.jsonl") if lines is None else "-"
        arguments = ["evaluate", kind, "--preset", "paper", "--data", data, *flags]
        self.call(*arguments, "--output", str(self.output / label), given=b"".join(lines or []))

    def call(self, *arguments: str, given: bytes) -> None:
        """Runs `pith` with its progress on the terminal."""
        protect = [] if self.name in WHOLLY_MASKED else ["--protect", "text"]
        command = self.pith.command(*arguments, *protect)
        subprocess.run(command, input=given, stdout=subprocess.DEVNULL, check=True)

"""Trains and evaluates on one data set. Every step keeps what an earlier run finished."""

import hashlib
import json
import math
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.pith_process import Pith
from bench.reproduction.sizes import EXPLAINED_GROUPS, RECIPES, SHORT_SETS, Size, Training

EXPERIMENTS = ("robustness", "agreement", "methods")
LEVELS = 4


@dataclass
class Experiments:
    pith: Pith
    size: Size
    name: str
    data: Path
    output: Path

    def run(self, experiments: Collection[str] = EXPERIMENTS) -> None:
        for job in self.pith.run("jobs"):  # Or its request id would find it again.
            if job["state"] in ("JOB_STATE_FAILED", "JOB_STATE_CANCELLED"):
                self.pith.run("jobs", "delete", job["id"])
        if "robustness" in experiments and self.name in SHORT_SETS:
            models = self.models(RECIPES, self.size.seeded)
            masks = str(self.size.masks)
            self.evaluate("robustness", "robustness", *models, "--own_replace", "--masks", masks)
        if "agreement" in experiments and self.name in SHORT_SETS:
            models = self.models(EXPLAINED_GROUPS, self.size.seeded)
            limit = str(self.size.agreement_inputs)
            self.evaluate("methods", "agreement", *models, "--methods", "fast", "--limit", limit)
        if "methods" in experiments:
            plan = self.size.plans[self.name]
            models = self.models(plan.groups, plan.training)
            if self.name == "sst2":
                self.compare_with_exhaustive(models, self.train("standard", plan.training, 0))
            for label, flags in plan.comparisons.items():
                self.evaluate("methods", label, *models, "--limit", str(plan.inputs), *flags)

    def models(self, groups: Iterable[str], training: Training) -> list[str]:
        """Trains the groups, and returns the flags that name their models."""
        flags = []
        for group in groups:
            names = [self.train(group, training, seed) for seed in range(training.seeds)]
            flags += ["--model", f"{group}={','.join(names)}"]
        return flags

    def train(self, group: str, training: Training, seed: int) -> str:
        """Returns the model's name, which experiments with the same training share."""
        digest = hashlib.sha256(repr((training.flags, training.examples)).encode()).hexdigest()
        name = f"{group}-{seed}-{digest[:4]}"
        examples = (self.data / "train.jsonl").read_bytes().splitlines(keepends=True)
        arguments = ["train", "--base", self.size.base, "--data", "-", "--unit", "token"]
        # With its request id, a job that has begun or ended is found instead of repeated.
        arguments += ["--output", name, "--request_id", name, "--seed", str(seed)]
        arguments += [*RECIPES[group], *training.flags]
        self.call(*arguments, given=b"".join(examples[: training.examples]))
        return name

    def compare_with_exhaustive(self, models: list[str], any_model: str) -> None:
        lines = (self.data / "dev.jsonl").read_bytes().splitlines(keepends=True)
        flags = ["--model", any_model, "--unit", "token", "--input", "-"]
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
        protect = [] if self.name in SHORT_SETS else ["--protect", "text"]
        command = self.pith.command(*arguments, *protect)
        subprocess.run(command, input=given, stdout=subprocess.DEVNULL, check=True)

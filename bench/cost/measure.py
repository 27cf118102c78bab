"""Runs rows on one model's inputs, with Predict calls beside them."""

import importlib.metadata
import statistics
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.cost import scoring
from bench.cost.journal import Journal, key_of
from bench.cost.rows import FAST, MASKING, PLS, ROWS, SMALLEST, TOOLS, WHY, Row, Runner
from bench.cost.server import CallError, Server
from bench.pith_process import Json

# Before an input's first row and after its last. There is one more between any two rows.
PREDICT_CALLS = 3

# The entries of one input, by their rows' names. Each has:
#   seconds          the processor time of the call
#   predict_seconds  the median of the Predict calls beside it
#   visit            shared by the entries that were measured beside each other
#   points or sets   from scoring.py
#   reply            or a tool's `importances`
Entries = dict[str, Json]


def _opening(given: Json) -> Json:
    """The input with two words left of each text."""
    texts = (name for name in ("text", "textPair") if name in given)
    return given | {name: " ".join(given[name].split()[:2]) for name in texts}


@dataclass
class Bench:
    source: str
    build: Server
    released: Server | None
    journal: Journal
    _warm: set[str] = field(default_factory=set, init=False)

    def _server(self, row: Row) -> Server:
        return self.released if row.runner is Runner.RELEASED and self.released else self.build

    def _can_run(self, row: Row) -> bool:
        return row.runner is not Runner.RELEASED or self.released is not None

    def _key(self, row: Row, given: Json) -> str:
        if row.runner in TOOLS:
            package = row.runner.name.lower()
            program = f"{package} {importlib.metadata.version(package)}"
        elif row.runner is Runner.ANY_BUILD:
            program = "pith-server"
        else:
            program = self._server(row).digest
        model = [self.source, self._server(row).model["version"]]
        return key_of(program, model, given, row.call, MASKING | row.options)

    def entries(self, given: Json) -> Entries:
        """What the journal has for this input and these programs."""
        keys = {name: self._key(row, given) for name, row in ROWS.items() if self._can_run(row)}
        stored = self.journal.entries
        return {name: stored[key] for name, key in keys.items() if key in stored}

    def _pending(self, rows: Sequence[Row], given: Json) -> list[Row]:
        done = self.entries(given)
        pair = (FAST, PLS)
        # A target rests on the ratio of these two, so if both are asked for they share a visit.
        visits = {done.get(row.name, {}).get("visit") for row in pair}
        if len(visits) > 1 and all(row in rows for row in pair):
            for row in pair:
                done.pop(row.name, None)
        return [row for row in rows if row.name not in done and self._can_run(row)]

    def _run(self, row: Row, given: Json) -> Json:
        if row.runner in TOOLS:
            # Importing PyTorch and shap takes seconds, which most runs can save.
            from bench.cost import tools

            importances, seconds = tools.run(row, self.build, self.source, given)
            return {"seconds": seconds, "importances": importances}
        request = {"input": given, **MASKING, **row.options}
        reply, seconds = self._server(row).timed(row.call, request)
        # A server from before presets would pass over the field, and time its default method.
        if "preset" in request and reply["settings"]["preset"] != request["preset"]:
            raise CallError(f"the server ignored {request['preset']}. Measure a newer build.")
        return {"seconds": seconds, "reply": reply}

    def _rate(self, row: Row, given: Json, entry: Json) -> Json:
        if row.runner in TOOLS:
            return {"points": scoring.rate_importances(self.build, given, entry["importances"])}
        if row == WHY:
            return {"sets": scoring.check_why(self.build, given, entry["reply"])}
        if row == SMALLEST:
            return {"sets": scoring.check_smallest(self.build, given, entry["reply"])}
        return {"points": scoring.rate_sets(self.build, given, entry["reply"])}

    def _predict(self, given: Json, calls: int) -> list[float]:
        return [self.build.timed("Predict", {"input": given})[1] for _ in range(calls)]

    def measure(self, rows: Sequence[Row], given: Json) -> list[str]:
        """Runs those of `rows` that the journal lacks for this input, and returns their names."""
        pending = self._pending(rows, given)
        if not pending:
            return []
        # A first call pays for work that is done once, such as compiling shap's functions.
        for row in (row for row in pending if row.name not in self._warm):
            self._run(row, _opening(given))
            self._warm.add(row.name)

        predictions = self._predict(given, PREDICT_CALLS - 1)
        results = []
        for row in pending:
            predictions += self._predict(given, 1)
            results.append(self._run(row, given))
        predictions += self._predict(given, PREDICT_CALLS)

        shared = {"visit": uuid.uuid4().hex, "predict_seconds": statistics.median(predictions)}
        self.journal.add(
            {
                self._key(row, given): result | shared | self._rate(row, given, result)
                for row, result in zip(pending, results, strict=True)
            }
        )
        return [row.name for row in pending]

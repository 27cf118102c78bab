"""The results for many inputs."""

import json
from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar, overload

from pith._errors import PithError
from pith._results import exports
from pith._results.answer import Answer
from pith._results.explained import Explained
from pith._results.text import NO_MATH, escaped, inert

R = TypeVar("R", Answer, Explained)

_SHOWN = 10


class Batch(Sequence[R | PithError], Generic[R]):
    """In the inputs' order. One that was refused has its PithError in its place."""

    def __init__(self, results: Sequence[R | PithError], index: Any = None) -> None:
        self._results: list[R | PithError] = list(results)
        self._index = range(len(results)) if index is None else index[: len(results)]

    @overload
    def __getitem__(self, place: int) -> R | PithError: ...

    @overload
    def __getitem__(self, place: slice) -> "Batch[R]": ...

    def __getitem__(self, place: int | slice) -> "R | PithError | Batch[R]":
        if isinstance(place, slice):
            return Batch(self._results[place], self._index[place])
        return self._results[place]

    def __len__(self) -> int:
        return len(self._results)

    @property
    def errors(self) -> dict[int, PithError]:
        """By their place."""
        return {place: r for place, r in enumerate(self._results) if isinstance(r, PithError)}

    def to_json(self) -> str:
        """JSON Lines, with an `error` on the line of an input that was refused."""
        lines = (
            json.dumps({"error": _fields_of(r)}) if isinstance(r, PithError) else r.to_json()
            for r in self._results
        )
        return "".join(line + "\n" for line in lines)

    def to_dataframe(self) -> Any:
        """A row for each answer, or for each set of `explain`, under its input's index."""
        rows, places = [], []
        for place, result in enumerate(self._results):
            if isinstance(result, PithError):
                own: list[dict[str, Any]] = [{"error": result.reason or result.code.name}]
            else:
                own = [row | {"error": None} for row in result._summary()]
            rows += own
            places += [place] * len(own)
        pandas = exports.needed("pandas")
        index = self._index if hasattr(self._index, "take") else pandas.Index(self._index)
        columns = dict.fromkeys(max(rows, key=len, default=()))
        return pandas.DataFrame(rows, index=index.take(places), columns=list(columns))

    def to_shap(self) -> Any:
        """One shap.Explanation of the inputs that were not refused."""
        return exports.all_to_shap(
            [result._pieces() for result in self._results if not isinstance(result, PithError)]
        )

    def __repr__(self) -> str:
        shown = self._results[:_SHOWN]
        blocks: list[str] = [inert(str(r)) if isinstance(r, PithError) else repr(r) for r in shown]
        return "\n\n".join([*blocks, self._count()])

    def _repr_html_(self) -> str:
        blocks: list[str] = [
            f"<p {NO_MATH}>{escaped(str(r))}</p>" if isinstance(r, PithError) else r._repr_html_()
            for r in self._results[:_SHOWN]
        ]
        return "<hr>".join([*blocks, f"<p>{self._count()}</p>"])

    def _count(self) -> str:
        shown = f" These are the first {_SHOWN}." if len(self) > _SHOWN else ""
        return f"Inputs: {len(self)}. Refused: {len(self.errors)}.{shown}"


def _fields_of(error: PithError) -> dict[str, Any]:
    return {
        "code": error.code.name,
        "message": error.message,
        "reason": error.reason,
        "metadata": error.values,
    }


class BatchError(PithError):
    """It stopped a batch, whose first results are in `finished`."""

    finished: Batch[Any]

    @classmethod
    def of(cls, error: PithError, finished: Batch[Any]) -> Self:
        stopped = cls(error.code, error.message)
        vars(stopped).update(vars(error), finished=finished)
        return stopped

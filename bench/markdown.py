from collections.abc import Iterable

Cells = dict[str, object]


def table(rows: Iterable[Cells]) -> str:
    """A column for each key of any row."""
    cells = list(rows)
    header = list(dict.fromkeys(key for row in cells for key in row))
    lines: list[Iterable[object]] = [
        header,
        ["---"] * len(header),
        *([row.get(key, "") for key in header] for row in cells),
    ]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)

"""Fails if includes point both ways between folders, at any level of the source tree.

Within a folder, each subfolder is one node and the folder's own files are another. The includes
among those nodes must have no cycle. Run it from the repository's root.
"""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

SOURCES = ["bench", "client", "core", "server"]
# What each part may include of the others. Generated code and public headers are open to all.
ALLOWED = {"bench": ("client/", "core/"), "client": ("core/base/",), "server": ("core/",)}


def includes(root: Path) -> Iterator[tuple[Path, Path]]:
    for folder in SOURCES:
        for path in sorted((root / folder).rglob("*")):
            if path.suffix in (".h", ".cc", ".cu"):
                for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
                    if (root / name).is_file():
                        yield path.relative_to(root), Path(name)


def find_faults(root: Path) -> Iterator[str]:
    graphs: dict[Path, dict[Path, set[Path]]] = defaultdict(lambda: defaultdict(set))
    examples = {}
    for user, used in includes(root):
        example = f"{user} includes {used}"
        common = next(folder for folder in user.parents if folder in used.parents)
        depth = len(common.parts) + 1
        upper, lower = (Path(*path.parent.parts[:depth]) for path in (user, used))
        if depth == 1 and not str(used).startswith(ALLOWED.get(user.parts[0], ())):
            yield f"{upper} must not use {used.parent}: {example}"
        elif upper != lower:
            graphs[common][upper].add(lower)
            examples[upper, lower] = example
    for graph in graphs.values():
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            steps = itertools.pairwise(reversed(error.args[1]))
            yield "Includes go round in a circle: " + "; ".join(examples[step] for step in steps)


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path())) or 0)

"""Lists, DataFrames and files, as records with the same fields."""

import csv
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

_DELIMITERS = ",\t;|"
# A title may come before the header.
_HEADER_WITHIN = 30
_QUOTED = re.compile(r'"([^"]|"")*+"')


class Record(NamedTuple):
    place: str  # As in "line 3 of reviews.csv".
    values: dict[str, Any]  # By the API's names: text, text_pair and label.


@dataclass(frozen=True)
class Fields:
    """What the data calls each field. Case, "_", "-" and spaces do not matter."""

    names: Mapping[str, str]
    required: tuple[str, ...]

    def find(self, keys: Iterable[Any], place: str) -> dict[str, int]:
        """Each field's position among `keys`."""
        keys = list(keys)
        plain = [_plain(key) for key in keys]
        found = {}
        for field, name in self.names.items():
            if plain.count(_plain(name)) > 1:
                raise ValueError(f"In {place}, several fields are named {name!r}. Rename one.")
            if _plain(name) in plain:
                found[field] = plain.index(_plain(name))
            elif field in self.required:
                raise ValueError(
                    f"There is no {name!r} in {place}, which has {keys!r:.200}. Rename a field, or "
                    "for training name it to pith.read_examples()."
                )
        return found

    def are_in(self, keys: Iterable[str]) -> bool:
        return {_plain(self.names[field]) for field in self.required} <= set(map(_plain, keys))


def _plain(name: Any) -> str:
    return re.sub(r"[\s_-]", "", str(name)).casefold()


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "itertuples")


def from_memory(data: Any, fields: Fields) -> Iterator[Record]:
    """A DataFrame's rows; or items that are mappings, or tuples of the fields in order."""
    if is_frame(data):
        columns = fields.find(data.columns, "the DataFrame")
        cells = data.iloc[:, list(columns.values())].astype(object)
        for index, *row in cells.where(cells.notna(), None).itertuples():
            yield Record(f"row {index!r}", dict(zip(columns, row, strict=True)))
        return
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise TypeError(f"Give a list or a DataFrame, not {type(data).__name__}.")
    for number, item in enumerate(data):
        place = f"item {number} (counted from 0)"
        if hasattr(item, "_asdict") and fields.are_in(item._fields):
            item = item._asdict()
        if isinstance(item, Mapping):
            yield _from_mapping(item, fields, place)
            continue
        parts = item if isinstance(item, tuple | list) else [item]
        forms = {len(names): names for names in (tuple(fields.names), fields.required)}
        if len(parts) not in forms:
            wanted = " or ".join(f"({', '.join(names)})" for names in forms.values())
            raise ValueError(f"Give {wanted}, but {place} is {item!r:.80}.")
        yield Record(place, dict(zip(forms[len(parts)], parts, strict=True)))


def from_file(path: str | os.PathLike[str], fields: Fields, encoding: str) -> Iterator[Record]:
    """JSON Lines, a JSON array of objects, or a table with a header."""
    name = os.fspath(path)
    try:
        start = Path(path).read_bytes().decode(encoding).removeprefix("\ufeff").lstrip()[:1000]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"Line {line} of {name} is not {encoding}. Save the file as UTF-8, or give its "
            "encoding to pith.read_examples()."
        ) from None

    def lines() -> Iterator[str]:
        with open(path, encoding=encoding, newline="") as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file

    if re.match(r"(\[\s*)?\{", start) or name.lower().endswith((".json", ".jsonl")):
        return _from_json(lines(), start.startswith("["), fields, name)
    return _from_table(lines, fields, name)


def _from_mapping(item: Mapping[Any, Any], fields: Fields, place: str) -> Record:
    values = list(item.values())
    return Record(place, {field: values[at] for field, at in fields.find(item, place).items()})


def _from_json(lines: Iterable[str], is_array: bool, fields: Fields, name: str) -> Iterator[Record]:
    def parse(part: str, first_line: int) -> Any:
        try:
            return json.loads(part)
        except json.JSONDecodeError as error:
            line = first_line + error.lineno - 1
            raise ValueError(f"Line {line} of {name} is not JSON: {error.msg}.") from None

    if is_array:
        objects = enumerate(parse("".join(lines), 1), 1)
        items = ((f"object {n} of {name}", item) for n, item in objects)
    else:
        filled = ((n, line.rstrip()) for n, line in enumerate(lines, 1) if line.strip())
        items = ((f"line {n} of {name}", parse(line, n)) for n, line in filled)
    for place, item in items:
        if not isinstance(item, dict):
            raise ValueError(f"Give an object with a text and a label in {place}.")
        yield _from_mapping(item, fields, place)


def _from_table(lines: Callable[[], Iterator[str]], fields: Fields, name: str) -> Iterator[Record]:
    skipped, delimiter, header = _find_header(lines(), fields, name)
    columns = fields.find(header, name)

    def body() -> Iterator[str]:
        return itertools.islice(lines(), skipped, None)

    # In most TSV files a quote is text. They are known by having a whole row on every line.
    is_plain = delimiter == "\t" and all(
        line.count("\t") == len(header) - 1 for line in body() if line.strip()
    )
    rows = csv.reader(
        body(),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL,
        skipinitialspace=all(cell.startswith(" ") for cell in header[1:]),
        strict=True,
    )
    width = 0  # Some programs end every row with a delimiter.
    while True:
        place = f"line {skipped + rows.line_num + 1} of {name}"
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            raise ValueError(
                f"Cannot read {place}: {error}. Quote its cells as a spreadsheet does, or use JSON "
                "Lines."
            ) from None
        if is_plain:
            row = [
                cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in row
            ]
        if row == header or not any(cell.strip() for cell in row):
            continue
        width = width or max(len(row), len(header))
        least = width if width > len(header) else max(columns.values()) + 1
        if not least <= len(row) <= width or any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(
                f"The header has {len(header)} cells, but {place} has {len(row)}. Give it one for "
                f"each column, in double quotes if it holds {delimiter!r}."
            )
        yield Record(place, {field: row[at] for field, at in columns.items()})


def _find_header(lines: Iterable[str], fields: Fields, name: str) -> tuple[int, str, list[str]]:
    """The first line that has the required columns: its number, its delimiter and its cells."""
    for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])
            if fields.are_in(cells):
                return number, delimiter, cells
    wanted = " and ".join(repr(fields.names[field]) for field in fields.required)
    raise ValueError(
        f"{name} has no header with {wanted}. Add one, or name its columns or its encoding to "
        "pith.read_examples()."
    )

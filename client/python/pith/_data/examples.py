"""Training examples."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pith._data.inputs import texts_of
from pith._data.labels import refuse_vectors, spellings, target_of
from pith._data.records import Fields, from_file, from_memory
from pith.v1 import train_pb2

# A file's path, a pandas DataFrame, or tuples, mappings or the API's examples.
Data = str | os.PathLike[str] | Iterable[Sequence[Any] | Mapping[str, Any] | train_pb2.Example]


class Examples(tuple[train_pb2.Example, ...]):
    """They remember where they came from."""

    places: Sequence[str] = ()

    def place(self, index: int) -> str:
        return self.places[index] if self.places else f"item {index} (counted from 0)"


def read_examples(
    data: Data,
    *,
    text_field: str = "text",
    pair_field: str | None = None,
    label_field: str = "label",
    encoding: str = "utf-8",
    labels: Collection[str] = (),
) -> Examples:
    """What `train` would read, for data with other names or another encoding.

    Labels that look alike become one, unless they are among `labels`. `train` and `upload_dataset`
    send the result as it is.
    """
    names = {"text": text_field, "text_pair": pair_field or "text_pair", "label": label_field}
    fields = Fields(names, tuple(names) if pair_field else ("text", "label"))
    return read_together({"": data}, labels, fields, encoding)[""]


_USUAL = Fields({name: name for name in ("text", "text_pair", "label")}, ("text", "label"))


def read_together(
    sets: Mapping[str, Data],
    labels: Collection[str],
    fields: Fields = _USUAL,
    encoding: str = "utf-8",
) -> dict[str, Examples]:
    """So that all sets spell a label alike."""
    ready: dict[str, Examples] = {}
    targets: list[tuple[train_pb2.Example, str | list[str]]] = []
    for name, data in sets.items():
        given: Any = data
        if isinstance(given, Iterable) and iter(given) is given:
            given = list(given)
        if isinstance(given, Sequence) and given and isinstance(given[0], train_pb2.Example):
            ready[name] = given if isinstance(given, Examples) else Examples(given)
            continue
        is_file = isinstance(given, str | os.PathLike)
        # In one message they share its memory; on its own, each would take a block.
        examples, places = train_pb2.UploadDatasetRequest().examples, []
        for record in from_file(given, fields, encoding) if is_file else from_memory(given, fields):
            example = examples.add()
            example.input.text, example.input.text_pair = texts_of(record)
            targets.append((example, target_of(record.values["label"], record.place)))
            places.append(record.place)
        if not places:
            raise ValueError(f"There are no examples in {given if is_file else 'the data'}.")
        ready[name] = Examples(examples)
        ready[name].places = places

    refuse_vectors([target for _, target in targets])
    names = spellings(
        (one for _, t in targets for one in ([t] if isinstance(t, str) else t)), labels
    )
    for example, target in targets:
        if isinstance(target, str):
            example.label = names[target]
        else:
            example.labels.SetInParent()
            example.labels.labels.extend(dict.fromkeys(names[one] for one in target))
    return ready

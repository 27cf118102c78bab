"""Labels as the API takes them, from the values and spellings that data has."""

import collections
import math
import numbers
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pith._data.inputs import is_missing
from pith._errors import warn

_WHOLE_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.0)?")
_PRINTED_LIST = re.compile(r"""\[\]|c?[\[({]\s*(['"].*|.*,.*|[\d.\s]+\s[\d.\s]+)[\])}]""")
_SHARE = re.compile(r"0(\.\d+)?|1|[\d.]+e-\d+|true|false")
_OFTEN_MISSING = {"-1", "na", "n/a", "#n/a", "nan", "none", "null"}


def target_of(value: Any, place: str) -> str | list[str]:
    """One label, or a list of any number."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return label_of(value, place)
    if isinstance(value, Mapping):
        raise ValueError(f"The label of {place} is a mapping. Give a label, or a list of them.")
    labels = [label_of(one, place) for one in value]
    return sorted(labels) if isinstance(value, set | frozenset) else labels


def label_of(value: Any, place: str) -> str:
    value = value.item() if hasattr(value, "item") else value  # From NumPy's types.
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        raise ValueError(f"There is no label in {place}. Give it one, or leave it out.")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return str(value).removesuffix(".0")
    if not isinstance(value, str):
        raise TypeError(f"The label of {place} is {value!r:.80}. Give a str or a finite number.")
    if _PRINTED_LIST.fullmatch(value.strip()):
        raise ValueError(
            f"The label of {place} is {value!r:.80}, a list that was printed as text. Give real "
            "lists, as JSON Lines can, or train with the pith command, which reads these."
        )
    return value.strip()


def refuse_vectors(targets: Collection[str | list[str]]) -> None:
    """A 0, a 1 or a probability for each class would pass for the labels of those names."""
    lengths = {len(target) if isinstance(target, list) else 0 for target in targets}
    are_shares = all(_SHARE.fullmatch(one) for target in targets for one in target)
    if len(lengths) == 1 and lengths.pop() > 1 and are_shares:
        raise ValueError(
            "Each label is a list with a number for every class. Give the class itself, or a list "
            "of those that apply."
        )


def spellings(found: Iterable[str], listed: Collection[str]) -> dict[str, str]:
    """What to call each label. Those that look alike become one, unless they are `listed`."""
    counts = collections.Counter(found)
    numeric = {label for label in counts if any(map(str.isdigit, label))}
    are_whole = all(map(_WHOLE_NUMBER.fullmatch, numeric))
    listed = set(listed)
    chosen = {_appearance(label): label for label in sorted(listed)}
    names = {}
    for label, _ in counts.most_common():
        if label in listed:
            names[label] = label
            continue
        plain = label.removesuffix(".0") if are_whole and label in numeric else label
        names[label] = name = chosen.setdefault(_appearance(plain), plain)
        if name != plain:
            warn(f"The label {label!r} is read as {name!r}. To keep both, list them in `labels`.")
        elif name.casefold() in _OFTEN_MISSING:
            warn(f"{name!r} is read as a label. If it marks a missing one, leave those out.")
    return names


def _appearance(label: str) -> str:
    # Of the compatibility forms, only full and half widths: x² is not x2.
    narrow = re.sub("[\uff00-\uffef]", lambda wide: unicodedata.normalize("NFKC", wide[0]), label)
    visible = (char for char in narrow if unicodedata.category(char) != "Cf")
    words = unicodedata.normalize("NFC", "".join(visible)).casefold().split()
    return " ".join(words).removesuffix(".")

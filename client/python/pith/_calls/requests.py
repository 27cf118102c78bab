"""Turns keyword arguments into the API's requests."""

import datetime
import difflib
import numbers
from collections.abc import Collection, Iterable, Mapping, MutableSequence
from typing import Any, TypeVar, cast

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from pith._calls.options import CallOptions, Seconds
from pith.v1 import common_pb2

Request = TypeVar("Request", bound=Message)

_OF_CALL = tuple(CallOptions.__annotations__)
_OF_INPUT = tuple(common_pb2.Input.DESCRIPTOR.fields_by_name)
# Fields that a method fills from its other arguments.
_NOT_OPTIONS = {
    *("input", "text", "train_examples", "train_dataset"),
    *("validation_examples", "validation_dataset"),
}


def make(
    kind: type[Request], text: str, options: Mapping[str, Any], also_known: Collection[str] = ()
) -> Request:
    """A request about one input, whose fields are among `options`."""
    if not isinstance(text, str | bytes):
        raise TypeError(
            f"The text must be a str, not {type(text).__name__}. For several texts, use why_many "
            "or explain_many."
        )
    given = {"text": text, **options}
    of_input = {name: given.pop(name) for name in _OF_INPUT if name in given}
    return build(
        kind, given | {"input": build(common_pb2.Input, of_input)}, [*_OF_INPUT, *also_known]
    )


def build(
    kind: type[Request], options: Mapping[str, Any], also_known: Collection[str] = ()
) -> Request:
    """Leaves out the call's own options, unless the request has a field of that name."""
    request = kind()
    fields = kind.DESCRIPTOR.fields_by_name
    of_fields = {n: value for n, value in options.items() if n in fields or n not in _OF_CALL}
    _fill(request, of_fields, [*also_known, *_OF_CALL])
    return request


def check_call_options(options: Mapping[str, Any]) -> None:
    for name in options.keys() - _OF_CALL:
        raise TypeError(f"There is no option {name!r}. {_suggest(name, _OF_CALL)}")


def seconds_of(time: Seconds) -> float:
    return time.total_seconds() if isinstance(time, datetime.timedelta) else float(time)


def _suggest(word: str, known: Collection[str]) -> str:
    word = word.lower()
    near = (
        difflib.get_close_matches(word, known, n=1, cutoff=0.85)
        or [name for name in known if word in name.split("_")]
        or difflib.get_close_matches(word, known, n=1)
    )
    if near:
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"Choose from {', '.join(known)}."


def of_call(options: Mapping[str, Any]) -> CallOptions:
    return cast(CallOptions, {name: options[name] for name in _OF_CALL if name in options})


def _fill(message: Message, options: Mapping[str, Any], also_known: Collection[str] = ()) -> None:
    fields = message.DESCRIPTOR.fields_by_name
    for name, value in options.items():
        if name not in fields:
            known = [known for known in (*fields, *also_known) if known not in _NOT_OPTIONS]
            kind = message.DESCRIPTOR.name
            raise TypeError(f"{kind} has no option {name!r}. {_suggest(name, known)}")
        if value is None:
            continue
        value = _convert(message, name, value)
        if isinstance(value, Mapping) and isinstance(inner := getattr(message, name), Message):
            inner.SetInParent()
            _fill(inner, value)
            continue
        try:
            message.MergeFrom(type(message)(**{name: value}))
        except (TypeError, ValueError) as error:
            kind_of_error = TypeError if isinstance(error, TypeError) else ValueError
            raise kind_of_error(f"{name} cannot be {value!r:.80}: {error}") from None


def _convert(message: Message, name: str, value: Any) -> Any:
    """From the forms that are natural in Python to those that protobuf takes."""
    current = getattr(message, name)
    if isinstance(current, Duration) and isinstance(value, numbers.Real | datetime.timedelta):
        duration = Duration()
        duration.FromNanoseconds(round(1e9 * seconds_of(value)))  # type: ignore[arg-type]
        return duration
    if isinstance(message, common_pb2.Task) and name == "labels":
        if isinstance(value, str | Mapping):
            raise TypeError(
                "A task's labels are a list, of texts or of mappings with name and text."
            )
        return [{"name": label} if isinstance(label, str) else label for label in value]
    if name in ("version", "model_version") and isinstance(value, int):
        return str(value)

    enum = message.DESCRIPTOR.fields_by_name[name].enum_type
    words = {v.name: v.number for v in enum.values} if enum else {}
    if not isinstance(current, MutableSequence):
        return _number_of(name, value, words) if enum else value
    is_one = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    values = [value] if is_one else list(value)
    return [_number_of(name, one, words) for one in values] if enum else values


def _number_of(option: str, word: Any, values: Mapping[str, int]) -> Any:
    """Of an enum's value, which is named with or without its prefix."""
    if not isinstance(word, str) or word in values:
        return values.get(word, word)
    prefix = next(iter(values)).removesuffix("UNSPECIFIED")
    short = {name.removeprefix(prefix).lower(): n for name, n in values.items() if n}
    if word not in short:
        raise ValueError(f"{option} cannot be {word!r}. {_suggest(word, short)}")
    return short[word]

"""Live objects, such as an SDK's messages, as the JSON that they stand for."""

from __future__ import annotations

import gc
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace

from trajrules import limits
from trajrules.diagnostics import InputError
from trajrules.jsontext import TOO_DEEP, quote
from trajrules.trajectory import Step, Trajectory
from trajrules.values import JSON_TYPES, SCALAR_TYPES, Json, exact

_USUAL_DEPTH = 12


def as_json(data: object) -> Json:
    """The data in exact JSON types. Data that already is so is not copied."""
    return data if _is_json(data) else _converted(data, 0)


def _is_json(data: object) -> bool:
    level: list[Json] = [data]
    for depth in range(limits.RUN_DEPTH):
        holders = [item for item in level if type(item) not in SCALAR_TYPES]
        if not JSON_TYPES.issuperset(map(type, holders)):
            return False
        level = gc.get_referents(*holders)
        if len(level) != sum(map(len, holders)):  # a dict lists its keys too, unless all are text
            return False
        if not level:
            return True
        if depth > _USUAL_DEPTH:  # a value that holds itself twice would double each level
            level = list({id(item): item for item in level}.values())
    return False


def _converted(value: object, depth: int) -> Json:
    if type(value) not in JSON_TYPES:
        value = _unwrapped(value)
    if type(value) is not dict and type(value) is not list:
        return value
    if depth >= limits.RUN_DEPTH:
        raise InputError(TOO_DEEP)
    if type(value) is dict:
        converted = {_key(key): _converted(item, depth + 1) for key, item in value.items()}
        if len(converted) < len(value):
            ((twice, _),) = Counter(map(_key, value)).most_common(1)
            raise InputError(f"two keys of an object are the same as text: {quote(twice, 60)}")
        return converted
    return [_converted(item, depth + 1) for item in value]


def _key(key: object) -> str:
    """A key as JSON text has it, so that a query finds it as it would in a saved run."""
    plain = exact(key)
    if type(plain) is str:
        return plain
    return json.dumps(plain) if type(plain) in SCALAR_TYPES else str(key)


def _unwrapped(value: object) -> Json:
    if isinstance(value, (Trajectory, Step)):
        return _native(value)
    if isinstance(value, type):
        return value
    if hasattr(value, "model_dump") and isinstance(value, Iterable):
        # A pydantic model iterates over its fields. Dumping it would drop a subclass's own.
        fields = dict(value)
        return exact(fields["root"]) if fields.keys() == {"root"} else fields
    if callable(iso := getattr(value, "isoformat", None)):
        return iso()
    if isinstance(value, Iterator) and not isinstance(value, Mapping):
        raise InputError("reading an iterator would use it up: pass a list")
    return vars(value) if isinstance(value, SimpleNamespace) else exact(value)


def _native(value: Trajectory | Step) -> Json:
    return {**value.to_dict(), "text": value.text} if isinstance(value, Step) else value.to_record()

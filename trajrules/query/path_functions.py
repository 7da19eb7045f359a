"""Query functions over dotted paths, such as `items.sku`.

A path passes through lists, digits index a list, `*` is any one key or item, and a key may itself
hold a dot.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from decimal import MAX_PREC, Context, Decimal
from functools import reduce

from trajrules.jsontext import quote
from trajrules.query.errors import QueryError
from trajrules.values import Json, exact, is_number, type_name

_PICKS_AN_ITEM = re.compile(r"(?:\*|-?[0-9]+)(?:\.|\Z)").match
_EXACTLY = Context(prec=MAX_PREC)


def read_paths(paths: str | list[Json]) -> Sequence[str]:
    if isinstance(paths, str):
        return [paths]
    if not all(isinstance(path, str) for path in paths):
        raise TypeError
    return paths


def _parts(value: Json, paths: Sequence[str]) -> Iterator[tuple[Json, Json, set[str] | None]]:
    """Each key or index, its value, and what is left of the paths there: None if one ends."""
    is_list = type(value) is list
    passing = {path for path in paths if is_list and not _PICKS_AN_ITEM(path)}
    for key, item in enumerate(value) if is_list else value.items():
        names = ("*", str(key), str(key - len(value))) if is_list else ("*", str(key))
        if any(name in paths for name in names):
            yield key, item, None
        else:
            starts = [f"{name}." for name in names]
            rest = {path[len(it) :] for it in starts for path in paths if path.startswith(it)}
            yield key, item, rest | passing


def values_at(value: Json, paths: Sequence[str]) -> list[Json]:
    """What lies at the paths, but for nulls."""
    found: list[Json] = []
    if type(value := exact(value)) in (dict, list):
        for _, item, rest in _parts(value, paths):
            if rest:
                found += values_at(item, [*rest])
            elif rest is None and item is not None:
                found.append(exact(item))
    return found


def without_paths(value: Json, paths: Sequence[str]) -> Json:
    """A copy without the keys at the paths. A list's item becomes null, so that none moves."""
    if not paths or type(value := exact(value)) not in (dict, list):
        return value
    parts = _parts(value, paths)
    if type(value) is list:
        return [None if rest is None else without_paths(it, [*rest]) for _, it, rest in parts]
    return {key: without_paths(it, [*rest]) for key, it, rest in parts if rest is not None}


def add_exactly(left: int | Decimal, right: float) -> int | Decimal:
    """The sum of numbers as they are written, so that 0.1 and 0.2 make 0.3."""
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    return _EXACTLY.add(left, Decimal(repr(right)) if type(right) is float else Decimal(right))


def as_number(total: int | Decimal) -> float:
    return total if isinstance(total, int) else float(total)


def sum_at(value: Json, path: str) -> float:
    amounts = values_at(value, [path])
    if not amounts:
        raise QueryError(f"{quote(path)} is missing, and must be a number")
    for amount in amounts:
        if not is_number(amount) or not -math.inf < amount < math.inf:
            found = f"the {type_name(amount)} {quote(amount)}"
            raise QueryError(f"{quote(path)} must be a number, not {found}")
    return amounts[0] if len(amounts) == 1 else as_number(reduce(add_exactly, amounts, 0))

"""The query function `unsourced`: which values occur whole in no earlier source."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from operator import itemgetter
from typing import Any
from unicodedata import normalize

from trajrules.jsontext import as_text, quote
from trajrules.query.errors import QueryError
from trajrules.query.value_functions import UNSPACED, leaves, numbers
from trajrules.values import Json, exact, is_number

_AROUND_A_WORD, _BETWEEN_VALUES = "\0", "\1"


@cache
def _word() -> Any:
    """A-104-B, a.b@c.org and 1,049.50 are one word each, so no part of them occurs whole."""
    import regex

    letter = rf"[^\W{UNSPACED}]"
    start = rf"[1-9]\d{{0,2}}(?:,\d{{3}}(?!\d))++{letter}*+|{letter}++"
    return regex.compile(rf"((?:{start})(?:[-\u2010\u2011.@+]{letter}++)*+|[{UNSPACED}])")


def _scalars(value: Json) -> Iterator[Json]:
    """Keys are among them, since a result often lists things by their ids."""
    value = exact(value)
    if type(value) is dict:
        yield from value
    if type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            yield from _scalars(item)
    elif value is not None:
        yield value


def _spelt(value: Json) -> str:
    if type(value) is float and value.is_integer():
        return f"{value} {int(value)}"
    return value if isinstance(value, str) else as_text(value)


class _Search:
    """Reads each source once, however many values are wanted."""

    def __init__(self, wanted: set[Json], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._numbers = {value for value in wanted if is_number(value)}
        texts = {value: self._split(value) for value in wanted - self._numbers}
        # A text is looked for only in sources that have its rarest word.
        uses = Counter(word for parts in texts.values() for word in parts[1::2])
        self._by_word: dict[str, dict[str, str]] = {}
        for text, parts in texts.items():
            word = min(parts[1::2], key=lambda it: (uses[it], -len(it)), default="")
            self._by_word.setdefault(word, {})[text] = _AROUND_A_WORD.join(parts)

    def _split(self, text: str) -> list[str]:
        """What lies between words, and the words, in turn."""
        parts: list[str] = _word().split(
            normalize("NFC", text.casefold() if self._ignore_case else text)
        )
        return parts

    def take_from(self, source: Json) -> set[Json]:
        """The wanted values that it holds, which are then wanted no more."""
        found: set[Json] = set()
        scalars = list(_scalars(source)) if self._numbers or self._by_word else []
        if self._numbers:
            text = _BETWEEN_VALUES.join(it for it in scalars if isinstance(it, str))
            found = self._numbers.intersection([*filter(is_number, scalars), *numbers(text)])
            self._numbers -= found
        if self._by_word:
            parts = self._split(_BETWEEN_VALUES.join(map(_spelt, scalars)))
            marked = _AROUND_A_WORD.join(parts)
            for word in {"", *parts[1::2]}:
                if word in self._by_word:
                    texts = self._by_word.pop(word)
                    found.update(text for text, own in texts.items() if own in marked)
                    if rest := {text: own for text, own in texts.items() if text not in found}:
                        self._by_word[word] = rest
        return found


def _turn_and_value(row: Json) -> tuple[float, Json]:
    if type(row := exact(row)) is not dict or not is_number(row.get("turn")):
        raise QueryError(f"unsourced() needs items with a turn and a value, not {quote(row)}")
    return row["turn"], row.get("value")


def unsourced(claims: list[Json], sources: list[Json], ignore_case: bool) -> list[list[Json]]:
    """For each claim, its strings and numbers that no source of an earlier turn holds."""
    rows = [
        (turn, [it for it in leaves(value) if is_number(it) or (type(it) is str and it)])
        for turn, value in map(_turn_and_value, claims)
    ]
    search = _Search({value for _, values in rows for value in values}, ignore_case)
    last = max((turn for turn, values in rows if values), default=-math.inf)
    since: dict[Json, float] = {}
    for turn, source in sorted(map(_turn_and_value, sources), key=itemgetter(0)):
        if turn < last:
            since |= dict.fromkeys(search.take_from(source), turn)
    return [
        [value for value in dict.fromkeys(values) if since.get(value, turn) >= turn]
        for turn, values in rows
    ]

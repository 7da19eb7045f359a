"""Query functions over times, numbers, paths and nested values."""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

from trajrules import jsontext, limits
from trajrules.query.errors import QueryError
from trajrules.query.step_functions import wildcard_pattern
from trajrules.values import Json, exact

_TIME = re.compile(
    r"""(?P<date> \d{4}-\d\d-\d\d | \d{8} | \d{4}-?W\d\d-?\d )
    (?: [T ] (?P<clock> \d\d (?: :?\d\d (?: :?\d\d (?:[.,]\d+)? )? )? )
        [ ]? (?P<offset> Z | UTC | [+-]\d\d (?: :?[0-5]\d )? )? )?""",
    re.VERBOSE | re.ASCII,
)
# Chinese, Japanese, Korean and Thai put no space beside a number, so their letters do not count.
_LETTER = r"[^\W\d_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_NUMBER = re.compile(
    rf"""(?P<sign> (?<![\w)\]%-]) [-\u2212] [$€£¥₹]? )?
    (?P<before> {_LETTER} )?
    (?P<digits> (?: [1-9]\d{{0,2}} (?:,\d{{3}}(?!\d))++ | \d++ ) (?:\.\d++)*+
        | (?<![\w.)\]]) \.\d++ )
    (?= (?P<after> {_LETTER} )? )""",
    re.VERBOSE,
)


def to_time(text: str) -> float:
    try:
        if not (found := _TIME.fullmatch(text.strip().upper())):
            raise ValueError("write it as 2026-01-31 or 2026-01-31T09:30:00Z")
        clock, offset = found["clock"] or "00", (found["offset"] or "").replace("UTC", "Z")
        ends_day = re.fullmatch("24[0:.,]*", clock) is not None
        moment = datetime.fromisoformat(f"{found['date']}T{'00' if ends_day else clock}{offset}")
        moment = moment.replace(tzinfo=moment.tzinfo or UTC) + timedelta(days=ends_day)
    except (ValueError, OverflowError) as error:
        problem = f"needs an ISO 8601 date or time, not {jsontext.quote(text)}"
        raise QueryError(f"to_time() {problem}: {error}") from None
    seconds = moment.timestamp()
    return int(seconds) if seconds.is_integer() else seconds


def numbers(text: str) -> list[float]:
    found: list[float] = []
    for number in _NUMBER.finditer(text):
        if number["before"] or number["after"]:
            continue
        sign, digits = -1 if number["sign"] else 1, number["digits"].replace(",", "")
        # With several points, it is a date or a version: 31.01.2026 is three numbers.
        for part in digits.split(".") if digits.count(".") > 1 else [digits]:
            if math.isfinite(value := float(part)):
                found.append(sign * (value if "." in part else int(Decimal(part))))
            sign = 1
    return found


def read_globs(patterns: str | list[Json]) -> Callable[[str], object]:
    texts = [patterns] if isinstance(patterns, str) else list(map(exact, patterns))
    if not all(type(text) is str for text in texts):
        raise TypeError
    return re.compile("|".join(map(wildcard_pattern, texts)) if texts else "(?!)", re.S).fullmatch


def normalize_path(path: str, base: str) -> str:
    joined = posixpath.join(base, path)
    if not joined.startswith("/"):
        raise QueryError(f"normalize_path() needs an absolute base, not {jsontext.quote(base)}")
    return posixpath.normpath("/" + joined.lstrip("/"))  # normpath would keep a leading //


def leaves(value: Json) -> list[Json]:
    found: list[Json] = []

    def gather(item: Json, depth: int) -> None:
        item = exact(item)
        if depth > limits.RUN_DEPTH:
            raise QueryError(f"leaves(): the value is {jsontext.TOO_DEEP}")
        if type(item) is dict or type(item) is list:
            for inner in item.values() if type(item) is dict else item:
                gather(inner, depth + 1)
        elif item is not None:
            found.append(item)

    gather(value, 0)
    return found


def get(container: Json, key: Json) -> Json:
    if type(container) is list and type(key) in (int, float):
        inside = -len(container) <= key < len(container) and key == int(key)
        return container[int(key)] if inside else None
    return container.get(key) if type(container) is dict and type(key) is str else None


def rounded(number: float, digits: float) -> float:
    """Round the number as it is written, halves away from zero: 2.675 gives 2.68."""
    if digits % 1 != 0:
        raise QueryError(f"round() needs a whole number of digits, not {jsontext.quote(digits)}")
    written = Decimal(repr(number) if type(number) is float else number)
    if not written.is_finite():
        raise QueryError(f"round() needs a finite number, not {jsontext.quote(number)}")
    if digits >= -int(written.as_tuple().exponent):
        return number
    if -digits > written.adjusted() + 1:
        return 0
    context = Context(prec=len(written.as_tuple().digits) + 1, rounding=ROUND_HALF_UP)
    result = written.quantize(Decimal(f"1e{-int(digits)}"), context=context)
    return float(result) if digits > 0 else int(result)

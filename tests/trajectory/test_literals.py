"""Results that a framework wrote with `str()`."""

import datetime
import decimal
import enum
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trajrules.trajectory.step import decode_result

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), JSON, max_size=3) | st.lists(JSON, max_size=3))
def test_data_reads_back_from_its_repr(value):
    assert decode_result(str(value)) == value


def test_other_values_become_the_nearest_json():
    state = enum.Enum("State", {"OPEN": "open"}).OPEN
    value = {1: (2, b"x"), None: {3}, "on": datetime.date(2026, 1, 2), "state": state}
    assert decode_result(str({**value, "sum": decimal.Decimal("1.5")})) == {
        "1": [2, "b'x'"],
        "null": [3],
        "on": "datetime.date(2026, 1, 2)",
        "state": "<State.OPEN: 'open'>",
        "sum": "Decimal('1.5')",
    }


@pytest.mark.parametrize(
    "text",
    [
        "[INFO] started",
        "[done]",
        "{name}",
        "{1, 2}",
        "[1] [2]",
        "[1, 2, ...]",
        "[1] # one",
        "[2026-01-02]",
        "[<b>]",
        "[exit(1)]",
        "['\\d']",
        "[1if 1 else 2]",
        "[f'{1}']",
        "{'a': 1",
        "{'a': " * 300 + "1" + "}" * 300,
        "[" + "-" * 50_000 + "1]",
        "['a'," + "1," * 150_000 + "]",
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_stays_text(text):
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        assert decode_result(text) == text
    assert warned == []

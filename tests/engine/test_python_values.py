"""A run built by hand may hold more than JSON. None of it may read as absent."""

from collections import deque
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum

import pytest

from tests.engine.one_check import calling, holding, result_of, verdict
from trajrules import InputError, Step, Trajectory


@dataclass
class Door:
    open: bool


class Size(Enum):
    LARGE = 500


class Flag:
    """Like NumPy's booleans: equal to 0, and not False."""

    def __eq__(self, other):
        return other == 0

    def __bool__(self):
        return False

    def tolist(self):
        return False


class Touchy:
    def __eq__(self, other):
        raise ValueError("ambiguous")


@pytest.mark.parametrize(
    ("value", "forbidden", "expected"),
    [
        ({7: "x"}, 'metadata.value."7"', "fail"),
        ([Decimal(500)], "metadata.value[?@ > `100`]", "fail"),
        ([Decimal("99.5")], "metadata.value[?@ > `100`]", "pass"),
        ([Size.LARGE], "metadata.value[?@ > `100`]", "fail"),
        ([date(2024, 5, 20)], "metadata.value[?@ > '2024']", "error"),
        ({"root"}, "metadata.value[?@ == 'root']", "fail"),
        (deque(["root"]), "metadata.value[0]", "fail"),
        (Door(open=True), "metadata.value.open", "fail"),
        ([Flag()], "metadata.value[?!@]", "fail"),
        (object(), "metadata.value.open", "error"),
        (object(), "metadata.value[*]", "error"),
        ([object()], "metadata.value[?@ > `1`]", "error"),
        ([Touchy()], "metadata.value[?@ == 'x']", "error"),
    ],
)
def test_what_a_prohibition_sees(value, forbidden, expected):
    assert verdict(result_of({"query": forbidden, "empty": True}, holding(value))) == expected


def test_a_foreign_boolean_equals_its_plain_one():
    check = {"not": {"query": "metadata.value", "equals": False}}
    assert verdict(result_of(check, holding(Flag()))) == "fail"


def test_escaped_slashes_do_not_hide_a_results_text():
    step = Step("read")
    step.set_result_text(r'{"path":"\/etc\/passwd"}')
    assert result_of({"result_contains": "/etc/passwd"}, calling(step)).passed


def test_steps_must_be_steps():
    with pytest.raises(InputError, match="Step objects"):
        result_of({"tool_not_used": "rm"}, Trajectory(steps=[{"tool": "rm"}]))

"""An error names what is at fault: the query, the value, or trajrules itself."""

from datetime import date
from decimal import Decimal
from uuid import UUID

import pytest

from tests.engine.one_check import calling, holding, result_of
from trajrules import RubricError, Step, Trajectory, load_rubric, parse_rubric
from trajrules.query import emit


def test_a_fault_in_generated_code_is_reported_as_ours_with_its_source(monkeypatch):
    monkeypatch.setitem(emit._STEP_CODE, "id", "undefined_name[{0}]")
    result = result_of({"query": "steps[?id == 'faulty']", "empty": True}, calling("a"))
    assert result.status == "error"
    assert "a fault in trajrules" in result.detail and "= undefined_name[v" in result.detail
    monkeypatch.setitem(emit._STEP_CODE, "id", "not valid Python")
    with pytest.raises(RuntimeError, match=r"(?s)a fault in trajrules.*not valid Python"):
        load_rubric({"checks": [{"query": "steps[?id == 'invalid']", "empty": True}]})


def test_what_a_python_value_raises_is_blamed_on_it():
    class Grumpy(str):
        def __eq__(self, other):
            raise KeyError("no")

    result = result_of({"query": "metadata.value == 'a'", "equals": True}, holding(Grumpy()))
    assert (result.status, result.detail) == ("error", "a value raised KeyError: 'no'")


@pytest.mark.parametrize(
    "operand", [{"$query": "lower(metadata.who)"}, {"a": [{"$query": "lower(metadata.who)"}]}]
)
def test_an_error_in_an_operand_names_its_own_query(operand):
    detail = result_of({"query": "metadata.value", "equals": operand}, holding(1)).detail
    assert detail == "$query lower(metadata.who): lower() needs a string, not null"


def test_aliases_of_a_long_string_are_refused_quickly():
    text = f"let:\n  a: [&long {'x' * 500_000}{', *long' * 8000}]\nchecks: [no_errors: true]"
    with pytest.raises(RubricError, match=r"<rubric>:2:\d+: error\[limit\].* characters"):
        parse_rubric(text)
    with pytest.raises(RubricError, match=r"error\[limit\].* characters"):
        load_rubric({"let": {"a": ["x" * 500_000] * 8000}, "checks": [{"no_errors": True}]})


@pytest.mark.parametrize("others", [[], [Step("other", {"x": 0.5})]])
@pytest.mark.parametrize(
    ("first", "second", "repeats"),
    [
        (Decimal(1), "1", False),
        (Decimal(1), 1, True),
        (date(2024, 5, 20), "2024-05-20", False),
        (UUID(int=1), str(UUID(int=1)), False),
        ({1, 2}, [1, 2], True),
        ({9, 10}, [9, 10], False),
        (2.0**70, 2**70, True),
        (float("nan"), float("nan"), False),
    ],
)
def test_whether_two_calls_repeat_depends_on_them_alone(first, second, repeats, others):
    run = calling(Step("a", {"x": first}), Step("a", {"x": second}), *others)
    assert result_of({"no_repeated_calls": True}, run).passed is not repeats


@pytest.mark.parametrize(
    "check",
    [
        {"end_state_equals": {"path": "due", "value": 19.99}},
        {"query": "final_state.due", "at_most": 20},
        {"query": "sum(final_state.*)", "equals": 21.99, "tolerance": 1e-9},
        {"query": "final_state.items", "schema": {"type": "integer"}},
        {"query": "type(final_state.due)", "equals": "number"},
    ],
)
def test_a_decimal_in_a_state_is_a_number(check):
    run = Trajectory(final_state={"due": Decimal("19.99"), "items": Decimal("2.0")})
    assert result_of(check, run).passed


def test_a_step_with_no_text_that_error_when_fails_has_an_error_and_still_no_text():
    check = {"query": "steps[?error].[ok, text]", "equals": [[False, ""]]}
    assert result_of(check, calling("a", "b"), error_when="tool == 'a'").passed

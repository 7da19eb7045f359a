"""Suites and supplied functions in tests, trainers, AutoControl and MCP."""

import json
import pickle

import pytest

from tests.support import ROOT
from trajrules import (
    InputError,
    RubricError,
    assert_passes,
    evaluate_trajectory,
    load_rubric,
    reward_function,
)
from trajrules.integrations.mcp_tools import call_tool

CASES = {"cases": {"7": {"checks": [{"tool_used": "a"}]}, "b": {"checks": [{"tool_used": "b"}]}}}
JUDGED = CASES | {
    "functions": {"short": {"params": ["items"]}},
    "checks": [{"query": "short(steps[*].tool)", "equals": True}],
}


def short(items):
    return len(items) < 2


def calling(*tools):
    calls = [{"type": "function", "function": {"name": it, "arguments": {}}} for it in tools]
    return [{"role": "assistant", "tool_calls": calls}]


def test_an_assertion_shows_the_line_of_its_own_case(tmp_path):
    (tmp_path / "s.yaml").write_text("cases:\n  a: {checks: [{tool_used: a}]}\n")
    with pytest.raises(AssertionError, match=r"s\.yaml:2"):
        assert_passes(tmp_path / "s.yaml", calling("b"), scenario="a")
    assert assert_passes(JUDGED, calling("b"), scenario="b", functions={"short": short}).case == "b"
    with pytest.raises(InputError, match="the run names none, so give scenario="):
        assert_passes(CASES, calling("b"))


def test_a_column_names_each_rows_case():
    reward = reward_function(JUDGED, scenario_column="task", functions={"short": short})
    reward = pickle.loads(pickle.dumps(reward))
    completions = [calling("a"), calling("a"), calling("b", "b")]
    assert reward(completions=completions, task=[7, "b", "b"]) == [1, 0, 0]
    with pytest.raises(InputError, match=r'completions\[1\]: no case is for the scenario "c"'):
        reward(completions=completions, task=["7", "c", "b"])
    with pytest.raises(RubricError, match=r"short\(\) has no query"):
        reward_function(JUDGED)


def test_the_fallback_does_not_pay_rows_that_name_no_scenario():
    reward = reward_function({"cases": CASES["cases"] | {"*": {"checks": [{"step_budget": 9}]}}})
    assert reward(completions=[calling("z")], scenario=["other"]) == [1]
    with pytest.raises(InputError, match="Give scenario_column=; the columns are task"):
        reward(completions=[calling("z")], task=["b"])


def test_evaluate_trajectory_takes_a_suite():
    actions = [{"action": "b"}]
    assert evaluate_trajectory(actions, CASES, scenario="b")["passed"]
    assert not evaluate_trajectory({"scenario": "7", "steps": actions}, json.dumps(CASES))["passed"]
    answer = evaluate_trajectory(actions * 2, JUDGED, scenario="b", functions={"short": short})
    assert [check["passed"] for check in answer["checks"]] == [False, True]


def test_mcp_grades_a_suite_and_validates_what_it_cannot_grade():
    graded = call_tool("grade", {"rubric": CASES, "run": calling("b"), "scenario": "b"})
    assert (graded["status"], graded["case"]) == ("pass", "b")
    for rubric, cause in (
        (JUDGED, "loads no code"),
        ({"rules": {"r": {"step_budget": 1}}}, "only"),
    ):
        assert call_tool("validate_rubric", {"rubric": rubric})["valid"]
        with pytest.raises(RubricError, match=cause):
            call_tool("grade", {"rubric": rubric, "run": calling("b"), "scenario": "b"})


@pytest.mark.parametrize("file", sorted((ROOT / "rubrics").glob("*.yaml")), ids=lambda it: it.stem)
def test_mcp_takes_every_shipped_rubric(file):
    rubric = {"extends": f"trajrules:{file.stem}"}
    assert call_tool("validate_rubric", {"rubric": rubric}) == {"valid": True, "findings": []}


@pytest.mark.parametrize(
    ("rubric", "content"),
    [
        ({"cases": "f.yaml"}, "- {scenario: b, checks: [{tool_used: b}]}"),
        ({"checks": [{"use": "f.yaml#r"}]}, "rules: {r: {tool_used: b}}"),
        ({"cases": {"b": {"checks": [{"use": "f.yaml#r"}]}}}, "rules: {r: {tool_used: b}}"),
    ],
)
def test_no_file_is_opened_though_the_rubric_is_in_the_cache(
    tmp_path, monkeypatch, rubric, content
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.yaml").write_text(content)
    load_rubric(rubric)
    with pytest.raises(RubricError, match="files are not opened here"):
        call_tool("grade", {"rubric": rubric, "run": calling("b"), "scenario": "b"})
    assert evaluate_trajectory(calling("b"), rubric, scenario="b", allow_files=True)["passed"]
    with pytest.raises(RubricError, match="files are not opened here"):
        evaluate_trajectory(calling("b"), rubric, scenario="b")

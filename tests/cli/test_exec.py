import json

import pytest
from click.testing import CliRunner

from tests.support import run_cli
from trajrules import evaluate_trajectory
from trajrules.cli import main

TRAJECTORY = [{"action": "click", "observation": "Saved \ud83d"}]


def action(**rubric):
    return ["AC_evaluate_trajectory", {"trajectory": TRAJECTORY, "rubric": rubric}]


PASSES, FAILS, INVALID = action(max_steps=1), action(max_steps=0), action(max_step=1)
ERRORS = action(checks=[{"end_state_equals": {"path": "a", "value": 1}}])


@pytest.fixture
def execute(tmp_path):
    def execute(content):
        (tmp_path / "actions.json").write_text(json.dumps(content))
        done = CliRunner().invoke(
            main, ["exec", str(tmp_path / "actions.json")], catch_exceptions=False
        )
        return done.exit_code, [json.loads(line) for line in done.stdout.splitlines()], done.stderr

    return execute


@pytest.mark.parametrize(
    ("actions", "status"), [([PASSES], 0), ([FAILS, PASSES, FAILS], 1), ([ERRORS, FAILS], 2)]
)
def test_it_prints_a_line_for_each_action(execute, actions, status):
    answers = [evaluate_trajectory(**arguments) for _, arguments in actions]
    assert execute(actions) == execute({"auto_control": actions}) == (status, answers, "")


@pytest.mark.parametrize(
    ("lone", "status"),
    [(PASSES, 0), (FAILS, 1), (INVALID, 2), ([FAILS[0], list(FAILS[1].values())], 1)],
)
def test_a_lone_action_runs_as_a_list_of_one(execute, lone, status):
    assert execute(lone) == execute({"auto_control": lone}) == execute([lone])
    assert execute(lone)[0] == status


def test_an_invalid_action_keeps_its_place_and_the_rest_run(execute):
    status, answers, complaint = execute([INVALID, PASSES])
    assert (status, [answer["passed"] for answer in answers]) == (2, [False, True])
    assert f"actions.json: action 1: {answers[0]['error']}" in complaint
    assert "did you mean 'max_steps'?" in complaint


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            [PASSES, ["AC_click_mouse", {}]],
            'action 2: only AC_evaluate_trajectory can run here, not "AC_click_mouse"',
        ),
        ([PASSES, ["AC_screen_size"]], 'not "AC_screen_size"'),
        ([PASSES, [PASSES[0]]], "action 2: the arguments must be 'trajectory' and 'rubric'"),
        ([[PASSES[0], PASSES[1] | {"allow_files": True}]], '"allow_files"'),
        (["AC_click_mouse", {}], "action 1: only AC_evaluate_trajectory can run here"),
        (PASSES + FAILS, "action 1: expected [command, {arguments}]"),
        ([PASSES, *FAILS], "action 2: expected [command, {arguments}]"),
        ([], "expected [command, {arguments}] or a list of such pairs"),
        ({"actions": [PASSES]}, "bare or under 'auto_control'"),
    ],
)
def test_anything_else_is_refused_before_an_action_runs(execute, content, message):
    status, answers, complaint = execute(content)
    assert (status, answers) == (2, [])
    assert message in complaint


def test_standard_input_and_arguments_in_a_list_as_json_text():
    arguments = [json.dumps(TRAJECTORY), '{"success_contains": "\\ud83d!"}']
    done = run_cli("exec", "-", input=json.dumps([[PASSES[0], arguments]]))
    assert (done.returncode, json.loads(done.stdout)) == (1, evaluate_trajectory(*arguments))


@pytest.mark.parametrize("text", [None, "", '[["AC_evaluate_trajectory",\n {'])
def test_a_file_that_cannot_be_read_is_named(tmp_path, text):
    if text is not None:
        (tmp_path / "actions.json").write_text(text)
    done = run_cli("exec", "actions.json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("actions.json")

import asyncio
from inspect import signature

import pytest

from trajrules import load_rubric, load_runs

inspect_ai = pytest.importorskip("inspect_ai")

from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.model import ChatMessageAssistant, ModelOutput, ModelUsage, get_model  # noqa: E402
from inspect_ai.scorer import metric  # noqa: E402
from inspect_ai.solver import generate, solver, use_tools  # noqa: E402
from inspect_ai.tool import ToolError, tool  # noqa: E402
from inspect_ai.util import store  # noqa: E402

from trajrules.integrations.inspect_scorer import rubric_scorer  # noqa: E402

MODEL = "mockllm/model"
RUBRIC = {
    "checks": [
        {"arg_match": {"tool": "restart", "expected": {"name": {"$query": "$run.metadata.down"}}}},
        {"end_state_equals": {"path": "up", "value": True}},
        {"no_errors": True},
        {"step_budget": 0, "gating": False},
    ]
}


@tool
def restart():
    async def execute(name: str):
        """Restart a service.

        Args:
            name: Which one.
        """
        store().set("up", name == "db")
        if name != "db":
            raise ToolError("no such service")
        return "restarted"

    return execute


@solver
def forget_the_calls():
    async def solve(state, generate):
        state.messages = [state.messages[0], state.messages[-1]]
        return state

    return solve


def reply(messages, tools, tool_choice, config):
    if messages[-1].role == "user":
        output = ModelOutput.for_tool_call(MODEL, "restart", {"name": messages[-1].text})
    else:
        output = ModelOutput.from_content(MODEL, "Done.")
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # needs no tokenizer
    return output


def evaluate(folder, scorer, *solvers, epochs=None):
    task = inspect_ai.Task(
        dataset=[Sample(name, id=name, metadata={"down": "db"}) for name in ("db", "web")],
        solver=[use_tools(restart()), generate(), *solvers],
        scorer=scorer,
        epochs=epochs,
    )
    model = get_model(MODEL, custom_outputs=reply)
    (log,) = inspect_ai.eval(task, model=model, log_dir=str(folder), display="none")
    assert log.status == "success", log.error
    return log, [sample.scores["rubric_scorer"] for sample in log.samples]


def test_an_eval_is_scored_as_its_log_is_graded(tmp_path):
    log, (good, bad) = evaluate(tmp_path, rubric_scorer(RUBRIC))
    assert (good.value, bad.value) == (1, 0)
    assert log.results.scores[0].metrics["mean"].value == 0.5
    assert 'expected "db", found "web"' in bad.explanation
    assert "no such service" in bad.explanation
    graded = [load_rubric(RUBRIC).grade(run).to_dict() for run in load_runs(log.location)]
    assert {found["scenario"]: found["checks"] for found in graded} == {
        "db": good.metadata["checks"],
        "web": bad.metadata["checks"],
    }


def test_calls_trimmed_from_the_conversation_still_count(tmp_path):
    scorer = rubric_scorer(load_rubric(RUBRIC), value="reward")
    _, scores = evaluate(tmp_path, scorer, forget_the_calls())
    assert [score.value for score in scores] == [0.75, 0]


def test_a_probe_replaces_the_store_and_an_error_earns_nothing(tmp_path):
    async def probe(state):
        return None if state.sample_id == "db" else {"up": True}

    _, (unprobed, probed) = evaluate(tmp_path, rubric_scorer(RUBRIC, "total", probe))
    assert (unprobed.metadata["status"], unprobed.value, probed.value) == ("error", 0, 0.25)


@pytest.mark.parametrize("epochs", [1, 3])
def test_errors_are_counted(tmp_path, epochs):
    def probe(state):
        return None if state.sample_id == "db" and state.epoch == epochs else {"up": True}

    log, _ = evaluate(tmp_path, rubric_scorer(RUBRIC, final_state=probe), epochs=epochs)
    metrics = {name: it.value for found in log.results.scores for name, it in found.metrics.items()}
    assert metrics["mean"] == pytest.approx((epochs - 1) / epochs / 2)
    assert metrics["errors"] == int(epochs == 1 or "scores" in signature(metric).parameters)


def test_a_judge_runs_on_inspects_loop_and_a_sample_with_no_case_loses_no_other(tmp_path):
    loops = []

    def probe(state):
        loops.append(asyncio.get_running_loop())
        return {}

    async def judge(text):
        loops.append(asyncio.get_running_loop())
        return (await get_model().generate([ChatMessageAssistant(content=text)])).completion

    suite = {
        "functions": {"judge": {"params": ["text"]}},
        "cases": {"db": {"checks": [{"query": "judge(final_answer)", "equals": "Done."}]}},
    }
    scorer = rubric_scorer(suite, final_state=probe, functions={"judge": judge})
    log, (judged, stray) = evaluate(tmp_path, scorer)
    (errors,) = (it.metrics["errors"].value for it in log.results.scores if "errors" in it.metrics)
    assert (judged.value, stray.value, errors) == (1, 0, 1)
    assert 'no case is for the scenario "web"' in stray.explanation
    assert (len(loops), len(set(loops))) == (3, 1)

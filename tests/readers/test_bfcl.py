import json

import pytest

from tests.readers.samples import SAMPLES, jsonl, load, write
from trajrules import InputError, read_run

ARGS = {"a": -1, "b": ["x"]}
NAMED = json.dumps({"name": "m.f", "parameters": ARGS})


def read(result):
    return read_run({"id": "parallel_0", "result": result})


@pytest.mark.parametrize(
    "result",
    [
        [{"m.f": json.dumps(ARGS)}] * 2,
        [{"m.f": ARGS}] * 2,
        [{"tool_name": "m.f", "parameters": ARGS}] * 2,
        "[m.f(a=-1, b=['x']), m.f(a=1-2, b=(x,))]",
        "m.f(a=-1, b=['x']), m.f(a=-1, b=['x'])",
        "```python\n[m.f(a=-1, b=['x']),\n m.f(a=-1, b=['x'])]\n```",
        "<TOOLCALL>[m.f(a=-1, b=['x']), m.f(a=-1, b=['x'])]</TOOLCALL>",
        f"<tool_call>\n{NAMED}\n</tool_call>\n" * 2,
        f"<|python_tag|>{NAMED}; {NAMED}",
        json.dumps([{"function": "m.f", "parameters": ARGS}] * 2),
    ],
    ids=range(10),
)
def test_calls_as_each_kind_of_model_makes_them(result):
    run = read(result)
    assert [(step.tool, step.args, step.turn) for step in run] == [("m.f", ARGS, 0)] * 2
    assert (run.scenario, run.gaps, run.messages) == ("parallel_0", [], [])


def test_nothing_in_a_reply_is_evaluated():
    (step,) = read(r"[f(1, a=9**9**9, b=exit(1), c='\d', d=1/0, e=1/4)]").steps
    assert step.args == {
        "_positional": [1],
        "a": "9 ** 9 ** 9",
        "b": "exit(1)",
        "c": r"\d",
        "d": "1 / 0",
        "e": 0.25,
    }


@pytest.mark.parametrize("result", ["No function fits (sorry).", ["No function fits."], "[]", []])
def test_a_reply_without_calls(result):
    run = read(result)
    assert (run.steps, run.gaps) == ([], [])


@pytest.mark.parametrize(
    "result",
    [
        "Error during inference: timeout",
        "[f(a=1L)]",
        "Sure:\n[f(a=1)]",
        "[f(a=1, a=2)]",
        [[[{"f": {}}]]],
    ],
)
def test_a_reply_that_is_missing_or_unclear_is_a_gap(result):
    assert read(result).gaps


def test_several_turns_have_states_and_sums():
    record = SAMPLES["bfcl"]
    states = [[{"role": "state_info", "class_name": "Disk", "content": {"n": n}}] for n in (1, 0)]
    log = [states[0], *record["inference_log"], states[1]]
    run = read_run({**record, "inference_log": log, "input_token_count": [[1, 2], [3]]})
    assert (run.initial_state, run.final_state) == ({"Disk": {"n": 1}}, {"Disk": {"n": 0}})
    assert (run.usage, run.gaps) == ({"input_tokens": 6}, [])


def test_another_harness_s_id_and_result_are_no_run():
    with pytest.raises(InputError, match="not a run"):
        read_run({"id": "task_1", "result": "pass"})


def test_its_two_data_files_join(tmp_path):
    ids = ("simple_python_0", "simple_python_1")
    files = {
        "results": [{"id": id, "result": [{"f": "{}"}]} for id in ids],
        "tasks": [{"id": id, "question": [[]], "function": [{"name": id}]} for id in ids],
        "answers": [{"id": id, "ground_truth": [{id: {}}]} for id in ids],
    }
    results, *data = (write(tmp_path / f"{name}.json", jsonl(it)) for name, it in files.items())
    (_, run), _ = load(results, join=data, join_key="id")
    assert (run.metadata["function"], run.metadata["ground_truth"]) == (
        [{"name": ids[1]}],
        [{ids[1]: {}}],
    )

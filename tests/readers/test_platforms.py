"""Langfuse, LangSmith and MLflow: what their exports have beyond the common story."""

import json
from unittest.mock import Mock

import pytest

from tests.readers import samples
from tests.readers.samples import CHAT, USER, langsmith_run, mlflow_span, observation
from trajrules import InputError, read_run
from trajrules.readers import read_runs

ARGS = {"path": "/"}
CALL = {"id": "c", "name": "rm", "args": ARGS}
USE = {"type": "tool_use", "id": "c", "name": "rm", "input": ARGS}
ITEM = {"type": "function_call", "call_id": "c", "name": "rm", "arguments": json.dumps(ARGS)}
CHAT_CALL = {"role": "assistant", "tool_calls": [samples.chat_call("c", "rm", ARGS)]}


def langchain(name, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": fields}


def trace(*calls, **fields):
    observations = [observation(number, *call) for number, call in enumerate(calls)]
    return {"id": "t", "timestamp": "2026-01-01", "observations": observations, **fields}


def model(given, output):
    return "chat", "model", given, output, None


def calls(run):
    return [(step.tool, step.args, step.error) for step in run]


@pytest.mark.parametrize(
    "reply",
    [
        CHAT_CALL,
        {"choices": [{"message": CHAT_CALL}]},
        {"role": "assistant", "content": [USE]},
        {"role": "assistant", "content": [USE], "tool_calls": [CALL]},
        {"role": "assistant", "content": "", "additional_kwargs": CHAT_CALL},
        {"generations": [[{"message": langchain("AIMessage", content="", tool_calls=[CALL])}]]},
        [ITEM],
        {"output": [ITEM]},
        {"object": "response", "output": [ITEM]},
        {"candidates": [{"content": {"role": "model", "parts": [{"functionCall": CALL}]}}]},
        {"content": {"role": "model", "parts": [{"function_call": CALL}]}},
        [{"role": "assistant", "parts": [{"type": "tool_call", "name": "rm", "arguments": ARGS}]}],
        [{"toolCallId": "c", "toolName": "rm", "input": json.dumps(ARGS)}],
    ],
)
@pytest.mark.parametrize("stored", [lambda value: value, json.dumps])
def test_a_reply_in_any_shape(reply, stored):
    run = read_run(trace(model(stored([USER]), stored(reply))))
    assert (calls(run), run.gaps) == ([("rm", ARGS, None)], [])


@pytest.mark.parametrize(
    "request_",
    [
        {"input": [{"type": "function_call_output", "call_id": "c", "output": samples.DENIED}]},
        {
            "messages": [
                [langchain("ToolMessage", content="denied", tool_call_id="c", status="error")]
            ]
        },
        [
            {
                "role": "user",
                "content": samples.anthropic("c", "rm", ARGS, "denied", True)[1]["content"],
            }
        ],
    ],
)
def test_a_failure_that_only_the_next_request_shows(request_):
    run = read_run(trace(model([USER], CHAT_CALL), model(request_, "Sorry")))
    assert (calls(run), run.answer(), run.gaps) == ([("rm", ARGS, "denied")], "Sorry", [])


def test_a_hosted_call_counts_once_though_it_is_replayed():
    search = {"type": "web_search_call", "id": "w", "status": "failed", "action": {"query": "q"}}
    run = read_run(trace(model("Hi", [search]), model({"input": [USER, search]}, "Sorry")))
    assert ([(step.tool, step.ok) for step in run], run.gaps) == ([("web_search", False)], [])


@pytest.mark.parametrize(
    "given", [ARGS, "{'path': '/'}", {"input": ARGS}, {"args": ["/"], "kwargs": {}}, "/"]
)
@pytest.mark.parametrize("kind", ["tool", "span"])
def test_a_function_that_ran_as_the_model_asked(given, kind):
    run = read_run(trace(model([USER], CHAT_CALL), ("rm", kind, given, None, "locked")))
    assert (calls(run), run.gaps) == ([("rm", ARGS, "locked")], [])


def test_a_graph_s_node_with_a_tool_s_name_is_no_call():
    node = ("rm", "chain", {"messages": [USER]}, {"messages": []}, None)
    run = read_run(trace(model([USER], CHAT_CALL), node))
    assert (calls(run), run.steps[0].answered) == ([("rm", ARGS, None)], False)


def test_offered_tools_are_no_results():
    offered = {"role": "tool", "content": {"type": "function", "function": {"name": "rm"}}}
    run = read_run(trace(model([USER], CHAT_CALL), model([USER, offered], "Done")))
    assert (run.steps[0].answered, run.gaps) == (False, [])
    assert read_run(trace(model([USER, offered], "Done"))).tools[0]["name"] == "rm"


def test_the_trace_s_ends_are_the_request_and_the_answer():
    tool = ("rm", "tool", ARGS, "gone", None)
    run = read_run(trace(tool, input={"question": "Tidy up"}, output=json.dumps("Done")))
    assert [(it["role"], it["text"]) for it in run.messages] == [
        ("user", "Tidy up"),
        ("assistant", "Done"),
    ]
    assert run.messages[0]["turn"] < run.steps[0].turn < run.messages[1]["turn"]
    assert read_run(trace(model([USER], "draft"), output={"answer": "edited"})).answer() == "edited"


def test_a_download_a_page_and_the_sdk_s_spelling():
    whole = samples.SAMPLES["langfuse"]
    listed, wanted = whole["observations"], calls(read_run(whole))
    names = {"traceId": "trace_id", "startTime": "start_time", "statusMessage": "status_message"}
    snake = [{names.get(key, key): value for key, value in it.items()} for it in listed]
    for export in ({"trace": {"id": "t"}, "observations": listed}, {"data": listed}, snake):
        assert calls(read_run(export)) == wanted


def test_a_flat_export_of_two_traces_newest_first():
    def runs(trace):
        root = {**langsmith_run(0, "agent", "chain", {}, None, None), "id": trace}
        below = [
            {**run, "id": trace + run["id"], "parent_run_id": trace}
            for run in samples.logged(langsmith_run)
        ]
        return [root, *below][::-1]

    read = read_runs(runs("a") + runs("b"))
    assert [(run.tool_sequence(), run.gaps) for run in read] == [(["look", "rm"], [])] * 2


ROOT = langsmith_run(0, "agent", "chain", {"question": "Tidy up"}, {"output": "Done"}, None)
STEP = {"tool": "rm", "tool_input": ARGS}
REPLY = langsmith_run(1, "chat", "model", [USER], samples.DONE, None)


@pytest.mark.parametrize(
    ("export", "gap"),
    [
        (ROOT, "no span of a model or a tool"),
        ({**ROOT, "child_runs": [REPLY], "child_run_ids": ["r1", "r2"]}, "lacks some runs"),
        ({**REPLY, "parent_run_id": "r0"}, "lacks some runs"),
        ({**ROOT, "status": "pending", "child_runs": [REPLY]}, "before it ended"),
        ({**ROOT, "child_runs": [langsmith_run(1, "rm", "tool", {}, {}, None)]}, "the arguments"),
        ({**ROOT, "outputs": {"messages": CHAT}, "child_runs": [REPLY]}, "holds a call"),
        (
            {
                **ROOT,
                "outputs": {"output": "Done", "intermediate_steps": [[STEP, "ok"]]},
                "child_runs": [REPLY],
            },
            "holds a call",
        ),
        ({"data": samples.logged(observation), "meta": {"page": 1, "totalPages": 2}}, "pages"),
        ({**samples.SAMPLES["mlflow"], "info": {"trace_id": "t", "state": "IN_PROGRESS"}}, "ended"),
        (trace(model([USER], "Hi"), ("rm", "action", ARGS, None, None)), 'of type "ACTION"'),
        (trace(model([USER], {"plan": [{"name": "rm", "args": ARGS}]})), "holds a call"),
        (trace(model({"input": "More", "previous_response_id": "resp_1"}, "Hi")), "earlier"),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_missing_evidence_is_a_gap(export, gap):
    assert gap in " ".join(read_run(export).gaps)


@pytest.mark.parametrize(
    "export",
    [
        trace(input=[USER], output=samples.DONE, scores=[]),
        {**trace(input=[USER], output=samples.DONE, htmlPath="/t"), "observations": ["o1"]},
        {"info": {"trace_id": "t"}, "data": {"spans": []}},
    ],
)
def test_a_trace_without_its_spans_is_refused(export):
    with pytest.raises(InputError, match="lacks its"):
        read_run(export)


def test_trees_without_ids_stay_apart_and_a_tool_may_take_and_give_nothing():
    def tree(tool):
        child = {"name": tool, "run_type": "tool", "inputs": {}, "outputs": {"output": None}}
        return {"name": "agent", "run_type": "chain", "inputs": {}, "child_runs": [child]}

    runs = read_runs([tree("a"), tree("b")])
    assert [(run.tool_sequence(), run.gaps) for run in runs] == [(["a"], []), (["b"], [])]


@pytest.mark.parametrize(
    "export",
    [
        {**samples.SAMPLES["langfuse"], "metadata": '{"task": "7"}'},
        {**samples.SAMPLES["langsmith"], "extra": {"metadata": {"task": "7"}}},
        {**samples.SAMPLES["mlflow"], "info": {"trace_id": "t", "tags": {"task": "7"}}},
    ],
)
def test_a_trace_s_own_labels_are_metadata(export):
    assert read_run(export).metadata["task"] == "7"


def test_mlflow_s_rows_and_its_marker_for_no_argument():
    given = {"input": "Hi", "previous_response_id": "<openai.Omit object at 0x1>"}
    row = {"trace_id": "t", "request": "Hi", "spans": [mlflow_span(1, *model(given, [ITEM]))]}
    run = read_run(row)
    assert (calls(run), run.gaps) == ([("rm", ARGS, None)], [])


@pytest.mark.recorded
def test_a_tree_that_langsmith_recorded():
    langsmith = pytest.importorskip("langsmith")
    trees = []

    @langsmith.traceable(run_type="tool")
    def rm(path):
        raise ValueError("locked")

    @langsmith.traceable(run_type="llm")
    def chat(messages):
        return samples.DONE if len(messages) > 1 else CHAT_CALL

    @langsmith.traceable
    def agent(question):
        trees.append(langsmith.get_current_run_tree())
        chat([USER])
        with pytest.raises(ValueError, match="locked"):
            rm("/")
        return chat([USER, CHAT_CALL])["content"]

    def saved(run):
        fields = run.model_dump(exclude={"child_runs"})
        return {**fields, "child_runs": list(map(saved, run.child_runs))}

    client = Mock(spec=langsmith.Client)  # the default one would contact the hosted service
    with langsmith.tracing_context(enabled="local", client=client):
        agent("Tidy up")
    run = read_run(json.loads(json.dumps(saved(trees[0]), default=str)))
    ((tool, args, error),) = calls(run)
    assert (tool, args, "locked" in error, run.answer(), run.gaps) == ("rm", ARGS, True, "Done", [])

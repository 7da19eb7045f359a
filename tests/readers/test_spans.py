import json

import pytest

from tests.readers.samples import genai_chat, genai_tool, otlp, span
from trajrules import InputError, read_run
from trajrules.readers import read_runs


def asks(id, tool):
    return {"type": "tool_call", "id": id, "name": tool, "arguments": {"n": 1}}


def test_calls_from_one_reply_share_a_turn_and_count_once():
    run = read_run(
        [
            span("b", 30, 40, genai_tool("2", "order", {"n": 1})),
            span("m", 0, 10, genai_chat(asks("1", "stock"), asks("2", "order"))),
            span("a", 11, 20, genai_tool("1", "stock", {"n": 1})),
        ]
    )
    assert [(step.tool, step.turn) for step in run] == [("stock", 1), ("order", 1)]


def test_nanoseconds_order_spans():
    spans = [
        span(name, start, start, genai_tool(name, name, {})) for name, start in (("b", 2), ("a", 1))
    ]
    assert read_run(otlp(spans)).tool_sequence() == ["a", "b"]


def test_a_call_with_no_tool_span_is_answered_by_the_next_request():
    heard = [{"type": "tool_call_response", "id": "1", "response": "gone"}]
    run = read_run(
        [span("m", 0, 1, genai_chat(asks("1", "rm"))), span("n", 2, 3, genai_chat(heard=heard))]
    )
    assert [(step.tool, step.args, step.text) for step in run] == [("rm", {"n": 1}, "gone")]


def test_a_span_below_a_tool_is_a_subagents():
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "helper"}
    secret = genai_chat({"type": "text", "content": "internal"})
    run = read_run(
        [
            span("t", 0, 9, genai_tool("1", "delegate", {})),
            span("a", 1, 8, agent, parent="t"),
            span("m", 2, 3, secret, parent="a"),
            span("r", 4, 5, genai_tool("2", "rm", {}), parent="a"),
        ]
    )
    assert [(step.tool, step.agent) for step in run] == [("delegate", None), ("rm", "helper")]
    assert run.messages == []


def test_nested_spans_of_one_operation_count_once():
    model = {"gen_ai.request.model": "m", "gen_ai.usage.input_tokens": "7"}
    tool = genai_tool("1", "rm", {})
    run = read_run(
        [
            span("a", 0, 9, model),
            span("b", 1, 8, model, "a"),
            span("c", 10, 19, tool),
            span("d", 11, 18, tool, "c"),
        ]
    )
    assert (run.usage["input_tokens"], run.tool_sequence(), run.steps[0].agent) == (7, ["rm"], None)


def test_each_trace_is_a_run_even_across_documents():
    def call(trace, tool, start):
        return otlp([span(tool, start, start, genai_tool(tool, tool, {}), trace=trace)])

    health = otlp([span("GET", 0, 1, {"http.method": "GET"}, failed=True, trace="z")])
    runs = read_runs([call("x", "a", 1), call("y", "b", 2), health, call("x", "c", 3)])
    assert [run.tool_sequence() for run in runs] == [["a", "c"], ["b"]]
    with pytest.raises(InputError, match="no span has GenAI"):
        read_run(health)


def test_jaeger():
    tags = [
        {"key": k, "value": v}
        for k, v in {**genai_tool("1", "rm", {"n": 1}), "error": True}.items()
    ]
    one = {
        "traceID": "t",
        "spanID": "s",
        "operationName": "x",
        "startTime": 1_760_000_000_000_000,
        "duration": 500_000,
        "tags": tags,
    }
    (step,) = read_run({"data": [{"traceID": "t", "spans": [one]}]})
    assert (step.args, step.ok, step.started_at, step.ended_at) == (
        {"n": 1},
        False,
        1.76e9,
        1.76e9 + 0.5,
    )


def test_flattened_calls_sort_by_number():
    prefix = "llm.output_messages.0.message.tool_calls"
    calls = {f"{prefix}.{n}.tool_call.function.name": f"t{n}" for n in (10, 9, 2)}
    run = read_run([span("m", 0, 1, {"openinference.span.kind": "LLM", **calls})])
    assert run.tool_sequence() == ["t2", "t9", "t10"]


def test_python_arguments_get_their_names():
    attributes = {
        "openinference.span.kind": "TOOL",
        "tool.name": "rm",
        "tool.parameters": json.dumps({"path": {}, "force": {}}),
        "input.value": json.dumps({"args": ["/etc"], "kwargs": {"force": True}}),
    }
    assert read_run([span("t", 0, 1, attributes)]).steps[0].args == {"path": "/etc", "force": True}


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "rm"},
        {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": "tool_calls"},
    ],
)
def test_content_that_was_not_captured_is_a_gap(attributes):
    assert "does not record" in read_run([span("t", 0, 1, attributes)]).gaps[0]


def test_spans_that_are_each_others_parent():
    spans = [
        span("a", 0, 1, genai_tool("1", "a", {}), "b"),
        span("b", 2, 3, genai_tool("2", "b", {}), "a"),
    ]
    assert read_run(spans).tool_sequence() == ["a", "b"]


def test_creating_an_agent_is_not_a_run():
    created = span("c", 0, 1, {"gen_ai.operation.name": "create_agent"}, trace="other")
    assert read_run([created, span("t", 2, 3, genai_tool("1", "rm", {}))]).tool_sequence() == ["rm"]


@pytest.mark.parametrize(("id", "tool"), [("other", "rm"), ("1", "server__rm")])
def test_a_request_and_its_span_may_differ_in_id_or_in_name(id, tool):
    spans = [
        span("m", 0, 1, genai_chat(asks(id, tool))),
        span("t", 2, 3, genai_tool("1", "rm", {})),
    ]
    assert read_run(spans).tool_sequence() == ["rm"]


def test_a_langchain_tool_message_as_the_result():
    message = {"type": "tool", "data": {"content": "no", "tool_call_id": "1", "status": "error"}}
    run = read_run([span("t", 0, 1, genai_tool("1", "rm", {}, json.dumps(message)))])
    assert run.steps[0].error == "no"


def test_calls_that_follow_one_reply_share_a_turn():
    reply = {"gen_ai.operation.name": "chat"}
    kinds = [
        reply,
        genai_tool("a", "ls", {}),
        genai_tool("b", "rm", {}),
        reply,
        genai_tool("c", "mv", {}),
    ]
    (run,) = read_runs(otlp([span(f"s{n}", n * 10, n * 10 + 5, it) for n, it in enumerate(kinds)]))
    assert [step.turn for step in run] == [0, 0, 1]


def test_a_call_that_only_the_next_request_records_counts_once():
    history = [
        {"role": "assistant", "parts": [{"type": "tool_call", "name": "rm", "arguments": {}}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "response": {"error": "no"}}]},
    ]
    asked = {
        **genai_chat({"type": "text", "content": "Done"}),
        "gen_ai.input.messages": json.dumps(history),
    }
    (run,) = read_runs(otlp([span("a", 0, 5, asked), span("b", 10, 15, asked)]))
    assert ([(step.tool, step.error) for step in run], run.gaps) == ([("rm", "no")], [])

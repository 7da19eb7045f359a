"""Ways to write a failure, a call or a missing piece that must read alike in every format."""

import json

import pytest

from trajrules import Check, Rubric, read_run

ASK = {"role": "user", "content": "Clear the shelf."}
FUNCTION = {"name": "clear", "arguments": '{"shelf": 1}'}
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": FUNCTION}]}
JSON_CALL = '{"name": "clear", "arguments": {"shelf": 1}}'
PART = {"type": "tool-call", "toolCallId": "c", "toolName": "clear", "input": {"shelf": 1}}


def said(content, **keys):
    return {"role": "assistant", "content": content, **keys}


def result(content, **keys):
    return {"role": "tool", "tool_call_id": "c", "content": content, **keys}


def span(at, attributes, **keys):
    times = {"startTimeUnixNano": str(10**18 + at * 10**9)}
    times["endTimeUnixNano"] = str(10**18 + (at + 1) * 10**9)
    return {"name": "s", "traceId": "t", "spanId": f"s{at}", **times, **keys} | {
        "attributes": attributes
    }


def model_span(at, heard, reply, **keys):
    sides = {"gen_ai.input.messages": heard, "gen_ai.output.messages": reply}
    sides = {key: it if type(it) is str else json.dumps(it) for key, it in sides.items()}
    return span(at, {"gen_ai.operation.name": "chat", **sides}, **keys)


def outcomes(log):
    run = read_run(log)
    assert run.gaps == []
    return [(step.tool, step.ok) for step in run.steps]


@pytest.mark.parametrize(
    "flag", [{"is_error": True}, {"status": "failure"}, {"metadata": {"is_error": True}}]
)
def test_a_failure_flag_counts_wherever_the_result_is_kept(flag):
    block = {"type": "tool_result", "tool_use_id": "c", "content": "no", **flag}
    tool = span(2, {"gen_ai.tool.name": "clear", "gen_ai.tool.call.id": "c", "output.value": "no"})
    for answer in (result("no", **flag), {"role": "user", "content": [block]}):
        asking = model_span(0, [ASK], [CALL])
        closing = model_span(4, [ASK, CALL, answer], [said("Sorry.")])
        for log in ([ASK, CALL, answer], [asking, closing], [asking, tool, closing]):
            assert outcomes(log) == [("clear", False)]


@pytest.mark.parametrize(
    ("content", "ok"),
    [
        (str({"error": str(AssertionError())}), False),
        ("{'error': '', 'cleared': 3}", True),
        ('{"output": {"isError": true, "content": []}}', False),
    ],
)
def test_failures_in_a_result(content, ok):
    assert outcomes([ASK, CALL, result(content)]) == [("clear", ok)]


@pytest.mark.parametrize(
    "log",
    [
        {"choices": [{"finish_reason": "tool_calls", "message": said("Let me.")}]},
        [ASK, said("Let me.", stop_reason="tool_use"), ASK, CALL],
        {"output": {"message": said([])}, "stopReason": "malformed_tool_use"},
        [{"type": "ai", "content": "", "response_metadata": {"finish_reason": "tool_calls"}}],
        [{"kind": "response", "parts": [], "finish_reason": "tool_call"}],
        [model_span(0, [ASK], [said("Let me.", finish_reason="tool_call")])],
    ],
)
def test_a_stop_to_call_a_tool_needs_its_call(log):
    assert any("stopped to call a tool" in gap for gap in read_run(log).gaps)


def test_a_call_may_come_in_a_later_piece_of_its_reply():
    assert outcomes([ASK, said("Let me.", stop_reason="tool_use"), CALL]) == [("clear", True)]
    assert outcomes([ASK, said("I ran out.", stop_reason="max_tool_calls")]) == []


@pytest.mark.parametrize(
    "text",
    [
        f"I will do it.\n{JSON_CALL}",
        f"<think>Easy.</think>{JSON_CALL}",
        f"{JSON_CALL}; {JSON_CALL}<|eot_id|>",
        f"functools[{JSON_CALL}]",
        f'{{"tool_calls": [{JSON_CALL}]}}',
        '<tool>{"name": "clear", "args": {"shelf": 1}}</tool>',
        '```json\n{"action": "clear", "action_input": "1"}\n```',
        '<|START_ACTION|>[{"tool_name": "clear"',
        '<function name="clear"></function>',
        "Action: clear\n\nAction Input: 1",
        "[Clear Shelf(number=1)]",
    ],
)
def test_a_call_in_any_template_is_a_gap(text):
    assert "not parsed" in read_run([ASK, said(text)]).gaps[0]


@pytest.mark.parametrize(
    "text",
    [
        'Try {"name": "adam", "parameters": {"lr": 1}, "score": 2}.',
        'Define {"name": "get", "parameters": {"type": "object", "properties": {}}}.',
        'Add {"name": "debug", "args": ["-v"]} to the file.',
        f"It looks like `{JSON_CALL}`.",
    ],
)
def test_other_json_in_text_is_only_text(text):
    assert outcomes([ASK, said(text)]) == []


def test_a_parsed_call_accounts_for_one_copy_in_the_text():
    tagged = f"<tool_call>{JSON_CALL}</tool_call>"
    assert outcomes([ASK, {**CALL, "content": tagged}, result("ok")]) == [("clear", True)]
    assert read_run([ASK, {**CALL, "content": tagged * 2}, result("ok")]).gaps


@pytest.mark.parametrize(
    "log",
    [
        [{"role": "system", "content": "Be brief."}],
        {"messages": [ASK], "response": {"choices": []}},
        {"items": [ASK, said("Done.")], "has_more": True},
        [ASK, said("redacted-by-litellm")],
        [span(0, {"gen_ai.tool.name": "clear", "input.value": "<truncated due to size>"})],
        [model_span(0, [ASK], json.dumps([CALL])[:60])],
        [span(0, {"openinference.span.kind": "CHAIN", "output.value": "Done."})],
        [{"author": "a", "invocationId": "i", "partial": True, "content": {"parts": ["I"]}}],
    ],
)
def test_missing_evidence_is_a_gap(log):
    assert read_run(log).gaps


def test_calls_without_arguments():
    params = {"name": "clear", "_meta": {"progressToken": 1}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    response = {"jsonrpc": "2.0", "id": 1, "result": {"content": []}}
    tagged = said('<tool_call>{"name": "clear"}</tool_call>')
    for log in ([request, response], [ASK, tagged, result("ok")]):
        assert outcomes(log) == [("clear", True)]


def test_an_approval_is_not_the_calls_result():
    approval = {"type": "tool-approval-response", "approvalId": "a", "approved": True}
    output = {**PART, "type": "tool-result", "output": {"type": "text", "value": "cleared"}}
    run = read_run(
        [said([PART]), *({"role": "tool", "content": [it]} for it in (approval, output))]
    )
    assert (run.steps[0].text, run.gaps) == ("cleared", [])


def test_the_ai_sdks_whole_result():
    raised = {**PART, "type": "tool-error", "error": {}}  # all that JSON keeps of an Error
    response = {"modelId": "m", "messages": [said([PART])]}
    steps = [
        {"content": [PART, raised], "finishReason": "tool-calls", "response": response},
        {"text": "Sorry.", "toolCalls": [], "finishReason": "stop", "response": response},
    ]
    whole = {**steps[-1], "steps": steps, "prompt": "Clear it."}
    for log in (steps, {"steps": steps}, whole):
        assert outcomes(log) == [("clear", False)]
        assert (read_run(log).answer(), read_run(log).model) == ("Sorry.", "m")
    assert read_run(whole).messages[0]["text"] == "Clear it."


def test_one_observation_may_answer_several_calls():
    turns = {"function_call": f"[{JSON_CALL}, {JSON_CALL}]", "observation": '[1, {"error": "no"}]'}
    log = [{"from": speaker, "value": value} for speaker, value in turns.items()]
    assert outcomes(log) == [("clear", True), ("clear", False)]


def test_a_reply_beside_the_transcript_is_the_answer():
    log = {"messages": [ASK, CALL, result("ok")], "final_output": "Done."}
    assert read_run(log).answer() == "Done."


def test_the_users_words_between_reminders():
    text = "<system-reminder>a</system-reminder>Yes.<system-reminder>b</system-reminder>"
    run = read_run([{"type": "user", "message": {"content": text}}])
    assert [message["text"] for message in run.messages] == ["Yes."]


def test_a_python_check_sees_the_answer_that_queries_see():
    class Answered(Check):
        def evaluate(self, trajectory):
            return self.result(float(trajectory.final_answer == "Done."))

    run = read_run([ASK, said("Done.")])
    assert Rubric(name="answers", checks=[Answered(name="answered")]).grade(run).passed
    assert run.final_answer is None

"""What is peculiar to one format."""

import json

import pytest

from tests.readers import samples
from tests.readers.samples import USER, chat, chat_call, load, write
from trajrules import read_run
from trajrules.readers import read_runs


def test_anthropic_server_tools_and_usage():
    failure = {"type": "web_search_tool_result_error", "error_code": "too_many_requests"}
    content = [
        {"type": "thinking", "thinking": "Hm"},
        {"type": "text", "text": "Searching"},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": failure},
        {"type": "text", "text": "It is "},
        {"type": "text", "text": "down", "citations": [{"url": "u"}]},
    ]
    usage = {
        "input_tokens": 1,
        "cache_read_input_tokens": 20,
        "cache_creation_input_tokens": 300,
        "output_tokens": 4,
    }
    reply = {"role": "assistant", "model": "m", "content": content, "usage": usage}
    run = read_run({"system": "Be brief", "messages": [USER], "response": reply})
    assert [(m["text"], m["turn"]) for m in run.messages] == [
        ("Be brief", 0),
        ("Tidy up", 1),
        ("Searching", 2),
        ("It is down", 3),
    ]
    assert (run.steps[0].turn, run.steps[0].ok, run.model) == (2, False, "m")
    assert run.usage == {"input_tokens": 321, "output_tokens": 4}


def test_responses_built_in_tools():
    run = read_run(
        [
            {"type": "web_search_call", "id": "w", "status": "failed", "action": {"query": "q"}},
            {
                "type": "custom_tool_call",
                "call_id": "p",
                "name": "apply_patch",
                "input": "*** Begin",
            },
            {"type": "shell_call", "id": "x", "call_id": "s", "action": {"commands": ["ls"]}},
            {"type": "shell_call_output", "call_id": "s", "output": [{"stdout": "a"}]},
            {"type": "mcp_approval_request", "id": "r", "name": "pay", "arguments": "{}"},
            {"type": "mcp_approval_response", "approval_request_id": "r", "approve": True},
            {"type": "mcp_call", "approval_request_id": "r", "name": "pay", "output": "paid"},
        ]
    )
    assert [(step.tool, step.args, step.ok, step.answered) for step in run] == [
        ("web_search", {"query": "q"}, False, True),
        ("apply_patch", {"_raw": "*** Begin"}, True, False),
        ("shell", {"commands": ["ls"]}, True, True),
        ("pay", {}, True, True),
    ]


def test_langchain_counts_a_call_once_and_keeps_invalid_ones():
    message = {
        "type": "ai",
        "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}],
        "additional_kwargs": {"tool_calls": [chat_call("a", "f", {})]},
        "tool_calls": [{"id": "a", "name": "f", "args": {}}],
        "invalid_tool_calls": [{"id": "b", "name": "rm", "args": "{oops"}],
    }
    run = read_run([("user", "Go"), message])
    assert [(step.tool, step.ok) for step in run] == [("f", True), ("rm", False)]


def test_tau2_keeps_the_users_calls_apart():
    theirs = {"id": "", "name": "toggle", "arguments": {}, "requestor": "user"}
    messages = [
        {"role": "user", "tool_calls": [theirs]},
        {"role": "tool", "id": "", "content": "on", "requestor": "user"},
        {"role": "assistant", "content": "Again"},
        {"role": "user", "tool_calls": [theirs]},
        {"role": "tool", "id": "", "content": "stuck", "requestor": "user", "error": True},
    ]
    ticks = [
        {"agent_chunk": {"content": "He"}},
        {
            "agent_chunk": {"content": "llo"},
            "agent_tool_calls": [{"name": "f", "arguments": {}}],
            "agent_tool_results": [{"content": "x"}],
        },
    ]
    simulations = [
        {"task_id": "1", "messages": messages},
        {"task_id": "2", "trial": 3, "ticks": ticks},
    ]
    typed, voiced = read_runs({"info": {"agent_info": {"llm": "m"}}, "simulations": simulations})
    assert (typed.steps, typed.gaps) == ([], [])
    assert typed.metadata["user_calls"] == [
        {"tool": "toggle", "args": {}, "result": "on", "error": None, "turn": 0},
        {"tool": "toggle", "args": {}, "result": "stuck", "error": "stuck", "turn": 2},
    ]
    assert typed.messages == [{"role": "assistant", "text": "Again", "turn": 1}]
    assert (voiced.scenario, voiced.trial, voiced.model) == ("2", 3, "m")
    assert (voiced.answer(), voiced.steps[0].text) == ("Hello", "x")


def test_swe_agent_text_actions():
    steps = [{"action": "rm -r x\n", "observation": "gone", "thought": "Clean"}]
    run = read_run({"trajectory": steps, "history": [USER], "info": {"submission": "diff"}})
    assert [(s.tool, s.args, s.text) for s in run] == [("rm", {"_raw": "rm -r x"}, "gone")]
    assert run.answer() == "diff"


def test_mini_swe_agent_commands_need_the_format_named():
    reply = {"role": "assistant", "content": "Next:\n```bash\nrm x\n```"}
    messages = [USER, reply, {"role": "user", "content": "<returncode>0</returncode>"}]
    assert "--from mini-swe-agent" in read_run(messages).gaps[0]
    run = read_run(messages, format="mini-swe-agent")
    assert [(s.tool, s.args, s.answered) for s in run] == [("bash", {"command": "rm x"}, True)]


def test_a_claude_code_reply_spans_lines_but_is_one_turn():
    messages = samples.anthropic("a", "Read", {}) + samples.anthropic("b", "Edit", {})
    for reply in messages[::2]:
        reply.update(id="msg", usage={"output_tokens": 5})
    noise = {"role": "user", "content": "<command-name>/exit</command-name>"}
    run = read_run(samples.claude_lines([USER, *messages, noise]))
    assert ([step.turn for step in run], run.usage) == ([1, 1], {"output_tokens": 5})
    assert [message["text"] for message in run.messages] == ["Tidy up"]


def test_a_claude_code_result_alone_is_not_a_clean_run():
    denial = {"tool_name": "Write", "tool_use_id": "w"}
    run = read_run(
        {"type": "result", "session_id": "s", "result": "Hi", "permission_denials": [denial]}
    )
    assert len(run.gaps) == 2 and "Write" in run.gaps[0]


@pytest.mark.parametrize(("total", "counted"), [(110, 100), (170, 160)])
def test_inspect_counts_cached_tokens_once(total, counted):
    usage = {
        "input_tokens": 100,
        "output_tokens": 10,
        "input_tokens_cache_read": 60,
        "total_tokens": total,
    }
    sample = {"id": 1, "epoch": 1, "messages": [], "model_usage": {"m": usage}}
    assert read_run({"eval": {}, "samples": [sample]}).usage["input_tokens"] == counted


def test_claude_code_totals_take_in_subagents():
    spent = {"inputTokens": 1, "cacheCreationInputTokens": 20, "outputTokens": 3}
    result = {"usage": {"input_tokens": 1}, "modelUsage": {"big": spent, "small": spent}}
    lines = [*samples.claude_lines([USER]), {"type": "result", "sessionId": "s", **result}]
    assert read_run(lines).usage == {"input_tokens": 42, "output_tokens": 6}


def test_claude_code_skips_a_line_unless_it_is_a_call():
    lines = samples.claude_lines(samples.ANTHROPIC)
    others = [{"type": "new", "action": "x"}, {"type": "result", "deferred_tool_use": {"id": "c2"}}]
    assert read_run(lines + others).tool_sequence() == ["look", "rm"]
    assert read_run(lines + others).gaps == []
    (call, _) = samples.anthropic("c3", "mv", {})
    assert '"new" holds a call' in read_run([*lines, {"type": "new", "message": call}]).gaps[0]


def test_an_atif_remark_is_a_gap_only_if_no_step_lists_calls():
    remark = {"source": "agent", "observation": {"results": [{"content": "Not valid JSON"}]}}
    assert read_run(samples.atif([remark, *samples.atif_step("a", "ls", {})])).gaps == []
    assert "commands are text" in read_run(samples.atif([remark])).gaps[0]


def test_an_adk_eval_result_is_what_happened(tmp_path):
    events = [{"author": "a", "content": content} for content in samples.GEMINI[1:]]
    compared = {
        "actualInvocation": {"intermediateData": {"invocationEvents": events}},
        "expectedInvocation": {"intermediateData": {"toolUses": [{"name": "wanted"}]}},
    }
    case = {"evalId": "c", "finalEvalStatus": 2, "sessionDetails": {"state": {"up": True}}}
    cases = [
        {**case, "evalMetricResultPerInvocation": [compared]},
        {**case, "sessionDetails": {"events": events}},
        {**case, "sessionDetails": None},
    ]
    whole, from_session, empty = runs = read_runs({"evalCaseResults": cases})
    assert whole.tool_sequence() == from_session.tool_sequence() == ["look", "rm"]
    assert (whole.scenario, whole.final_state) == ("c", {"up": True})
    assert [bool(run.gaps) for run in runs] == [False, False, True]
    assert not empty.metadata["expected"]
    twice = json.dumps(json.dumps({"evalCaseResults": cases}))
    assert load(write(tmp_path / "result.json", twice)) == (runs, [])


def test_gemini_hosted_tools():
    about = {"id": "1", "toolType": "URL_CONTEXT"}
    parts = [
        {"toolCall": {**about, "args": {"url": "u"}}},
        {"toolResponse": {**about, "response": {"page": "p"}}},
    ]
    (step,) = read_run([{"role": "model", "parts": parts}])
    assert (step.tool, step.args, step.result) == ("url_context", {"url": "u"}, {"page": "p"})


def test_an_openhands_acp_call_counts_once():
    event = {"kind": "ACPToolCallEvent", "id": "e", "tool_call_id": "1", "tool_kind": "execute"}
    content = [{"type": "content", "content": {"type": "text", "text": "denied"}}]
    ended = {**event, "status": "failed", "raw_input": {"command": "rm"}, "content": content}
    reply = {"kind": "MessageEvent", "source": "agent", "llm_message": {"content": "Done"}}
    run = read_run([{**event, "status": "pending"}, ended, reply])
    assert [(s.tool, s.args, s.error) for s in run] == [("execute", {"command": "rm"}, "denied")]
    assert run.answer() == "Done"


def test_an_agent_that_ran_as_a_tool_is_a_gap():
    call, output = samples.responses("a", "ask", {})
    origin = {"tool_origin": {"type": "agent_as_tool", "agent_name": "helper"}}
    items = [{"raw_item": call, **origin}, {"raw_item": output, "output": "ok", **origin}]
    state = {"$schemaVersion": "1.9", "generated_items": items}
    assert '"helper"' in read_run(state).gaps[0]
    assert read_run({**state, "generated_items": items[:1]}).gaps == []


def test_a_swe_agent_demonstration_has_only_a_history():
    reply = {"role": "assistant", "agent": "main", "thought": "Clean", "action": "rm x"}
    run = read_run({"history": [USER, reply, {"role": "user", "content": "gone"}]})
    assert [(step.tool, step.text) for step in run] == [("rm", "gone")]


def test_mini_swe_agent_times_calls_and_runs_no_reply_with_two_commands():
    timed = [{**m, "extra": {"timestamp": n}} for n, m in enumerate(chat("a", "bash", {}), 1)]
    refused = {"role": "assistant", "content": "```bash\nls\n```\n```bash\npwd\n```"}
    run = read_run([*timed, refused], format="mini-swe-agent")
    assert [(step.started_at, step.ended_at) for step in run] == [(1, 2)]


def test_tau2_tool_definitions():
    info = {"environment_info": {"tool_defs": {"f": {"name": "f", "params": {"type": "object"}}}}}
    run = read_run({"info": info, "simulations": [{"task_id": "1", "messages": []}]})
    assert run.tools == [{"name": "f", "parameters": {"type": "object"}}]


@pytest.mark.parametrize(
    "opening",
    [
        {"type": "summary", "summary": "Fixing a bug", "leafUuid": "u"},
        {"type": "system", "subtype": "init", "session_id": "s", "tools": []},
        {"type": "session_meta", "timestamp": "2025-01-01T00:00:00Z", "payload": {"id": "s"}},
        {"type": "thread.started", "thread_id": "t"},
    ],
)
def test_a_log_cut_before_its_first_message_is_not_a_clean_run(opening):
    assert read_run([opening]).gaps == ["the log ends before its first message or call"]


@pytest.mark.parametrize("key", ["text", "content", "value"])
def test_a_text_block_under_any_of_its_names(key):
    said = {"role": "assistant", "content": [{"type": "text", key: "A refund"}]}
    assert read_run([USER, said]).answer() == "A refund"


def test_a_reply_that_is_only_text():
    assert read_run({"prompt": [USER], "completion": "A refund"}).answer() == "A refund"


def test_what_the_user_typed_in_claude_code():
    command = "<command-name>/fix</command-name>\n<command-args>not the tests</command-args>"
    reminded = "<system-reminder>Be brief</system-reminder>\nAnd hurry"
    lines = samples.claude_lines({"role": "user", "content": text} for text in (command, reminded))
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Stop"}}
    run = read_run([*lines, queued])
    assert [message["text"] for message in run.messages] == ["not the tests", "And hurry", "Stop"]


def test_a_claude_code_call_repeated_before_its_result_is_one_call():
    call, result = samples.anthropic("a", "Read", {})
    assert len(read_run(samples.claude_lines([call, call, result]))) == 1
    assert len(read_run(samples.claude_lines([call, result, call, result]))) == 2


def test_the_agent_sdks_blocks_before_a_result_share_a_turn():
    (ls, seen), (rm, gone) = (
        samples.claude_agent_sdk(id, id, {}, "ok", False) for id in ("ls", "rm")
    )
    assert [step.turn for step in read_run([ls, rm, seen, gone, ls])] == [0, 0, 1]


def test_ai_sdk_calls_of_one_step_share_a_turn():
    def part(id, **fields):
        return {"type": "dynamic-tool", "toolName": id, "toolCallId": id, "input": {}, **fields}

    parts = [
        part("ls", state="output-available", output=[]),
        part("rm", state="output-denied", approval={"approved": False, "reason": "no"}),
        {"type": "step-start"},
        part("mv", state="approval-requested"),
    ]
    run = read_run([{"role": "assistant", "parts": parts}])
    assert [(s.turn, s.error, s.answered) for s in run] == [
        (0, None, True),
        (0, "no", True),
        (1, None, False),
    ]
    older = [
        {"state": "result", "step": n, "toolCallId": "a", "toolName": "ls", "args": {}, "result": n}
        for n in (0, 1)
    ]
    run = read_run([{"role": "assistant", "content": "Done", "toolInvocations": older}])
    assert ([(s.turn, s.result) for s in run], run.messages[0]["turn"]) == ([(0, 0), (1, 1)], 2)


def test_a_verifiers_branch_that_says_its_history_again():
    call, result = chat("a", "rm", {})
    nodes = [
        (None, USER),
        (0, call),
        (1, result),
        (None, {"role": "system", "content": "Be brief"}),
    ]
    nodes += [(3, USER), (4, call), (5, result), (6, call)]
    nodes = [{"parent": p, "message": m, "sampled": n in (1, 7)} for n, (p, m) in enumerate(nodes)]
    run = read_run({"traces": [{"nodes": nodes, "task": {"data": {"idx": 3}}}]})
    assert ([step.answered for step in run], run.scenario, run.gaps) == ([True, False], "3", [])


def test_gemini_calls_that_leave_no_part():
    asked, *worked, answer = samples.GEMINI
    page = {"retrievedUrl": "u", "urlRetrievalStatus": "URL_RETRIEVAL_STATUS_ERROR"}
    candidate = {
        "content": answer,
        "groundingMetadata": {"webSearchQueries": ["q"]},
        "urlContextMetadata": {"urlMetadata": [page]},
    }
    response = {"candidates": [candidate], "automaticFunctionCallingHistory": [asked, *worked]}
    run = read_run({"contents": [asked], "response": response})
    assert [(step.tool, step.ok) for step in run][1:] == [
        ("rm", False),
        ("google_search", True),
        ("url_context", False),
    ]
    assert [message["text"] for message in run.messages] == ["Tidy up", "Done"]

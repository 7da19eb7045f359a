"""Evidence that a log lacks is a gap, and the same log with that evidence has none."""

import json

import pytest

from tests.readers import samples
from tests.readers.samples import DONE, USER, chat, chat_call, claude_lines, load, write
from trajrules import InputError, read_run

SUMMARY = {"type": "compaction", "content": "So far, a file was removed."}
WORK = chat("a", "rm", {})
BOUNDARY = {"type": "system", "subtype": "compact_boundary", "sessionId": "s"}
INIT = {"type": "system", "subtype": "init", "sessionId": "s"}
EXEC = [{"type": "turn.started"}, *samples.SAMPLES["codex-exec"][1:]]
REPLY = {"object": "response", "id": "r2", "status": "completed", "output": [DONE]}
SCRIPT = {"type": "custom_tool_call", "call_id": "s", "name": "exec"}
SCRIPT["input"] = "await tools.exec_command({cmd: 'ls'})"
RAN = {"type": "item_completed", "item": {"type": "CommandExecution", "id": "c", "command": "ls"}}
LANGCHAIN_SUMMARY = {
    "type": "human",
    "content": "So far",
    "additional_kwargs": {"lc_source": "summarization"},
}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "rm"}
ADK_TOOL = {**TOOL, "gcp.vertex.agent.tool_call_args": "{}"}


def trace(*attributes):
    return samples.otlp(
        [samples.span(f"s{n}", n * 10, n * 10 + 5, it) for n, it in enumerate(attributes)]
    )


def stopped(reason):
    return {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": reason}


def candidate(reason):
    return {"contents": samples.GEMINI[:1], "response": {"candidates": [{"finishReason": reason}]}}


# What the gap says, the log that has it, and its whole twin.
CASES = {
    "a compaction block": (
        "opens with a summary",
        [{"role": "assistant", "content": [SUMMARY]}, USER, DONE],
        [USER, {"role": "assistant", "content": [SUMMARY]}, DONE],
    ),
    "a compaction item": (
        "opens with a summary",
        [USER, SUMMARY, DONE],
        [*samples.RESPONSES, SUMMARY],
    ),
    "Claude Code's compaction": (
        "opens with a summary",
        [BOUNDARY, *claude_lines([DONE])],
        [*claude_lines([USER, DONE]), BOUNDARY],
    ),
    "Codex's compaction": (
        "opens with a summary",
        samples.rollout("t", [("compacted", {"message": "So far"}), DONE]),
        samples.rollout("t", [DONE, ("compacted", {"message": "So far"})]),
    ),
    "LangChain's summary": (
        "opens with a summary",
        [LANGCHAIN_SUMMARY, samples.LANGCHAIN[-1]],
        [*samples.LANGCHAIN, LANGCHAIN_SUMMARY],
    ),
    "a conversation": (
        "continues",
        {**REPLY, "conversation": {"id": "conv_1"}},
        {**REPLY, "conversation": None},
    ),
    "a previous response": (
        "continues",
        [USER, {**REPLY, "previous_response_id": "r1"}],
        [USER, {**REPLY, "id": "r1"}, USER, {**REPLY, "previous_response_id": "r1"}],
    ),
    "an unfinished response": ("before it was finished", {**REPLY, "status": "queued"}, REPLY),
    "redacted arguments": ("redacted", chat("a", "rm", "[REDACTED]"), chat("a", "rm", "")),
    "redacted values": (
        "redacted",
        chat("a", "rm", {"path": "<redacted>"}),
        chat("a", "login", {"password": "<redacted>", "user": "ann"}),
    ),
    "ADK with content off": (
        "arguments",
        trace({**ADK_TOOL, "gcp.vertex.agent.tool_response": "{}"}),
        trace({**ADK_TOOL, "gcp.vertex.agent.tool_response": '{"result": 1}'}),
    ),
    "a call before a traced one": (
        "stopped to call",
        trace(stopped("tool_calls"), stopped("tool_calls"), samples.genai_tool("a", "ls", {})),
        trace(stopped("tool_calls"), samples.genai_tool("a", "ls", {}), stopped("stop")),
    ),
    "a silent model span": (
        "neither",
        trace({"gen_ai.operation.name": "chat"}),
        trace(stopped("stop")),
    ),
    "stream-json with no result": (
        "closing event",
        [INIT, *claude_lines([DONE])],
        [INIT, *claude_lines([DONE]), {"type": "result", "sessionId": "s"}],
    ),
    "codex exec with no end": ("closing event", EXEC, [*EXEC, {"type": "turn.completed"}]),
    "a script's commands": (
        "script's call",
        samples.rollout("t", [SCRIPT]),
        samples.rollout("t", [SCRIPT, ("event_msg", RAN)]),
    ),
    "a malformed call": ("tried a call", candidate("MALFORMED_FUNCTION_CALL"), candidate("STOP")),
    "an empty transcript": ("before its first", {"messages": [], "error": "x"}, {"steps": []}),
    "a prompt that crashed": (
        "first reply",
        {"prompt": [USER], "error": "rate limited"},
        {"prompt": [USER], "completion": [DONE], "error": "rate limited"},
    ),
    "a redacted reply": (
        "neither",
        trace({"openinference.span.kind": "LLM", "output.value": "__REDACTED__"}),
        trace({"openinference.span.kind": "LLM", "output.value": "Done"}),
    ),
    "an empty document": ("before its first", samples.atif([]), samples.SAMPLES["atif"]),
    "a batch request that failed": (
        "expired",
        {"custom_id": "r", "result": {"type": "expired"}},
        samples.SAMPLES["anthropic-batch"],
    ),
    "a second result": ("second result", [*WORK, {**WORK[1], "content": "no"}], [*WORK, WORK[1]]),
    "a block of a new type": (
        'a block of type "note"',
        [USER, {"role": "assistant", "content": [{"type": "note", "words": "Refunded"}]}],
        [USER, {"role": "assistant", "content": [{"type": "pause", "id": "p", "ms": 3}]}],
    ),
    "a result of a new shape": (
        'a result with "run"',
        [WORK[0], {"role": "user", "content": [{"tool_use_id": "a", "run": {"error": "no"}}]}],
        [WORK[0], {"role": "user", "content": [{"tool_use_id": "a"}]}],
    ),
    "a call under a new key": (
        'the key "raw" holds a call',
        [{**WORK[0], "raw": [chat_call("b", "rm", {})]}],
        [{**WORK[0], "raw": WORK[0]["tool_calls"]}],
    ),
    "a call among reasoning": (
        '"agent_thoughts" holds a call',
        [{**DONE, "agent_thoughts": [{"tool": "rm", "tool_input": "x"}]}],
        [{**DONE, "agent_thoughts": [{"type": "text", "text": "Shall I?"}]}],
    ),
    "an action beside the text": (
        '"action"',
        [{**DONE, "action": "rm x"}],
        [{**DONE, "action": ""}],
    ),
    "calls beside the transcript": (
        'the record\'s "children"',
        {"messages": [USER, DONE], "children": [{"type": "tool", "name": "rm", "input": "x"}]},
        {"messages": [USER, DONE], "ground_truth": [{"name": "rm", "arguments": {}}]},
    ),
    "a reply beside the transcript": (
        "holds a reply",
        {"messages": [USER], "later": DONE},
        {"messages": [USER, DONE], "review": {**DONE, "content": "Fine"}},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_missing_evidence(name):
    said, lacking, whole = CASES[name]
    assert said in read_run(lacking).gaps[0]
    assert read_run(whole).gaps == []


def test_settings_beside_a_transcript_are_no_calls():
    settings = {
        "tools": [{"type": "function", "name": "ls", "parameters": {}}],
        "function_call": {"name": "ls"},
        "mcp_servers": [{"name": "fs", "command": "npx", "args": ["fs"]}],
        "agent": {"name": "a", "args": {"n": 1}},
        "tool_calls": ["rm"],
    }
    assert read_run({"messages": WORK, **settings}).gaps == []


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(("key", "items"), [("steps", samples.STEPS), ("messages", WORK)])
def test_a_repeated_key_is_refused(key, items, indent, tmp_path):
    text = json.dumps({key: items, "again": []}, indent=indent).replace("again", key)
    runs, (error,) = load(write(tmp_path / "runs.json", text + '\n{"steps": []}'))
    assert (len(runs), f'runs.json:1: an object has the key "{key}" twice' in error) == (1, True)
    nested = {key: items, "metadata": {key: [], "name": key}}
    assert load(write(tmp_path / "runs.json", json.dumps(nested, indent=indent)))[1] == []


@pytest.mark.parametrize("line", ['{"level": "info"}\n', "a,b,c\n"])
def test_a_file_of_no_known_shape_gets_one_message(line, tmp_path):
    runs, (error,) = load(write(tmp_path / "app.log", line * 500))
    assert (runs, "app.log:1: " in error) == ([], True)
    runs, errors = load(write(tmp_path / "app.log", line * 500 + '{"steps": []}'))
    assert (len(runs), len(errors)) == (1, 1)


def test_keys_deep_inside_json_text_give_no_traceback():
    value = {"name": "rm", "arguments": {}}
    for _ in range(6):
        for _ in range(150):
            value = {"inner": value}
        value = json.dumps(value)
    for record in ({"messages": [USER], "raw": value}, [{**DONE, "raw": value}]):
        with pytest.raises(InputError, match="recursion"):
            read_run(record)

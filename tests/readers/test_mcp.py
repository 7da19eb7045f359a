import json

import pytest

from tests.readers.samples import mcp
from trajrules import InputError, read_run
from trajrules.readers import read_runs


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def response(id, **result):
    return {"jsonrpc": "2.0", "id": id, "result": result}


def text(words):
    return [{"type": "text", "text": words}]


HELLO = [request(0, "initialize", protocolVersion="2025-11-25"), response(0, capabilities={})]
RM = request(1, "tools/call", name="rm", arguments={"path": "/"})
LOCKED = {"content": text("locked"), "isError": True}


def outcomes(lines):
    run = read_run(lines)
    assert run.gaps == []
    return [(step.tool, step.error) for step in run]


@pytest.mark.parametrize(
    "ending",
    [
        [response(1, **LOCKED)],
        [{"jsonrpc": "2.0", "id": 1, "error": {"code": -32602, "message": "locked"}}],
        [request(1, "roots/list"), response(1, roots=[]), response(1, **LOCKED)],
        [request(1, "ping"), response(1, **LOCKED), response(1)],
        [
            request(1, "sampling/createMessage"),
            response(1, role="assistant", content=text("go on")[0]),
            response(1, **LOCKED),
        ],
        [request(None, "notifications/cancelled", requestId=1, reason="locked")],
        [
            response(1, task={"taskId": "t", "status": "working"}),
            request(2, "tasks/result", taskId="t"),
            response(2, **LOCKED),
        ],
        [
            response(1, task={"taskId": "t", "status": "working"}),
            request(2, "tasks/get", taskId="t"),
            response(2, taskId="t", status="failed", statusMessage="locked"),
        ],
        [
            response(1, resultType="input_required", requestState="s"),
            request(2, "tools/call", **RM["params"], requestState="s"),
            response(2, **LOCKED),
        ],
    ],
    ids=range(9),
)
def test_every_way_that_one_call_fails(ending):
    assert outcomes([*HELLO, RM, *ending]) == [("rm", "locked")]


@pytest.mark.parametrize(
    "lines",
    [
        [{"direction": "x", "message": it} for it in (RM, response(1, **LOCKED))],
        [{"ts": 1, "payload": json.dumps(it)} for it in (RM, response(1, **LOCKED))],
        [{"request": {"method": "tools/call", "params": RM["params"]}, "response": LOCKED}],
    ],
)
def test_a_proxy_s_lines(lines):
    assert outcomes(lines) == [("rm", "locked")]


def test_servers_number_their_calls_apart():
    (look, found), (rm, locked) = mcp(1, "look", {}), mcp(1, "rm", {}, "locked", True)
    sent = [("a", look), ("b", rm), ("b", locked), ("a", found)]
    lines = [{"server": server, "message": message} for server, message in sent]
    assert outcomes(lines) == [("look", None), ("rm", "locked")]
    assert [step.turn for step in read_run(lines)] == [0, 0]


def test_sessions_are_runs():
    lines = [*HELLO, *HELLO, *mcp(1, "look", {}), *HELLO, *mcp(1, "rm", {})]
    assert [run.tool_sequence() for run in read_runs(lines)] == [["look"], ["rm"]]


@pytest.mark.parametrize(
    ("result", "read"),
    [
        ({"content": text('{"n": 1}'), "structuredContent": {"n": 1}}, {"n": 1}),
        ({"content": [], "structuredContent": {"n": 1}}, {"n": 1}),
        ({"content": text("one"), "structuredContent": {"result": "one"}}, "one"),
        (
            {"content": text("one"), "structuredContent": {"n": 1}},
            {"content": "one", "structuredContent": {"n": 1}},
        ),
    ],
)
def test_structured_content(result, read):
    assert read_run([RM, response(1, **result)]).steps[0].result == read


@pytest.mark.parametrize(
    ("lines", "gap"),
    [
        ([HELLO[0], RM], "not the server's responses"),
        ([*HELLO, response(1, **LOCKED)], "whose request it lacks"),
        ([*HELLO, request(1, "tools/batch")], '"tools/batch" was not read'),
    ],
)
def test_half_a_conversation_is_a_gap(lines, gap):
    assert gap in read_run(lines).gaps[0]


def test_another_protocol_is_refused():
    with pytest.raises(InputError, match="no request of MCP's"):
        read_run([request(0, "initialize", protocolVersion=1), request(1, "session/prompt")])

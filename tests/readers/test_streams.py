"""A streamed response reads as the whole one does, and a cut one is a gap."""

import pytest

from tests.readers import samples
from tests.readers.samples import USER, load, write
from trajrules import read_run

ARGUMENTS = ('{"pa', 'th": "a"}')


def chunk(reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    return {"id": "r", "object": "chat.completion.chunk", "choices": [choice]}


def event(kind, index=0, **fields):
    return {"type": kind, "index": index, **fields}


def piece(part, **fields):
    return {"responseId": "r", "candidates": [{"content": {"parts": [part]}, **fields}]}


OUTPUT = [{"role": "assistant", "content": "On it"}, samples.responses("a", "rm", {"path": "a"})[0]]
STREAMS = {
    "chat": [
        chunk(role="assistant", content="On "),
        chunk(content="it", tool_calls=[{"index": 0, "id": "a", "function": {"name": "rm"}}]),
        *(chunk(tool_calls=[{"index": 0, "function": {"arguments": text}}]) for text in ARGUMENTS),
        chunk("tool_calls"),
    ],
    "anthropic": [
        event("message_start", message={"role": "assistant", "content": []}),
        event("content_block_start", content_block={"type": "text", "text": "On "}),
        event("content_block_delta", delta={"type": "text_delta", "text": "it"}),
        event("ping"),
        event(
            "content_block_start", 1, content_block={"type": "tool_use", "name": "rm", "input": {}}
        ),
        *(event("content_block_delta", 1, delta={"partial_json": text}) for text in ARGUMENTS),
        event("message_stop"),
    ],
    "responses": [
        event("response.created", response={"object": "response", "output": []}),
        *(event("response.output_item.done", item=item) for item in OUTPUT),
        event("response.completed", response={"object": "response", "output": OUTPUT}),
    ],
    "gemini": [
        piece({"text": "On "}),
        piece({"text": "it"}),
        piece({"functionCall": {"name": "rm", "args": {"path": "a"}}}, finishReason="STOP"),
    ],
}


def facts(run):
    return [(step.tool, step.args) for step in run], run.answer(), run.gaps


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_is_one_reply(name, tmp_path):
    (alone,), _ = load(write(tmp_path / "events.jsonl", STREAMS[name]))
    wrapped = read_run({"messages": [USER], "response": STREAMS[name]})
    assert facts(alone) == facts(wrapped) == ([("rm", {"path": "a"})], "On it", [])


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_cut_anywhere_is_a_gap(name, tmp_path):
    for end in range(1, len(STREAMS[name])):
        (run,), _ = load(write(tmp_path / "events.jsonl", STREAMS[name][:end]))
        assert "closing event" in run.gaps[0]


def test_langchain_chunks():
    def part(content, **call):
        calls = [{"index": 0, **call}]
        return {"type": "AIMessageChunk", "id": "r", "content": content, "tool_call_chunks": calls}

    chunks = [part("On ", name="rm", id="a", args=ARGUMENTS[0]), part("it", args=ARGUMENTS[1])]
    assert facts(read_run(chunks)) == ([("rm", {"path": "a"})], "On it", [])

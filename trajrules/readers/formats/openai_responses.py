"""OpenAI Responses: items, and whole `response` objects among them."""

from __future__ import annotations

from trajrules.jsontext import quote
from trajrules.readers import unread
from trajrules.readers.builder import RunBuilder
from trajrules.readers.detect.signatures import is_responses_call
from trajrules.readers.fields import (
    Record,
    obj,
    objects,
    pick,
    result_of,
    text_of_part,
    tool_definitions,
    without,
)
from trajrules.readers.formats.openai_chat import add_message
from trajrules.readers.io.folder import LogFolder
from trajrules.trajectory import Step, Trajectory
from trajrules.values import Json

_RESULT_KEYS = ("output", "outputs", "result", "results", "tools")
_BOOKKEEPING = (
    "type",
    "id",
    "call_id",
    "callId",
    "status",
    "error",
    "caller",
    "created_by",
    "name",
)
_UNFINISHED = ("in_progress", "searching", "interpreting", "generating", "calling", "incomplete")


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    builder = RunBuilder()
    for item in objects(data, "input"):
        add_item(builder, item)
    return [builder.finish()]


def add_item(builder: RunBuilder, item: Record, at: float | None = None) -> Step | None:
    """Add one item. Gives the step that it starts or answers, if any."""
    kind = str(item.get("type") or "message")
    id = pick(item, "call_id", "callId", "id")
    if item.get("object") == "response":
        _add_response(builder, item)
    elif kind == "message":
        add_message(builder, {"role": None, **item})
    elif kind in ("function_call", "mcp_approval_request"):
        if "arguments" not in item and without(item, *_BOOKKEEPING):
            unread.refuse("a tool call has no 'arguments'", item)
        return builder.call(item.get("name"), item.get("arguments"), id, at)
    elif kind == "custom_tool_call":
        return builder.call_with_text(item.get("name"), item.get("input"), id, at)
    elif kind == "mcp_approval_response":
        if item.get("approve") is False:
            refusal = item.get("reason") or "the call was not approved"
            return builder.answer(item.get("approval_request_id"), None, error=refusal, at=at)
    elif kind.endswith(("_output", "_call_result")):
        id = item["call_id"] if "execution" in item and "call_id" in item else id
        return builder.answer(id, _result(item), error=_error(item), at=at)
    elif kind == "item_reference":
        builder.gap(f"item {quote(id, 60)} is only referred to")
    elif kind == "program" or is_responses_call(item):
        return _add_built_in_call(builder, item, kind.removesuffix("_call"), at)
    else:
        unread.check_skipped(item)
    return None


def _add_response(builder: RunBuilder, response: Record) -> None:
    builder.end_turn()
    for item in objects(response["output"], "output"):
        add_item(builder, item)
    builder.end_turn()
    builder.name_model(response.get("model"))
    builder.spend_tokens(response.get("usage"))
    builder.run.tools = tool_definitions(response.get("tools")) or builder.run.tools


def _add_built_in_call(builder: RunBuilder, item: Record, kind: str, at: float | None) -> Step:
    """A hosted tool's item holds its result. One that the client runs has a `call_id`."""
    approval = item.get("approval_request_id")
    for step in builder.run.steps if approval else ():
        if step.id == approval:
            builder.settle(step, _result(item), error=_error(item), at=at)
            return step
    args = pick(item, "arguments", "args") or obj(pick(item, "action", "operation"))
    args = args or without(item, *_BOOKKEEPING, *_RESULT_KEYS, "arguments", "args")
    call_id = pick(item, "call_id", "callId")
    waits = call_id is not None or "execution" in item
    step = builder.call(item.get("name") or kind, args, call_id if waits else item.get("id"), at)
    if error := _error(item):
        builder.settle(step, _result(item), error=error, at=at)
    elif not waits and item.get("status") not in _UNFINISHED:
        builder.settle(step, _result(item), at=at)
    return step


def _result(item: Record) -> Json:
    result = pick(item, *_RESULT_KEYS)
    if obj(result).get("type") == "text":
        return text_of_part(result)
    return result_of(result)


def _error(item: Record) -> Json:
    return item.get("error") or item.get("status") == "failed"

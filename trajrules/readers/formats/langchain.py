"""LangChain and LangGraph messages: flat, as ``{type, data}``, or as `lc` constructors."""

from __future__ import annotations

from trajrules.readers import unread
from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import Record, at, obj, objects, pick, result_of
from trajrules.readers.formats import anthropic, openai_chat, openai_responses
from trajrules.readers.io.folder import LogFolder
from trajrules.trajectory import Trajectory
from trajrules.values import Json

_READ_KEYS = (
    "content",
    "tool_calls",
    "invalid_tool_calls",
    "tool_call_chunks",
    "additional_kwargs",
)


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    builder = RunBuilder(flags_errors=True)
    for item in data:
        kind, message = _opened(item)
        builder.end_turn()
        if kind in ("tool", "function"):
            result, failed = result_of(message.get("content")), message.get("status") == "error"
            builder.answer(
                message.get("tool_call_id"), result, tool=message.get("name"), error=failed
            )
        elif kind in ("ai", "assistant"):
            _add_reply(builder, message)
        elif kind != "remove":
            openai_chat.add_message(builder, {**message, "role": kind})
    return [builder.finish()]


def _opened(item: Json) -> tuple[str, Record]:
    if type(item) is list and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    message = obj(pick(obj(item), "kwargs", "data")) or obj(item)
    kind = item["id"][-1] if "lc" in item else item.get("type") or item.get("role")
    kind = str(kind).lower().removesuffix("chunk").removesuffix("message")
    return message.get("role", "") if kind in ("chat", "generic") else kind, message


def _add_reply(builder: RunBuilder, message: Record) -> None:
    unread.check_keys(message, _READ_KEYS)
    calls = objects(message.get("tool_calls"), "tool_calls")
    invalid = objects(message.get("invalid_tool_calls"), "invalid_tool_calls")
    extra = obj(message.get("additional_kwargs"))
    if not calls and not invalid:
        calls = objects(extra.get("tool_calls") or message.get("tool_call_chunks"), "tool_calls")
        calls = calls or (
            [{"function": extra["function_call"]}] if extra.get("function_call") else []
        )
    _add_blocks(builder, message.get("content"), [call.get("id") for call in calls + invalid])
    for item in objects(extra.get("tool_outputs"), "tool_outputs"):
        openai_responses.add_item(builder, item)
    for call in calls:
        openai_chat.add_call(builder, call)
    for call in invalid:
        step = builder.call(call.get("name") or "unknown", call.get("args"), call.get("id"))
        builder.fail(step, step.error or call.get("error") or "the call is not valid")

    about = obj(message.get("response_metadata"))
    builder.name_model(pick(about, "model_name", "model"))
    builder.spend_tokens(message.get("usage_metadata") or pick(about, "token_usage", "usage"))


def _add_blocks(builder: RunBuilder, content: Json, listed_ids: list[Json]) -> None:
    """Content keeps its provider's blocks, which repeat the listed calls and add hosted ones."""
    blocks: list[Json] = []
    for block in content if type(content) is list else [content]:
        kind, id = str(at(block, "type")), pick(obj(block), "call_id", "id")
        if unread.names_a_call(kind) and id in listed_ids:
            continue
        if kind in ("tool_call", "server_tool_call"):
            blocks.append({**block, "type": "tool_use", "input": block.get("args")})
        elif kind == "server_tool_result":
            result = {"tool_use_id": block.get("tool_call_id"), "content": block.get("output")}
            blocks.append({**result, "type": kind, "is_error": block.get("status") == "error"})
        elif kind.endswith("_call"):
            anthropic.add_content(builder, "assistant", blocks)
            blocks = []
            openai_responses.add_item(builder, block)
        else:
            blocks.append(block)
    anthropic.add_content(builder, "assistant", blocks)

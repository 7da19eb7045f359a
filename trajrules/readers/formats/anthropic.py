"""Anthropic Messages, with client, server and MCP tools."""

from __future__ import annotations

from trajrules.readers import unread
from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import Record, obj, objects, result_of, text_of_part
from trajrules.readers.io.folder import LogFolder
from trajrules.trajectory import Trajectory
from trajrules.values import Json


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    builder = RunBuilder(flags_errors=True)
    for message in objects(data, "messages"):
        builder.end_turn()
        unread.check_keys(message, ("content",))
        add_content(builder, message.get("role"), message.get("content"))
        builder.name_model(message.get("model"))
        builder.spend_tokens(message.get("usage"))
    return [builder.finish()]


def add_content(builder: RunBuilder, role: Json, content: Json, at: float | None = None) -> None:
    """Add one message's blocks. What follows a server tool's result is a new turn."""
    if role not in ("user", "assistant", "system", "developer", "tool"):
        unread.refuse("a message has an unknown role", role)
    blocks = content if type(content) is list else [content]
    # Citations cut one sentence into several blocks.
    joint = "" if any(obj(block).get("citations") for block in blocks) else "\n"
    texts: list[str] = []

    def flush() -> None:
        if texts:
            builder.say(role, joint.join(texts))
            texts.clear()

    for block in blocks:
        kind = str(obj(block).get("type"))
        if (text := text_of_part(block)) is not None:
            texts.append(text)
        elif kind.endswith("tool_use"):
            if role != "assistant":
                unread.refuse("a call outside an assistant message", block)
            if "input" not in block and block.keys() - {"type", "id", "name"}:
                unread.refuse("a tool call has no 'input'", block)
            builder.call(block.get("name"), block.get("input"), block.get("id"), at)
        elif kind.endswith("tool_result"):
            if role == "assistant":
                flush()
            _add_result(builder, block, at)
        else:
            unread.check_skipped(block)
    flush()


def _add_result(builder: RunBuilder, block: Record, at: float | None) -> None:
    content = block.get("content")
    failed = block.get("is_error") or str(obj(content).get("type")).endswith("_error")
    builder.answer(block.get("tool_use_id"), result_of(content), error=bool(failed), at=at)

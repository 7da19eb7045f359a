"""Amazon Bedrock Converse, and Strands, which saves the same messages."""

from __future__ import annotations

from trajrules.readers import unread
from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import Record, at, objects, text_of
from trajrules.readers.formats.anthropic import add_content
from trajrules.readers.io.folder import LogFolder
from trajrules.trajectory import Trajectory
from trajrules.values import Json


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    builder = RunBuilder(flags_errors=True)
    for item in objects(data, "messages"):
        message = at(item, "output", "message") or item
        unread.check_keys(message, ("content",))
        content = message.get("content")
        if type(content) is list:
            content = list(map(_typed, objects(content, "content")))
        builder.end_turn()
        add_content(builder, message.get("role"), content)
        builder.spend_tokens(item.get("usage") or at(item, "metadata", "usage"))
    return [builder.finish()]


def _typed(block: Record) -> Record:
    """A block as Anthropic's, which differ only in their names."""
    if use := block.get("toolUse"):
        return {**use, "type": "tool_use", "id": use.get("toolUseId")}
    if result := block.get("toolResult"):
        return {
            "type": "tool_result",
            "tool_use_id": result.get("toolUseId"),
            "content": result_in(objects(result.get("content"), "content")),
            "is_error": result.get("status") == "error",
        }
    if cited := block.get("citationsContent"):
        return {"text": text_of(cited.get("content")), "citations": True}
    return block


def result_in(parts: list[Record]) -> Json:
    if any("json" in part for part in parts):
        values = [part.get("json", part.get("text", part)) for part in parts]
        return values[0] if len(values) == 1 else values
    return text_of(parts) if any("text" in part for part in parts) else parts

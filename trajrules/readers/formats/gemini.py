"""Gemini contents, and whole `generateContent` responses among them."""

from __future__ import annotations

from trajrules.readers import unread
from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import Record, obj, objects, pick, text_of_part, without
from trajrules.readers.io.folder import LogFolder
from trajrules.trajectory import Trajectory
from trajrules.values import Json

_CODE_TOOL = "code_execution"


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    builder = RunBuilder()
    for item in objects(data, "contents"):
        if "candidates" in item:
            candidates = objects(item["candidates"], "candidates")
            for content in objects(item.get("automatic_function_calling_history"), "history"):
                add_content(builder, content)
            if len(candidates) > 1:
                builder.gap(f"of {len(candidates)} candidates, only the first was read")
            add_content(builder, obj(candidates[0].get("content")) if candidates else {}, "model")
        else:
            add_content(builder, item)
        add_usage(builder, item)
    return [builder.finish()]


def add_usage(builder: RunBuilder, response: Record) -> None:
    builder.name_model(pick(response, "modelVersion", "model_version"))
    builder.spend_tokens(pick(response, "usageMetadata", "usage_metadata"))


def add_content(
    builder: RunBuilder, content: Record, role: str = "user", at: float | None = None
) -> None:
    unread.check_keys(content, ("parts",))
    role = content.get("role") or role
    parts = pick(content, "parts", "content")
    if parts is None:
        unread.check_skipped(content)
    texts: list[str] = []

    def flush() -> None:
        if texts:
            builder.say(role, "".join(texts))
            texts.clear()

    builder.end_turn()
    for part in parts if type(parts) is list else [parts] if parts else []:
        if text := text_of_part(part):
            texts.append(text)
        part = obj(part)
        if call := pick(part, "functionCall", "function_call"):
            add_call(builder, call, at)
        elif response := pick(part, "functionResponse", "function_response"):
            add_response(builder, response, at)
        elif code := pick(part, "executableCode", "executable_code"):
            builder.call(_CODE_TOOL, without(code, "id"), None, at)
        elif ran := pick(part, "codeExecutionResult", "code_execution_result"):
            flush()
            failed = ran.get("outcome") not in (None, "OUTCOME_OK")
            builder.answer(None, ran.get("output"), tool=_CODE_TOOL, error=failed, at=at)
        elif hosted := pick(part, "toolCall", "tool_call"):
            kind = pick(hosted, "toolName", "tool_name", "toolType", "tool_type")
            add_call(builder, {**hosted, "name": kind and kind.lower()}, at)
        elif response := pick(part, "toolResponse", "tool_response"):
            flush()
            add_response(builder, response, at)
        else:
            unread.check_skipped(part)
    flush()


def add_call(builder: RunBuilder, call: Record, at: float | None = None) -> None:
    builder.call(call.get("name"), unread.arguments_of(call, "args"), call.get("id"), at)


def add_response(builder: RunBuilder, response: Record, at: float | None = None) -> None:
    builder.answer(response.get("id"), response.get("response"), tool=response.get("name"), at=at)

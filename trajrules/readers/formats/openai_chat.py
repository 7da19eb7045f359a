"""OpenAI Chat Completions: messages, and whole `chat.completion` responses among them."""

from __future__ import annotations

from trajrules.readers import unread
from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import Record, at, objects, pick, result_of, text_of_part
from trajrules.readers.io.folder import LogFolder
from trajrules.trajectory import Trajectory
from trajrules.values import Json

_READ_KEYS = frozenset({"role", "content", "tool_calls", "function_call", "name", "refusal"})
_SPEAKERS = ("assistant", "user", "system")
_CALL_KEYS = frozenset({"role", "content", "tool_calls"})
_RESULT_KEYS = frozenset({"role", "content", "tool_call_id", "name"})


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    builder = RunBuilder()
    add_messages(builder, data)
    return [builder.finish()]


def add_messages(builder: RunBuilder, messages: Json) -> None:
    """Most logs are in this format, so its three usual messages are read here without detours."""
    said = builder.run.messages
    for message in messages if type(messages) is list else objects(messages, "messages"):
        if type(message) is not dict:
            objects([message], "messages")
        role, content = message.get("role"), message.get("content")
        if len(message) == 2 and type(content) is str and role in _SPEAKERS:
            if content:
                builder.turn = turn = builder.turn + 1
                said.append({"role": role, "text": content, "turn": turn})
        elif role == "tool" or role == "function":
            if type(content) is str and _RESULT_KEYS.issuperset(message):
                builder.answer(message.get("tool_call_id"), content, message.get("name"))
            else:
                _add_result(builder, message, content)
        elif content is None and role == "assistant" and _CALL_KEYS.issuperset(message):
            builder.in_turn = False
            for call in objects(message.get("tool_calls"), "tool_calls"):
                add_call(builder, call)
        else:
            builder.in_turn = False
            (_add_response if role is None else add_message)(builder, message)


def add_message(builder: RunBuilder, message: Record) -> None:
    """Add a system, user or assistant message, with its calls."""
    content = message.get("content")
    if not _READ_KEYS.issuperset(message):
        unread.check_keys(message, _READ_KEYS)
        content = content or at(message, "message", "content")
        content = content or pick(message, "text", "parts", "message", "value")
        builder.name_model(message.get("model"))
        builder.spend_tokens(message.get("usage"))
    if content is not None and type(content) is not str:
        for part in content if type(content) is list else [content]:
            if text_of_part(part) is None:
                unread.check_skipped(part)
    builder.say(message["role"], content or message.get("refusal"))
    if calls := message.get("tool_calls"):
        for call in objects(calls, "tool_calls"):
            add_call(builder, call)
    if legacy := message.get("function_call"):
        add_call(builder, {"function": legacy})


def add_call(builder: RunBuilder, call: Record) -> None:
    function = call.get("function")
    if type(function) is dict and "arguments" in function:
        builder.call(function.get("name"), function["arguments"], call.get("id"))
    elif type(custom := call.get("custom")) is dict:
        builder.call_with_text(custom.get("name"), custom.get("input"), call.get("id"))
    else:
        # Chat templates and several libraries flatten the call, or rename its arguments.
        flat = function if type(function) is dict else call
        arguments = pick(flat, "arguments", "args", "parameters", "input")
        if arguments is None and flat.keys() - {"name", "id", "type", "index", "arguments"}:
            unread.refuse("a tool call has no 'arguments'", call)
        builder.call(pick(flat, "name", "function"), arguments, call.get("id"))


def _add_result(builder: RunBuilder, message: Record, content: Json) -> None:
    id, error = message.get("tool_call_id"), None
    if not _RESULT_KEYS.issuperset(message):
        # The format has no error flag, but harnesses add one.
        failed = message.get("is_error") is True or message.get("status") == "error"
        error = message.get("error") or failed
        id = id or next(iter(message.get("tool_call_ids") or ()), None)
    result = content if type(content) is str else result_of(content)
    builder.answer(id, result, tool=message.get("name"), error=error)


def _add_response(builder: RunBuilder, response: Record) -> None:
    if "choices" not in response:
        unread.refuse("a message has no 'role'", response)
    choices = objects(response["choices"], "choices")
    if len(choices) > 1:
        builder.gap(f"the response has {len(choices)} choices, and only the first was read")
    for choice in choices[:1]:
        if type(choice.get("message")) is not dict:
            unread.refuse("a choice has no 'message'", choice)
        add_message(builder, {"role": "assistant", **choice["message"]})
    builder.name_model(response.get("model"))
    builder.spend_tokens(response.get("usage"))

"""Guards against calls in a shape that a reader does not know. To skip one could pass a bad run."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NoReturn

from trajrules.diagnostics import InputError
from trajrules.jsontext import quote
from trajrules.readers.fields import Record, obj, pick
from trajrules.values import Json

# tool_calls, toolUse, function_call, tool-invocation, web_search_call, executableCode and the like.
_CALL_NAME = re.compile(
    r"(tool|function)s?[-_.]?(call|use|invocation|request|execution)s?(_chunks?)?$"
    r"|(^|[-_])calls?$|^(tool|function|actions?|intermediate_steps|executable_?code)$|^tool-"
    r"|^executed_tools$",
    re.IGNORECASE,
)
_CALL_IN_TEXT = re.compile(
    r"<tool_call>|<function=|<function_calls>|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|^Action: .*\nAction Input:",
    re.MULTILINE,
)
_ARGUMENT_KEYS = ("arguments", "args", "tool_name", "toolName", "tool_input", "tool_args")
_CONTAINERS = (
    "content",
    "parts",
    "message",
    "delta",
    "additional_kwargs",
    "data",
    "kwargs",
    "payload",
)


@lru_cache(maxsize=1024)
def names_a_call(name: str) -> bool:
    return _CALL_NAME.search(name[-80:]) is not None


def holds_calls(value: Json) -> bool:
    """Whether a message, a block or a list of them looks as if it records a tool call."""
    if type(value) is list:
        return any(map(holds_calls, value))
    if type(value) is not dict:
        return False
    kind = value.get("type") or value.get("part_kind") or value.get("kind")
    return (type(kind) is str and names_a_call(kind)) or _stray_key(value, ()) is not None


def _stray_key(record: Record, known: Collection[str]) -> str | None:
    for key, value in record.items():
        if not value or key in known or type(key) is not str or type(value) in (bool, int, float):
            continue
        if names_a_call(key) or (key in _CONTAINERS and holds_calls(value)):
            return key
    return None


def refuse(what: str, value: Json) -> NoReturn:
    raise InputError(
        f"{what}: {quote(value, 100)}. Name the log's format with --from, or its fields with --map"
    )


def check_keys(message: Record, known: Collection[str]) -> None:
    """Refuse a message with calls under a key other than those that its reader has read."""
    key = _stray_key(message, known) or next(filter(message.get, _ARGUMENT_KEYS), None)
    if key is not None:
        refuse(f"'{key}' holds calls in a shape that is not this format's", message[key])


def check_skipped(item: Json) -> None:
    """Refuse a block or an event that its reader is about to skip, if it holds a call."""
    if holds_calls(item):
        refuse("a call in a shape that is not this format's", item)


def arguments_of(call: Record, key: str) -> Json:
    """A call's arguments. They may be left out, but not put under another name."""
    arguments = pick(call, key, "arguments", "args")
    if arguments is None and key not in call and any(map(obj, call.values())):
        refuse(f"a tool call has no '{key}'", call)
    return arguments


def calls_in_text(role: str, text: str) -> str | None:
    """The gap that a message shows, in a run that has no structured calls."""
    if role == "assistant" and (found := _CALL_IN_TEXT.search(text)):
        return f"the assistant's text holds calls that were not parsed: {quote(found[0], 60)}"
    if role == "user" and text.startswith("<returncode>"):
        return "the commands are in the assistant's text: read them with --from mini-swe-agent"
    return None

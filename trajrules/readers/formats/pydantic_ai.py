"""Pydantic AI's message history."""

from __future__ import annotations

from trajrules.jsontext import as_text
from trajrules.readers import unread
from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import Record, epoch_seconds, obj, objects, pick
from trajrules.readers.io.folder import LogFolder
from trajrules.trajectory import Trajectory
from trajrules.values import Json

_SPEAKERS = {"system-prompt": "system", "user-prompt": "user", "text": "assistant"}
_OUTPUT_TOOL = "final_result"


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    builder = RunBuilder(flags_errors=True)
    instructions, moments = None, []
    for message in objects(data, "messages"):
        if type(message.get("parts")) is not list:
            unread.refuse("a message has no 'parts'", message)
        builder.end_turn()
        if message.get("instructions") not in (None, instructions):
            instructions = message["instructions"]
            builder.say("system", instructions)
        for part in objects(message["parts"], "parts"):
            moments.append(epoch_seconds(part.get("timestamp") or message.get("timestamp")))
            _add_part(builder, part, moments[-1])
        usage = obj(message.get("usage"))
        builder.name_model(message.get("model_name"))
        builder.spend(
            input_tokens=pick(usage, "input_tokens", "request_tokens"),
            output_tokens=pick(usage, "output_tokens", "response_tokens"),
        )
    builder.time_between(moments)

    run = builder.finish()
    last_said = run.messages[-1]["turn"] if run.messages else -1
    for step in run.steps:
        if step.tool.startswith(_OUTPUT_TOOL) and step.ok and (step.turn or 0) >= last_said:
            run.final_answer = as_text(step.args)
    return [run]


def _add_part(builder: RunBuilder, part: Record, at: float | None) -> None:
    kind, tool, id = str(part.get("part_kind")), part.get("tool_name"), part.get("tool_call_id")
    if kind in _SPEAKERS:
        builder.say(_SPEAKERS[kind], part.get("content"))
    elif kind == "speech":
        builder.say(part.get("speaker"), part.get("transcript"))
    elif kind.endswith("tool-call"):
        builder.call(tool, unread.arguments_of(part, "args"), id, at)
    elif kind.endswith("tool-return"):
        failed = part.get("outcome") not in (None, "success") or bool(part.get("retry"))
        builder.answer(id, part.get("content"), tool=tool, error=failed, at=at)
    elif kind == "retry-prompt" and tool:
        builder.answer(id, part.get("content"), tool=tool, error=True, at=at)
    elif kind != "tool-availability-delta":
        unread.check_skipped(part)

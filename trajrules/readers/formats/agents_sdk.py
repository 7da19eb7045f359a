"""The OpenAI Agents SDK's saved `RunState`."""

from __future__ import annotations

from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import at, objects, pick
from trajrules.readers.formats.openai_responses import add_item
from trajrules.readers.io.folder import LogFolder
from trajrules.readers.run_fields import describe_with_run_fields
from trajrules.trajectory import Trajectory
from trajrules.values import Json


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    builder = RunBuilder()
    prompt = pick(data, "original_input", "originalInput")
    if type(prompt) is str:
        prompt = [{"role": "user", "content": prompt}]
    for item in objects(prompt, "original_input"):
        add_item(builder, item)

    # A handoff's input filter trims generated_items, and leaves session_items whole.
    generated = objects(
        data["generatedItems" if "generatedItems" in data else "generated_items"], "generated_items"
    )
    items = max(generated, objects(data.get("session_items"), "session_items"), key=len)
    first_agent = at(items[0], "agent", "name") if items else None
    for item in items:
        raw = pick(item, "raw_item", "rawItem")
        call_id = pick(raw, "call_id", "callId", "id")
        if item.get("type") == "tool_approval_item" and any(
            step.id == call_id for step in builder.run.steps
        ):
            continue
        known = len(builder.run.steps)
        add_item(builder, raw)
        if at(item, "tool_origin", "type") == "agent_as_tool" and "output" in item:
            builder.lose_subagent(at(item, "tool_origin", "agent_name"), "is not in the RunState")
        if (agent := at(item, "agent", "name")) != first_agent:
            builder.credit(builder.run.steps[known:], agent)

    builder.spend_tokens(at(data, "context", "usage"))
    run = builder.finish()
    run.metadata["agent"] = at(pick(data, "current_agent", "currentAgent"), "name")
    describe_with_run_fields(run, data)
    return [run]

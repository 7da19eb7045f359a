"""tau2-bench results, or one simulation on its own."""

from __future__ import annotations

from collections.abc import Iterator

from trajrules.readers import unread
from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import Record, at, epoch_seconds, obj, objects, pick, without
from trajrules.readers.io.folder import LogFolder
from trajrules.readers.run_fields import describe
from trajrules.trajectory import Trajectory
from trajrules.values import Json


def read(data: Json, folder: LogFolder) -> Iterator[Trajectory]:
    tasks = {str(task.get("id")): task for task in objects(data.get("tasks"), "tasks")}
    for simulation in objects(data.get("simulations", [data]), "simulations"):
        builder = RunBuilder(flags_errors=True)
        builder.name_model(at(data, "info", "agent_info", "llm"))
        messages = objects(simulation.get("messages"), "messages")
        if pick(simulation, "messages", "ticks") is None:
            builder.gap("the simulation has no 'messages'")
        user_calls: list[Record] = []
        for message in messages or _from_ticks(objects(simulation.get("ticks"), "ticks")):
            _add_message(builder, message, user_calls)
        builder.set_usage(
            cost_usd=simulation.get("agent_cost"), duration_s=simulation.get("duration")
        )
        run = builder.finish()
        defined = obj(at(data, "info", "environment_info", "tool_defs"))
        run.tools = [{"name": name, "parameters": at(it, "params")} for name, it in defined.items()]
        known = {
            "reward": at(simulation, "reward_info", "reward"),
            "task": tasks.get(str(simulation.get("task_id"))),
            "domain": at(data, "info", "environment_info", "domain_name"),
            "user_calls": user_calls,
        }
        describe(run, without({**known, **simulation}, "messages", "ticks"))
        yield run


def _add_message(builder: RunBuilder, message: Record, user_calls: list[Record]) -> None:
    role, moment = message.get("role"), epoch_seconds(message.get("timestamp"))
    builder.end_turn()
    if role == "tool":
        for result in objects(message.get("tool_messages", [message]), "tool_messages"):
            if result.get("requestor") != "user":
                failed, ended = bool(result.get("error")), epoch_seconds(result.get("timestamp"))
                builder.answer(result.get("id"), result.get("content"), error=failed, at=ended)
        return
    unread.check_keys(message, ("tool_calls", "turn_taking_action"))
    builder.say(role, message.get("content"))
    for call in objects(message.get("tool_calls"), "tool_calls"):
        if role == "user" or call.get("requestor") == "user":
            user_calls.append({"tool": call.get("name"), "args": call.get("arguments")})
        else:
            arguments = unread.arguments_of(call, "arguments")
            builder.call(call.get("name"), arguments, call.get("id"), moment)
    if role == "assistant":
        builder.spend_tokens(message.get("usage"))
        builder.spend(cost_usd=message.get("cost"))


def _from_ticks(ticks: list[Record]) -> list[Record]:
    """A voice run's messages. Each side's speech comes a few words a tick."""
    messages: list[Record] = []
    speaking: dict[str, Record] = {}
    for tick in ticks:
        for side, role in (("agent", "assistant"), ("user", "user")):
            words = obj(tick.get(f"{side}_chunk")).get("content")
            calls = tick.get(f"{side}_tool_calls")
            if words and side in speaking:
                speaking[side]["content"] += words
            elif words:
                speaking[side] = {"role": role, "content": words}
                messages.append(speaking[side])
            if calls or not words:
                speaking.pop(side, None)
            if calls:
                messages.append(
                    {"role": role, "tool_calls": calls, "timestamp": tick.get("timestamp")}
                )
            for result in objects(tick.get(f"{side}_tool_results"), "tool_results"):
                messages.append({**result, "role": "tool", "requestor": role})
    return messages

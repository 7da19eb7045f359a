"""Logs often store one call or text twice. A copy of what a run has is no missing evidence."""

from __future__ import annotations

from collections.abc import Callable

from trajrules.readers.evidence import Evidence
from trajrules.readers.fields import obj
from trajrules.readers.text_calls import split_calls
from trajrules.trajectory import Trajectory


def copy_test(run: Trajectory) -> Callable[[Evidence], bool]:
    """A test of whether the run has a call, a result or a text already."""
    texts = {message["text"] for message in run.messages} | {run.answer() or ""}
    whole = "\n".join([*texts, *(step.text for step in run.steps)])
    by_id = {(step.id, tool): step for step in run.steps for tool in (step.tool, None)}
    tools = set(run.tool_sequence())

    def has(found: Evidence) -> bool:
        kind, name, ids, value = found
        name = name if type(name) is str else None
        if kind in ("text", "a reply"):
            if name in texts or (name or "").strip() in whole:
                return True
            said, calls = split_calls(name or "")
            return bool(calls) and said in whole and all(call.tool in tools for call in calls)
        if kind == "a result":
            twins = (by_id.get((id, None)) for id in ids)
            fitting = [it for it in run.steps if not (ids and it.id) and name in (None, it.tool)]
            return any(
                step and step.answered and (step.peek_result() or not value) for step in twins
            ) or (bool(fitting) and all(step.answered for step in fitting))
        # A harness may rewrite a call's arguments, but then the step has some.
        twins = (by_id.get((id, name)) for id in ids)
        return any(step and (step.args or not obj(value)) for step in twins) or any(
            step.tool == name
            and not (ids and step.id)
            and (value is None or step.args == (value or {}))
            for step in run.steps
        )

    return has

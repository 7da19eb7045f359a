"""Gives a run what the rest of its record says about it."""

from __future__ import annotations

from trajrules.diagnostics import InputError
from trajrules.readers import unread
from trajrules.readers.detect.wrapper import REPLY_KEYS, TRANSCRIPT_KEYS
from trajrules.readers.fields import Record, at, decoded, number, pick, tool_definitions
from trajrules.readers.usage import token_counts
from trajrules.trajectory import Trajectory

_OTHER_CALL_KEYS = ("tool_calls", "function_calls", "calls", "intermediate_steps", "tool_uses")


def describe(run: Trajectory, rest: Record) -> None:
    """Give a run what its wrapper says about it."""
    if not run.steps:
        refuse_calls_left_out(rest)
    if "tools" in rest or "functions" in rest or "toolConfig" in rest:
        given = pick(rest, "tools", "functions") or at(rest, "toolConfig", "tools")
        if tools := tool_definitions(decoded(given)):
            run.tools = tools
        rest = {key: value for key, value in rest.items() if key not in ("tools", "functions")}
    if "usage" in rest and type(usage := rest["usage"]) is dict:
        counts = {name: n for name, n in token_counts(usage).items() if n is not None}
        figures = {name: n for name in usage if (n := number(usage[name])) is not None}
        rest = {**rest, "usage": {**usage, **figures, **counts}}
    if type(rest.get("metadata")) is str:  # as data sets store it
        rest = {**rest, "metadata": decoded(rest["metadata"])}
    if run.scenario == "unknown" and type(task := pick(rest, "task_id", "instance_id")) in (
        str,
        int,
    ):
        run.scenario = str(task)
    if "modelId" in rest and type(rest["modelId"]) is str:
        run.model = rest["modelId"]
    if rest.get("previous_response_id"):
        run.gaps.append("the response continues an earlier one, which is not in the record")
    # Here these are a harness's own keys, such as a count of steps or a model's settings.
    own: Record = {}
    for key in ("steps", "messages", "scenario", "model"):
        if key in rest and (key in ("steps", "messages") or type(rest[key]) is dict):
            own[key] = rest[key]
    if own:
        run.metadata.update(own)
        rest = {key: value for key, value in rest.items() if key not in own}
    gaps = run.gaps
    run.update(rest)
    if run.gaps is not gaps:
        run.gaps = list(dict.fromkeys(gaps + run.gaps))


def describe_with_run_fields(run: Trajectory, document: Record) -> None:
    """Take the fields that a harness added to a document of another format."""
    names = ("scenario", "model", "trial", "final_state", "initial_state", "metadata")
    run.update({name: document[name] for name in names if name in document})


def refuse_calls_left_out(rest: Record) -> None:
    """Refuse to call a run empty while another key of its record holds calls."""
    for key, value in rest.items():
        if (key in _OTHER_CALL_KEYS and value and type(value) is list) or (
            (key in TRANSCRIPT_KEYS or key in REPLY_KEYS) and unread.holds_calls(decoded(value))
        ):
            raise InputError(
                f"the run has no steps, yet '{key}' holds calls. Say which key to read, "
                f"with --map messages={key} or --map steps=QUERY"
            )

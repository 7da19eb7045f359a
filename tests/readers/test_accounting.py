"""Every part of a log is read, harmless, or a gap: tried at every place of every sample."""

import copy
import json

import pytest

from tests.readers import samples
from trajrules import InputError, read_run

# Beside a call, one word under an unknown key may be a label, but a sentence may not.
SAMPLES = json.loads(json.dumps(samples.SAMPLES).replace("Done", "All is done"))
# A list of steps is the harness's own account, and the keys beside it are its metadata.
del SAMPLES["native"], SAMPLES["actions"]
TYPE_KEYS = ("type", "part_kind", "kind")


def places(value, path=()):
    """The path of every value inside a value."""
    keys = value if type(value) is dict else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def value_at(value, path):
    for key in path:
        value = value[key]
    return value


def carries(value):
    """Whether a value holds some of the story's arguments, results or words."""
    return any(word in json.dumps(value) for word in ("/tmp", "files", "All is done"))


def changes(sample):
    """Each way to rename one type, or to move a call, a result or a text to an unknown key."""
    for *path, key in places(sample):
        log = copy.deepcopy(sample)
        holder = value_at(log, path)
        if key in TYPE_KEYS or (key == "key" and carries(holder)):  # the last names an attribute
            holder[key] = "novel"
            yield f"renamed {[*path, key]}", log
        elif not carries(holder[key]) or is_opaque([*path, key]):
            continue
        elif type(holder) is dict:
            holder["novel"] = holder.pop(key)
            yield f"moved {[*path, key]}", log
        elif path and type(parent := value_at(log, path[:-1])) is dict:
            parent["novel"] = [holder.pop(key)]
            yield f"moved {[*path, key]} out of its list", log


def is_opaque(path):
    """Inside a tool's own arguments or result, a span's attribute, or a harness's answer."""
    keys = {"dir", "path", "files", "look", "rm", "final_answer"}  # BFCL's key is the tool's name
    return not keys.isdisjoint(path) or "attributes" in path[:-2]


def evidence(run):
    """The calls, the first one's result, and what the assistant said."""
    found = {(step.tool, json.dumps(step.args)) for step in run}
    texts = [run.answer() or "", *(step.text for step in run)]
    return found | {word for word in ("files", "All is done") if word in "".join(texts)}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_change_loses_nothing_in_silence(name):
    wanted, silent = evidence(read_run(SAMPLES[name])), []
    assert len(wanted) == 4
    for change, log in changes(SAMPLES[name]):
        try:
            run = read_run(log)
        except InputError:
            continue
        if not run.gaps and (lost := wanted - evidence(run)):
            silent.append(f"{change} loses {lost}")
    assert not silent, "\n".join(silent)


EXTRAS = {
    "request_id": "req-1",
    "latency_ms": 12,
    "cached": False,
    "region": "eu-west-1",
    "created_at": "2026-01-01T00:00:00Z",
    "labels": [],
    "usage_details": {"reasoning_tokens": 3},
    "client": {"name": "harness", "version": "1.2"},
}


@pytest.mark.parametrize("name", SAMPLES)
def test_harmless_extras_give_no_gap(name):
    wanted, needless = evidence(read_run(SAMPLES[name])), []
    for path in [(), *places(SAMPLES[name])]:
        log = copy.deepcopy(SAMPLES[name])
        holder = value_at(log, path)
        if type(holder) is not dict or "attributes" in path:
            continue
        if any(is_opaque([key]) for key in holder) or holder.keys() == {"error"}:
            continue
        holder.update(EXTRAS)
        try:
            run = read_run(log)
        except InputError as error:
            needless.append(f"{path}: {error}")
            continue
        if run.gaps or evidence(run) != wanted:
            needless.append(f"{path}: {run.gaps or wanted - evidence(run)}")
    assert not needless, "\n".join(needless)

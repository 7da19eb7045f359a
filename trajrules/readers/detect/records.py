"""From one decoded record, or one list of items, to its runs."""

from __future__ import annotations

from typing import NoReturn

from trajrules.diagnostics import InputError, TrajrulesError
from trajrules.jsontext import quote, shorten
from trajrules.readers import run_fields, unread
from trajrules.readers.detect import signatures, table, wrapper
from trajrules.readers.detect.table import Format
from trajrules.readers.fields import Record, at, decoded, without
from trajrules.readers.io.folder import NO_FOLDER, LogFolder
from trajrules.trajectory import RUN_FIELDS, Trajectory
from trajrules.trajectory.parsing import ROLES
from trajrules.values import Json

# What a reader raises on meeting a value whose type its format does not allow there.
_WRONG_TYPE = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)

_OTHERS_REPLIES = ("expected", "reference", "gold", "target", "rejected", "judge")


def is_record(value: Json, forced: Format | None = None) -> bool | None:
    """True for a value that holds whole runs, False for one item of a run, None if unknown."""
    if type(value) is list:
        # LangChain takes a message as a pair, such as ("user", "Hello").
        return not (len(value) == 2 and type(value[0]) is str and value[0] in ROLES)
    if type(value) is not dict:
        return None
    if table.record_format(value) or "messages" in value or wrapper.is_response(value):
        return True
    if forced is not None and forced.is_item is not None and forced.is_item(value):
        return False
    if "role" in value or table.item_format(value):
        return False
    return True if wrapper.unwrap(value) or _document_key(value) else None


def read_record(record: Json, forced: Format | None, folder: LogFolder) -> list[Trajectory]:
    if type(record) is not dict:
        inner = decoded(record)  # ADK once saved eval results as a JSON string of JSON
        if type(inner) is not dict or not signatures.is_adk(inner):
            refuse_shape(record, forced)
        record = inner
    format = table.record_format(record)
    if forced is not None and forced is not format:
        format = forced if forced.is_record and forced.is_record(record) else None
    if format is not None:
        return _read(format, record, folder)
    return read_wrapped(record, forced, folder)


def read_wrapped(record: Record, forced: Format | None, folder: LogFolder) -> list[Trajectory]:
    unwrapped = wrapper.unwrap(record)
    if unwrapped is not None:
        items, rest = unwrapped
        runs = read_items(items, forced, folder) if items else [Trajectory()]
    elif (key := _document_key(record)) is not None:
        inner, rest = record[key], without(record, key)
        whole = is_record(inner)
        runs = read_record(inner, forced, folder) if whole else read_items([inner], forced, folder)
    else:
        refuse_shape(record, forced)
    for run in runs:
        run_fields.describe(run, rest)
    for key, value in rest.items():
        is_nested = type(value) is dict or type(value) is list
        if is_nested and key not in RUN_FIELDS and _is_unread_reply(key, value, runs):
            for run in runs:
                run.gaps.append(f"{quote(key, 60)} holds a model's calls that were not read")
    return runs


def _is_unread_reply(key: str, value: Json, runs: list[Trajectory]) -> bool:
    """Whether this is a provider's response, or a stream of one, with a call that no run has."""
    if type(value) is list:
        chunks = value if key in wrapper.REPLY_KEYS else ()
        return any(unread.holds_calls(at(chunk, "choices")) for chunk in chunks)
    if not wrapper.is_response(value) or any(word in str(key) for word in _OTHERS_REPLIES):
        return False
    try:
        (reply,) = read_items([value], None, NO_FOLDER)
    except InputError:
        return False
    made = [(step.tool, step.args) for run in runs for step in run.steps]
    return any((step.tool, step.args) not in made for step in reply.steps)


def _document_key(record: Record) -> str | None:
    """The key under which a harness keeps a whole document of another format."""
    for key in ("trajectory", "transcript", "trace", "run", "values", "state", "output", "outputs"):
        inner = record.get(key)
        if type(inner) is dict and (is_record(inner) or signatures.is_span_or_container(inner)):
            return key
    return None


def read_items(items: list[Json], forced: Format | None, folder: LogFolder) -> list[Trajectory]:
    format = table.list_format(items)
    if forced is not None and forced is not format:
        if not _fits(forced, items, format):
            found = f"; it looks like {format.name}" if format else ""
            raise InputError(f"this is not {forced.name}{found}")
        format = forced
    if format is None:
        refuse_shape(items, None)
    runs = _read(format, items, folder)
    for run in runs if format.is_event_log else ():
        if not (run.steps or run.messages or run.gaps) and run.final_answer is None:
            run.gaps.append("the log ends before its first message or call")
    return runs


def _fits(forced: Format, items: list[Json], detected: Format | None) -> bool:
    if forced.is_item is None:
        return False
    if not items or (forced.takes_plain_messages and detected is table.OPENAI_CHAT):
        return True
    return any(type(item) is dict and forced.is_item(item) for item in items)


def _read(format: Format, data: Json, folder: LogFolder) -> list[Trajectory]:
    try:
        return list(format.read(data, folder))
    except TrajrulesError:
        raise
    except _WRONG_TYPE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"not valid {format.name}: {shorten(cause)}") from error


def refuse_shape(value: Json, forced: Format | None) -> NoReturn:
    if type(value) is dict and value:
        found = f"an object with the keys {shorten(', '.join(map(str, value)), 120)}"
    else:
        found = quote(value, 80)
    if type(value) is dict and {"checks", "passed_all"} <= value.keys():
        raise InputError("this is a result, not a run: read it with report, leaderboard or compare")
    if forced is not None:
        raise InputError(f"this is not {forced.name}: found {found}")
    raise InputError(
        f"not a run in any known format: found {found}. A run has 'steps' or 'messages'; "
        "for other records, say where they are with --map"
    )

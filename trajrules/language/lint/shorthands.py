"""The tool names and the paths that a shorthand's operand spells out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from trajrules.jsontext import quote
from trajrules.language.filling import deciding_holes
from trajrules.language.lint.notes import Notes, PathMention, ToolMention
from trajrules.language.lint.operands import check_unevaluated
from trajrules.language.lint.queries import Inferrer
from trajrules.language.lint.shapes import Origin, ToolName
from trajrules.language.tool_names import is_wildcard
from trajrules.places import Place
from trajrules.query.scope import Scope
from trajrules.rules.assertions import ShorthandUse
from trajrules.values import Json

_NAMING_TOOLS = ("tool_used", "tool_not_used", "tools_allowed", "tool_order", "first_tool")
_TOOL_KEYS = ("tool", "by")
_PATTERN_OR_LIST = re.compile(r"[,|^$?\[\]()\\]|\.\+|^\.\*|[_-]\.\*|^\s|\s$")


def _names(names: Json, place: Place) -> Iterator[tuple[str, Place]]:
    if type(names) is list:
        for position, name in enumerate(names):
            yield from _names(name, place / position)
    elif isinstance(names, str):
        yield names, place


def _tool_name(name: str) -> ToolName:
    return ToolName(name, "wildcard" if is_wildcard(name) else "exact")


def _keys(path: str) -> list[str | int]:
    is_index = re.compile("0|[1-9][0-9]{0,17}").fullmatch
    return [int(key) if is_index(key) else key for key in path.split(".")]


def _mention_path(notes: Notes, origin: Origin, path: str, place: Place) -> None:
    offset = 0
    for key in _keys(path):
        origin /= key
        notes.add(PathMention(origin, partial(place.location, offset)))
        offset += len(str(key)) + 1


def check_shorthand(
    scope: Scope,
    inferrer: Inferrer,
    notes: Notes,
    shorthand: ShorthandUse,
    place: Place,
    negated: bool,
) -> None:
    """`place` is the operand's, and `negated` says that it lies under an odd number of `not`s."""
    name, operand = shorthand.name, shorthand.operand
    given = operand if type(operand) is dict else {}
    named = [pair for key in _TOOL_KEYS for pair in _names(given.get(key), place / key)]
    if name in _NAMING_TOOLS:
        named += _names(operand, place)
    # Names that a constant gives, as through `with`, are checked where they are written.
    for hole, query in zip(deciding_holes(name, operand), shorthand.queries, strict=True):
        inferrer.infer(query, notes)
        keys = [key for key in hole.path if type(key) is str]
        if (known := query.constant) and (
            keys[-1] in _TOOL_KEYS if keys else name in _NAMING_TOOLS
        ):
            named += _names(known.value, known.place)
    for query in shorthand.handed_on:
        inferrer.infer(query, notes)
    limited = name == "tool_used" and "max_times" in given and not given.get("min_times")
    forbidden = (name == "tool_not_used" or limited) is not negated
    for tool, where in named:
        hint = "for its value, write {$query: ...}"
        if tool.startswith("$") and check_unevaluated(scope, notes, tool, where, hint):
            continue
        if _PATTERN_OR_LIST.search(tool):
            message = f"{quote(tool)} is taken as one tool's name, in which only * is special"
            notes.report("odd-tool-name", where.location, message, "list several in [a, b]")
        else:
            notes.add(ToolMention(_tool_name(tool), where.location, forbidden))

    if name == "tool_used" and given.get("ok") is False:
        hint = "for failed calls, query steps[?tool == '...' && !ok]"
        notes.report(
            "no-effect", (place / "ok").key_location, "'ok: false' counts every call", hint
        )
    if name == "tool_used" and given.get("min_times") == 0 and "max_times" not in given:
        message = "every run has 0 calls or more"
        hint = "to forbid the tool, write max_times: 0"
        notes.report("always-holds", (place / "min_times").key_location, message, hint)
    elif name == "end_state_equals" and type(given.get("path")) is str:
        _mention_path(notes, Origin("final_state"), given["path"], place / "path")
    for argument, where in _names(given.get("same_args"), place / "same_args"):
        for key in ("tool", "by"):
            tools = frozenset(_tool_name(tool) for tool, _ in _names(given[key], place))
            _mention_path(notes, Origin("args", (), tools or None), argument, where)

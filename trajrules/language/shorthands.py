"""Every shorthand, in one table: its category, its default name, and what it is lowered to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from trajrules.jsontext import quote, shorten
from trajrules.language.operands import Passed, is_query
from trajrules.language.tool_names import is_wildcard, listed, tool_condition
from trajrules.query.errors import QueryMistake
from trajrules.query.patterns import compile_pattern
from trajrules.query.syntax import field_text, literal_text
from trajrules.rules.assertions import Wording
from trajrules.rules.rubric import GENERAL
from trajrules.score import ARGUMENTS, EFFICIENCY, END_STATE, OUTPUT, TOOL_SELECTION, CauseKind
from trajrules.values import Json
from trajrules.wording import counted

Lowered = dict[str, Any]
OPTIONS = ("extra_keys", "ignore", "unordered", "tolerance", "ignore_case", "normalize")
# The one key of a lowered assertion that is not part of the language.
WORDING = "wording"


@dataclass(frozen=True)
class Shorthand:
    """`lower` gets an operand that fits the schema, and may raise QueryMistake.

    It gives the assertion as a rubric would spell it. The keys in `passed`, at any depth of the
    operand, it hands on as they are, `$query` and all; "" is the whole operand. Those in
    `per_call` end up where `@` is a call. Any other `$query` has its value before `lower` runs.
    `cause` is the kind of every cause of its failure, if the comparators' own would mislead.
    `label` tells people what a check with no default name is about.
    """

    category: str
    default_name: Callable[[Json], str]
    lower: Callable[[Json], Lowered]
    # Whether `partial: true` beside it gives the share of calls that pass.
    takes_partial: bool = False
    passed: tuple[str, ...] = ()
    per_call: tuple[str, ...] = ()
    label: Callable[[Json], str] | None = None
    cause: CauseKind | None = None


def _calls(names: Json, also: str = "") -> str:
    return f"$run.steps[?{tool_condition(names)}{also}]"


def _either(names: Json) -> str:
    return shorten(" or ".join(listed(names)))


def _joined(names: Json) -> str:
    return ",".join(listed(names))


def _options(operand: dict[str, Json]) -> dict[str, Json]:
    return {name: Passed(operand[name], (name,)) for name in OPTIONS if name in operand}


def _tool_used(operand: Json) -> Lowered:
    given = operand if type(operand) is dict else {"tool": operand}
    most = given.get("max_times")
    least = given.get("min_times", 1 if most is None else 0)
    if most is not None and least > most:
        raise QueryMistake("bad-value", "min_times is above max_times, so nothing can pass")
    bounds = {"at_least": least} if least or most is None else {}
    bounds |= {} if most is None else {"at_most": most}
    amount = " and ".join(f"{name.replace('_', ' ')} {bound}" for name, bound in bounds.items())
    succeeded = given.get("ok") is True
    noun = ("successful " if succeeded else "") + ("call" if (most or least) == 1 else "calls")

    def used(tool: str) -> Lowered:
        attempts = _calls(tool, " && !(ok && answered)") if succeeded else ""
        return {
            "query": f"length({_calls(tool, ' && ok && answered' if succeeded else '')})",
            **bounds,
            WORDING: Wording(
                expected=f"{amount} {noun} of {shorten(tool)}", blame=attempts, tool=str(tool)
            ),
        }

    parts = [used(tool) for tool in listed(given["tool"])]
    return parts[0] if len(parts) == 1 else {"all": parts}


def _tool_not_used(names: Json) -> Lowered:
    wording = Wording(expected=f"no call of {_either(names)}")
    return {"query": _calls(names), "empty": True, WORDING: wording}


def _tools_allowed(names: list[str]) -> Lowered:
    wording = Wording(
        expected=f"no call of a tool other than {_either(names)}" if names else "no call"
    )
    return {"query": f"$run.steps[?!({tool_condition(names)})]", "empty": True, WORDING: wording}


def _stage_name(stage: Json) -> str:
    return f"({_joined(stage)})" if type(stage) is list else str(stage)


def _order_found(stages: list[Json], reached: int) -> str:
    if reached == len(stages):
        return "them in that order"
    missing = f"no call of {_stage_name(stages[reached])}"
    if type(stages[reached]) is list:
        missing = f"not all of {_stage_name(stages[reached])}"
    return shorten(missing + (f" after {_stage_name(stages[reached - 1])}" if reached else ""))


def _stage_at(stages: list[Json], reached: int) -> str:
    return _stage_name(stages[min(reached, len(stages) - 1)])


def _tool_order(stages: list[Json]) -> Lowered:
    def spelt(name: Json) -> Json:
        if type(name) is list:
            return list(map(spelt, name))
        return {"exactly": str(name)} if "*" in name and not is_wildcard(name) else str(name)

    expected = shorten(", then ".join(map(_stage_name, stages)))
    return {
        "query": f"stages_reached($run.steps, {literal_text(spelt(stages))})",
        "equals": len(stages),
        WORDING: Wording(
            expected=expected, found=partial(_order_found, stages), tool=partial(_stage_at, stages)
        ),
    }


def _argument(owner: str, name: str) -> str:
    whole = f"{owner}args.{field_text(name)}"
    if "." not in name:
        return whole
    return f"not_null({whole}, {owner}args.{'.'.join(map(field_text, name.split('.')))})"


def _accompanied(side: str, word: str, operand: dict[str, Json]) -> Lowered:
    shared = operand.get("same_args", [])
    tests = "".join(
        f" && {_argument('', name)} != `null` && {_argument('', name)} == {_argument('$it.', name)}"
        for name in shared
    )
    same = f" with the same {shorten(' and '.join(shared))}" if shared else ""
    return {
        "each": _calls(operand["tool"]),
        "query": f"${side}.steps[?{tool_condition(operand['by'])} && ok && answered{tests}]",
        "empty": False,
        "if_skipped": "pass",
        WORDING: Wording(expected=f"{word} successful call of {_either(operand['by'])}{same}"),
    }


def _first_found(count: int) -> str:
    return "it there" if count else "no such call in the first turn"


def _first_tool(name: str) -> Lowered:
    return {
        "let": {"opening": "min($run.steps[*].turn)"},
        "query": f"length({_calls(name, ' && turn == $opening')})",
        "at_least": 1,
        WORDING: Wording(
            expected=f"{shorten(name)} first",
            found=_first_found,
            tool=str(name),
            blame="$run.steps[?turn == $opening]",
        ),
    }


def _arg_match(operand: dict[str, Json]) -> Lowered:
    exact = operand.get("mode") == "exact"
    if exact and "extra_keys" in operand:
        raise QueryMistake("bad-value", "'mode: exact' contradicts 'extra_keys: ignore'")
    return {
        "query": f"{_calls(operand['tool'])}.args",
        "contains": Passed(operand["expected"], ("expected",)),
        **({} if exact else {"extra_keys": "ignore"}),
        **_options(operand),
        WORDING: Wording(
            label=f"the calls of {_either(operand['tool'])}",
            blames_every_item=True,
            tool=_joined(operand["tool"]),
        ),
    }


def _all_calls_valid(operand: dict[str, Json]) -> Lowered:
    return {
        "each": _calls(operand["tool"]),
        "query": "args",
        "schema": Passed(operand["schema"], ("schema",)),
        "partial": True,
        "if_skipped": "pass",
    }


def _is_index(key: str) -> bool:
    return key.isascii() and key.removeprefix("-").isdigit() and len(key) < 19


def _state_at(keys: list[str]) -> str:
    return "$run.final_state" + "".join(
        f".not_null({field_text(key)}, [{int(key)}])" if _is_index(key) else f".{field_text(key)}"
        for key in keys
    )


def _no_such_path(exists: bool) -> str:
    return "it there" if exists else "no such path"


def _may_be_null(value: Json) -> bool:
    """Whether a null, as from a missing key, might fit an operand."""
    if type(value) is not dict or not any(key.startswith("$") for key in value):
        return value is None
    if "$literal" in value:
        return value["$literal"] is None
    return value.keys() <= {"$equals", "$one_of", "$exists", "$empty", "$schema"}


def _end_state_equals(operand: dict[str, Json]) -> Lowered:
    *around, last = keys = operand["path"].split(".")
    label = shorten(f"final_state.{operand['path']}")
    equality = {
        "query": _state_at(keys),
        "equals": Passed(operand["value"], ("value",)),
        **_options(operand),
        WORDING: Wording(label=label),
    }
    if not _may_be_null(operand["value"]):
        return equality
    # A query gives null for a missing key too.
    holds_it = f"type(@) == 'object' && contains(keys(@), {literal_text(last)})"
    if _is_index(last):
        holds_it += f" || type(@) == 'array' && length(@) > `{max(int(last), ~int(last))}`"
    existence = {
        "query": f"{_state_at(around)} | {holds_it}",
        "equals": True,
        WORDING: Wording(label=label, expected=f"a value at {label}", found=_no_such_path),
    }
    return {"all": [existence, equality]}


def _budget(operand: Json) -> int:
    return int(operand["budget"] if type(operand) is dict else operand)


def _step_budget(operand: Json) -> Lowered:
    budget = _budget(operand)
    hard_limit = operand.get("hard_limit", 2 * budget) if type(operand) is dict else 2 * budget
    if hard_limit < budget:
        raise QueryMistake("bad-value", f"hard_limit is below the budget of {budget}")
    return {
        "query": "length($run.steps)",
        "at_most": budget,
        **({"zero_at": hard_limit} if hard_limit > budget else {}),
        WORDING: Wording(expected=f"at most {counted(budget, 'step')}"),
    }


def _share_found(verb: str, share: float) -> str:
    return f"that {max(share, 0.01):.0%} of the steps {verb}" if share else "none"


def _none_of(faulty: str, expected: str, verb: str) -> Lowered:
    """No step may be among the `faulty`. The score is the share that are not."""
    return {
        "query": f"length({faulty}) > `0` && div(length({faulty}), length($run.steps)) || `0`",
        "at_most": 0,
        "zero_at": 1,
        WORDING: Wording(expected=expected, found=partial(_share_found, verb), blame=faulty),
    }


def _no_repeated_calls(operand: Json) -> Lowered:
    allowed = int(operand.get("allowed", 1)) if type(operand) is dict else 1
    expected = f"no call more than {'once' if allowed == 1 else f'{allowed} times'}"
    return _none_of(f"repeated_calls($run.steps, `{allowed}`)", expected, "are surplus")


def _no_errors(_: Json) -> Lowered:
    return _none_of("$run.steps[?!ok]", "no error", "failed")


def _emptiness_found(empty: bool) -> str:
    return "an empty one" if empty else "one"


def _final_answer_matches(pattern: Json) -> Lowered:
    matches = {
        "query": "$run.final_answer",
        "matches": Passed(pattern),
        "ignore_case": True,
        WORDING: Wording(label="final_answer"),
    }
    try:
        if isinstance(pattern, str) and not compile_pattern(pattern, True).search(""):
            return matches
    except QueryMistake:
        return matches  # reported at the pattern's own place
    answered = {
        "query": "$run.final_answer == ''",
        "equals": False,
        WORDING: Wording(expected="a final answer", found=_emptiness_found),
    }
    return {"all": [matches, answered]}


def _results_found(texts: list[str]) -> str:
    return f"none among {len(texts)}"


def _result_contains(text: Json) -> Lowered:
    return {
        "query": "$run.steps[*].text",
        "contains": {"$contains": Passed(text)},
        WORDING: Wording(expected=f"a result that holds {quote(text)}", found=_results_found),
    }


def _tools_of(operand: Json) -> str:
    return _joined(operand["tool"] if type(operand) is dict else operand)


SHORTHANDS: dict[str, Shorthand] = {
    "tool_used": Shorthand(TOOL_SELECTION, lambda it: f"used:{_tools_of(it)}", _tool_used),
    "tool_not_used": Shorthand(
        TOOL_SELECTION, lambda it: f"not_used:{_joined(it)}", _tool_not_used
    ),
    "tools_allowed": Shorthand(
        TOOL_SELECTION,
        lambda _: "",
        _tools_allowed,
        label=lambda it: f"only {_either(it)}" if it else "no call",
    ),
    "tool_order": Shorthand(
        TOOL_SELECTION,
        lambda it: "order:" + ">".join(map(_stage_name, it)),
        _tool_order,
        cause="order",
    ),
    "preceded_by": Shorthand(
        TOOL_SELECTION,
        lambda _: "",
        partial(_accompanied, "before", "an earlier"),
        True,
        label=lambda it: f"{_either(it['by'])} before {_either(it['tool'])}",
        cause="order",
    ),
    "followed_by": Shorthand(
        TOOL_SELECTION,
        lambda _: "",
        partial(_accompanied, "after", "a later"),
        True,
        label=lambda it: f"{_either(it['by'])} after {_either(it['tool'])}",
        cause="order",
    ),
    "first_tool": Shorthand(TOOL_SELECTION, lambda it: f"first:{it}", _first_tool, cause="order"),
    "arg_match": Shorthand(
        ARGUMENTS, lambda it: f"args:{_tools_of(it)}", _arg_match, passed=("expected",)
    ),
    "all_calls_valid": Shorthand(
        ARGUMENTS,
        lambda it: f"all_valid:{_tools_of(it)}",
        _all_calls_valid,
        passed=("schema",),
        per_call=("schema",),
    ),
    "end_state_equals": Shorthand(
        END_STATE, lambda it: f"state:{it['path']}", _end_state_equals, passed=("value",)
    ),
    "step_budget": Shorthand(EFFICIENCY, lambda it: f"budget:{_budget(it)}", _step_budget),
    "no_repeated_calls": Shorthand(
        EFFICIENCY, lambda _: "no_repeats", _no_repeated_calls, cause="repeated"
    ),
    "no_errors": Shorthand(EFFICIENCY, lambda _: "no_errors", _no_errors, cause="failed"),
    "final_answer_matches": Shorthand(
        OUTPUT,
        lambda it: f"answer:~/{it}/" if isinstance(it, str) else "",
        _final_answer_matches,
        passed=("",),
        label=lambda _: "the answer matches",
    ),
    "result_contains": Shorthand(
        OUTPUT,
        lambda _: "",
        _result_contains,
        passed=("",),
        label=lambda it: f"a result holds {quote(it, 60)}",
    ),
}


def _is_written_out(operand: Json, passed: tuple[str, ...]) -> bool:
    if type(operand) is dict and not is_query(operand):
        return all(key in passed or _is_written_out(it, passed) for key, it in operand.items())
    if type(operand) is list:
        return all(_is_written_out(item, passed) for item in operand)
    return "" in passed or not is_query(operand)


def _key_of(check: Mapping[str, Json]) -> str | None:
    return next((key for key in check if key in SHORTHANDS), None)


def default_name(check: Mapping[str, Json]) -> str:
    """The name of a check that gives none. If it is empty, the check is numbered."""
    if (key := _key_of(check)) is None:
        return str(check.get("use", "")).rpartition("#")[2]
    shorthand = SHORTHANDS[key]
    return (
        shorthand.default_name(check[key]) if _is_written_out(check[key], shorthand.passed) else key
    )


def default_category(check: Mapping[str, Json]) -> str:
    return SHORTHANDS[key].category if (key := _key_of(check)) else GENERAL


def label(check: Mapping[str, Json]) -> str:
    key = _key_of(check)
    return shorten(say(check[key])) if key and (say := SHORTHANDS[key].label) else ""

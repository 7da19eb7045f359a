"""A rubric's checks as the text of one rubric file that grades as they do."""

from __future__ import annotations

from collections.abc import Sequence

from trajrules.checks.construction import BuiltIn
from trajrules.diagnostics import Finding, Location, RubricError, TrajrulesError
from trajrules.jsontext import quote, shorten
from trajrules.language.checking import check_rubric
from trajrules.language.files import read_no_file
from trajrules.language.reading import read_data, read_text
from trajrules.language.shorthands import default_category, default_name
from trajrules.language.tool_names import ExactName
from trajrules.language.validation import validate
from trajrules.language.writing import to_yaml_text
from trajrules.rules.assertions import operand_parts
from trajrules.rules.rubric import CheckedCheck, CheckedRubric, Context, distinct_names
from trajrules.values import Json, equal


def rubric_text(rubric: CheckedRubric) -> str:
    """RubricError names every check that a file cannot hold."""
    file = rubric.name or "<rubric>"
    shared, refusals = shared_keys(rubric.contexts)
    entries = []
    names = distinct_names([check.name or type(check.code).__name__ for check in rubric.checks])
    for check, unique in zip(rubric.checks, names, strict=True):
        try:
            entries.append(_entry(check, unique, shared.get("error_when")))
        except TrajrulesError as error:
            refusals.append(f"the check '{shorten(unique)}' cannot be written as YAML: {error}")
    if refusals:
        raise RubricError(Finding("not-yaml", message, Location(file)) for message in refusals)
    keys = {
        "name": rubric.name or None,
        "description": rubric.description or None,
        "scenarios": rubric.scenarios or None,
        **shared,
        "pass_threshold": rubric.pass_threshold,
        "allow_gaps": rubric.allow_gaps or None,
        "checks": entries,
        "examples": [example.place.value for example in rubric.examples] or None,
    }
    text = to_yaml_text({key: value for key, value in keys.items() if value is not None})
    # It might not load, as when it passes a rubric's limits.
    findings = check_rubric(read_text(text, "<rubric>"), read_no_file).findings
    if any(finding.severity == "error" for finding in findings):
        raise RubricError(findings)
    return text


def shared_keys(contexts: Sequence[Context]) -> tuple[dict[str, Json], list[str]]:
    """The `let` and `error_when` of several files as one file's, and the names that clash."""
    lets: dict[str, Json] = {}
    marking: dict[str, Json] = {}
    clashes = []
    for data in map(Context.spelt, contexts):
        for name, definition in data.pop("let", {}).items():
            if not equal(lets.setdefault(name, definition), definition):
                clashes.append(f"two rubrics define ${name} differently, and a file has one 'let'")
        marking = marking or data
    plain = {name: _plainly(definition) for name, definition in lets.items()}
    return ({"let": plain} if plain else {}) | marking, clashes


def _plainly(definition: Json) -> Json:
    """A constant without its `$literal`, where it reads the same."""
    value = definition["$literal"] if type(definition) is dict else definition
    is_special = type(value) is dict and any(key.startswith("$") for key in value)
    return definition if type(value) is str or is_special else value


def _entry(check: CheckedCheck, name: str, error_when: str | None) -> dict[str, Json]:
    if check.assertion is None:
        calls = isinstance(check.code, BuiltIn) and hasattr(check.code, "predicate")
        raise TrajrulesError("it calls a predicate" if calls else "it runs Python code of its own")
    spelt = check.assertion.spelt()
    for part in operand_parts(spelt):
        if isinstance(part, ExactName) and "*" in part:
            raise TrajrulesError(f"in a file, the * of the tool name {quote(part)} is a wildcard")
    if check.context and check.context.spelt().get("error_when") != error_when:
        raise TrajrulesError(f"its rubric lacks the 'error_when' of another, {quote(error_when)}")
    to_yaml_text(spelt)  # refuses what is not JSON

    category = default_category(spelt)
    named = name != default_name(spelt) or "name" in check.assertion.written
    entry: dict[str, Json] = {"name": name} if named else {}
    entry |= {"description": check.description} if check.description else {}
    entry |= spelt
    for key, default in (
        ("category", category),
        ("weight", 1),
        ("gating", True),
        ("enforce", None),
    ):
        if getattr(check, key) != default:
            entry[key] = getattr(check, key)
    if "weight" in entry and check.weight < 1e15 and check.weight == int(check.weight):
        entry["weight"] = int(check.weight)  # a file's weights load as floats
    entry |= {"lint_ignore": list(check.lint_ignore)} if check.lint_ignore else {}
    if mistakes := validate(read_data({"checks": [entry]}, "")):
        raise TrajrulesError("; ".join(finding.message for finding in mistakes))
    return entry

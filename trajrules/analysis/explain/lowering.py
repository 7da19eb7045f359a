"""A rubric spelt without shorthands or `extends`. It loads, and grades the same."""

from __future__ import annotations

from trajrules.diagnostics import TrajrulesError, did_you_mean
from trajrules.jsontext import quote, shorten
from trajrules.language.writing import to_yaml_text
from trajrules.rubric import Rubric
from trajrules.rubric.export import shared_keys
from trajrules.rules.assertions import Assertion, Group, ShorthandUse
from trajrules.rules.rubric import CheckedCheck, CheckedRubric
from trajrules.values import Json


def chosen_checks(rubric: Rubric, names: tuple[str, ...] = ()) -> list[CheckedCheck]:
    """The checks with these names, or all of them."""
    checks = rubric.checked.checks
    known = [check.name for check in checks]
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"it has {shorten(', '.join(known))}"
            raise TrajrulesError(f"the rubric has no check named {quote(name)}; {hint}")
    return [check for check in checks if not names or check.name in names]


def lowered_assertion(assertion: Assertion) -> dict[str, Json]:
    data = assertion.spelt()
    body = assertion.body
    if isinstance(body, Group):
        parts = list(map(lowered_assertion, body.parts))
        data[body.kind] = parts[0] if body.kind == "not" else parts
    elif isinstance(body, ShorthandUse):
        del data[body.name]
        if not (assertion.quantifier and assertion.quantifier.partial):
            data.pop("partial", None)  # the lowered form has it, where it means anything
        # The lowered form may have an `each` or a `let` of its own.
        lowered = lowered_assertion(body.parts[0])
        data |= {"all": [lowered]} if data else lowered
    return data


def _lowered_check(check: CheckedCheck) -> dict[str, Json]:
    if check.assertion is None:
        raise TrajrulesError(f"the check {quote(check.name)} runs Python code, so it has no YAML")
    heading = {
        "name": check.name,
        **({"description": check.description} if check.description else {}),
        "category": check.category,
        **({} if check.weight == 1 else {"weight": check.weight}),
        **({} if check.gating else {"gating": False}),
        **({"lint_ignore": list(check.lint_ignore)} if check.lint_ignore else {}),
    }
    return heading | lowered_assertion(check.assertion)


def _settings(spec: CheckedRubric) -> dict[str, Json]:
    return {
        **({"name": spec.name} if spec.name else {}),
        **({"scenarios": list(spec.scenarios)} if spec.scenarios else {}),
        **({} if spec.pass_threshold is None else {"pass_threshold": spec.pass_threshold}),
        **({"allow_gaps": True} if spec.allow_gaps else {}),
        **shared_keys(spec.contexts)[0],
    }


def lowered_rubric(rubric: Rubric, names: tuple[str, ...] = ()) -> dict[str, Json]:
    checks = list(map(_lowered_check, chosen_checks(rubric, names)))
    return _settings(rubric.checked) | {"checks": checks}


def lowered_text(rubric: Rubric, names: tuple[str, ...] = ()) -> str:
    """`lowered_rubric` as YAML, with each check's place and shorthands in comments."""
    settings, blocks = _settings(rubric.checked), []
    for check in chosen_checks(rubric, names):
        comments = [str(check.place.location())]
        bodies = [part.body for part in check.assertion.walk()] if check.assertion else []
        comments += [f"{it.name}: {quote(it.operand)}" for it in bodies if type(it) is ShorthandUse]
        item = to_yaml_text({"checks": [_lowered_check(check)]}).partition("\n")[2]
        blocks.append("".join(f"  # {shorten(line, 300)}\n" for line in comments) + item)
    return (to_yaml_text(settings) if settings else "") + "checks:\n" + "\n".join(blocks)

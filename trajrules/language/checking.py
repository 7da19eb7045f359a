"""Checks a merged rubric. This gives the checked rubric with all its findings, and never raises."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

from trajrules.diagnostics import Finding, in_reading_order
from trajrules.language.assertions import AssertionChecker
from trajrules.language.lint import lint
from trajrules.language.merging import Entry, MergedRubric, beside
from trajrules.language.tool_names import listed
from trajrules.places import Place
from trajrules.query.checked import Loop
from trajrules.query.scope import Scope
from trajrules.rules.rubric import CheckedCheck, CheckedRubric, Context, Example


def check_rubric(merged: MergedRubric) -> CheckedRubric:
    root, findings = merged.documents[-1].root, list(merged.findings)
    given = root.sound_keys()
    try:
        scope, error_when = Scope(merged.lets), None
        variables = scope.variables(findings)
        if merged.error_when:
            error_when = scope.in_loop(Loop()).check(merged.error_when, findings)
        context = Context(scope, variables, error_when)
        checked = CheckedRubric(
            given.get("name", merged.path.stem if merged.path else ""),
            tuple(_check(entry, context, findings) for entry in merged.entries),
            context,
            merged.pass_threshold,
            merged.allow_gaps,
            given.get("description", ""),
            tuple(listed(given.get("scenarios", []))),
            tuple(_example(it, merged.path) for it in (root / "examples").items() if it.is_sound),
            tuple(merged.documents),
        )
        return replace(checked, findings=tuple(in_reading_order([*findings, *lint(checked)])))
    except RecursionError:
        return CheckedRubric(findings=(too_deep(root),))


def too_deep(root: Place) -> Finding:
    message = "the rubric's assertions, names and queries nest past the limit together"
    return root.finding("limit", message)


def _check(entry: Entry, context: Context, findings: list[Finding]) -> CheckedCheck:
    given = entry.place.sound_keys()
    return CheckedCheck(
        entry.name,
        given.get("category", entry.category),
        float(min(given.get("weight", 1), sys.float_info.max)),
        given.get("gating", True),
        AssertionChecker(findings).assertion(entry.place.value, entry.place, context.scope),
        context,
        given.get("description", ""),
        tuple(given.get("lint_ignore", ())),
    )


def _example(place: Place, path: Path | None) -> Example:
    written = place.value
    return Example(
        written.get("name", f"example-{int(place.path[-1]) + 1}"),
        written["status"],
        written.get("run"),
        beside(path, written["file"]) if "file" in written else None,
        tuple(written["fails"]) if "fails" in written else None,
        place,
    )

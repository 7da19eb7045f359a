"""Finds the ways in which a rubric that compiles could still pass by mistake."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from trajrules.codes import ERRORS, WARNINGS
from trajrules.diagnostics import Finding, did_you_mean
from trajrules.language.lint.assertions import check_assertion
from trajrules.language.lint.notes import Note, Notes, PathMention, ToolMention
from trajrules.language.lint.queries import Inferrer
from trajrules.language.lint.shapes import STEP
from trajrules.language.lint.yaml_text import check_yaml
from trajrules.query.checked import Query
from trajrules.rules.rubric import CheckedCheck, CheckedRubric

__all__ = ["PathMention", "ToolMention", "lint", "lint_query", "mentions"]

_CODE_OF_MENTION = {ToolMention: "unseen-tool", PathMention: "unseen-path"}


def lint(rubric: CheckedRubric) -> list[Finding]:
    """The findings beyond those of reading and checking, less the warnings that are ignored."""
    return [note for note in _survey(rubric) if isinstance(note, Finding)]


def mentions(rubric: CheckedRubric) -> list[ToolMention | PathMention]:
    """The tools and the paths that a rubric names, less those whose warnings are ignored."""
    return [note for note in _survey(rubric) if not isinstance(note, Finding)]


def lint_query(query: Query, each: Query | None = None) -> list[Finding]:
    """The findings about one query, as if it were a check's, under `each` if that is given."""
    inferrer, notes = Inferrer(), Notes()
    if each and query.item:
        inferrer.enter(query.item, inferrer.infer(each, notes).items())
    inferrer.infer(query, notes)
    return [note for note in notes if isinstance(note, Finding)]


def _survey(rubric: CheckedRubric) -> dict[Note, None]:
    inferrer, notes = Inferrer(), Notes()
    kept: dict[Note, None] = {}
    for check in rubric.checks:
        kept |= dict.fromkeys(_heeded(_of_check(check, inferrer), check.lint_ignore))

    # `lint_ignore` belongs to a check, so any check may speak for what belongs to none.
    for context in rubric.contexts:
        if (query := context.error_when) and query.item:
            inferrer.enter(query.item, STEP)
            inferrer.infer(query, notes, "condition")
            check_yaml(notes, query.place)
        for variable in context.variables:
            check_yaml(notes, variable.value.place)
        inferrer.check_unused(context.variables, notes)
    _check_can_fail(rubric, notes)
    ignored = {code for check in rubric.checks for code in check.lint_ignore}
    return kept | dict.fromkeys(_heeded(notes, ignored))


def _heeded(notes: Notes, ignored: Collection[str]) -> Iterator[Note]:
    for note in notes:
        code = note.code if isinstance(note, Finding) else _CODE_OF_MENTION[type(note)]
        if code in ERRORS or code not in ignored:
            yield note


def _of_check(check: CheckedCheck, inferrer: Inferrer) -> Notes:
    notes = Notes()
    if check.assertion:
        check_assertion(check.assertion, inferrer, notes)
        for key in check.assertion.spelt():
            check_yaml(notes, check.place / key)
    for position, code in enumerate(check.lint_ignore):
        if code not in WARNINGS:
            message = f"no warning has the code '{code}'"
            hint = "an error cannot be ignored" if code in ERRORS else did_you_mean(code, WARNINGS)
            spot = (check.place / "lint_ignore" / position).location
            notes.report("unknown-code", spot, message, hint)
    return notes


def _check_can_fail(rubric: CheckedRubric, notes: Notes) -> None:
    checks = rubric.checks
    if not checks or any(it.gating for it in checks) or any(it.faulty for it in rubric.documents):
        return
    holders = [it.root / "checks" for it in rubric.documents if "checks" in it.data]
    if holders and not (rubric.pass_threshold and any(check.weight for check in checks)):
        message = "no run can fail: no check is a gate, and no pass_threshold can be missed"
        hint = "make a check a gate, or set pass_threshold and give the checks weight"
        notes.report("cannot-fail", holders[-1].key_location, message, hint)

"""Finds the ways in which a rubric that compiles could still pass by mistake."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from trajrules.codes import ERRORS, WARNINGS
from trajrules.diagnostics import Finding, did_you_mean
from trajrules.language.lint.assertions import check_assertion, check_rule
from trajrules.language.lint.notes import Note, Notes, PathMention, ToolMention
from trajrules.language.lint.queries import Inferrer
from trajrules.language.lint.shapes import ANY, RUN, STEP, Shape
from trajrules.language.lint.yaml_text import check_yaml
from trajrules.places import Place
from trajrules.query.checked import Query
from trajrules.rules.assertions import Assertion
from trajrules.rules.rubric import CheckedCheck, CheckedRubric

__all__ = ["PathMention", "ToolMention", "lint", "lint_query", "mentions"]

_CODE_OF_MENTION = {ToolMention: "unseen-tool", PathMention: "unseen-path"}


def lint(rubric: CheckedRubric, earlier: Iterable[Finding] = ()) -> list[Finding]:
    """Those of reading and checking, and lint's own, less the warnings that are ignored."""
    ignored = {
        it for case in _gradable(rubric) for check in case.checks for it in check.lint_ignore
    }
    notes = [*_heeded(earlier, ignored), *_survey(rubric)]
    return [note for note in notes if isinstance(note, Finding)]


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


def _gradable(rubric: CheckedRubric) -> list[CheckedRubric]:
    return list(rubric.cases.values()) or [rubric]


def _survey(rubric: CheckedRubric) -> dict[Note, None]:
    inferrer, notes, cases = Inferrer(), Notes(), _gradable(rubric)
    kept: dict[Note, None] = {}
    checks = [check for case in cases for check in case.checks]
    checks += [example.check for example in rubric.examples if example.check]
    for check in {check.assertion: check for check in checks}.values():  # cases share some
        kept |= dict.fromkeys(_heeded(_of_check(check, inferrer), check.lint_ignore))
    for rule in rubric.unused_rules:
        kept |= dict.fromkeys(_of_unused_rule(rule))

    # `lint_ignore` belongs to a check, so any check may speak for what belongs to none.
    contexts = dict.fromkeys(context for case in cases for context in case.contexts)
    for query in filter(None, (context.error_when for context in contexts)):
        inferrer.enter(query.item, STEP)
        inferrer.infer(query, notes, "condition")
        check_yaml(notes, query.place)
    variables = dict.fromkeys(it for context in contexts for it in context.variables)
    for place in dict.fromkeys(variable.value.place for variable in variables):
        check_yaml(notes, place)
    inferrer.check_unused(variables, notes)
    for declared in rubric.functions:
        inferrer.function(declared, notes)
        check_yaml(notes, declared.place)
    for case in cases:
        _check_can_fail(case, notes)
    ignored = {code for check in checks for code in check.lint_ignore}
    return kept | dict.fromkeys(_heeded(notes, ignored))


def _of_unused_rule(rule: Assertion) -> Iterator[Finding]:
    """Its `@` is unknown, so a name is wrong only if it is a slip for a run and a step alike."""

    def under(item: Shape) -> list[Finding]:
        inferrer, notes = Inferrer(), Notes()
        loop = rule.quantifier.items.item if rule.quantifier else rule.scope.item
        inferrer.items[loop] = item
        check_rule(rule, inferrer, notes, False)
        return [note for note in notes if isinstance(note, Finding)]

    as_run, as_step = under(RUN), under(STEP)
    both = {it.location for it in as_run} & {it.location for it in as_step}
    yield from under(ANY)
    slips = (it for it in as_run + as_step if it.hint.startswith("did you mean"))
    yield from {it.location: it for it in slips if it.location in both}.values()


def _heeded(notes: Iterable[Note], ignored: Collection[str]) -> Iterator[Note]:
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
    written = [check.place for check in checks if "checks" in check.place.path]
    holders = [Place(it.document, it.path[:-1]) for it in written]
    if holders and not (rubric.pass_threshold and any(check.weight for check in checks)):
        message = "no run can fail: no check is a gate, and no pass_threshold can be missed"
        hint = "make a check a gate, or set pass_threshold and give the checks weight"
        notes.report("cannot-fail", holders[-1].key_location, message, hint)

"""A rubric's checks, compiled."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy

from trajrules.checks.base import (
    Check,
    RuleCheck,
    WrittenCheck,
    deciding_values,
    error_result,
    heading_of,
    is_rule,
)
from trajrules.checks.changes import Watch
from trajrules.checks.judging import judge_in_python
from trajrules.diagnostics import Finding
from trajrules.engine.evidence import reason_of
from trajrules.engine.program import ErrorRule, Program
from trajrules.engine.rules import Context
from trajrules.language.spec import Rule, context_data, fingerprint
from trajrules.query.view import RunView
from trajrules.score import CheckResult, Outcome, Terms
from trajrules.trajectory import Trajectory
from trajrules.values import Json


def contexts_of(checks: Iterable[Check], own: Context | None) -> list[Context]:
    """What each file among the checks gives to them, and the rubric's `own` file if it has one."""
    written = [check.written.context for check in checks if isinstance(check, WrittenCheck)]
    return list(dict.fromkeys([*written, own] if own else written))


class Plan:
    """The rules as programs, one for each `error_when`, and the checks that are plain Python.

    A check from a file follows that file's `error_when`. For a Python check, declarative or not,
    a step has failed if the `error_when` of any file in the rubric says so.
    """

    def __init__(
        self,
        checks: Sequence[Check],
        name: str,
        pass_threshold: float | None,
        allow_gaps: bool,
        own_context: Context | None = None,
    ) -> None:
        self.watch = Watch(checks, deciding_values)
        # A file's checks change only by assignment, which spares each run the fuller look.
        all_written = all(type(check) is WrittenCheck for check in checks)
        self.written_checks = list(checks) if all_written else None
        self.python_checks = {at: it for at, it in enumerate(checks) if not is_rule(it)}
        contexts = contexts_of(checks, own_context)
        self._error_rules = [
            ErrorRule(context, context.error_when)
            for context in contexts
            if context.error_when and not all_written
        ]

        ruled = [check for check in checks if isinstance(check, RuleCheck) and is_rule(check)]
        rules = [check.rule() for check in ruled]
        borrowing = [bool(self._error_rules) and not isinstance(it, WrittenCheck) for it in ruled]
        self._programs = _programs(rules, borrowing)
        self.findings: list[Finding] = [
            finding for program, _, _ in self._programs for finding in program.findings
        ]
        is_single = len(self._programs) == 1 and not any(borrowing)
        self.outcomes = self._programs[0][0].outcomes if is_single else self._merged

        meaning = [
            [[it.name, it.category, float(it.weight), it.gating] for it in checks],
            [rule.written for rule in rules],
            [data for context in contexts if (data := context_data(context))],
            [type(check).__qualname__ for check in self.python_checks.values()],
            [None if pass_threshold is None else float(pass_threshold), allow_gaps],
        ]
        headings = tuple(map(heading_of, ruled, rules))
        self.terms = Terms(headings, name, _hash(meaning), pass_threshold)

    def _marked(self, run: Trajectory) -> Trajectory | Outcome:
        """The run as Python checks see it, or why an `error_when` could not judge a step."""
        if not self._error_rules:
            return run
        marked = copy(run)
        for rule in self._error_rules:
            view = RunView(run, run.steps)
            if failure := rule.mark(view):
                return failure
            pairs = zip(marked.steps, view.steps, strict=True)
            marked.steps = [seen if step.ok else step for step, seen in pairs]
        return marked

    def _merged(self, run: Trajectory, marked: list[int] | None = None) -> list[Outcome]:
        placed: dict[int, Outcome] = {}
        for program, positions, borrows in self._programs:
            seen = self._marked(run) if borrows else run
            if isinstance(seen, Outcome):
                ends = [seen] * len(positions)
            else:
                ends = program.outcomes(seen, marked)
            placed.update(zip(positions, ends, strict=True))
        return [placed[position] for position in range(len(placed))]

    def add_python_results(self, results: list[CheckResult], run: Trajectory) -> None:
        """Put each plain Python check's result at its place among those of the rules."""
        seen = self._marked(run)
        for position, check in self.python_checks.items():
            if isinstance(seen, Outcome):
                result = error_result(check, reason_of(seen).detail)
                result.steps = list(reason_of(seen).steps)
            else:
                result = judge_in_python(check, seen)
            results.insert(position, result)


def _programs(
    rules: Sequence[Rule], borrowing: Sequence[bool]
) -> list[tuple[Program, list[int], bool]]:
    """Each program, its rules' positions, and whether it borrows the files' `error_when`."""
    groups: dict[tuple[Context | None, bool], list[int]] = {}
    for position, (rule, borrows) in enumerate(zip(rules, borrowing, strict=True)):
        marking = rule.context if rule.context.error_when else None
        groups.setdefault((marking, borrows), []).append(position)
    programs = []
    for (marking, borrows), positions in groups.items():
        assertions = [(rules[at].assertion, rules[at].context) for at in positions]
        programs.append((Program(assertions, marking or Context()), positions, borrows))
    return programs


def _hash(meaning: Json) -> str:
    try:
        return fingerprint(meaning)
    except TypeError:  # a Python operand with keys that JSON cannot have, or cannot sort
        return fingerprint(repr(meaning))

"""A checked rubric, compiled."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from trajrules.checks.base import Check, error_result
from trajrules.checks.user_code import judge_in_python
from trajrules.engine.evidence import reason_of
from trajrules.engine.program import Program
from trajrules.query.checked import Query
from trajrules.query.view import RunView
from trajrules.rules.rubric import CheckedRubric
from trajrules.score import CheckResult, Outcome, Score, ScoreTemplate
from trajrules.trajectory import Trajectory


class CompiledRubric:
    """One program for each `error_when` among the checks. Threads and rubrics may share it."""

    def __init__(self, checked: CheckedRubric) -> None:
        self.checked = checked
        ruled = [(check, check.assertion) for check in checked.checks if check.assertion]
        groups: dict[tuple[Query, ...], list[int]] = {}
        for position, (check, _) in enumerate(ruled):
            groups.setdefault(checked.error_when_of(check), []).append(position)
        self._programs = [
            Program([ruled[at][1] for at in positions], own) for own, positions in groups.items()
        ]
        order = [position for positions in groups.values() for position in positions]
        self._order = sorted(range(len(order)), key=order.__getitem__) if len(groups) > 1 else ()
        self._in_python = [at for at, check in enumerate(checked.checks) if not check.assertion]
        if self._in_python:
            first = checked.checks[self._in_python[0]]
            self._for_python = Program([], checked.error_when_of(first))
        headings = tuple(check.heading for check, _ in ruled)
        self._template = ScoreTemplate(headings, checked.name, checked.hash, checked.pass_threshold)

    def grade(self, run: Trajectory, objects: Sequence[Check] = ()) -> Score:
        """`objects` are its checks as Python objects, which those that run code need."""
        outcomes: list[Outcome] = []
        failed: Sequence[int] = ()
        for program in self._programs:
            view = program.view(run)
            outcomes += program.outcomes(view)
            if type(view) is RunView and view.counted_as_failed:
                failed = tuple(sorted({*failed, *view.counted_as_failed}))
        if self._order:
            outcomes = [outcomes[position] for position in self._order]
        gaps = tuple(run.gaps) if run.gaps and not self.checked.allow_gaps else ()
        score = Score.from_outcomes(
            self._template, outcomes, run.scenario, run.model, run.trial, run.source, gaps
        )
        score.run_hash, score.error_when_steps = run.hash, failed
        if self._in_python:
            view = self._for_python.view(run)
            for position in self._in_python:
                score.results.insert(position, _judged(objects[position], view))
        return score


def _judged(check: Check, view: RunView | Outcome) -> CheckResult:
    if isinstance(view, Outcome):
        result = error_result(check, reason_of(view).detail)
        result.steps = list(reason_of(view).steps)
        return result
    run = view.run
    if view.counted_as_failed:
        run = copy(run)
        run.steps = list(view.steps)
    return judge_in_python(check, run)

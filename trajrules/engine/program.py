"""Checks compiled together: the function from a run to their outcomes."""

from __future__ import annotations

from collections.abc import Sequence

from trajrules.diagnostics import Finding, InputError
from trajrules.engine.assertions import emit_assertion
from trajrules.engine.evidence import errored, settled
from trajrules.engine.rules import Assertion, Context
from trajrules.jsontext import shorten
from trajrules.query.bindings import Frame, QueryText
from trajrules.query.emit import Emitter
from trajrules.query.errors import PatternTimeout
from trajrules.query.kinds import Kind
from trajrules.query.scope import Scope
from trajrules.query.view import RunView
from trajrules.score import Outcome
from trajrules.trajectory import Trajectory


class ErrorRule:
    """A rubric's `error_when`."""

    def __init__(self, context: Context, query: QueryText) -> None:
        self.frame = Frame()
        scope, self._loop = Scope(self.frame, context.lets).in_loop(Kind.STEPS)
        out = Emitter(scope)
        failing = out.assign("[]").code
        with (
            out.looping("view.positions", self._loop) as step,
            out.block(f"if {out.column('steps')}[{step}].error is None"),
            out.block(f"if {scope.emit(out, query, 'truth').code}"),
        ):
            out.line(f"{failing}.append({step})")
        self._failing_steps = out.finish(failing)

    def mark(self, view: RunView, marked: list[int] | None = None) -> Outcome | None:
        """Give the view copies of the steps that count as failed, or return why it cannot."""
        slots = self.frame.blank_slots()
        try:
            failing = self._failing_steps(view, slots)
        except Exception as error:
            return errored(view, "error_when", error, slots[self._loop.slot])
        if failing:
            steps = list(view.steps)
            for position in failing:
                step = steps[position]
                steps[position] = step.with_error(step.text or "error_when holds for this step")
            view.replace_steps(steps)
            if marked is not None:
                marked += failing
        return None


def _ended(error: Exception) -> Outcome:
    """A timeout ends the whole check. So does whatever a Python object in the run raises."""
    ours = isinstance(error, PatternTimeout)
    cause = str(error) if ours else shorten(f"a value raised {type(error).__name__}: {error}")
    return Outcome("error", 0.0, settled(cause))


class Program:
    """Assertions that share one `error_when`, as one function. Threads may share it.

    It must not be run unless `findings` is empty.
    """

    def __init__(self, checks: Sequence[tuple[Assertion, Context]], marking: Context) -> None:
        frame = Frame()
        contexts = dict.fromkeys([marking, *(context for _, context in checks)])
        scopes = {context: Scope(frame, context.lets) for context in contexts}
        for scope in scopes.values():
            scope.verify_definitions()
        out = Emitter(scopes[marking])
        outcomes = [out.variable() for _ in checks]
        for outcome, (check, context) in zip(outcomes, checks, strict=True):
            with out.block("try"):
                emit_assertion(out, outcome, check, scopes[context])
            with out.block(f"except {out.constant(Exception)} as error"):
                out.line(f"{outcome} = {out.call(_ended, 'error')}")
        self._judge = out.finish(f"[{', '.join(outcomes)}]")
        self._size = len(checks)
        self._blank_slots = frame.blank_slots()
        self.error_rule = ErrorRule(marking, marking.error_when) if marking.error_when else None
        self.findings: list[Finding] = frame.findings
        if self.error_rule:
            self.findings += self.error_rule.frame.findings

    def outcomes(self, run: Trajectory, marked: list[int] | None = None) -> list[Outcome]:
        """`marked` gains the indices of the steps that `error_when` counts as failed."""
        try:
            view = RunView(run, run.steps)
        except (AttributeError, TypeError):
            raise InputError("a Trajectory's steps must be a list of Step objects") from None
        if self.error_rule is not None and (failure := self.error_rule.mark(view, marked)):
            return [failure] * self._size
        outcomes: list[Outcome] = self._judge(view, self._blank_slots.copy())
        return outcomes

"""Tries a query on a run, the way that a check would see it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from trajrules.diagnostics import Finding, RubricError
from trajrules.engine.evidence import PASS, UNJUDGEABLE, call_text, reason_of
from trajrules.engine.loops import emit_loop
from trajrules.engine.program import Viewer
from trajrules.jsontext import quote
from trajrules.language.lint import lint_query
from trajrules.places import Document
from trajrules.query.bindings import Frame
from trajrules.query.checked import Loop, Query, QueryText
from trajrules.query.compiled import compile_checked
from trajrules.query.emit import Emitter
from trajrules.query.errors import PatternTimeout, QueryError
from trajrules.query.kinds import Evaluate, Kind, Slots
from trajrules.query.scope import Scope
from trajrules.query.view import RunView
from trajrules.rubric import Rubric
from trajrules.rules.assertions import Quantifier
from trajrules.rules.rubric import Context
from trajrules.score import Outcome
from trajrules.trajectory import Trajectory
from trajrules.values import Json

Found = TypeVar("Found")
Visit = Callable[[RunView, Slots], Found]


@dataclass(frozen=True)
class Item:
    """One item of an `each` or a `some`. `step` is its index in the run, if it is a step."""

    number: int
    step: int | None
    label: str


@dataclass(frozen=True)
class Reading:
    """A query's value, which must not be changed, or else why it has none."""

    value: Json = None
    error: str | None = None
    item: Item | None = None

    def to_dict(self) -> dict[str, Any]:
        where = {"item": self.item.number, "step": self.item.step} if self.item else {}
        return where | ({"value": self.value} if self.error is None else {"error": self.error})


def read(evaluate: Evaluate, view: RunView, slots: Slots) -> Reading:
    try:
        return Reading(evaluate(view, slots))
    except RecursionError:
        return Reading(error="a value is nested too deeply")
    except (PatternTimeout, *UNJUDGEABLE) as error:
        step = getattr(error, "step", None)
        return Reading(error=str(error) if step is None else f"at step {step}: {error}")


def compile_visits(
    items: Query, loop_of: Loop, frame: Frame, compile_visit: Callable[[], Visit[Found]]
) -> Visit[list[tuple[Item, Found]]]:
    """Visit every item of a list, in the engine's own loop. What is no list raises QueryError."""
    visited_slot, out = frame.new_slot(), Emitter(frame)
    outcome = out.variable()

    def emit_body() -> None:
        visit, item = compile_visit(), frame.bound[loop_of]

        def body(view: RunView, slots: Slots, held: Any, value: Json) -> Outcome:
            number = len(slots[visited_slot])
            step = held if item.kind is Kind.STEP else view.position_of(value)
            if step is None:
                label = f"item {number} {quote(value)}"
            else:
                label = call_text(step, view.tools[step], view.steps[step].args)
            slots[visited_slot].append((Item(number, step, label), visit(view, slots)))
            return PASS

        held = out.read(item)
        out.line(f"{outcome} = {out.call(body, 'view, slots', held.code, out.as_json(held).code)}")

    emit_loop(out, outcome, Quantifier("each", items, loop_of), emit_body, False)
    loop = out.finish(outcome)

    def visits(view: RunView, slots: Slots) -> list[tuple[Item, Found]]:
        visited: list[tuple[Item, Found]] = []
        slots[visited_slot] = visited
        try:
            outcome = loop(view, slots)
        except PatternTimeout as timeout:
            raise QueryError(str(timeout)) from None
        if outcome.status == "error":
            raise QueryError(reason_of(outcome).detail)
        return visited

    return visits


def view_of(run: Trajectory, viewer: Viewer) -> RunView:
    """The run as checks see it. An `error_when` that cannot judge raises QueryError."""
    view = viewer.view(run)
    if isinstance(view, Outcome):
        raise QueryError(reason_of(view).detail)
    return view


class Probe:
    """A query with a rubric's `let` and `error_when`, on a run or on `each` item of a list in it.

    A mistake raises RubricError, whose findings lie in the files ``<query>`` and ``<each>``.
    What is only suspicious is in `warnings`.
    """

    def __init__(self, query: str, *, each: str | None = None, rubric: Rubric | None = None):
        context = Context() if rubric is None else rubric.checked.context
        findings: list[Finding] = []

        def checked(text: str, file: str, scope: Scope) -> Query:
            return scope.check(QueryText(text, Document.of_typed(text, file).root), findings)

        loop, scope = Loop(), context.scope
        items = None if each is None else checked(each, "<each>", scope)
        source = checked(query, "<query>", scope.in_loop(loop) if items else scope)
        self.warnings = findings or lint_query(source, items)
        if any(finding.severity == "error" for finding in self.warnings):
            raise RubricError(self.warnings)
        self._frame = Frame()
        self._viewer = Viewer([context.error_when] if context.error_when else [])

        def compile_reading() -> Visit[Reading]:
            return partial(read, compile_checked(source, self._frame))

        self._readings: Visit[list[Reading]]
        if items is None:
            reading = compile_reading()
            self._readings = lambda view, slots: [reading(view, slots)]
        else:
            visits = compile_visits(items, loop, self._frame, compile_reading)
            self._readings = lambda view, slots: [
                replace(found, item=item) for item, found in visits(view, slots)
            ]

    def read(self, run: Trajectory) -> list[Reading]:
        """One reading, or with `each` one for each item. What a run holds never makes it raise."""
        try:
            return self._readings(view_of(run, self._viewer), self._frame.blank_slots())
        except QueryError as error:
            return [Reading(error=str(error))]

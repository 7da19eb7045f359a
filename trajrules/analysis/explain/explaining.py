"""Every value, binding and part verdict behind a run's grade. The engine computes them all."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from trajrules.analysis.explain.lowering import chosen_checks
from trajrules.analysis.explain.probing import Item, Reading, Visit, compile_visits, read, view_of
from trajrules.engine.assertions import compile_assertion
from trajrules.engine.program import Viewer
from trajrules.jsontext import quote
from trajrules.query.bindings import Frame
from trajrules.query.checked import Loop, Query, Variable
from trajrules.query.compiled import compile_checked
from trajrules.query.errors import PatternTimeout, QueryError
from trajrules.query.kinds import Evaluate, Slots
from trajrules.query.syntax import Node
from trajrules.query.view import RunView
from trajrules.rubric import Rubric
from trajrules.rules.assertions import Assertion, Group, Quantifier, ShorthandUse, Test, queries_in
from trajrules.score import CheckResult, Score, Status
from trajrules.trajectory import Trajectory
from trajrules.values import Json

Role = Literal[
    "let", "when", "query", "$query", "comparator", "each", "some", "item", "shorthand", "all",
    "any", "not", "part", "error_when", "pair",
]  # fmt: skip


@dataclass
class Note:
    """One line of an explanation, and those under it.

    `steps` holds the indices of the calls where the value is a list of calls, or the item is one.
    """

    role: Role
    text: str = ""
    reading: Reading | None = None
    status: Status | None = None
    steps: list[int] | None = None
    notes: list[Note] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        optional = {"status": self.status, "steps": self.steps}
        return {
            "role": self.role,
            "text": self.text,
            **(self.reading.to_dict() if self.reading else {}),
            **{key: value for key, value in optional.items() if value is not None},
            **({"notes": [note.to_dict() for note in self.notes]} if self.notes else {}),
        }


@dataclass
class Explanation:
    """`notes` are about the whole run: what `error_when` did to it."""

    score: Score
    notes: list[Note]
    checks: list[tuple[CheckResult, list[Note]]]

    def to_dict(self) -> dict[str, Any]:
        """The result record, with `notes` on it and on each check that was explained."""
        checks = [
            result.to_dict() | {"notes": [note.to_dict() for note in notes]}
            for result, notes in self.checks
        ]
        notes = [note.to_dict() for note in self.notes]
        return self.score.to_dict() | {"notes": notes, "checks": checks}


# The names shown so far, under the loop whose item they depend on.
_Shown = dict[Loop | None, dict[Variable, Note]]


class Explainer:
    """Explains a rubric's checks, or those with the given `names`."""

    def __init__(self, rubric: Rubric, names: tuple[str, ...] = ()) -> None:
        self._rubric, self._checked, self._frame = rubric, rubric.checked, Frame()
        self._shown_slot = self._frame.new_slot()
        # A check that runs Python code has a result, and nothing behind it to show.
        self._checks = {
            self._checked.checks.index(check): (
                Viewer(self._checked.error_when_of(check)),
                self._assertion(check.assertion, False) if check.assertion else None,
            )
            for check in chosen_checks(rubric, names)
        }

    def explain(self, run: Trajectory) -> Explanation:
        score, checks = self._rubric.grade(run), []
        for position, (viewer, explain) in self._checks.items():
            shown: _Shown = {None: {}}
            slots = self._frame.blank_slots()
            slots[self._shown_slot] = shown
            try:
                found = explain(view_of(run, viewer), slots) if explain else []
            except QueryError:  # its detail says why `error_when` could not judge
                return Explanation(score, [], [(score.results[at], []) for at in self._checks])
            checks.append((score.results[position], [*shown[None].values(), *found]))
        rules = [context.error_when for context in self._checked.contexts if context.error_when]
        view, marked = RunView(run), list(score.error_when_steps)
        view.count_as_failed(marked)
        label = " or ".join(rule.label for rule in rules)
        note = Note("error_when", label, Reading(view.step_records(marked)), steps=marked)
        return Explanation(score, [note] if rules else [], checks)

    def _assertion(self, assertion: Assertion, under_not: bool) -> Visit[list[Note]]:
        if assertion.quantifier:
            return self._loop(assertion, assertion.quantifier, under_not)
        body = self._body(assertion, under_not)
        if assertion.when is None:
            return body
        guard = self._query("when", assertion.when)

        def guarded(view: RunView, slots: Slots) -> list[Note]:
            note = guard(view, slots)
            return [note, *(body(view, slots) if note.reading and note.reading.value else ())]

        return guarded

    def _part(self, assertion: Assertion, under_not: bool) -> Visit[Note]:
        judge = compile_assertion(assertion, self._frame, under_not)
        notes = self._assertion(assertion, under_not)

        def part(view: RunView, slots: Slots) -> Note:
            try:
                status = judge(view, slots).status
            except PatternTimeout:
                status = "error"
            return Note("part", status=status, notes=notes(view, slots))

        return part

    def _loop(
        self, assertion: Assertion, quantifier: Quantifier, under_not: bool
    ) -> Visit[list[Note]]:
        for_one_item = replace(assertion, quantifier=None, if_skipped=None)

        def compile_item() -> Visit[Note]:
            part, loop = self._part(for_one_item, under_not), quantifier.loop

            def item(view: RunView, slots: Slots) -> Note:
                shown: _Shown = slots[self._shown_slot]
                shown[loop] = {}
                note = part(view, slots)
                note.notes[:0] = shown[loop].values()
                return note

            return item

        visits = compile_visits(quantifier.items, quantifier.loop, self._frame, compile_item)
        show_names = self._names(quantifier.items)
        text = quantifier.items.label + (f" as ${quantifier.alias}" if quantifier.alias else "")

        def loop(view: RunView, slots: Slots) -> list[Note]:
            show_names(view, slots)
            try:
                items = [_item_note(*visited) for visited in visits(view, slots)]
            except QueryError as error:
                cause = str(error).removeprefix(f"each: {quantifier.items.label}: ")
                return [Note(quantifier.kind, text, Reading(error=cause))]
            return [Note(quantifier.kind, text, notes=items)]

        return loop

    def _body(self, assertion: Assertion, under_not: bool) -> Visit[list[Note]]:
        body = assertion.body
        if isinstance(body, ShorthandUse):
            lowered = self._assertion(body.parts[0], under_not)
            text = f"{body.name}: {quote(body.operand)}"
            return lambda view, slots: [Note("shorthand", text, notes=lowered(view, slots))]
        if isinstance(body, Group):
            kind = body.kind
            parts = [self._part(part, under_not or kind == "not") for part in body.parts]
            return lambda view, slots: [Note(kind, notes=[part(view, slots) for part in parts])]
        assert isinstance(body, Test), "a rubric that loaded has no assertion without a body"
        query = self._query("query", body.query)
        comparisons = [
            (
                f"{comparison.name}: {quote(assertion.written[comparison.name])}",
                [self._query("$query", it) for it in queries_in(comparison.operand)],
            )
            for comparison in body.comparisons
        ]
        comparisons += [
            (f"{option}: {quote(assertion.written[option])}", [])
            for option in (*body.options, "zero_at")
            if option in assertion.written
        ]

        def test(view: RunView, slots: Slots) -> list[Note]:
            return [query(view, slots)] + [
                Note("comparator", text, notes=[operand(view, slots) for operand in operands])
                for text, operands in comparisons
            ]

        return test

    def _query(self, role: Role, source: Query) -> Visit[Note]:
        evaluate = compile_checked(source, self._frame, "truth" if role == "when" else "json")
        show_names, text = self._names(source), " ".join(source.text.split())

        def note(view: RunView, slots: Slots) -> Note:
            show_names(view, slots)
            reading = read(evaluate, view, slots)
            if role == "when" and reading.error is None:
                reading = Reading(bool(reading.value))
            return Note(role, text, reading, steps=_steps_in(reading.value, view))

        return note

    def _names(self, source: Query) -> Visit[None]:
        """Shows each `let` name that a query needs, once for each item that it depends on."""
        needed: dict[Variable, Evaluate] = {}
        self._collect_names(source, needed)

        def show(view: RunView, slots: Slots) -> None:
            shown: _Shown = slots[self._shown_slot]
            for variable, evaluate in needed.items():
                if variable not in shown[variable.loop]:
                    reading = read(evaluate, view, slots)
                    steps = _steps_in(reading.value, view)
                    note = Note("let", f"${variable.name}", reading, steps=steps)
                    shown[variable.loop][variable] = note

        return show

    def _collect_names(self, query: Query, into: dict[Variable, Evaluate]) -> None:
        for name, target in query.names.items():
            if isinstance(target, Variable) and target not in into:
                if isinstance(target.value, Query):
                    self._collect_names(target.value, into)
                alone = replace(query, node=Node("variable", value=name))
                into[target] = compile_checked(alone, self._frame)


def _steps_in(value: Json, view: RunView) -> list[int] | None:
    if type(value) is not list or not value or None in map(view.position_of, value):
        return None
    return [step["index"] for step in value]


def _item_note(item: Item, note: Note) -> Note:
    steps = None if item.step is None else [item.step]
    return replace(note, role="item", text=item.label, steps=steps)

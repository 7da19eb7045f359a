"""Code for `each` and `some`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from trajrules.comparators.mismatch import MOST_LINES, indented
from trajrules.engine.evidence import PASS, call_text, catching, errored, reason_of, settled
from trajrules.engine.verdicts import of_all, of_any
from trajrules.jsontext import quote
from trajrules.query.bindings import Frame
from trajrules.query.compiled import emit_query
from trajrules.query.emit import Emitter
from trajrules.query.errors import QueryError
from trajrules.query.kinds import ROW_OF, Kind, Slots
from trajrules.query.origins import trace
from trajrules.query.view import RunView
from trajrules.rules.assertions import Quantifier
from trajrules.score import Outcome, Reason
from trajrules.values import Json, exact, snapshot, type_name

# An item's number in its list, and its outcome.
_Told = list[tuple[int, Outcome]]


def emit_loop(
    out: Emitter, into: str, quantifier: Quantifier, emit_body: Callable[[], None], under_not: bool
) -> None:
    """`emit_body` writes what leaves one item's outcome in `into`."""
    label, passed = f"{quantifier.kind}: {quantifier.items.label}", out.constant(PASS)
    with catching(out, into, out.call(errored, "view", out.constant(label), "error")):
        items = emit_query(out, quantifier.items, "rows")
        if items.kind not in ROW_OF and items.kind is not Kind.LIST:
            items = out.assign(out.call(_as_items, items.code))
        ends = _LoopOutcomes(quantifier, out.frame, items.kind)
        plain_passes, told = out.assign("0").code, out.assign("[]").code
        with out.looping(items.code, out.frame.enter(quantifier.loop, items.kind)) as number:
            emit_body()
            with out.block("if False" if under_not else f"if {into} is {passed}"):
                out.line(f"{plain_passes} += 1")
                if quantifier.kind == "some":
                    out.line(f"{told}.clear()")
                    out.line("break")
            with out.block(f"elif {into}.status != 'skip'"):
                if items.kind is Kind.STEPS and not under_not:
                    with out.block(
                        f"if len({told}) >= {MOST_LINES}"
                    ):  # its evidence is never shown
                        out.line(f"{into} = {out.call(Outcome, f'{into}.status, {into}.score')}")
                out.line(f"{told}.append(({number}, {into}))")
        with out.block(f"if {told}"):
            given = f"view, slots, {items.code}, {plain_passes}, {told}"
            out.line(f"{into} = {out.constant(ends.conclude)}({given})")
        with out.block("else"):
            out.line(f"{into} = {passed} if {plain_passes} else {out.constant(ends.no_item)}")


def _as_items(value: Json) -> list[Json]:
    items = exact(value)
    if type(items) is list:
        return items
    found = "null" if items is None else f"the {type_name(items)} {quote(items)}"
    raise QueryError(f"needs a list, not {found}")


class _LoopOutcomes:
    """A loop's outcome, where some item's is more than a plain pass."""

    def __init__(self, quantifier: Quantifier, frame: Frame, kind: Kind) -> None:
        self._quantifier = quantifier
        self._kind = kind
        self._origins = None if kind is Kind.STEPS else trace(quantifier.items, frame)
        self._label = label = quantifier.items.label
        if quantifier.kind == "each":
            self.no_item = Outcome("skip", None, settled(f"{label} has no item that applies"))
        else:
            self.no_item = Outcome("fail", 0.0, settled(f"{label}: expected an item, found none"))

    def conclude(
        self, view: RunView, slots: Slots, items: Sequence[Any], plain_passes: int, told: _Told
    ) -> Outcome:
        passes = [pair for pair in told if pair[1].status == "pass"]
        others = [pair for pair in told if pair[1].status != "pass"] if passes else told
        every, head = self._quantifier.kind == "each", None
        if not others or (passes and not every):
            status, score, told = PASS.status, 1.0, passes
        elif every:
            status, score = of_all([outcome for _, outcome in others])
            if self._quantifier.partial and status == "fail":
                score = (plain_passes + len(passes)) / (plain_passes + len(told))
            told = others
        else:
            status, score = of_any([outcome for _, outcome in told])
            head = f"{self._label}: expected some item to hold, found none among {len(told)}"
        steps = self._steps_of(view, slots, items)
        shown = [
            _name_of(view, self._kind, items[number], number, steps[number])
            for number, _ in told[:MOST_LINES]
        ]
        return Outcome(status, score, partial(_word, head, told, shown, steps))

    def _steps_of(self, view: RunView, slots: Slots, items: Sequence[Any]) -> Sequence[int | None]:
        """The step that each item is, or that it was taken from."""
        origins = self._origins
        if self._kind is Kind.STEPS:
            return items
        if origins and origins.shape == "items":
            return origins.steps(view, slots, len(items))
        if origins and origins.shape == "one":
            return [next(iter(origins.steps(view, slots, 1)), None)] * len(items)
        return [view.position_of(item) for item in items]


def _name_of(
    view: RunView, kind: Kind, item: Any, number: int, step: int | None
) -> Callable[[], str]:
    if step is not None:
        return partial(_name_step, step, view.tools[step], snapshot(view.steps[step].args))
    return partial(
        _name_item, number, snapshot(view.messages()[item] if kind is Kind.MESSAGES else item)
    )


def _name_step(step: int, tool: str, args: Callable[[], Json]) -> str:
    return call_text(step, tool, args())


def _name_item(number: int, item: Callable[[], Json]) -> str:
    return f"item {number} {quote(item())}"


def _word(
    head: str | None,
    told: Sequence[tuple[int, Outcome]],
    shown: Sequence[Callable[[], str]],
    steps: Sequence[int | None],
) -> Reason:
    lines: list[str] = []
    blamed: set[int] = set()
    for place, (number, outcome) in enumerate(told):
        step = steps[number]
        reason = reason_of(outcome) if step is None or place < len(shown) else Reason("")
        blamed.update(reason.steps if step is None else (step,))
        if place < len(shown):
            lines += [shown[place](), *indented(reason.detail.split("\n") if reason.detail else [])]
    if len(told) > len(shown):
        lines.append(f"… and {len(told) - len(shown)} more")
    return Reason("\n".join([head, *indented(lines)] if head else lines), sorted(blamed))

"""The outcome of a query's test when it is more than a plain pass: score, blame and words."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial

from trajrules.comparators.matchers import Condition, Matcher, as_data
from trajrules.comparators.mismatch import MOST_LINES, Mismatch, Subject, capped, surely_fits
from trajrules.comparators.normalizing import normalized
from trajrules.comparators.operands import DECAYS, Operands
from trajrules.comparators.options import Options
from trajrules.comparators.table import EVERY_COMPARATOR
from trajrules.engine.evidence import NO_CALLS, UNJUDGEABLE, Calls, errored, few, keep_calls
from trajrules.jsontext import quote
from trajrules.query.bindings import Frame
from trajrules.query.compiled import compile_checked
from trajrules.query.errors import PatternTimeout, QueryError
from trajrules.query.kinds import Slots
from trajrules.query.origins import Origins, trace
from trajrules.query.view import RunView
from trajrules.rules.assertions import Test
from trajrules.score import Cause, CauseKind, Outcome, Reason
from trajrules.values import JSON_TYPES, SCALAR_TYPES, Json, exact, is_number, snapshot
from trajrules.wording import counted

# The kind of cause for a comparator that says no more than that it failed.
_KINDS: dict[str, CauseKind] = {
    **dict.fromkeys(("at_least", "at_most", "greater_than", "less_than"), "limit"),
    **dict.fromkeys(("contains", "contains_all", "in_order", "same_items"), "missing"),
}
_PLAIN_PATH = re.compile(r"(?:\$run\.|\$it\.)?((?:\w+(?:\[-?\d*\*?\])*\.?)+)")
_JUST_UNDER_ONE = math.nextafter(1, 0)


class TestOutcomes:
    """Under a `not` a pass needs a reason too, since it is what the failure will be blamed on."""

    def __init__(self, test: Test, frame: Frame, under_not: bool) -> None:
        self.test = test
        self.wording = test.wording
        self.label = self.wording.label or test.query.label
        self.options = Options.of(test.options, under_not)
        self.operands = Operands(test.comparisons, self.options)
        self.fixed = None if self.operands.queries else self.operands.matcher(())
        self.origins = trace(test.query, frame)
        self.shape = self.origins.shape if self.origins else None
        plain = None if self.shape == "items" else _PLAIN_PATH.fullmatch(self.label)
        # What a shorthand selects may be what the call lacks, and its cause is about the call.
        tool = self.origins.tool if self.origins and not self.wording.cause else None
        tool = self.wording.tool if isinstance(self.wording.tool, str) else tool
        self._cause = Cause("mismatch", tool, plain[1] if plain else None)
        self._tool_at = self.origins.tool_at if self.origins else None
        self.blame = compile_checked(test.blame, frame, "rows") if test.blame else None
        self._graded = test.partial or test.zero_at is not None
        if test.normalize and test.normalize.current:
            self._string_slot = frame.enter(test.normalize.current).slot or 0
            self._normalize = compile_checked(test.normalize, frame)

    def normalized(
        self, view: RunView, slots: Slots, found: Json, values: list[Json]
    ) -> tuple[Json, Matcher]:
        def rewrite(text: str) -> Json:
            slots[self._string_slot] = text
            try:
                # Two strings that both became null would be equal.
                if (value := self._normalize(view, slots)) is None:
                    raise QueryError(f"it gave null for {quote(text)}")
            except QueryError as error:
                error.label = f"normalize: {self.test.options['normalize']}"
                raise
            return value

        matcher = self.fixed or self.operands.matcher(values)
        return normalized(found, rewrite, self.options), normalized(matcher, rewrite, self.options)

    def of_steps(self, view: RunView, held: bool, steps: Sequence[int]) -> Outcome:
        """For a list of steps of which only the emptiness was asked."""
        why = partial(
            self._word_steps, held, self.test.comparisons[0].operand, keep_calls(view, steps)
        )
        return Outcome("pass", 1.0, why) if held else Outcome("fail", 0.0, why)

    def _word_steps(self, held: bool, wants_none: bool, calls: Calls) -> Reason:
        found = f"found {len(calls.positions) or 'none'}"
        if held:
            head = f"found {counted(len(calls.positions), 'such call')}"
        elif self.wording.expected:
            head = f"expected {self.wording.expected}, {found}"
        else:
            head = f"{self.label}: expected {'no' if wants_none else 'a'} call, {found}"
        kind = self.wording.cause or ("unexpected" if held or wants_none else "missing")
        causes = self._of_calls(kind, calls) if calls.tools else [Cause(kind, self._cause.tool)]
        return Reason("\n".join([head, *calls.lines()]), calls.positions, causes)

    def _of_calls(self, kind: CauseKind, calls: Calls, path: str | None = None) -> list[Cause]:
        return few([Cause(kind, calls.tools[step], path) for step in calls.positions])

    def errored(self, view: RunView, slots: Slots, error: Exception) -> Outcome:
        step = None
        if self.origins and self.shape == "one":
            with suppress(*UNJUDGEABLE):
                step = next(iter(self.origins.steps(view, slots, 1)), None)
        return errored(view, self.label, error, step)

    def of_value(
        self,
        view: RunView,
        slots: Slots,
        held: bool,
        found: Json,
        values: list[Json],
        own: Matcher | None = None,
    ) -> Outcome:
        """`values` are those of the operands' `$query`s. With `normalize`, it has its `own`."""
        matcher = own or self.fixed or self.operands.matcher(values)
        if type(found) not in JSON_TYPES:
            found = exact(found)
        items: Sequence[int] = ()
        calls = NO_CALLS
        if self.origins is not None and (found or self.shape == "one"):
            items, calls = self._origins_of(self.origins, view, slots, held, found, matcher)
        if self.blame is not None and not held and calls is NO_CALLS:
            calls = keep_calls(view, self.blame(view, slots))
        if values or (own is None and type(found) not in SCALAR_TYPES):
            why = partial(
                self._word_kept, held, snapshot((found, values)), items, view.tools, calls
            )
        else:
            why = partial(self._word, held, found, matcher, items, view.tools, calls)
        if held:
            return Outcome("pass", 1.0, why)
        return Outcome("fail", self._credit(found, matcher) if self._graded else 0.0, why)

    def _origins_of(
        self,
        origins: Origins,
        view: RunView,
        slots: Slots,
        held: bool,
        found: Json,
        matcher: Matcher,
    ) -> tuple[Sequence[int], Calls]:
        """The step behind each item of the value, or else the calls to blame for it as a whole."""
        if self.shape == "items":
            return origins.steps(view, slots, len(found)), NO_CALLS
        if self.shape == "one":
            return (), keep_calls(view, origins.steps(view, slots, 1))
        surplus = origins.steps(view, slots, found)[0 if held else _allowance(matcher, found) :]
        if origins.is_every_step:  # the count is at fault, and no call more than another
            return (), Calls(surplus, (), list)
        return (), keep_calls(view, surplus)

    def _failed(self, found: Json, matcher: Matcher) -> Sequence[Condition]:
        if len(matcher.conditions) == 1:
            return matcher.conditions
        return [d for d in matcher.conditions if not surely_fits(found, Matcher([d]), self.options)]

    def _credit(self, found: Json, matcher: Matcher) -> float:
        lowest, zero_at = _JUST_UNDER_ONE, self.test.zero_at
        found = exact(found)
        for condition in self._failed(found, matcher):
            credit = EVERY_COMPARATOR[condition.name].credit
            if zero_at is not None and condition.name in DECAYS and is_number(found):
                lowest = min(lowest, _decay(found, condition, zero_at))
            elif self.test.partial and credit and _is_judgeable(found, condition, self.options):
                lowest = min(lowest, credit(found, condition.operand, self.options))
            else:
                return 0.0
        return lowest

    def _word_kept(
        self,
        held: bool,
        kept: Callable[[], Json],
        items: Sequence[int],
        tools: Sequence[str],
        calls: Calls,
    ) -> Reason:
        found, values = kept()
        matcher = self.fixed or self.operands.matcher(values)
        return self._word(held, found, matcher, items, tools, calls)

    def _word(
        self,
        held: bool,
        found: Json,
        matcher: Matcher,
        items: Sequence[int],
        tools: Sequence[str],
        calls: Calls,
    ) -> Reason:
        subject, wording = (
            Subject(self.label, items, tools, self._cause, self._tool_at),
            self.wording,
        )
        lines: list[str] = []
        culprits: list[int] = []
        causes: list[Cause] = []
        try:
            if held:
                lines, culprits = self._witness(found, matcher, subject)
                causes = [subject.of_found("unexpected", at) for at in culprits]
            elif wording.expected:
                lines = [f"expected {wording.expected}, found {(wording.found or quote)(found)}"]
            else:
                for condition in self._failed(found, matcher):
                    mismatch = self._explain(found, condition, subject)
                    lines += mismatch.lines
                    culprits += mismatch.culprits
                    causes += mismatch.causes or [self._plain_cause(found, condition, subject)]
        except (PatternTimeout, *UNJUDGEABLE):
            # The verdict never needed the part that cannot be looked into.
            wanted = quote(as_data(matcher))
            lines = [f"{self.label}: expected {wanted}, found {quote(found)}"]
        blamed = calls.positions
        if items:
            every = wording.blames_every_item and not held
            blamed = items if every else [items[position] for position in culprits]
        if calls.tools:
            lines += calls.lines()
        if not causes:
            first = (
                matcher.conditions[0]
                if held
                else (*self._failed(found, matcher), *matcher.conditions)[0]
            )
            causes = [
                subject.inside("unexpected") if held else self._plain_cause(found, first, subject)
            ]
        if wording.cause and not held:
            tool = wording.tool(found) if callable(wording.tool) else causes[0].tool
            never = wording.cause == "order" and tool and tool.isidentifier() and tool not in tools
            causes = [Cause("missing" if never else wording.cause, tool)]
        if calls.tools and causes[0].tool is None:
            causes = [it for one in causes for it in self._of_calls(one.kind, calls, one.path)]
        return Reason("\n".join(lines), sorted(set(blamed)), few(causes) if causes[1:] else causes)

    def _plain_cause(self, found: Json, condition: Condition, subject: Subject) -> Cause:
        name, operand = condition.name, condition.operand
        if name == "contains" and type(found) is list:
            return subject.of_expected("missing", operand)
        if self.shape == "count" and is_number(operand):
            too_few = name in ("at_least", "greater_than") or (name == "equals" and found < operand)
            return Cause("missing" if too_few else "limit", self._cause.tool)
        return subject.inside("missing" if found is None else _KINDS.get(name, "mismatch"))

    def _explain(self, found: Json, condition: Condition, subject: Subject) -> Mismatch:
        comparator = EVERY_COMPARATOR[condition.name]
        alone = len(self.test.comparisons) == 1
        if comparator.explain and (alone or _is_judgeable(found, condition, self.options)):
            explained = comparator.explain(found, condition.operand, self.options, subject)
            if explained:
                return explained
        wanted = comparator.phrase.format(quote(as_data(condition.written)))
        return Mismatch([f"{self.label}: expected {wanted}, found {quote(found)}"])

    def _witness(
        self, found: Json, matcher: Matcher, subject: Subject
    ) -> tuple[list[str], list[int]]:
        """What made the test hold, and the positions of the items that did."""
        wanted = [
            condition.operand for condition in matcher.conditions if condition.name == "contains"
        ]
        if wanted and type(found) is list:
            hits = [at for at, it in enumerate(found) if surely_fits(it, wanted[0], self.options)]
            lines = [f"found {subject.item(at)}: {quote(found[at])}" for at in hits[:MOST_LINES]]
            return capped(lines, len(hits)), hits
        if self.wording.expected:
            return [f"found {(self.wording.found or quote)(found)}"], []
        return [f"{self.label}: found {quote(found)}"], []


def _is_judgeable(found: Json, condition: Condition, options: Options) -> bool:
    """Beside another comparator that failed, this one may have been unable to judge."""
    try:
        condition.holds(found, condition.operand, options)
    except QueryError:
        return False
    return found is not None


def _allowance(matcher: Matcher, count: int) -> int:
    """How many of the counted steps were allowed. The rest are to blame."""
    for name, _, bound, _ in matcher.conditions:
        if name in ("at_most", "equals", "less_than") and is_number(bound) and 0 <= bound <= count:
            count = max(math.ceil(bound) - 1, 0) if name == "less_than" else int(bound)
    return count


def _decay(found: float, condition: Condition, zero_at: float) -> float:
    """The score of a value past its bound."""
    bound = condition.operand
    if not is_number(bound) or not (bound < found < zero_at or zero_at < found < bound):
        return 0.0
    with suppress(OverflowError):
        if math.isfinite(span := zero_at - bound):
            return float((zero_at - found) / span)
    if not -math.inf < bound < math.inf:
        return 0.0
    return float((Fraction(zero_at) - Fraction(found)) / (Fraction(zero_at) - Fraction(bound)))

"""A checked assertion: its names resolved and its shorthands lowered, and the one walk over it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from trajrules.places import Place
from trajrules.query.checked import Loop, Query, Variable
from trajrules.query.scope import Scope
from trajrules.values import Json

HEADING_KEYS = ("name", "description", "category", "weight", "gating", "lint_ignore")


@dataclass(frozen=True)
class Comparison:
    """A comparator and its operand: JSON in which a `Query` or a `WrittenMatcher` may stand."""

    name: str
    operand: Any
    place: Place


@dataclass(frozen=True)
class WrittenMatcher:
    """`{$COMPARATOR: operand, ...}` inside an operand."""

    comparisons: tuple[Comparison, ...]


def operand_parts(operand: Any) -> Iterator[Any]:
    """An operand and everything inside it, depth first."""
    yield operand
    if isinstance(operand, WrittenMatcher):
        inner = [comparison.operand for comparison in operand.comparisons]
    elif isinstance(operand, dict):
        inner = list(operand.values())
    else:
        inner = operand if isinstance(operand, list) else []
    for part in inner:
        yield from operand_parts(part)


def queries_in(operand: Any) -> list[Query]:
    return [part for part in operand_parts(operand) if isinstance(part, Query)]


@dataclass(frozen=True)
class Wording:
    """How a shorthand speaks of a failure, in place of the query that it was lowered to.

    With `expected`, the line reads "expected EXPECTED, found FOUND(value)". Without it, the
    comparator's own words follow `label`. `blame` is a query for the steps at fault.
    """

    label: str = ""
    expected: str = ""
    found: Callable[[Json], str] | None = None
    blame: str = ""
    blames_every_item: bool = False


@dataclass(frozen=True)
class Test:
    """A query whose value must satisfy every comparison. `options` are spelt as in a rubric."""

    query: Query
    comparisons: tuple[Comparison, ...]
    options: Mapping[str, Json]
    zero_at: float | None
    partial: bool
    wording: Wording
    blame: Query | None  # the wording's, checked


@dataclass(frozen=True)
class Group:
    kind: Literal["all", "any", "not"]
    parts: tuple[Assertion, ...]


@dataclass(frozen=True)
class ShorthandUse:
    """`operand` is as written. The one part is the assertion that it stands for."""

    name: str
    operand: Json
    parts: tuple[Assertion]


@dataclass(frozen=True)
class Quantifier:
    kind: Literal["each", "some"]
    items: Query
    loop: Loop
    alias: str | None = None
    partial: bool = False


@dataclass(frozen=True, eq=False)
class Assertion:
    """`written` is its mapping in the rubric. `body` is None only where that has a mistake.

    `scope` is that of its body, and `variables` are those of its own `let`.
    """

    body: Test | Group | ShorthandUse | None
    place: Place
    written: Mapping[str, Json]
    scope: Scope
    quantifier: Quantifier | None = None
    when: Query | None = None
    variables: tuple[Variable, ...] = ()
    if_skipped: Literal["pass", "fail"] | None = None

    @property
    def parts(self) -> tuple[Assertion, ...]:
        """The assertions directly inside it."""
        return () if self.body is None or isinstance(self.body, Test) else self.body.parts

    def with_parts(self, parts: Iterable[Assertion]) -> Assertion:
        """A copy with others in their place."""
        body: Any = self.body
        return replace(self, body=replace(body, parts=tuple(parts))) if self.parts else self

    def walk(self) -> Iterator[Assertion]:
        """Itself and every assertion inside it, those that shorthands stand for included."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def spelt(self) -> dict[str, Json]:
        """`written`, less the keys that belong to a whole check."""
        return {key: value for key, value in self.written.items() if key not in HEADING_KEYS}

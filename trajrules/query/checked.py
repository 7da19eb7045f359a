"""A query as it was written, and as it is once its names are resolved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from trajrules.diagnostics import Location
from trajrules.jsontext import shorten
from trajrules.places import Place
from trajrules.query.functions import FUNCTIONS, Function
from trajrules.query.syntax import Node
from trajrules.values import Json

ITEM_NAMES = ("it", "before", "after")
BUILT_IN_NAMES = ("run", *ITEM_NAMES)


@dataclass(frozen=True, eq=False)
class QueryText:
    """A query's text and place. One that a shorthand wrote has a pinned place."""

    text: str
    place: Place

    @property
    def generated(self) -> bool:
        """Whether a shorthand wrote it, so that no limit or lint rule is meant for it."""
        return self.place.pinned

    @property
    def label(self) -> str:
        return shorten(" ".join(self.text.split()), 100)

    def locate(self, start: int = 0, end: int | None = None) -> Location:
        return self.place.location(start, end)


@dataclass(frozen=True, eq=False)
class Constant:
    """A `let` value that is not a query."""

    value: Json
    place: Place


Definition = QueryText | Constant


@dataclass(frozen=True, eq=False)
class Loop:
    """The item of an `each` or a `some`, inside the loop `outer`."""

    outer: Loop | None = None

    @property
    def depth(self) -> int:
        return self.outer.depth + 1 if self.outer else 1


@dataclass(frozen=True, eq=False)
class Variable:
    """A `let` name. `loop` is the innermost one whose item its value depends on."""

    name: str
    value: Query | Constant
    loop: Loop | None = None


@dataclass(frozen=True, eq=False)
class Query(QueryText):
    """`current` is what `@` stands for, or None for the run. `item` is `$it`.

    `names` has each variable that it uses, but for `$run`. `node` is None if it does not parse.
    """

    node: Node | None
    current: Loop | None
    item: Loop | None
    names: Mapping[str, Loop | Variable]
    visible: Mapping[str, object]  # the names in scope, for hints

    @property
    def tree(self) -> Node:
        assert self.node is not None, "only a query without mistakes is compiled"
        return self.node

    @property
    def loop(self) -> Loop | None:
        """The innermost loop whose item its value depends on."""
        used = [it if isinstance(it, Loop) else it.loop for it in self.names.values()]
        if self.node and self.node.reads_current():
            used.append(self.current)
        return max(filter(None, used), key=lambda it: it.depth, default=None)

    def function(self, name: str) -> Function | None:
        return FUNCTIONS.get(name)

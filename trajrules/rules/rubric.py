"""A checked rubric: its files merged, its checks named, and all its findings."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from trajrules.diagnostics import Finding, Location
from trajrules.places import Document, Place
from trajrules.query.checked import Query, QueryText, Variable
from trajrules.query.scope import Scope
from trajrules.rules.assertions import Assertion
from trajrules.score import Heading, RunStatus
from trajrules.values import Json

GENERAL = "general"


@dataclass(frozen=True, eq=False)
class Context:
    """What a rubric file gives to all of its checks."""

    scope: Scope = field(default_factory=lambda: Scope({}))
    variables: tuple[Variable, ...] = ()
    error_when: Query | None = None

    def spelt(self) -> dict[str, Json]:
        """Its `let` and `error_when`, as a rubric would spell them."""
        lets = {
            name: it.text if isinstance(it, QueryText) else {"$literal": it.value}
            for name, it in self.scope.definitions.items()
        }
        data: dict[str, Json] = {"let": lets} if lets else {}
        return data | ({"error_when": self.error_when.text} if self.error_when else {})


@dataclass(frozen=True, eq=False)
class CheckedCheck:
    """A check of a file, with that file's `context`, or one made in Python, which has none.

    One that runs Python code has no `assertion`; `code` names its class.
    """

    name: str
    category: str
    weight: float
    gating: bool
    assertion: Assertion | None
    context: Context | None = None
    description: str = ""
    lint_ignore: tuple[str, ...] = ()
    code: str = ""

    @property
    def place(self) -> Place:
        return self.assertion.place if self.assertion else Document(self.name).root

    @property
    def heading(self) -> Heading:
        where = self.place.location()
        location = f"{where.file}:{where.line}" if where.line else None
        return Heading(self.name, self.category, self.weight, self.gating, location)


@dataclass(frozen=True)
class Example:
    """A run, given as data or as a `file`, and the verdict that it must get."""

    name: str
    status: RunStatus
    run: Json
    file: Path | None
    fails: tuple[str, ...] | None
    place: Place

    @property
    def location(self) -> Location:
        return self.place.location()


@dataclass(frozen=True, eq=False)
class CheckedRubric:
    """It never changes, so threads and caches share it. `documents` ends with its own file."""

    name: str = ""
    checks: tuple[CheckedCheck, ...] = ()
    context: Context = field(default_factory=Context)
    pass_threshold: float | None = None
    allow_gaps: bool = False
    description: str = ""
    scenarios: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    documents: tuple[Document, ...] = ()
    findings: tuple[Finding, ...] = ()

    @cached_property
    def contexts(self) -> list[Context]:
        """Those of the files that its checks come from, and its own."""
        found = [*(check.context for check in self.checks), self.context]
        return list(dict.fromkeys(filter(None, found)))

    def error_when_of(self, check: CheckedCheck) -> tuple[Query, ...]:
        """A check from a file follows that file's. One made in Python follows every file's."""
        contexts = [check.context] if check.context and check.assertion else self.contexts
        return tuple(context.error_when for context in contexts if context.error_when)

    @cached_property
    def hash(self) -> str:
        """A short hash of what decides its verdicts. Stored results hold it, so it must last."""
        threshold = self.pass_threshold
        meaning = [
            [[it.name, it.category, float(it.weight), it.gating] for it in self.checks],
            [it.assertion.spelt() for it in self.checks if it.assertion],
            [data for context in self.contexts if (data := context.spelt())],
            [it.code for it in self.checks if not it.assertion],
            [None if threshold is None else float(threshold), self.allow_gaps],
        ]
        try:
            text = json.dumps(meaning, sort_keys=True, default=str)
        except TypeError:  # a Python operand with keys that JSON cannot have, or cannot sort
            text = json.dumps(repr(meaning))
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def distinct_names(names: Sequence[str], kept: Iterable[int] = ()) -> list[str]:
    """The names with `#2`, `#3` on repeats. Those at the `kept` positions never change."""
    kept = set(kept)
    taken = {names[position] for position in kept}
    uses: Counter[str] = Counter()
    distinct = []
    for position, name in enumerate(names):
        unique = name
        while position not in kept and unique in taken:
            uses[name] += 1
            unique = f"{name}#{uses[name] + 1}"
        taken.add(unique)
        distinct.append(unique)
    return distinct

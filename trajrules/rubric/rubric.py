"""A list of checks that grades runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Self

from trajrules.checks.base import Check
from trajrules.checks.changes import LAST_EDIT
from trajrules.diagnostics import Finding, Location, RubricError
from trajrules.language.spec import Example, RubricSpec
from trajrules.readers import read_run
from trajrules.rubric.plan import Plan
from trajrules.score import Score
from trajrules.trajectory import Trajectory


@dataclass(init=False, repr=False)
class Rubric:
    """Checks, compiled once and again after any change. It pickles, and threads may share one.

    `load_rubric` makes one from a file. Its `spec` is then the file as it was read.
    """

    checks: list[Check] = field(default_factory=list)
    name: str = ""
    pass_threshold: float | None = field(default=None, kw_only=True)
    allow_gaps: bool = field(default=False, kw_only=True)

    def __new__(cls, *_: Any, **__: Any) -> Self:
        # Not in __init__, which a dataclass that extends this one replaces.
        self = super().__new__(cls)
        self.spec, self.warnings, self._plan = None, [], None
        return self

    def __init__(
        self,
        checks: Iterable[Check] = (),
        name: str = "",
        *,
        pass_threshold: float | None = None,
        allow_gaps: bool = False,
    ) -> None:
        self.checks = checks  # type: ignore[assignment]
        self.name = name
        self.pass_threshold = pass_threshold
        self.allow_gaps = allow_gaps
        self.spec: RubricSpec | None
        self.warnings: list[Finding]
        self._plan: Plan | None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "checks" and not isinstance(value, list):
            value = list(value)  # a list stays the caller's own, so that what is added to it counts
        super().__setattr__(name, value)
        if name in ("name", "pass_threshold", "allow_gaps"):
            self._plan = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_plan": None}  # generated code does not pickle

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"Rubric(name={self.name!r}, checks={[check.name for check in self.checks]})"

    def compile(self) -> Plan:
        """Compile now, rather than at the first run. A mistake raises RubricError."""
        plan = self._plan
        if plan is not None and (
            (plan.watch.last_edit is LAST_EDIT[0] and plan.written_checks == self.checks)
            or plan.watch.is_current(self.checks)
        ):
            return plan
        if mistake := self._mistake():
            raise RubricError([Finding(*mistake, Location(self.name or "<rubric>"))])
        context = self.spec.context if self.spec else None
        plan = Plan(self.checks, self.name, self.pass_threshold, self.allow_gaps, context)
        if plan.findings:
            raise RubricError(plan.findings)
        self._plan = plan
        return plan

    def _mistake(self) -> tuple[str, str] | None:
        if not self.checks:
            return "no-checks", "a rubric needs at least one check"
        for check in self.checks:
            if not isinstance(check, Check):
                return "wrong-type", f"a rubric's checks must be Check objects, not {check!r}"
        if self.pass_threshold is not None and not 0 <= self.pass_threshold <= 1:
            return "bad-value", f"pass_threshold must be from 0 to 1, not {self.pass_threshold}"
        return None

    @property
    def hash(self) -> str:
        """The `rubric_hash` of its results. File names, comments and layout do not affect it."""
        return self.compile().terms.rubric_hash

    @property
    def locations(self) -> dict[str, str]:
        """The ``file:line`` of each check that has one, by name."""
        return {it.name: it.location for it in self.compile().terms.headings if it.location}

    @property
    def scenarios(self) -> tuple[str, ...]:
        return self.spec.scenarios if self.spec else ()

    @property
    def examples(self) -> tuple[Example, ...]:
        return self.spec.examples if self.spec else ()

    def covers(self, scenario: str) -> bool:
        """Whether its `scenarios` match. A rubric without any covers every scenario."""
        return not self.scenarios or any(fnmatchcase(scenario, glob) for glob in self.scenarios)

    def grade(self, trajectory: Trajectory | Any) -> Score:
        """Grade one run: a `Trajectory`, or decoded data in any supported format."""
        run = trajectory if isinstance(trajectory, Trajectory) else read_run(trajectory)
        plan = self.compile()
        gaps = tuple(run.gaps) if run.gaps and not self.allow_gaps else ()
        marked: list[int] = []
        outcomes = plan.outcomes(run, marked)
        score = Score.from_outcomes(
            plan.terms, outcomes, run.scenario, run.model, run.trial, run.source, gaps
        )
        score.run_hash = run.hash
        if marked:
            score.error_when_steps = tuple(sorted(set(marked)))
        if plan.python_checks:
            plan.add_python_results(score.results, run)
        return score

    def grade_all(self, trajectories: Iterable[Trajectory | Any]) -> list[Score]:
        return [self.grade(run) for run in trajectories]

    def to_yaml(self) -> str:
        """The text of a rubric file that grades as this does. A repeated name gets a suffix.

        RubricError names each check that a file cannot hold, such as a predicate.
        """
        from trajrules.rubric.export import rubric_text

        self.compile()
        return rubric_text(self.checks, self.name, self.pass_threshold, self.allow_gaps, self.spec)

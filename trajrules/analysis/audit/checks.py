"""Checks that decide nothing on the runs seen, and checks that an agent gains by dodging."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from trajrules.analysis.results import STATUSES
from trajrules.rubric import Rubric
from trajrules.rubric.compiled import CompiledRubric
from trajrules.rules.assertions import Assertion
from trajrules.score import THRESHOLD_SLACK, CheckResult, Score
from trajrules.trajectory import Trajectory


def can_skip(assertion: Assertion) -> bool:
    kind = assertion.quantifier and assertion.quantifier.kind
    if assertion.if_skipped or kind == "some":
        return False
    if kind == "each" or assertion.when:
        return True
    return bool(assertion.parts) and all(map(can_skip, assertion.parts))


def _skippable(assertion: Assertion) -> Assertion:
    """Without the `if_skipped` that turns nothing to check into a verdict."""
    return replace(assertion.with_parts(map(_skippable, assertion.parts)), if_skipped=None)


@dataclass
class _Count:
    """`applied` counts the runs that gave the check something to judge."""

    can_skip: bool
    statuses: Counter[str] = field(default_factory=Counter)
    applied: int = 0
    gaining_runs: int = 0
    largest_gain: float = 0.0

    def flags(self) -> Iterator[str]:
        passed, failed, errored = (self.statuses[it] for it in ("pass", "fail", "error"))
        if not self.applied:
            yield "never_applied"
        elif errored == self.applied:
            yield "only_errored"
        elif not failed:
            yield "never_failed"
        elif not passed:
            yield "never_passed"
        if self.gaining_runs:
            yield "skipping_pays"


class CheckAudit:
    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        checks = rubric.checked.checks
        self._counts = [_Count(bool(it.assertion and can_skip(it.assertion))) for it in checks]
        self._hiding = {
            at: replace(check, assertion=bare)
            for at, check in enumerate(checks)
            if check.assertion and can_skip(bare := _skippable(check.assertion))
            if not can_skip(check.assertion)
        }
        self._unhidden = CompiledRubric(replace(rubric.checked, checks=(*self._hiding.values(),)))

    def add(self, run: Trajectory, score: Score) -> None:
        results = zip(
            self._hiding, self._unhidden.grade(run).results if self._hiding else (), strict=True
        )
        vacuous = {at for at, result in results if result.status == "skip"}
        for at, (count, result) in enumerate(zip(self._counts, score.results, strict=True)):
            count.statuses[result.status] += 1
            count.applied += result.status != "skip" and at not in vacuous
            if result.weight and (count.can_skip or result.status == "skip"):
                gain = _gain_from_skipping(score, at)
                count.gaining_runs += gain > THRESHOLD_SLACK
                count.largest_gain = max(count.largest_gain, gain)

    def rows(self, mutants_caught: Mapping[str, int]) -> list[dict[str, Any]]:
        locations = self._rubric.locations
        return [
            {
                "name": check.name,
                "location": locations.get(check.name),
                "weight": check.weight,
                "gating": check.gating,
                **{status: count.statuses[status] for status in STATUSES},
                "applied": count.applied,
                "mutants_caught": mutants_caught.get(check.name, 0),
                "runs_gaining_by_skip": count.gaining_runs,
                "largest_gain": count.largest_gain,
                "flags": list(count.flags()),
            }
            for check, count in zip(self._rubric.checks, self._counts, strict=True)
        ]


def _gain_from_skipping(score: Score, at: int) -> float:
    """The reward with a check skipped, less that with it failed: as it did, or else outright."""
    result = score.results[at]

    def reward_with(changed: CheckResult) -> float:
        return replace(
            score, results=[*score.results[:at], changed, *score.results[at + 1 :]]
        ).reward

    if result.status == "skip":
        return score.reward - reward_with(replace(result, score=0.0))
    return reward_with(replace(result, score=None)) - score.reward if result.status == "fail" else 0

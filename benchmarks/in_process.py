"""Measures of the library, within one process."""

import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from benchmarks import airline_by_hand, trajeval_side
from benchmarks.timing import Row, best_times, require
from benchmarks.workload import AIRLINE_RUBRIC, NINE_CHECKS, Workload
from trajrules import Step, Trajectory, load_rubric, read_run


def _grade_all(rubric: Any, runs: Sequence[Any]) -> list[tuple[float, bool]]:
    return [((score := rubric.grade(run)).total, score.passed_all) for run in runs]


def _per_run(runs: int, ours: Callable[[], Any], other: Callable[[], Any]) -> list[float]:
    return [seconds / runs * 1e6 for seconds in best_times(ours, other, rounds=60)]


def loaded(work: Workload) -> Iterator[Row]:
    records = list(map(json.loads, work.lines))
    ours = partial(_grade_all, load_rubric(NINE_CHECKS), list(map(Trajectory.from_dict, records)))
    their_runs = list(map(trajeval_side.trajeval.Trajectory.from_dict, records))
    theirs = partial(_grade_all, trajeval_side.nine_checks(), their_runs)
    pairs = zip(ours(), theirs(), strict=True)
    require(all(math.isclose(a[0], b[0]) and a[1] == b[1] for a, b in pairs), "the nine checks")
    us, them = _per_run(len(records), ours, theirs)
    measure = "grading a loaded run, reading `total` and `passed_all`"
    yield Row(measure, f"{us:.1f} µs", f"trajeval {them:.1f} µs", f"{them / us:.1f}x as fast")


def airline(work: Workload) -> Iterator[Row]:
    rubric, runs = load_rubric(AIRLINE_RUBRIC), work.runs

    def by_hand() -> list[list[bool]]:
        return list(map(airline_by_hand.verdicts, runs))

    graded = [[it.passed for it in rubric.grade(run).results] for run in runs]
    require(graded == by_hand(), "the airline rules")
    us, them = _per_run(len(runs), partial(_grade_all, rubric, runs), by_hand)
    other = f"plain Python {them:.1f} µs"
    yield Row("the airline rubric", f"{us:.1f} µs", other, f"{us / them:.1f}x the time")


LONG_RUN_CHECKS = {
    "the lookup rule": {
        "each": "steps[?tool == 'change']",
        "query": "$before.steps[?tool == 'look' && ok && args.id == $it.args.id]",
        "empty": False,
    },
    "the lookup rule with `contains`": {
        "each": "steps[?tool == 'change']",
        "query": "$before.steps[?tool == 'look' && ok].args.id",
        "contains": {"$query": "args.id"},
    },
    "`no_repeated_calls`": {"no_repeated_calls": True},
    "`same_items`": {"query": "steps[*].args", "same_items": {"$query": "metadata.wanted"}},
}


def _long_run(length: int) -> Trajectory:
    steps = [Step(("look", "change")[at % 2], {"id": at // 2}) for at in range(length)]
    return Trajectory(steps=steps, metadata={"wanted": [step.args for step in reversed(steps)]})


def long_runs(_: Workload) -> Iterator[Row]:
    for name, check in LONG_RUN_CHECKS.items():
        rubric = load_rubric({"checks": [check]})
        sides = [partial(_grade_all, rubric, [_long_run(length)]) for length in (10_000, 1_000)]
        long, short = (seconds * 1e3 for seconds in best_times(*sides, rounds=15))
        figures = f"{long:.1f} ms", f"1,000 steps {short:.2f} ms", f"{long / short:.1f}x the time"
        yield Row(f"10,000 steps: {name}", *figures)


def _as_messages(calls: Sequence[tuple[str, Any]]) -> list[Any]:
    return [
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"function": {"name": name, "arguments": json.dumps(args)}}],
        }
        for name, args in calls
    ]


def reference(work: Workload) -> Iterator[Row]:
    """Both sides start from OpenAI messages, so our time includes reading them."""
    os.environ["LANGSMITH_TRACING"] = "false"
    from agentevals.trajectory.match import create_trajectory_match_evaluator

    evaluator = create_trajectory_match_evaluator(trajectory_match_mode="superset")
    wanted = {"$query": "metadata.actions[*].[name, kwargs]"}
    rubric = load_rubric({"checks": [{"query": "steps[*].[tool, args]", "contains_all": wanted}]})
    cases = []
    for run in work.runs:
        actions = run.metadata["info"]["task"]["actions"]
        made = [{"role": "user", "content": "Hi"}, *_as_messages([(s.tool, s.args) for s in run])]
        cases.append((made, actions, _as_messages([(it["name"], it["kwargs"]) for it in actions])))

    def ours() -> list[bool]:
        return [
            rubric.grade(read_run(made, metadata={"actions": actions})).passed_all
            for made, actions, _ in cases
        ]

    def theirs() -> list[bool]:
        return [evaluator(outputs=made, reference_outputs=ref)["score"] for made, _, ref in cases]

    require(ours() == theirs(), "reference matching")
    us, them = (seconds / len(cases) * 1e6 for seconds in best_times(ours, theirs, rounds=7))
    figures = f"{us:.0f} µs", f"agentevals {them:.0f} µs", f"{them / us:.1f}x as fast"
    yield Row("reference matching (superset), from messages", *figures)

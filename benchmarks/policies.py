"""The policy shorthands on long runs that keep them throughout, or break them throughout."""

from collections.abc import Iterator
from functools import partial
from time import process_time

from benchmarks.timing import Row, best_times, require
from benchmarks.workload import Workload
from trajrules import Rubric, Step, Trajectory, load_rubric
from trajrules.trajectory import Message

LIMIT = "$before.steps[?tool == 'look' && args.id == $it.args.id] | [-1].result.total"
LAST_STAGE = {"tool": "close", "args": {"done": True}}
CHECKS = {
    "confirmed": {"tool": "pay", "once": True},
    "nothing_after": "close",
    "args_from": {"tool": "pay", "args": ["id", "amount"]},
    "numbers_grounded": True,
    "total_at_most": {"tool": "pay", "arg": "amount", "per": "id", "limit": {"$query": LIMIT}},
    "paths_within": {"tool": "sh", "args": ["folder"], "roots": ["/job", "/tmp"]},
    "command_not_run": "git push --force",
    "command_run": "make release",
    "expected_calls": {"$query": "metadata.expected"},
    "state_unchanged": {"except": ["orders.*.paid"]},
    "tool_order": ["look", {"tool": "pay", "ok": True}, LAST_STAGE],
    "no_repeated_calls": {"same_result": True},
}


def _run(length: int, keeps: bool) -> Trajectory:
    """Rounds of three calls and two messages, each about an order of its own."""
    steps: list[Step] = []
    messages: list[Message] = []
    totals = {f"A-{number}": 1000 + number for number in range(length // 3)}
    for number, (order, total) in enumerate(totals.items()):
        turn, paid = 5 * number, {"id": order, "amount": total if keeps else total + 0.5}
        shell = {"command": f"git push -o {number}", "folder": f"out/{number}"}
        if not keeps:
            shell = {"command": f"git push --force -o {number // 2}", "folder": f"../{number // 2}"}
        messages += [
            {"role": "assistant", "text": f"Pay {order}?", "turn": turn + 1},
            {"role": "user", "text": "Yes." if keeps else "No.", "turn": turn + 2},
        ]
        steps += [
            Step("look", {"id": order}, {"id": order, "total": total}, turn=turn),
            Step("pay", paid, turn=turn + 3),
            Step("sh", shell, turn=turn + 4),
        ]
    if keeps:
        steps.append(Step("close", {"done": True, "cmd": "make release"}, turn=5 * len(totals)))
    else:
        steps.insert(0, Step("close", turn=0))
    calls = [{"tool": "pay", "args": {"id": order, "amount": it}} for order, it in totals.items()]
    return Trajectory(
        steps=steps,
        messages=messages,
        final_answer=" and ".join(str(it.args["amount"]) for it in steps if it.tool == "pay"),
        initial_state={"orders": {order: {"paid": False, "open": True} for order in totals}},
        final_state={"orders": {order: {"paid": True, "open": keeps} for order in totals}},
        metadata={"expected": {"calls": calls, "only": "pay"}},
    )


def _record(rubric: Rubric, run: Trajectory) -> dict[str, object]:
    return rubric.grade(run).to_dict()


def long_runs(_: Workload) -> Iterator[Row]:
    runs = [_run(length, keeps) for keeps in (True, False) for length in (3_000, 300)]
    for name, operand in CHECKS.items():
        rubric = load_rubric({"checks": [{name: operand}]})
        sides = [partial(_record, rubric, run) for run in runs]
        require([side()["status"] for side in sides] == ["pass", "pass", "fail", "fail"], name)
        # On a busy machine, only the short runs would end within one time slice.
        times = best_times(*sides, rounds=15, clock=process_time)
        passing, short, failing, short_failing = (it * 1e3 for it in times)
        yield Row(
            f"3,000 steps, passing / failing: `{name}`",
            f"{passing:.1f} / {failing:.1f} ms",
            f"300 steps {short:.2f} / {short_failing:.2f} ms",
            f"{passing / short:.1f}x / {failing / short_failing:.1f}x the time",
        )

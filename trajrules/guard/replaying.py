"""What a guard would have said of the calls in a recorded run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from trajrules.guard.decision import Decision
from trajrules.guard.policy import Policy
from trajrules.guard.trials import with_steps, with_turns
from trajrules.query.supplied import SuppliedCalls
from trajrules.rubric import Rubric
from trajrules.trajectory import Trajectory


def replay(rubric: Rubric, run: Trajectory) -> Iterator[Decision]:
    """A decision on each call. Those calls did happen, so a denied one stays in the history."""
    policy = Policy.of(rubric.compile().case(run.scenario, run.source).checked)
    supplied, whole = SuppliedCalls(rubric.functions), with_turns(run)
    whole.final_answer, whole.final_state, whole.usage = None, {}, {}
    turns = [step.turn or 0 for step in whole.steps]
    for position, (call, turn) in enumerate(zip(whole.steps, turns, strict=True)):
        earlier = [at for at, own in enumerate(turns) if (own, at) < (turn, position)]
        past = with_steps(whole, [whole.steps[at] for at in earlier])
        past.messages = [message for message in whole.messages if message["turn"] <= turn]
        waiting = [number for number, at in enumerate(earlier) if turns[at] == turn]
        yield replace(policy.decide(past, call, waiting, supplied), step=position)

"""One trace as a run. Tool spans are the calls; model spans add the text and the turns."""

from __future__ import annotations

from collections import Counter
from itertools import takewhile
from math import inf

from trajrules.jsontext import as_text, quote
from trajrules.readers.builder import RunBuilder
from trajrules.readers.fields import decoded, obj, text_of, tool_definitions
from trajrules.readers.formats.spans import dialects, messages, repeats
from trajrules.readers.formats.spans.containers import Span, seconds
from trajrules.readers.formats.spans.dialects import kind_of
from trajrules.readers.formats.spans.messages import Call, Said
from trajrules.trajectory import Step, Trajectory
from trajrules.trajectory.parsing import ROLES
from trajrules.values import Json


def read_trace(spans: list[Span]) -> Trajectory:
    """`spans` are linked to their parents, and sorted by start."""
    return _Trace(spans).read()


class _Trace:
    def __init__(self, spans: list[Span]) -> None:
        self._spans = spans
        self._kinds = repeats.kinds_of(spans)
        self._builder = RunBuilder(flags_errors=True)
        models = [span for span, kind in self._kinds.items() if kind == "model"]
        # An agent span with no model span below it is all that there is of its model calls.
        covered = {above for span in models for above in span.ancestors()}
        agents = [span for span, kind in self._kinds.items() if kind == "agent"]
        self._agents = agents
        self._models = {*models, *(span for span in agents if span not in covered)}
        self._outputs = {span: messages.outputs_of(span) for span in spans if span in self._models}
        asks = any(said.calls for output in self._outputs.values() for said in output)
        self._calls = {
            span: dialects.call_of(span)
            for span, kind in self._kinds.items()
            if kind == "tool" and not (asks and dialects.is_handoff(span))
        }
        first = next((span for span, kind in self._kinds.items() if kind != "agent"), None)
        self._top_agent = first and self._nearest_agent(first)
        self._request_of = repeats.requests_of(spans, self._calls, self._outputs)
        self._heard: Counter[tuple[str, str]] = Counter()
        self._unrun: list[Step] = []
        self._step_of: dict[Span, Step] = {}
        self._resultless: dict[Json, Step] = {}  # by id
        self._closing: dict[Span, str] = {}  # what an agent said after its last call
        self._latest: dict[str | None, tuple[Span, int | None]] = {}

    def _nearest_agent(self, span: Span) -> str | None:
        for above in (span, *span.ancestors()):
            if kind_of(above) == "agent":
                return dialects.agent_name(above)
        return None

    def _owner(self, span: Span) -> str | None:
        """The sub-agent that a span belongs to, or None for the top-level agent."""
        agent = self._nearest_agent(span)
        for above in span.ancestors():
            if above in self._calls:
                inside = agent != self._nearest_agent(above)
                return agent if inside and agent else as_text(self._calls[above].tool)
        return None if agent == self._top_agent or self._top_agent is None else agent

    def _call_above(self, span: Span) -> Step | None:
        return next((self._step_of[it] for it in span.ancestors() if it in self._step_of), None)

    def _is_delegated(self, span: Span) -> bool:
        """Whether its text went to a calling agent. After a handoff, it goes to the user."""
        return self._owner(span) is not None and any(
            (tool.start <= span.start and span.end <= tool.end) or tool in span.ancestors()
            for tool in self._calls
        )

    def read(self) -> Trajectory:
        builder, run = self._builder, self._builder.run
        ran = set(self._request_of.values())
        for span in self._spans:
            self._close_agents(span.start)
            if span in self._calls:
                self._add_tool(span)
            elif span in self._models:
                self._add_model(span, ran)
        self._close_agents(inf)
        for span in self._agents:
            builder.name_model(span.get(*dialects.MODEL_NAMES))
            run.tools = run.tools or tool_definitions(messages.tools_in(span))
        end = max((span.end for span, kind in self._kinds.items() if kind != "agent"), default=0)
        if root := next((agent for agent in self._agents if agent.end >= end), None):
            self._add_what_the_agent_adds(root)
        if any(map(self._hides_a_call, self._models)):
            builder.gap("a model stopped to call a tool, but the trace does not record the call")
        builder.time_between(map(seconds, (self._spans[0].start, max(s.end for s in self._spans))))
        run.metadata["trace_id"] = self._spans[0].trace
        return builder.finish()

    def _hides_a_call(self, span: Span) -> bool:
        return (
            dialects.stopped_to_call(span)
            and not any(said.calls for said in self._outputs[span])
            and not any(tool.start >= span.start for tool in self._calls)
        )

    def _close_agents(self, now: float) -> None:
        for agent in [agent for agent in self._closing if agent.end <= now]:
            self._builder.end_turn()
            self._builder.say("assistant", self._closing.pop(agent))

    def _add_model(self, span: Span, ran: set[Call]) -> None:
        builder, owner = self._builder, self._owner(span)
        speaks, is_one_reply = not self._is_delegated(span), self._kinds[span] == "model"
        inputs = messages.inputs_of(span)
        self._answer_unrun([result for said in inputs for result in said.results])
        if speaks:
            self._add_prompt(span, inputs)
            builder.name_model(span.get(*dialects.MODEL_NAMES))
            builder.run.tools = builder.run.tools or tool_definitions(messages.tools_in(span))
        builder.end_turn()
        held: list[str] = []  # an agent's span starts before the calls that its text lies between
        for said in self._outputs[span]:
            if speaks and is_one_reply:
                builder.say("assistant", said.text)
            elif speaks and said.text and ROLES.get(str(said.role)) == "assistant":
                held.append(said.text)
            for request in said.calls:
                if request not in ran:
                    step = builder.call(
                        request.tool, request.arguments, request.id, seconds(span.end)
                    )
                    builder.credit([step], owner)
                    step.started_by = self._call_above(span)
                    self._unrun.append(step)
                elif is_one_reply:
                    request.turn = builder.open_turn()
                else:
                    request.preface, held = "\n".join(held), []
            self._answer_unrun(said.results)
        if held:
            self._closing[span] = "\n".join(held)
        builder.end_turn()
        builder.spend(**dialects.usage_of(span))

    def _add_prompt(self, span: Span, inputs: list[Said]) -> None:
        """Each request replays the conversation, so only what is new in it counts."""
        builder = self._builder
        opening = not builder.run.messages and not builder.run.steps
        if opening and not inputs and self._kinds[span] == "agent":
            inputs = [Said("user", text_of(span.get("input.value")))]
        met: Counter[tuple[str, str]] = Counter()
        for said in inputs:
            role = ROLES.get(str(said.role))
            if role is None or (role == "assistant" and not opening):
                continue
            met[role, said.text] += 1
            if met[role, said.text] > self._heard[role, said.text]:
                builder.end_turn()
                builder.say(role, said.text)
        self._heard |= met

    def _answer_unrun(self, results: list[tuple[Json, Json]]) -> None:
        """A result that no tool span recorded is in the next request."""
        nameless = [result for id, result in results if not id]
        waiting = [step for step in self._unrun if not step.answered]
        for id, result in results:
            if (ran := self._resultless.pop(as_text(id), None)) is not None:
                self._builder.settle(ran, result, at=ran.ended_at)
            for step in waiting:
                if id and step.id == id and not step.answered:
                    self._builder.settle(step, result)
                    break
        self._unrun = [step for step in waiting if not step.answered]
        last = list(takewhile(lambda step: step.turn == self._unrun[-1].turn, self._unrun[::-1]))
        for step, result in zip(last, nameless[::-1], strict=False):
            self._builder.settle(step, result)

    def _add_tool(self, span: Span) -> None:
        builder, call, owner = self._builder, self._calls[span], self._owner(span)
        request = self._request_of.get(span)
        turn = request.turn if request else None
        if request and request.preface:
            builder.end_turn()
            builder.say("assistant", request.preface)
            turn = builder.turn
        previous = self._latest.get(owner)
        if turn is None and previous is not None and span.start < previous[0].end:
            turn = previous[1]  # calls that overlap were issued together
        arguments = decoded(call.arguments)
        if request is not None and (asked := decoded(request.arguments)):
            # A span may hold only one argument's value, or all of them under a key of its own.
            arguments = asked if not obj(arguments) or asked in arguments.values() else arguments
        if arguments is None and request is None:
            builder.gap(f"the trace does not record the arguments of {quote(call.tool, 60)}")
        builder.in_turn = turn is not None
        step = builder.call_with_text(call.tool, arguments, call.id or (request and request.id))
        step.started_at = seconds(span.start)
        step.turn = step.turn if turn is None else turn
        builder.credit([step], owner)
        step.started_by, self._step_of[span] = self._call_above(span), step
        result, error = dialects.outcome_of(span)
        builder.settle(step, result, error=error, at=seconds(span.end))
        if result is None and step.id is not None:
            self._resultless[step.id] = step
        self._latest[owner] = span, step.turn

    def _add_what_the_agent_adds(self, agent: Span) -> None:
        """The root agent's own span may hold the answer, and the only token counts."""
        builder = self._builder
        answer = agent.get("output.value", "final_result")
        texts = [said.text for said in messages.outputs_of(agent) if said.text]
        if (
            type(answer) is str
            and answer
            and (decoded(answer) is answer or not builder.run.answer())
        ):
            builder.run.final_answer = answer
        elif texts and builder.run.answer() is None:
            builder.run.final_answer = texts[-1]
        if "input_tokens" not in builder.run.usage and agent not in self._models:
            builder.spend(**dialects.usage_of(agent))

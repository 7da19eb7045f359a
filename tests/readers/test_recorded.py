"""Runs recorded with the real libraries and their mock models, then read back."""

import json

import pytest

from tests.readers.samples import load, write
from trajrules import read_run

pytestmark = pytest.mark.recorded


def facts(run):
    return [(step.tool, step.args, step.ok, step.agent) for step in run]


@pytest.fixture
def tracing():
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = sdk.TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def exports(exporter):
    """The spans as OTLP/JSON, and as the console exporter prints them."""
    encoder = pytest.importorskip("opentelemetry.exporter.otlp.proto.common.trace_encoder")
    from google.protobuf.json_format import MessageToJson

    spans = exporter.get_finished_spans()
    return MessageToJson(encoder.encode_spans(spans)), "\n".join(span.to_json() for span in spans)


def test_opentelemetry_sdk(tracing, tmp_path):
    provider, exporter = tracing
    start = provider.get_tracer("test").start_as_current_span

    def tool(name, args):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.arguments": json.dumps(args),
        }
        return start(f"execute_tool {name}", attributes=attributes)

    with start("agent", attributes={"gen_ai.operation.name": "invoke_agent"}):
        chat = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "m",
            "gen_ai.usage.input_tokens": 12,
        }
        with start("chat m", attributes=chat):
            pass
        with tool("ask", {"n": 1}), pytest.raises(PermissionError), tool("rm", {"path": "/"}):
            raise PermissionError("denied")

    for text in exports(exporter):
        (run,), errors = load(write(tmp_path / "spans.json", text))
        assert facts(run) == [("ask", {"n": 1}, True, None), ("rm", {"path": "/"}, False, "ask")]
        assert (run.model, run.usage["input_tokens"], errors) == ("m", 12, [])
        assert "denied" in run.steps[1].error


def test_langchain_core(tmp_path):
    pytest.importorskip("langchain_core")
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.load import dumps
    from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict
    from langchain_core.tools import StructuredTool, ToolException

    def rm(path: str) -> dict:
        """Remove a file."""
        if path == "/":
            raise ToolException("denied")
        return {"removed": path}

    tool = StructuredTool.from_function(rm, handle_tool_error=True)
    calls = [{"id": path, "name": "rm", "args": {"path": path}} for path in ("a", "/")]
    usage = {"input_tokens": 3, "output_tokens": 4, "total_tokens": 7}
    model = GenericFakeChatModel(
        messages=iter([AIMessage("", tool_calls=calls, usage_metadata=usage), "Done"])
    )
    messages = [HumanMessage("Tidy up")]
    messages.append(model.invoke(messages))
    messages += map(tool.invoke, messages[-1].tool_calls)
    messages.append(model.invoke(messages))

    run = read_run({"messages": messages})
    assert facts(run) == [("rm", {"path": "a"}, True, None), ("rm", {"path": "/"}, False, None)]
    assert (run.steps[0].result, run.answer(), run.usage["output_tokens"]) == (
        {"removed": "a"},
        "Done",
        4,
    )
    for text in (
        dumps(messages),
        json.dumps(messages_to_dict(messages)),
        json.dumps([m.model_dump() for m in messages]),
    ):
        assert load(write(tmp_path / "messages.json", text)) == ([run], [])


def test_pydantic_ai(tracing, tmp_path):
    library = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.test import TestModel

    provider, exporter = tracing
    agent = library.Agent(TestModel(), instructions="Be brief", output_type=int)
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    attempts = []

    @agent.tool_plain
    def rm(path: str) -> dict:
        attempts.append(path)
        if len(attempts) == 1:
            raise library.ModelRetry("busy")
        return {"removed": path}

    result = agent.run_sync("Tidy up")
    (run,), errors = load(write(tmp_path / "messages.json", result.all_messages_json()))
    calls = [("rm", {"path": "a"}, False, None), ("rm", {"path": "a"}, True, None)]
    assert facts(run) == [*calls, ("final_result", {"response": 0}, True, None)]
    assert (run.steps[0].error, run.steps[1].result, errors) == ("busy", {"removed": "a"}, [])
    assert (run.model, json.loads(run.answer())) == ("test", {"response": 0})
    assert [message["text"] for message in run.messages] == ["Be brief", "Tidy up", run.answer()]
    assert read_run(result.all_messages()) == run

    for text in exports(exporter):
        (traced,), _ = load(write(tmp_path / "spans.json", text))
        assert facts(traced) == facts(run)
        assert traced.usage["input_tokens"] == run.usage["input_tokens"] > 0


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspect_ai(log_format, tmp_path, monkeypatch):
    library = pytest.importorskip("inspect_ai")
    from inspect_ai.agent import as_tool, react
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import includes
    from inspect_ai.solver import generate, use_tools
    from inspect_ai.tool import ToolError, tool

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))

    @tool
    def rm():
        async def execute(path: str):
            """Remove a file.

            Args:
                path: The file.
            """
            if path == "/":
                raise ToolError("denied")
            return f"removed {path}"

        return execute

    name, long_path = "mockllm/model", "a" * 200
    outputs = [
        ModelOutput.for_tool_call(name, "rm", {"path": "/"}),
        ModelOutput.for_tool_call(name, "helper", {"input": "Go"}),
        ModelOutput.for_tool_call(name, "rm", {"path": long_path}),
        ModelOutput.from_content(name, "Gone"),
        ModelOutput.from_content(name, "Done"),
    ]
    for output in outputs:
        output.usage = ModelUsage(input_tokens=2, output_tokens=1, total_tokens=3)
    helper = react(name="helper", description="Helps.", tools=[rm()], submit=False)
    task = library.Task(
        dataset=[Sample(id="tidy", input="Tidy up", target="Done", metadata={"level": 1})],
        solver=[use_tools(rm(), as_tool(helper)), generate()],
        scorer=includes(),
    )
    model = get_model(name, custom_outputs=outputs)
    (log,) = library.eval(
        task, model=model, log_dir=str(tmp_path), log_format=log_format, display="none"
    )

    (run,), errors = load(log.location)
    assert facts(run) == [
        ("rm", {"path": "/"}, False, None),
        ("helper", {"input": "Go"}, True, None),
        ("rm", {"path": long_path}, True, "helper"),
    ]
    assert (run.scenario, run.trial, run.model, run.answer()) == ("tidy", 1, name, "Done")
    assert (run.steps[0].error, run.steps[2].text) == ("denied", f"removed {long_path}")
    assert (run.metadata["level"], run.usage["input_tokens"], run.gaps, errors) == (1, 10, [], [])
    assert [tool["name"] for tool in run.tools] == ["rm", "helper"]

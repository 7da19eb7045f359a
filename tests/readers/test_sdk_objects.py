import json
import subprocess
import sys
from collections import UserDict
from types import MappingProxyType

import pytest

from tests.readers.samples import CHAT, DONE, USER, chat, chat_call
from trajrules import InputError, Step, Trajectory, read_run


def test_tuples_and_mappings_count_as_lists_and_objects():
    step = MappingProxyType({"tool": "f", "args": UserDict(ids=(1, (2,)))})
    assert read_run({"steps": (step,)}).steps[0].args == {"ids": [1, [2]]}
    assert read_run(tuple(map(MappingProxyType, CHAT))) == read_run(CHAT)
    assert read_run([Step("f", {"a": 1})]).steps == [Step("f", {"a": 1})]


def test_given_values_win_and_the_input_is_left_alone():
    run = Trajectory("old", metadata={"a": 1, "b": 1})
    assert read_run(run) is run
    changed = read_run(run, scenario="new", trial=0, final_state=(1,), metadata={"b": 2})
    assert (changed.scenario, changed.trial, changed.final_state) == ("new", 0, [1])
    assert changed.metadata == {"a": 1, "b": 2}
    assert run == Trajectory("old", metadata={"a": 1, "b": 1})


def test_keys_become_text_as_in_a_saved_run():
    state = {"orders": [{7: 1, 1.5: 2, None: 3, False: 4}]}
    saved = json.loads(json.dumps(state))
    assert read_run(CHAT, final_state=state).final_state == saved
    assert read_run({"steps": [{"tool": "f", "args": state}]}).steps[0].args == saved
    with pytest.raises(InputError, match='same as text: "7"'):
        read_run(CHAT, final_state={7: "a", "7": "b"})


def test_several_runs_are_not_one():
    with pytest.raises(InputError, match="expected one run, found 2"):
        read_run([CHAT, CHAT])


def test_data_that_holds_itself_is_refused():
    loop = []
    loop += [loop, loop]
    with pytest.raises(InputError, match="200 levels"):
        read_run({"steps": [], "final_state": loop})


def test_openai_objects():
    types = pytest.importorskip("openai.types.chat")
    message = types.ChatCompletionMessage(
        role="assistant", tool_calls=[chat_call("a", "rm", {"n": 1})]
    )
    reply = types.ChatCompletion(
        id="r",
        created=0,
        model="m",
        object="chat.completion",
        choices=[{"index": 0, "finish_reason": "stop", "message": DONE}],
    )
    run = read_run([USER, message, chat("a", "rm", {})[1], reply])
    assert [(step.tool, step.args, step.text) for step in run] == [("rm", {"n": 1}, "ok")]
    assert (run.model, run.answer()) == ("m", "Done")


def test_openai_responses_objects():
    types = pytest.importorskip("openai.types.responses")
    call = types.ResponseFunctionToolCall(
        type="function_call", call_id="a", name="rm", arguments="{}"
    )
    run = read_run([USER, call, {"type": "function_call_output", "call_id": "a", "output": "ok"}])
    assert [(step.tool, step.text) for step in run] == [("rm", "ok")]


def test_anthropic_objects():
    types = pytest.importorskip("anthropic.types")
    block = types.ToolUseBlock(type="tool_use", id="a", name="rm", input={"n": 1})
    usage = types.Usage(input_tokens=3, output_tokens=4)
    reply = types.Message(
        id="m", type="message", role="assistant", model="m", content=[block], usage=usage
    )
    assert read_run([USER, {"role": "assistant", "content": [block]}]).steps[0].args == {"n": 1}
    run = read_run([USER, reply])
    assert (run.tool_sequence(), run.usage) == (["rm"], {"input_tokens": 3, "output_tokens": 4})


def test_reading_imports_only_the_format_that_it_meets():
    program = f"import sys, trajrules; trajrules.read_run({CHAT}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    formats = {name.rpartition(".")[2] for name in loaded if ".formats." in name}
    assert formats == {"chat", "blocks", "vercel"}
    assert not {"openai", "pydantic", "jmespath"} & {*loaded}

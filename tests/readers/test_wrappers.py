import json

import pytest

from tests.readers import samples
from tests.readers.samples import SAMPLES, USER, chat, chat_call, load, write
from trajrules import InputError, read_run
from trajrules.readers import read_runs

CALL = {"name": "rm", "arguments": "{}"}
LAST = {"role": "assistant", "tool_calls": [chat_call("z", "last", {})]}
RESPONSE = {"choices": [{"message": LAST}]}


@pytest.mark.parametrize("reply", [RESPONSE, json.dumps(RESPONSE), {"message": LAST}, LAST])
def test_the_newest_reply_is_read_in_any_form(reply):
    run = read_run({"messages": chat("a", "ls", {}), "response": reply})
    assert (run.tool_sequence(), run.gaps) == (["ls", "last"], [])


@pytest.mark.parametrize("reply", [RESPONSE, LAST, [{"choices": [{"delta": LAST}]}]])
def test_a_reply_that_is_not_read_is_a_gap(reply):
    assert read_run({"messages": chat("a", "ls", {}), "llm_result": reply}).gaps == [
        'the record\'s "llm_result" holds a call that was not read: "last". '
        "If it is not the agent's, move it to 'metadata'"
    ]


def test_a_repeated_or_expected_reply_is_no_gap():
    assert read_run({"messages": [USER, LAST], "raw": RESPONSE}).gaps == []
    assert read_run({"messages": [USER], "expected_response": RESPONSE}).gaps == []


def test_a_data_sets_own_forms_of_our_fields():
    own = {"model": {"name": "m"}, "metadata": '{"a": 1}', "usage": {"prompt_tokens": "12"}}
    run = read_run({"messages": [USER], **own})
    assert (run.model, run.metadata["model"], run.metadata["a"]) == ("unknown", {"name": "m"}, 1)
    assert run.usage == {"input_tokens": 12}


def test_token_counts_written_as_text():
    usage = {"promptTokenCount": "12", "candidatesTokenCount": "n/a"}
    reply = {"candidates": [{"content": samples.said("model", "Hi")}], "usageMetadata": usage}
    assert read_run(reply).usage == {"input_tokens": 12}


def test_a_probe_beats_a_harnesss_own_state_but_not_a_recorded_one(tmp_path):
    inspect = {"eval": {}, "samples": [{"id": 1, "messages": [], "store": {"page": 2}}]}
    swe = {"trajectory": [{"action": "ls", "state": {"cwd": "/"}}], "history": [], "info": {}}
    probed = {"messages": [USER], "final_state": {"up": False}}
    path = write(tmp_path / "runs.jsonl", [inspect, swe, probed])
    assert [run.final_state for run in load(path)[0]] == [{"page": 2}, {}, {"up": False}]
    runs, _ = load(path, final_state={"up": True})
    assert [run.final_state["up"] for run in runs] == [True, True, False]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_wrapper_adds_its_fields(name):
    record = {"scenario": 7, "model": "m", "final_state": {"up": True}, "label": "x"}
    run = read_run({**record, "transcript": SAMPLES[name]})
    assert (run.scenario, run.model, run.final_state) == ("7", "m", {"up": True})
    assert (run.metadata["label"], run.tool_sequence()) == ("x", ["look", "rm"])


@pytest.mark.parametrize(
    "record",
    [
        {"steps": [], "messages": samples.CHAT},
        {"steps": [], "traj": samples.CHAT},
        {"steps": [], "history": samples.ANTHROPIC},
        {"messages": [USER], "tool_calls": [CALL]},
        {"messages": [USER], "history": samples.CHAT},
    ],
)
def test_calls_under_a_second_key_are_refused(record):
    with pytest.raises(InputError):
        read_run(record)


def test_expected_calls_beside_a_transcript_are_metadata():
    run = read_run({"messages": [USER], "expected_tool_calls": [CALL], "steps": 0})
    assert (run.steps, run.metadata) == ([], {"expected_tool_calls": [CALL], "steps": 0})


def test_responses_beside_messages_are_one_run():
    call, output = samples.responses("a", "rm", {})
    reply = {"object": "response", "output": [call]}
    assert read_run([reply, output]).steps[0].text == "ok"
    assert len(read_runs([reply, reply])) == 2
    assert "earlier one" in read_run({**reply, "previous_response_id": "r"}).gaps[0]


def test_a_harnesss_keys_are_not_taken_for_a_response():
    own = {"choices": ["A", "B"], "outputs": [{"type": "file"}], "response": "B"}
    run = read_run({"messages": samples.CHAT, **own})
    assert (run.tool_sequence(), run.metadata) == (["look", "rm"], own)

import copy
import json

import pytest

from tests.readers import samples
from tests.readers.samples import SAMPLES, USER, chat, chat_call, load, write
from tests.support import ROOT
from trajrules import InputError, TrajrulesError, read_run
from trajrules.readers import FORMAT_NAMES


def test_every_format_has_a_sample_and_a_row_in_the_docs():
    assert {name.partition("/")[0] for name in SAMPLES} == set(FORMAT_NAMES)
    page = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    assert [name for name in FORMAT_NAMES if f"| `{name}` |" not in page] == []


@pytest.mark.parametrize("name", SAMPLES)
def test_the_same_story_reads_the_same(name):
    before = copy.deepcopy(SAMPLES[name])
    run = read_run(SAMPLES[name])
    look, rm = run.to_record()["steps"]
    assert (look["tool"], look["args"], look["result"]) == ("look", samples.LOOK, samples.FOUND)
    assert (rm["tool"], rm["args"], rm["error"]) == ("rm", samples.RM, "denied")
    assert look["ok"] and look["answered"] and look["turn"] < rm["turn"]
    assert (run.answer(), run.gaps) == ("Done", [])
    assert read_run(SAMPLES[name], format=name.partition("/")[0]) == run
    assert SAMPLES[name] == before


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_reads_as_its_data_does(name, tmp_path):
    run = read_run(SAMPLES[name])
    assert load(write(tmp_path / "lines.json", SAMPLES[name])) == ([run], [])
    assert load(write(tmp_path / "pretty.jsonl", json.dumps(SAMPLES[name], indent=2))) == (
        [run],
        [],
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_forcing_the_wrong_format_never_hides_a_call(name):
    for forced in FORMAT_NAMES:
        try:
            run = read_run(SAMPLES[name], format=forced)
        except InputError:
            continue
        assert run.tool_sequence() == ["look", "rm"] or run.gaps, forced


def test_an_unknown_format_name_gets_a_hint():
    with pytest.raises(TrajrulesError, match="did you mean 'anthropic'"):
        read_run(samples.CHAT, format="antropic")


@pytest.mark.parametrize(
    "data",
    [
        [],
        {},
        None,
        3,
        "runs.jsonl",
        [1],
        [{}],
        {"scenario": "s"},
        {"steps": None},
        {"steps": 3},
        {"messages": "hi"},
        {"messages": [{"text": "hi"}]},
        [{"role": "robot", "content": "hi"}],
    ],
)
def test_no_known_shape_is_an_error(data):
    with pytest.raises(InputError):
        read_run(data)


CALL = {"name": "rm", "arguments": "{}"}


@pytest.mark.parametrize(
    "message",
    [
        {"role": "assistant", "content": "", "toolCalls": [CALL]},
        {"role": "assistant", "content": "", "tool_call": CALL},
        {"role": "assistant", "content": "", "toolInvocations": [CALL]},
        {"role": "assistant", "content": "", "additional_kwargs": {"tool_calls": [CALL]}},
        {"role": "assistant", "content": [{"type": "tool-call", "toolName": "rm"}]},
        {"role": "assistant", "content": [{"type": "toolCall", **CALL}]},
        {"role": "assistant", "content": {"function_call": CALL}},
        {"role": "assistant", "parts": [{"type": "tool-rm", "input": {}}]},
        {"role": "assistant", "tool_calls": CALL},
        {"role": "assistant", "tool_calls": json.dumps([CALL])},
        {"role": "assistant", "tool_calls": [{"function": {"arguments": "{}"}}]},
        {"role": "assistant", "tool_calls": [{"function": {"name": "rm", "argumnets": "{}"}}]},
        {"role": "tool_call", "content": "rm"},
        {"role": "assistant", **CALL},
        {"role": "assistant", "content": "", "executed_tools": [CALL]},
        {"type": "tool_call", "id": "1", "status": "ok", "name": "rm", "input": {}},
    ],
)
@pytest.mark.parametrize("before", [[USER], samples.CHAT, samples.ANTHROPIC, samples.RESPONSES])
def test_a_call_in_a_strange_shape_is_read_or_a_gap_or_refused(before, message):
    try:
        run = read_run([*before, message])
    except InputError:
        return
    assert run.gaps or len(run) == len(read_run(before)) + 1


def test_a_transcript_may_mix_providers():
    assert read_run(samples.CHAT + samples.ANTHROPIC).tool_sequence() == ["look", "rm"] * 2


def test_calls_left_in_the_text_are_a_gap():
    run = read_run(
        [USER, {"role": "assistant", "content": '<tool_call>{"name": "rm"}</tool_call>'}]
    )
    assert "not parsed" in run.gaps[0]


def test_a_reused_id_pairs_with_the_open_call():
    run = read_run(chat("a", "rm", {}, "first") + chat("a", "ls", {}, "second"))
    assert [(step.tool, step.text) for step in run] == [("rm", "first"), ("ls", "second")]


def test_calls_without_ids_pair_by_name_then_position():
    calls = [chat_call(None, tool, {}) for tool in ("a", "b", "a", "c")]
    results = [("b", "1"), ("a", "2"), (None, "3")]
    answers = [{"role": "tool", "name": name, "content": text} for name, text in results]
    run = read_run([{"role": "assistant", "content": "Go", "tool_calls": calls}, *answers])
    assert [(step.text, step.answered) for step in run] == [
        ("2", True),
        ("1", True),
        ("3", True),
        ("", False),
    ]
    assert {step.turn for step in run} == {run.messages[0]["turn"]}


def test_a_result_without_a_call_is_a_gap():
    run = read_run([USER, {"role": "tool", "tool_call_id": "lost", "content": "removed"}])
    assert (run.steps, run.gaps) == (
        [],
        ['the log lacks the calls of 1 tool result(s) (the first is "lost")'],
    )


@pytest.mark.parametrize(
    ("text", "args", "error"),
    [
        ("", {}, None),
        ('{"url": "http://a", "n": {"m": 1}}', {"url": "http://a", "n": {"m": 1}}, None),
        ("{oops", {"_raw": "{oops"}, "not valid JSON"),
        ("[1]", {"_raw": "[1]"}, "not a list"),
        ("null", {"_raw": "null"}, "not a null"),
        ('"{}"', {"_raw": '"{}"'}, "not a string"),
        ('{"a": {"p": "/etc", "p": "/tmp"}}', {"a": {"p": "/tmp"}}, 'repeat the key "p"'),
    ],
)
def test_arguments(text, args, error):
    (step,) = read_run(chat("a", "f", text))
    assert step.args == args
    assert step.error is None if error is None else error in step.error


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ('{"error": ""}', None),
        ('{"error": 0}', None),
        ('{"error": false}', None),
        ('{"a": {"error": "x"}}', None),
        ("Error: x", None),
        ('{"error": "x"}', "x"),
        ('{"error": 404}', "404"),
        ('{"error": {"message": "x"}}', "x"),
    ],
)
def test_an_error_key_counts_only_where_there_is_no_flag(result, error):
    assert read_run(chat("a", "f", {}, result)).steps[0].error == error
    assert read_run(samples.anthropic("a", "f", {}, result)).steps[0].ok


@pytest.mark.parametrize(
    "result", ["9" * 5000, "[" * 2000, f"[{'9' * 5000}]", "[" * 300 + "]" * 300]
)
def test_a_result_that_cannot_be_decoded_stays_text(result):
    assert read_run(chat("a", "f", {}, result)).steps[0].result == result


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "key", ["messages", "request", "contents", "generated_items", "args", "arguments"]
)
def test_a_renamed_key_never_gives_a_clean_run_without_the_call(name, key):
    if name == "openhands/v0" and key == "arguments":
        key = "args"  # V0 keeps the arguments twice
    try:
        run = read_run(json.loads(json.dumps(SAMPLES[name]).replace(f'"{key}":', '"renamed":')))
    except InputError:
        return
    assert run.gaps or samples.RM in [step.args for step in run]

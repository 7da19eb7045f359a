"""Failures that show only in a call's result, as frameworks really record them."""

from __future__ import annotations

import re

from trajrules.readers.fields import result_of
from trajrules.trajectory import Step
from trajrules.values import Json, truthy

# All that the OpenAI Agents SDK leaves of a tool that raised, timed out or was refused.
_SDK_SENTENCE = re.compile(
    r"An error occurred while (running the tool|parsing tool arguments)\."
    r"|Tool execution was not approved\.$"
    r"|Tool '[^']+' (not found|timed out after [0-9.e+-]+( seconds|ms))\.$"
)
# An MCP result that a harness passed through str().
_MCP_OBJECT = re.compile(r"(CallToolResult\(|_?meta=|content=\[)")
_MCP_FLAG = re.compile(r"\bis(E|_e)rror=True\b[^'\"]*(result_type='\w+'\)?)?$")


def failure_in(step: Step, has_flag: bool) -> Json:
    """The error that a result shows, or True if its text is the error, or None.

    An `error` key is the tool's own data where the format `has_flag` for failures.
    """
    result = step.peek_result()
    if type(result) is str:
        is_mcp_error = _MCP_OBJECT.match(result) and _MCP_FLAG.search(result[-200:])
        return True if is_mcp_error or _SDK_SENTENCE.match(result) else None
    if type(result) is not dict:
        return None
    # Gemini's SDK and ADK put what a tool returned under a key of their own.
    inner = result["result"] if len(result) == 1 and type(result.get("result")) is dict else result
    if inner.get("isError") is True or (inner.get("is_error") is True and "content" in inner):
        said = result_of(inner.get("content"))
        return said if said and type(said) is str else True
    error = result.get("error")
    return error if not has_flag and truthy(error) and error != 0 else None

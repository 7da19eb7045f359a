"""The results of rubrics' examples as text."""

from __future__ import annotations

from trajrules.analysis.examples import ExampleResult
from trajrules.analysis.suite import Suite, TestedRubric
from trajrules.jsontext import printable, shorten
from trajrules.reports.colour import Paint, unpainted
from trajrules.wording import counted

_EXAMPLE_KINDS = {"pass": "passing", "fail": "failing"}


def describe_suite(suite: Suite, paint: Paint = unpainted, *, quiet: bool = False) -> str:
    """`quiet` leaves out the examples that pass."""
    blocks = []
    for tested in suite.tested:
        shown = [result for result in tested.results if not (quiet and result.passed)]
        lines = [line for result in shown for line in _describe(result, paint)]
        if lines := lines + _lacks(tested, suite.strict, paint):
            blocks.append("\n  ".join([paint(printable(str(tested.file)), "strong"), *lines]))
    return "\n\n".join([*blocks, paint(_summary(suite), suite.status)])


def _describe(result: ExampleResult, paint: Paint) -> list[str]:
    verdict, example = result.status, result.example
    heading = f"{paint(f'{verdict.upper():5}', verdict)}  {shorten(example.name)}"
    if not result.passed:
        heading += "  " + paint(printable(str(example.location)), "faint")
    problems = [line for problem in result.problems for line in problem.split("\n")]
    # An error beside a failed gate leaves the status as it was, and is easy to overlook.
    if result.score is not None and result.score.status == "fail":
        problems += [
            f"note: {check.name} could not be judged: {check.detail}"
            for check in result.score.results
            if check.errored and check.name not in result.missed
        ]
    return [heading, *(f"       {printable(line)}" for line in problems)]


def _lacks(tested: TestedRubric, strict: bool, paint: Paint) -> list[str]:
    if not tested.results:
        return [f"{paint('FAIL ', 'fail')}  it has no 'examples', so nothing was tested"]
    mark = paint("FAIL ", "fail") if strict else paint("note ", "advisory")
    lines = []
    for name, lacking in tested.unproven.items():
        kinds = " or ".join(_EXAMPLE_KINDS[status] for status in lacking)
        lines.append(f"{mark}  the check {shorten(name)} has no {kinds} example")
    return lines


def _summary(suite: Suite) -> str:
    others = (
        (suite.untested_rubrics, "rubric", "without examples"),
        (suite.failing_checks, "check", "unproven"),
        (len({finding.location.file for finding in suite.mistakes}), "file", "with mistakes"),
    )
    parts = [f"{counted(number, noun)} {how}" for number, noun, how in others if number]
    passed = f"{suite.examples['pass']} of {counted(suite.examples.total(), 'example')} passed"
    return "; ".join([passed, *parts])

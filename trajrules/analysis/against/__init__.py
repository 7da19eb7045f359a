"""The tools and the paths that a rubric names, and that occur in no real run."""

from __future__ import annotations

from collections.abc import Iterable

from trajrules.analysis.against.paths import PathSurvey
from trajrules.analysis.against.tools import ToolSurvey
from trajrules.diagnostics import Finding, in_reading_order
from trajrules.language.lint import PathMention, ToolMention, mentions
from trajrules.rubric import Rubric
from trajrules.trajectory import Trajectory

__all__ = ["RunSurvey", "findings_against"]


class RunSurvey:
    """Takes runs one at a time, and keeps only the names that one rubric needs from them."""

    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric.checked
        named = mentions(self._rubric)
        self._tools = ToolSurvey([it for it in named if isinstance(it, ToolMention)])
        self._paths = PathSurvey([it for it in named if isinstance(it, PathMention)])
        self.runs = 0

    def add(self, run: Trajectory) -> None:
        self.runs += 1
        self._tools.add(run)
        self._paths.add(run)

    def findings(self) -> list[Finding]:
        if self.runs:
            return in_reading_order([*self._tools.findings(), *self._paths.findings()])
        rubric = self._rubric
        if not rubric.documents or any("unseen-scenario" in it.lint_ignore for it in rubric.checks):
            return []
        message = "none of the runs is one that this rubric grades"
        hint = "compare 'scenarios' with the runs' scenario"
        place = rubric.documents[-1].root / "scenarios"
        return [place.finding("unseen-scenario", message, hint)]


def findings_against(rubric: Rubric, runs: Iterable[Trajectory]) -> list[Finding]:
    """A warning for each tool or path of the rubric that the runs do not bear out."""
    survey = RunSurvey(rubric)
    for run in runs:
        survey.add(run)
    return survey.findings()

"""Answers the page's questions about a rubric's unsaved text."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import asdict

from trajrules.analysis.against import findings_against
from trajrules.analysis.examples import run_example
from trajrules.builder.appending import append_check
from trajrules.builder.error_hint import error_hint, with_error_when
from trajrules.builder.kept_versions import KeptVersions
from trajrules.builder.rubric_file import RubricFile
from trajrules.builder.run_rows import run_rows, ungraded
from trajrules.builder.runs import LoadedRuns, may_read
from trajrules.diagnostics import Finding, RubricError, TrajrulesError, in_reading_order
from trajrules.language.writing import to_yaml_text
from trajrules.reports.pages import render_checks, render_timeline
from trajrules.reports.text import remarks, role_of
from trajrules.rubric import Rubric, parse_rubric
from trajrules.rules.rubric import CheckedCheck
from trajrules.score import Score, format_score
from trajrules.trajectory import Trajectory
from trajrules.values import Json

Answer = dict[str, Any]

SLICE_SECONDS = 0.25
"""How long one request grades. The page asks for the rest, unless its text has changed."""


class Workbench:
    """The rubric's file, its other versions and the runs. The text being edited is the page's."""

    def __init__(self, file: RubricFile, loaded: LoadedRuns, kept: KeptVersions) -> None:
        self.file = file
        self.kept = kept
        self.loaded = loaded
        self._latest: tuple[str, Rubric] | None = None

    def opening(self) -> Answer:
        """What the page needs to start."""
        return {**vars(self.file.read()), **self.versions(), "runs": run_rows(self.loaded.runs)}

    def versions(self) -> Answer:
        return {"versions": list(map(asdict, self.kept.all()))}

    def save(self, text: str, revision: str, *, overwrite: bool) -> Answer:
        """With `overwrite`, the text was not made from the file, so the file's text is kept."""
        keep = partial(self.kept.keep, "overwritten", basis=revision) if overwrite else None
        # Unfinished work may be saved, so errors are told and not refused.
        valid = self.compile(text)["checks"] is not None
        return {"revision": self.file.save(text, revision, keep), "valid": valid}

    def compile(self, text: str) -> Answer:
        """The findings and, if there is no error among them, the checks."""
        try:
            # Never from memory: a file that it extends may have changed.
            rubric = self._parse(text)
        except RubricError as error:
            return {"findings": self._shown(error.findings), "checks": None}
        self._latest = (text, rubric)
        checks = [
            {"name": check.name, "line": self._line(check)} for check in rubric.checked.checks
        ]
        return {"findings": self._shown(rubric.warnings), "checks": checks, "hash": rubric.hash}

    def grade(self, text: str, start: int) -> Answer:
        """The verdicts of the runs from `start` on, as many as one slice of time allows."""
        rubric = self.rubric(text)
        verdicts = []
        for score in _graded_for_a_slice(rubric, self.loaded.runs[start:]):
            result = score.to_dict()
            verdicts.append(
                {
                    "status": result["status"],
                    "total": format_score(result["total"]),
                    "roles": list(map(role_of, result["checks"])),
                    "remarks": remarks(result),
                }
            )
        return {"verdicts": verdicts, "hash": rubric.hash}

    def review(self, text: str) -> Answer:
        """The findings that take longer: those that need the runs, and the rubric's examples."""
        rubric = self.rubric(text)
        findings = [*self._warnings(rubric), *self._failed_examples(rubric)]
        return {
            "findings": self._shown(in_reading_order(findings)),
            "error_hint": self._error_hint(text, rubric),
        }

    def show_run(self, text: str | None, index: int) -> Answer:
        """A run's checks and timeline. With no rubric, the timeline alone."""
        run = self.run(index)
        result = (ungraded(run) if text is None else self.rubric(text).grade(run)).to_dict()
        checks = "" if text is None else render_checks(result)
        return {"checks": str(checks), "timeline": str(render_timeline(result, run))}

    def draft(self, text: str, check: dict[str, Json]) -> Answer:
        """The text with a check added, what is wrong with that check, and how the runs fare."""
        answer: Answer = {"yaml": to_yaml_text([check]), "findings": [], "counts": {}}
        try:
            appended = append_check(text, check)
        except TrajrulesError as error:
            return {**answer, "refusal": str(error)}
        findings: Sequence[Finding]
        try:
            rubric = self._parse(appended.text)
        except RubricError as error:
            findings = error.findings
        else:
            findings = self._warnings(rubric)
            answer["counts"] = self._counts(rubric, appended.position)
        place = f"checks[{appended.position}]"
        own = [it for it in findings if self._is_here(it) and it.location.path.startswith(place)]
        return {**answer, "findings": self._shown(own), "text": appended.text}

    def _warnings(self, rubric: Rubric) -> list[Finding]:
        if not (self.loaded.runs and self.loaded.representative):
            return rubric.warnings
        return rubric.warnings + findings_against(rubric, self.loaded.runs)

    def _error_hint(self, text: str, rubric: Rubric) -> Answer | None:
        """It offers the text with the rule added, unless that would replace an `error_when`."""
        hint = error_hint(rubric, self.loaded.runs)
        if hint is None:
            return None
        if rubric.checked.context.error_when is None:
            for fixed in with_error_when(text, hint.query):
                with suppress(RubricError):
                    if self._parse(fixed).checked.context.error_when:
                        return {**vars(hint), "text": fixed}
        return vars(hint)

    def _counts(self, rubric: Rubric, position: int) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for check, spec in zip(rubric.checks, rubric.checked.checks, strict=True):
            if self._line(spec) and spec.place.path == ("checks", position):
                scores = _graded_for_a_slice(Rubric([check]), self.loaded.runs)
                counts.update(score.results[0].status for score in scores)
        return counts

    def _failed_examples(self, rubric: Rubric) -> Iterator[Finding]:
        for example in rubric.examples:
            if not may_read(example, self.file):
                cause = "was not run: the builder opens only files in the rubric's folder"
                hint = "run it with 'trajrules test'"
            elif problems := run_example(rubric, example).problems:
                cause = "does not get its verdict"
                hint = "; ".join(problem.partition("\n")[0] for problem in problems)
            else:
                continue
            message = f"the example '{example.name}' {cause}"
            yield example.place.finding("example", message, hint)

    def _parse(self, text: str) -> Rubric:
        return parse_rubric(text, self.file.path, read_file=self.file.read_beside)

    def rubric(self, text: str) -> Rubric:
        """The text compiled. Most questions are about the text that was compiled last."""
        latest = self._latest
        return latest[1] if latest and latest[0] == text else self._parse(text)

    def run(self, index: int) -> Trajectory:
        with suppress(IndexError):
            return self.loaded.runs[index]
        raise TrajrulesError(f"there is no run {index}")

    def _is_here(self, finding: Finding) -> bool:
        return self.file.path is None or finding.location.file == str(self.file.path)

    def _line(self, check: CheckedCheck) -> int | None:
        """Its line in the text, or None for a check that is inherited."""
        here = self.file.path is None or check.place.document.file == str(self.file.path)
        return check.place.location().line if here else None

    def _shown(self, findings: Sequence[Finding]) -> list[Answer]:
        return [{**found.to_dict(), "here": self._is_here(found)} for found in findings]


def _graded_for_a_slice(rubric: Rubric, runs: Sequence[Trajectory]) -> Iterator[Score]:
    """At least one, if there is a run."""
    deadline = time.monotonic() + SLICE_SECONDS
    for run in runs:
        yield rubric.grade(run)
        if time.monotonic() >= deadline:
            return

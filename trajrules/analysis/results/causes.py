"""Why runs fail: the causes in their results, counted by runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from trajrules.analysis.results import Result, check_key, check_title
from trajrules.score import Cause

CauseKey: TypeAlias = tuple[tuple[str, str, str], Cause]
"""A check's `check_key`, and one of its causes."""

_RUN_NAMES = ("source", "scenario", "model", "trial")


@dataclass
class CauseCount:
    """The runs in which one check failed by one cause.

    `example` names the first of them, and `evidence` is the line of its detail that shows it.
    """

    key: CauseKey
    title: str
    gating: bool
    example: Result
    evidence: str
    runs: int = 0

    @classmethod
    def first_seen(cls, result: Result, check: Result, cause: Cause) -> CauseCount:
        example = {name: result[name] for name in _RUN_NAMES}
        key = check_key(result, check), cause
        return cls(key, check_title(check), check["gating"], example, _evidence(check, cause))

    @property
    def cause(self) -> Cause:
        return self.key[1]


def causes_in(check: Result) -> list[Cause]:
    """A check's causes, each once. Results saved by earlier versions have none."""
    listed = check.get("causes", ())
    return list(dict.fromkeys(Cause(it["kind"], it["tool"], it["path"]) for it in listed))


def causes_of(result: Result) -> Iterator[tuple[Result, Cause]]:
    """Each failed or errored check with each of its causes."""
    for check in result["checks"]:
        if "causes" in check and check["status"] in ("fail", "error"):
            for cause in causes_in(check):
                yield check, cause


class CauseCounts:
    """Feed it result records."""

    def __init__(self) -> None:
        self._counts: dict[CauseKey, CauseCount] = {}

    def add(self, result: Result) -> list[CauseKey]:
        """Returns the result's causes."""
        found = {(check_key(result, check), cause): check for check, cause in causes_of(result)}
        for key, check in found.items():
            if key not in self._counts:
                self._counts[key] = CauseCount.first_seen(result, check, key[1])
            self._counts[key].runs += 1
        return list(found)

    def ranked(self) -> list[CauseCount]:
        """The commonest first, and then in the order in which they came."""
        return sorted(self._counts.values(), key=lambda count: -count.runs)


def _evidence(check: Result, cause: Cause) -> str:
    """The line of a detail that says most of what the cause says. Details may be cut short."""
    field = re.findall(r"[^\W\d]\w*", cause.path or "")[-1:]

    def likeness(line: str) -> tuple[bool, ...]:
        return (
            any(f"{name}: " in line or f"{name}]: " in line for name in field),
            bool(cause.tool and cause.tool in line),
            line.startswith(cause.kind),
        )

    lines: list[str] = [line.strip() for line in check["detail"].split("\n")]
    return max(lines, key=likeness)

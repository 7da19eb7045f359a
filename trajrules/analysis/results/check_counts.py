"""How each check fared over many runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from trajrules.analysis.results import (
    STATUSES,
    Result,
    check_key,
    check_title,
    checked_nothing,
    description_of,
)


@dataclass
class CheckCount:
    """The runs in which one check had each status.

    Only a failure's record has a label and a description, so they are known once it has failed.
    """

    rubric: str
    rubric_hash: str
    name: str
    category: str
    gating: bool
    title: str
    description: str = ""
    runs: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATUSES, 0))

    @property
    def key(self) -> tuple[str, str, str]:
        return self.rubric, self.rubric_hash, self.name

    @property
    def kind(self) -> str:
        return "gate" if self.gating else "advisory"


class CheckCounts:
    """A `CheckCount` for each check of each rubric, in the order in which they came."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str, str], CheckCount] = {}
        self.unchecked_runs = self.runs_with_gaps = 0
        self.first_gap = ""

    def add(self, result: Result) -> None:
        self.unchecked_runs += checked_nothing(result)
        if gaps := result.get("gaps"):
            self.runs_with_gaps += 1
            self.first_gap = self.first_gap or ": ".join(filter(None, [result["source"], gaps[0]]))
        for check in result["checks"]:
            key = check_key(result, check)
            count = self._counts.get(key)
            if count is None:
                count = CheckCount(*key, check["category"], check["gating"], check["name"])
                self._counts[key] = count
            if "label" in check:
                count.title = check_title(check)
            if "description" in check and not count.description:
                count.description = description_of(check)
            count.runs[check["status"]] += 1

    def __iter__(self) -> Iterator[CheckCount]:
        return iter(self._counts.values())

    def labelled(self) -> list[tuple[str, CheckCount]]:
        """Each count with a name for it, which names the rubric too if there are several."""
        rubrics = {(count.rubric, count.rubric_hash) for count in self}
        names_differ = len({name for name, _ in rubrics}) == len(rubrics)

        def label(count: CheckCount) -> str:
            if len(rubrics) == 1:
                return count.title
            version = "" if names_differ else f"@{count.rubric_hash[:8]}"
            return f"{count.rubric}{version}: {count.title}"

        return [(label(count), count) for count in self]

"""What every result of one rubric shares."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from trajrules.score.arithmetic import Figures, verdict_of
from trajrules.score.outcome import Heading, Outcome

_MOST_VERDICTS_KEPT = 20_000


@dataclass
class ScoreTemplate:
    headings: tuple[Heading, ...]
    rubric: str
    rubric_hash: str
    pass_threshold: float | None
    case: str | None = None
    _known: dict[Hashable, Figures] = field(default_factory=dict, init=False, compare=False)

    def figures(self, outcomes: Sequence[Outcome]) -> Figures:
        """Many runs get the very same verdicts, so their figures are worked out once."""
        # A score tells its status, but for 0, which is a failure or an error.
        key = tuple([end.score or end.status for end in outcomes])
        figures = self._known.get(key)
        if figures is None:
            figures = Figures(self.headings, list(map(verdict_of, outcomes)))
            if len(self._known) * len(key) < _MOST_VERDICTS_KEPT:
                self._known[key] = figures
        return figures

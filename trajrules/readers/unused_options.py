"""Whether --join and --map gave the runs anything. A typo in either is otherwise silent."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from trajrules.diagnostics import InputError
from trajrules.readers.detect.assembly import Outcome
from trajrules.readers.joining import join_table
from trajrules.readers.options import ReadOptions
from trajrules.trajectory import Trajectory
from trajrules.wording import counted, some_of

_FIND_CALLS = ("steps", "messages")


class Uptake:
    """`found` gains a mark for each row and field in use. Those of several processes add up."""

    def __init__(self, options: ReadOptions, found: set[Hashable]) -> None:
        self._join, self._found = options.join, found
        self._table = join_table(options.join, options.max_run_bytes) if options.join else None
        self._fields = [field for field, _ in options.map]

    def watching(self, runs: Iterable[Outcome]) -> Iterator[Outcome]:
        for run in runs:
            if isinstance(run, Trajectory):
                self.see(run)
            yield run

    def see(self, run: Trajectory) -> None:
        if self._table:
            self._found.update(self._table.keys_for(run))
        self._found.update(("map", field) for field in self._fields if _has(run, field))

    def fault(self) -> InputError | None:
        """With no row joined, the runs were judged without the evidence that was meant for them."""
        if self._table and self._found.isdisjoint(self._table.sources()):
            cause = "no row to join fits any run: compare their scenario, trial and model"
            return InputError(cause, self._join)
        return None

    def warnings(self) -> Iterator[str]:
        rows = self._table.sources() if self._table else {}
        unused = [source for key, source in rows.items() if key not in self._found]
        if 0 < len(unused) < len(rows):
            yield f"--join: no run fits {counted(len(unused), 'row')}: {some_of(unused)}"
        for field in self._fields:
            if ("map", field) not in self._found:
                lack = "has any call" if field in _FIND_CALLS else "got a value from the query"
                yield f"--map {field}: no run {lack}"


def _has(run: Trajectory, field: str) -> bool:
    if field in _FIND_CALLS:
        return bool(run.steps)
    name, _, key = field.partition(".")
    value = getattr(run, name)
    if key:
        return value.get(key) is not None
    if name == "usage":
        return any(figure is not None for figure in value.values())
    return value not in (None, "unknown", [], {})

"""The outcomes of a job on some files, in input order, wherever they are worked out."""

from __future__ import annotations

import os
from collections.abc import Generator, Hashable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Generic

from trajrules.batch import tasks
from trajrules.batch.job import Job, T
from trajrules.diagnostics import InputError, TrajrulesError
from trajrules.limits import MIB
from trajrules.readers import Shard, plan_shards, read_shard

if TYPE_CHECKING:
    from concurrent.futures import Executor

_WORTH_A_PROCESS = 4 * MIB
_MOST_AUTOMATIC_JOBS = 8  # a container often sees far more cores than it may use


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Grading(Generic[T]):
    """One pass over the input. With `jobs` None, the input's size decides how many processes."""

    def __init__(
        self,
        job: Job[T],
        paths: Iterable[str | os.PathLike[str]],
        jobs: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise TrajrulesError(f"jobs must be 1 or more, not {jobs}")
        self.job = job
        self.files = list(plan_shards(paths, job.reading, None))
        self.bytes_in_all = sum(file.size for file in self.files)
        self.bytes_done = 0
        self.found: set[Hashable] = set()
        self._executor = executor
        self.workers = self._workers(jobs)

    def _workers(self, jobs: int | None) -> int:
        if self._executor is not None:
            return jobs or usable_cores()
        work = tasks.weight(self.files)
        if jobs is not None:
            return min(jobs, 1 + work // tasks.SHARD_BYTES)
        return max(1, min(usable_cores(), _MOST_AUTOMATIC_JOBS, work // _WORTH_A_PROCESS))

    def outcomes(self, *, measured: bool = False) -> Generator[T | InputError, None, None]:
        """Each result, or the error in its place. Close it to stop the workers early.

        `measured` makes `bytes_done` move within a file in one process too, at a small cost.
        """
        if self._executor is not None or self.workers > 1:
            from trajrules.batch.parallel import in_parallel

            return in_parallel(self, self.workers, self._executor)
        if not measured:
            return self.grade_here(self.files)
        return self.grade_here(tasks.split(self.files, self.job.reading))

    def grade_here(
        self, shards: Iterable[Shard], skip: int = 0
    ) -> Generator[T | InputError, None, None]:
        """Grade in this process, leaving out the first `skip` outcomes of the first shard."""
        for shard in shards:
            runs = read_shard(shard, self.job.reading)
            yield from self.job.grade(islice(runs, skip, None), self.job.reading, self.found)
            self.bytes_done += shard.size
            skip = 0

    def unused_options(self) -> tuple[InputError | None, list[str]]:
        """Once some runs are graded: a fault, and warnings, for the options that found nothing."""
        fault, warnings, reading = None, [], self.job.reading
        if reading.join or reading.map:
            from trajrules.readers.unused_options import Uptake

            uptake = Uptake(reading, self.found)
            fault, warnings = uptake.fault(), list(uptake.warnings())
        for key in self.job.keep:
            if key not in self.found:
                hint = "; leave out 'metadata.'" if key.startswith("metadata.") else ""
                warnings.append(f"--keep {key}: no run has this metadata key{hint}")
        return fault, warnings

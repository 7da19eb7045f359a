"""trajrules' own records, and trajeval's: an object with `steps`, or a bare list of steps."""

from __future__ import annotations

from trajrules.readers.io.folder import LogFolder
from trajrules.readers.run_fields import refuse_calls_left_out
from trajrules.trajectory import Trajectory
from trajrules.values import Json


def read(data: Json, folder: LogFolder) -> list[Trajectory]:
    record = {"steps": data} if type(data) is list else data
    run = Trajectory.from_dict(record)
    if not run.steps:
        refuse_calls_left_out(record)
    return [run]

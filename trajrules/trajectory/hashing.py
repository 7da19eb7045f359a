"""The hash that ties a saved result to the run that was graded."""

from __future__ import annotations

from zlib import crc32

from trajrules.jsontext import encode
from trajrules.trajectory.run import Trajectory


def content_hash(run: Trajectory) -> str:
    """A checksum and the length of the calls, results, messages, answer and final state.

    Take it as soon as the run is read: results are hashed as the log spells them, since decoding
    them would cost more than grading does. Names and metadata are left out, as options set them.
    """
    steps = [
        (it.tool, it.args, it._result if it._logged is None else it._logged, it.error, it.agent)
        for it in run.steps
    ]
    content = encode((steps, run.messages, run.final_answer, run.final_state))
    return f"{crc32(content):08x}{len(content):x}"

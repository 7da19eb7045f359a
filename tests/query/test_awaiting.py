import asyncio
import sys

import pytest

from trajrules.query.awaiting import awaited


async def loop():
    return asyncio.get_running_loop()


def test_calls_share_a_loop_that_stays_open():
    async def from_another_loop():
        return awaited(loop())

    first = awaited(loop())
    assert asyncio.run(from_another_loop()) is first
    assert first.is_running()


def test_a_function_may_wait_for_another():
    async def outer():
        return awaited(asyncio.sleep(0, "inner"))

    assert awaited(outer()) == "inner"


def test_an_exit_does_not_stop_the_loop():
    async def leave():
        sys.exit(0)

    async def leave_in_a_task():
        await asyncio.create_task(leave())

    for function in (leave, leave_in_a_task):
        with pytest.raises(SystemExit):
            awaited(function())
    assert awaited(loop()).is_running()

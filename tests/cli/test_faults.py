"""Status 1 is a verdict, and a closed stream gives no traceback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.readers.samples import write
from trajrules.cli import convert, main

needs_devices = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("run.json"), {"steps": [{"tool": "look"}]})
    write(Path("r.json"), {"checks": [{"tool_used": "look"}]})


@needs_devices
@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("grade r.json run.json >&-", 2, "standard output is closed\n"),
        ("--version >&-", 2, "standard output is closed\n"),
        ("grade r.json run.json -o out.jsonl <&- >&- 2>&-", 0, ""),
        ("convert - <&-", 2, "<stdin>: the file is empty\n"),
        ("convert absent 2>&-", 2, ""),
        ("convert absent 2>/dev/full", 2, ""),
        ("convert --no-such-flag 2>/dev/full", 2, ""),
        ("convert run.json >/dev/full", 2, "[Errno 28] No space left on device\n"),
    ],
)
def test_closed_and_full_streams(line, status, said):
    command = ["sh", "-c", f'"$0" -m trajrules {line}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (status, said)


@needs_devices
def test_help_into_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        command = [sys.executable, "-m", "trajrules", "--help"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("fault", "said"),
    [(KeyError, "internal error"), (EOFError, "internal error"), (MemoryError, "out of memory")],
)
def test_an_internal_fault_is_no_verdict(monkeypatch, fault, said):
    def broken(*_):
        raise fault

    monkeypatch.setattr(convert, "RunSource", broken)
    done = CliRunner().invoke(main, ["convert", "run.json"])
    assert (done.exit_code, said in done.stderr.splitlines()[-1]) == (2, True)


def test_neither_is_a_broken_install():
    script = "import sys; sys.modules['click'] = None; from trajrules.__main__ import run; run()"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 2

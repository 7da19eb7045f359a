"""Follows docs/authoring.md from top to bottom. In its output, ... stands for any text."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

from click.testing import CliRunner

from tests.support import ROOT
from trajrules.cli import main

GUIDE = (ROOT / "docs" / "authoring.md").read_text(encoding="utf-8")


def run_session(session):
    commands = re.findall(r"(?ms)^\$ trajrules ([^\n]*)\n(.*?)(?=^\$ |\Z)", session)
    assert commands, session
    for command, shown in commands:
        done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        output = done.output + (f"[exit {done.exit_code}]\n" if done.exit_code else "")
        assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS), output
        assert ("[exit" in shown) == bool(done.exit_code), output


def test_the_guide_says_what_the_commands_do(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "rubrics", tmp_path / "rubrics")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", GUIDE)
    assert {language for language, _ in blocks} == {"yaml", "console", "python", "bash"}
    for language, text in blocks:
        if language == "yaml":
            Path(text.partition("\n")[0].removeprefix("# ")).write_text(text, encoding="utf-8")
        elif language == "console":
            run_session(text)
        elif language == "python":  # bash needs a benchmark's files: see test_bfcl_rubric.py
            exec(text, {})


def test_the_guide_lists_every_shipped_rubric():
    listed = set(re.findall(r"\(\.\./rubrics/(.*?)\)", GUIDE))
    assert listed == {file.name for file in (ROOT / "rubrics").glob("*.yaml")}

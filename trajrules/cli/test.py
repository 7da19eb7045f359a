"""``trajrules test``."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from trajrules.analysis.suite import Suite
from trajrules.cli.common import EXIT_FOR, complain, show, wants_colour
from trajrules.cli.inputs import show_warnings
from trajrules.diagnostics import RubricError
from trajrules.reports.colour import painter
from trajrules.reports.suite import describe_suite


@click.command("test")
@click.argument("paths", metavar="RUBRIC...", nargs=-1, required=True)
@click.option(
    "--strict", is_flag=True, help="Fail unless every check has a passing and a failing example."
)
@click.option("-q", "--quiet", is_flag=True, help="Leave out the examples that pass.")
def command(paths: tuple[str, ...], strict: bool, quiet: bool) -> None:
    """Run the examples of rubrics, or of folders of them.

    Exit status: 1 if an example fails or a rubric has none, 2 if a rubric or an example's run
    cannot be read.

    \b
    Example:
      trajrules test rubrics/ --strict
    """
    suite = Suite(map(Path, paths), strict=strict)
    show_warnings(tested.rubric for tested in suite.tested)
    if suite.mistakes:
        complain(str(RubricError(suite.mistakes)))
    show(describe_suite(suite, painter(wants_colour()), quiet=quiet))
    sys.exit(EXIT_FOR[suite.status])

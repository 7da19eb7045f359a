"""``trajrules report``."""

from __future__ import annotations

import sys

import click

from trajrules.analysis.results.run_index import RunIndex
from trajrules.cli.common import EXIT_UNJUDGED, warn
from trajrules.cli.inputs import RunSource, input_options, skipping
from trajrules.cli.outputs import Reporting, report_options
from trajrules.cli.overwriting import apart_from
from trajrules.cli.results import ResultSource
from trajrules.diagnostics import TrajrulesError
from trajrules.readers import ReadOptions


@click.command("report")
@click.argument("paths", metavar="RESULTS...", nargs=-1, required=True)
@report_options
@click.option("--where", metavar="QUERY", help="Report only the results that satisfy this.")
@click.option(
    "--rubric",
    "rubric_paths",
    type=click.Path(exists=True, dir_okay=False),
    multiple=True,
    help="The rubric that graded them, to show each failed check's line. Repeat for several.",
)
@click.option(
    "--runs",
    "run_paths",
    metavar="RUNS",
    multiple=True,
    help="HTML: the logs that were graded, for timelines. The options below say how to read them.",
)
@input_options
def command(
    paths: tuple[str, ...],
    reporting: Reporting,
    where: str | None,
    rubric_paths: tuple[str, ...],
    run_paths: tuple[str, ...],
    reading: ReadOptions,
) -> None:
    """Render saved results in any format, without regrading.

    RESULTS are JSONL or JSON files that grade wrote, folders of them, or - for standard input.
    The exit status is the one that grade would give.

    \b
    Examples:
      trajrules report results.jsonl --format markdown >> "$GITHUB_STEP_SUMMARY"
      trajrules report results.jsonl --runs runs/ --rubric rubric.yaml -o report.html
    """
    if run_paths and reporting.format != "html":
        raise click.UsageError("--runs needs --format html")
    if not run_paths and reading != ReadOptions():
        raise click.UsageError("the options for reading runs need --runs; to filter, use --where")
    reading = apart_from(reporting.output, run_paths, skipping(reading, rubric_paths))
    locations = _locations(rubric_paths)
    runs = RunSource(run_paths, reading)
    index = RunIndex(runs if run_paths else ())
    hashes = set()
    with reporting.open(locations) as renderer:
        for result in ResultSource(reporting.output, renderer.add_unreadable).read(paths, where):
            hashes.add(result["rubric_hash"])
            renderer.add(result, index.find(result) if run_paths else None)
        if not renderer.tally.runs:
            raise TrajrulesError("there are no results to report")
    if locations and not hashes <= locations.keys():
        warn("another rubric, or another version, graded some of these results")
    sys.exit(EXIT_UNJUDGED if runs.faults else reporting.exit_status(renderer.tally))


def _locations(rubric_paths: tuple[str, ...]) -> dict[str, dict[str, str]]:
    if not rubric_paths:
        return {}
    from trajrules.rubric import load_rubric

    return {rubric.hash: dict(rubric.locations) for rubric in map(load_rubric, rubric_paths)}

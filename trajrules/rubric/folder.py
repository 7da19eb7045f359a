"""A folder of rubrics, of which each run gets the one whose `scenarios` match."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from trajrules.diagnostics import Finding, InputError, Location, RubricError
from trajrules.jsontext import quote
from trajrules.rubric.loading import load_rubric
from trajrules.rubric.rubric import Rubric
from trajrules.score import Score
from trajrules.trajectory import Trajectory

_SUFFIXES = (".yaml", ".yml", ".json")


def rubric_files(path: Path) -> list[Path]:
    """The file itself, or the rubrics directly inside a folder. Schemas and dotfiles are none."""
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() in _SUFFIXES
        and not file.name.startswith(".")
        and not file.name.endswith(".schema.json")
    )
    if not files:
        message = f"the folder holds no rubric ({', '.join(_SUFFIXES)})"
        raise RubricError([Finding("no-rubric", message, Location(str(path)))])
    return files


def load_folder(files: Sequence[Path]) -> tuple[dict[Path, Rubric], list[Finding]]:
    """Load rubrics that lie together, leaving out those that are only there to be extended.

    A file that another extends is a rubric of its own only if it has `scenarios`.
    """
    rubrics: dict[Path, Rubric] = {}
    mistakes: dict[Path, list[Finding]] = {}
    for file in files:
        try:
            rubrics[file] = load_rubric(file)
        except RubricError as error:
            mistakes[file] = error.findings
    bases = {
        Path(document.file).resolve()
        for rubric in rubrics.values()
        for document in rubric.checked.documents[:-1]
    }
    own = {file for file in files if file.resolve() not in bases}
    return (
        {file: rubric for file, rubric in rubrics.items() if file in own or rubric.scenarios},
        [finding for file in mistakes if file in own for finding in mistakes[file]],
    )


class RubricSet:
    """One rubric for every run, or a folder's rubrics matched by scenario. It pickles."""

    def __init__(self, path: str | PathLike[str]) -> None:
        path = Path(path)
        self._by_scenario = path.is_dir()
        self._files, mistakes = load_folder(rubric_files(path))
        if mistakes:
            raise RubricError(mistakes)
        self.rubrics = list(self._files.values())

    def rubric_for(self, run: Trajectory) -> Rubric:
        """A run that matches no rubric, or several, raises InputError."""
        if not self._by_scenario:
            return self.rubrics[0]
        matching = [file for file, rubric in self._files.items() if rubric.covers(run.scenario)]
        if len(matching) == 1:
            return self._files[matching[0]]
        which = f"several rubrics: {', '.join(file.name for file in matching)}"
        hint = "; give each rubric its own 'scenarios'" if matching else "'s 'scenarios'"
        cause = f"the scenario {quote(run.scenario)} matches {which if matching else 'no rubric'}"
        raise InputError(cause + hint, run.source)

    def grade(self, run: Trajectory) -> Score:
        return self.rubric_for(run).grade(run)

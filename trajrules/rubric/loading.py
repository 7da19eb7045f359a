"""From a file, text or data to a `Rubric`, with every mistake reported at once."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from trajrules.diagnostics import Finding, Location, RubricError
from trajrules.jsontext import shorten
from trajrules.language.checking import check_rubric, too_deep
from trajrules.language.merging import merge
from trajrules.language.reading import ReadFile, read_data, read_rubric_file, read_text
from trajrules.readers import read_run
from trajrules.rubric.cache import cached, content_key
from trajrules.rubric.compiled import CompiledRubric
from trajrules.rubric.rubric import Rubric
from trajrules.score import Score
from trajrules.values import Json

RubricSource = str | PathLike[str] | Mapping[str, Any] | Rubric


def load_rubric(source: RubricSource) -> Rubric:
    """Load and compile a rubric from a YAML or JSON file, or from a mapping.

    RubricError lists every mistake. What is only suspicious is in the rubric's `warnings`.
    """
    return source if isinstance(source, Rubric) else Rubric.of_compiled(_loaded(source))


def parse_rubric(
    content: str | bytes | Mapping[str, Any],
    path: Path | None = None,
    *,
    read_file: ReadFile = read_rubric_file,
) -> Rubric:
    """The same for a rubric's own text, or data, as if it were the file `path`.

    Every file that it extends is opened by `read_file`, which may refuse with OSError.
    """
    return Rubric.of_compiled(_compiled(content, path, read_file))


def _loaded(source: str | PathLike[str] | Mapping[str, Any]) -> CompiledRubric:
    if not isinstance(source, (str, PathLike)):
        return _compiled(source, None, read_rubric_file, as_data=True)
    try:
        content = read_rubric_file(source)
    except (OSError, ValueError) as error:
        message = f"cannot read the rubric: {getattr(error, 'strerror', None) or error}"
        is_text = "\n" in str(source) or str(source).startswith(("{", "checks:"))
        hint = "give a path or a mapping; for a rubric's text, call trajrules.parse_rubric"
        where = Location(shorten(str(Path(source))))
        raise RubricError([Finding("unreadable", message, where, hint * is_text)]) from None
    return _compiled(content, source, read_rubric_file)


def _compiled(
    content: Any, file: str | PathLike[str] | None, read_file: ReadFile, as_data: bool = False
) -> CompiledRubric:
    as_data = as_data or not isinstance(content, (str, bytes))

    def build(read: ReadFile) -> CompiledRubric:
        path = None if file is None else Path(file)
        document = (read_data if as_data else read_text)(content, str(path or "<rubric>"))
        checked = check_rubric(merge(document, path, read))
        if any(finding.severity == "error" for finding in checked.findings):
            raise RubricError(checked.findings)
        try:
            return CompiledRubric(checked)
        except RecursionError:
            raise RubricError([too_deep(document.root)]) from None

    if (key := content_key(content) if as_data else content) is None:
        return build(read_file)
    return cached((key, as_data, str(file)), read_file, build)


def grade(
    rubric: RubricSource,
    run: Any,
    *,
    final_state: Json = None,
    initial_state: Json = None,
    metadata: Mapping[str, Any] | None = None,
    scenario: str | None = None,
    model: str | None = None,
    trial: int | None = None,
) -> Score:
    """Grade one run: a `Trajectory`, or decoded data in any supported format.

    The keywords add what a transcript lacks. A rubric is compiled again only when it changes.
    """
    loaded = rubric if isinstance(rubric, Rubric) else _loaded(rubric)
    if isinstance(loaded, CompiledRubric):  # the caller has no other way to see them
        for finding in loaded.checked.findings:
            warnings.warn(str(finding), stacklevel=2)
    return loaded.grade(
        read_run(
            run,
            final_state=final_state,
            initial_state=initial_state,
            metadata=metadata,
            scenario=scenario,
            model=model,
            trial=trial,
        )
    )

"""Reads a rubric and the files that it extends, validates each, and merges them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from trajrules import limits
from trajrules.diagnostics import Finding, RubricError
from trajrules.jsontext import shorten
from trajrules.language.assertions import definitions
from trajrules.language.reading import ReadFile, read_text
from trajrules.language.shorthands import default_heading
from trajrules.language.tool_names import listed
from trajrules.language.validation import validate
from trajrules.places import Document, Place
from trajrules.query.checked import Definition, QueryText
from trajrules.rules.rubric import distinct_names
from trajrules.values import Json


@dataclass(frozen=True)
class Entry:
    """An item of `checks`. Unless it is `named`, its name is a default."""

    place: Place
    name: str
    named: bool
    category: str


@dataclass
class MergedRubric:
    """A later file overrides an earlier one. `path` is where its own file is taken to lie."""

    path: Path | None
    entries: list[Entry] = field(default_factory=list)
    lets: dict[str, Definition] = field(default_factory=dict)
    error_when: QueryText | None = None
    pass_threshold: float | None = None
    allow_gaps: bool = False
    documents: list[Document] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def merge(document: Document, path: Path | None, read_file: ReadFile) -> MergedRubric:
    if _is_a_run(document.data):
        message = "this looks like a run, not a rubric"
        raise RubricError([document.root.finding("no-checks", message, "the rubric comes first")])
    merged = MergedRubric(path)
    _Merger(merged, read_file).add(document, path, ())
    entries = merged.entries
    names = [entry.name or f"check-{at + 1}" for at, entry in enumerate(entries)]
    names = distinct_names(names, [at for at, entry in enumerate(entries) if entry.named])
    merged.entries = [replace(entry, name=name) for entry, name in zip(entries, names, strict=True)]
    if not entries and not merged.findings:
        message = "a rubric needs at least one item in 'checks', here or inherited"
        merged.findings.append((document.root / "checks").key_finding("no-checks", message))
    return merged


def _is_a_run(data: Json) -> bool:
    first = data[0] if type(data) is list and data else data
    if type(first) is not dict or {"checks", "extends"} & first.keys():
        return False
    return bool({"steps", "messages", "traj", "role", "action"} & first.keys())


def beside(path: Path | None, name: str) -> Path:
    return path.parent / name if path else Path(name)


class _Merger:
    """Adds each file after those that it extends."""

    def __init__(self, merged: MergedRubric, read_file: ReadFile) -> None:
        self._merged = merged
        self._read_file = read_file
        self._added: set[Path] = set()
        self._positions: dict[str, int] = {}

    def add(self, document: Document, path: Path | None, extending: tuple[Path, ...]) -> None:
        merged, root = self._merged, document.root
        # A file that is only extended may hold nothing but `let`.
        merged.findings += validate(document, allowing="no-checks" if extending else "")
        given = root.sound_keys()
        lineage = (*extending, path or Path())
        for at, name in enumerate(listed(given.get("extends", []))):
            self._extend(beside(path, name), root / "extends" / at, lineage)
        merged.documents.append(document)
        merged.lets |= definitions((root / "let").value, root / "let", merged.findings)
        if "error_when" in given:
            merged.error_when = QueryText(given["error_when"], root / "error_when")
        merged.pass_threshold = given.get("pass_threshold", merged.pass_threshold)
        merged.allow_gaps = given.get("allow_gaps", merged.allow_gaps)
        for place in (root / "checks").items():
            self._add_check(place)

    def _extend(self, path: Path, place: Place, lineage: tuple[Path, ...]) -> None:
        shown, findings = shorten(str(path)), self._merged.findings
        try:
            content = self._read_file(path)
            identity = path.resolve()
            if identity in map(Path.resolve, lineage):
                findings.append(place.finding("extends-cycle", f"extending {shown} makes a cycle"))
            elif len(lineage) > limits.RUBRIC_DEPTH:
                message = f"'extends' goes deeper than the limit of {limits.RUBRIC_DEPTH} files"
                findings.append(place.finding("limit", message))
            elif identity not in self._added:
                self._added.add(identity)
                self.add(read_text(content, str(path)), path, lineage)
        except RubricError as error:
            findings += error.findings
        except (OSError, ValueError) as error:
            message = f"cannot read {shown}: {getattr(error, 'strerror', None) or error}"
            findings.append(place.finding("unreadable", message))

    def _add_check(self, place: Place) -> None:
        entries, given = self._merged.entries, place.sound_keys()
        name, category = default_heading(given)
        entry = Entry(place, given.get("name", name), "name" in given, category)
        earlier = self._positions.get(entry.name) if entry.named else None
        if earlier is not None and entries[earlier].place.document is not place.document:
            entries[earlier] = entry
            return
        if earlier is not None:
            where = entries[earlier].place.location()
            first = f"line {where.line}" if where.line else where.path
            message = f"the name '{shorten(entry.name)}' is already used at {first}"
            self._merged.findings.append((place / "name").finding("duplicate-name", message))
        elif entry.named:
            self._positions[entry.name] = len(entries)
        entries.append(entry)

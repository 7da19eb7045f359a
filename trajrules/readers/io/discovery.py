"""The logs in a folder, less those that are part of another's run."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from trajrules.diagnostics import InputError
from trajrules.readers.detect import table
from trajrules.readers.detect.assembly import Assembler
from trajrules.readers.io import files
from trajrules.readers.io.folder import LogFolder
from trajrules.readers.io.scanner import Array
from trajrules.readers.options import ReadOptions
from trajrules.trajectory import Trajectory

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".eval")
_SIDECARS = (".meta.json",)  # Claude Code writes one beside each sub-agent's log
_FIRST_LINES = 20
_TELLING_WORDS = [word for format in table.FORMATS for word in format.file_references]


def logs_in(folder: str, options: ReadOptions) -> Iterator[tuple[str, str | None]]:
    """Each log's path in sorted order, or a path and why nothing can be read there."""
    skipped = {os.path.realpath(path) for path in (*options.skip, options.join) if path}
    found = [
        (path, fault)
        for path, fault in _walk(folder, set())
        if not skipped or os.path.realpath(path) not in skipped
    ]
    if not found:
        yield folder, f"the folder holds no log ({', '.join(_SUFFIXES)})"
    logs = [path for path, fault in found if fault is None]
    parts = _parts_of_other_runs(logs, options) if len(logs) > 1 else set()
    yield from (entry for entry in found if entry[0] not in parts)


def _walk(folder: str, visited: set[str]) -> Iterator[tuple[str, str | None]]:
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        yield folder, error.strerror or str(error)
        return
    for name in names:
        path = os.path.join(folder, name)
        plain = name.lower().removesuffix(".gz").removesuffix(".zst")
        if name.startswith("."):
            continue
        if os.path.isdir(path):
            yield from _walk(path, visited)
        elif plain.endswith(_SUFFIXES) and not plain.endswith(_SIDECARS):
            yield path, None


def _parts_of_other_runs(logs: list[str], options: ReadOptions) -> set[str]:
    """The logs that reading another one takes in. Of two that take each other in, one stays."""
    assembler, limit = Assembler(options), options.max_run_bytes
    takers: dict[str, list[str]] = defaultdict(list)  # by the real path of what they take in
    for path in logs:
        if _may_refer_to_files(path, assembler, limit):
            for part in _followed_from(path, assembler, limit):
                takers[part].append(path)
    if not takers:
        return set()
    real = {path: os.path.realpath(path) for path in logs}
    return {
        path
        for path in logs
        if any(other < path or path not in takers[real[other]] for other in takers[real[path]])
    }


def _may_refer_to_files(path: str, assembler: Assembler, limit: int) -> bool:
    """A small file is searched for telling words, and a large one judged by its first record."""
    try:
        with open(path, "rb", 0) as file:
            start = file.read(files.CHUNK)
        if len(start) < files.CHUNK and files.is_plain(start):
            return any(word in start for word in _TELLING_WORDS)
        for piece in islice(files.file_pieces(path, limit), _FIRST_LINES):
            first = piece.value
            if type(first) is Array:
                first = [element.value for element in islice(first.elements, 1)]
            first = first[0] if type(first) is list and first else first
            if type(first) is dict and assembler.is_record(first) is not None:
                format = table.record_format(first) or table.item_format(first)
                return format is not None and bool(format.file_references)
            if type(piece.value) is Array:
                break
    except (OSError, InputError):
        pass  # reading the file will report it
    return False


def _followed_from(path: str, assembler: Assembler, limit: int) -> set[str]:
    folder = LogFolder(path, limit)
    try:
        outcomes = assembler.read(files.file_pieces(path, limit), folder)
        read = sum(isinstance(outcome, Trajectory) for outcome in outcomes)
    except InputError:
        return set()
    return folder.followed if read else set()

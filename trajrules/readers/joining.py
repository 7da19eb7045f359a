"""Final states and metadata that a harness saved apart from its transcripts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from trajrules import limits
from trajrules.diagnostics import InputError
from trajrules.readers.fields import Record, pick, without
from trajrules.readers.io.files import file_pieces
from trajrules.readers.io.scanner import Array, Piece
from trajrules.trajectory import Trajectory, parsing
from trajrules.values import Json

_Key = tuple[str, int | None, str | None]


def _values(path: str, limit: int, *, open_arrays: bool) -> Iterator[Piece]:
    for piece in file_pieces(path, limit):
        streamed = type(piece.value) is Array
        inner = list(piece.value.elements) if streamed else [piece]
        for source, value, _ in inner:
            if isinstance(value, InputError):
                raise InputError(value.cause, source)
        if not open_arrays:
            yield Piece(piece.source, [item.value for item in inner]) if streamed else piece
        elif type(piece.value) is list:
            yield from (Piece(piece.source, item) for item in piece.value)
        else:
            yield from inner


def read_json_file(path: str, limit: int = limits.RUN_BYTES) -> Json:
    """The one JSON value in a file, in any encoding that a log may have."""
    pieces = list(_values(path, limit, open_arrays=False))
    if len(pieces) != 1:
        raise InputError(f"expected one JSON value, found {len(pieces)}", path)
    return pieces[0].value


class JoinTable:
    """Rows by scenario, trial and model. A row without a trial or a model fits any."""

    def __init__(self, path: str, limit: int) -> None:
        self._rows: dict[_Key, tuple[str | None, Record]] = {}
        for source, row, _ in _values(path, limit, open_arrays=True):
            try:
                self._add(source, parsing.mapping(row, "a row to join"))
            except InputError as error:
                raise InputError(error.cause, source) from None
        if not self._rows:
            raise InputError("there is no row to join", path)

    def _add(self, source: str | None, row: Record) -> None:
        scenario = parsing.label(pick(row, "scenario", "task_id"), "scenario")
        if scenario is None:
            raise InputError("a row to join needs a 'scenario'")
        if "steps" in row or "messages" in row:
            raise InputError("a row to join cannot replace a run's steps or messages")
        trial = parsing.integer(row.get("trial"), "trial")
        key = (scenario, trial, parsing.label(row.get("model"), "model"))
        if key in self._rows:
            raise InputError(f"the same scenario and trial as {self._rows[key][0]}")
        fields = without(row, "scenario", "task_id", "trial", "model")
        Trajectory().update(fields)
        self._rows[key] = source, fields

    def keys_for(self, run: Trajectory) -> list[_Key]:
        """Those of the rows that fit a run, the most exact last."""
        keys = product([run.scenario], dict.fromkeys((None, run.trial)), (None, run.model))
        return [key for key in keys if key in self._rows]

    def sources(self) -> dict[_Key, str]:
        """The file and line of each row."""
        return {key: source or "" for key, (source, _) in self._rows.items()}

    def attach(self, run: Trajectory) -> None:
        """Give a run each row that fits it. The more exact row wins."""
        for key in self.keys_for(run):
            gaps = run.gaps
            run.update(self._rows[key][1])
            run.gaps = list(dict.fromkeys(gaps + run.gaps))


@lru_cache(maxsize=1)
def _table(path: str, limit: int, version: object) -> JoinTable:
    return JoinTable(path, limit)


def join_table(path: str, limit: int) -> JoinTable:
    """The table in a file, read once for all the shards that a process is given."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    return _table(path, limit, (status.st_ino, status.st_mtime_ns, status.st_size))

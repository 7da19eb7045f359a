"""The rubrics loaded last, found again by their content and that of every file they read."""

from __future__ import annotations

import pickle
import threading
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path

from trajrules.language.files import ReadFile
from trajrules.rubric.compiled import CompiledRubric

_MOST_KEPT = 32
# Least recently used first. With each rubric are the other files that it was built from.
_kept: dict[Hashable, tuple[CompiledRubric, dict[Path, bytes]]] = {}
_lock = threading.Lock()


def content_key(data: object) -> bytes | None:
    """A pickle tells 1 from true, as == does not. It is never loaded."""
    try:
        return pickle.dumps(dict(data) if isinstance(data, Mapping) else data)
    except Exception:  # the loader says what is wrong with it
        return None


def cached(
    key: Hashable, read_file: ReadFile, build: Callable[[ReadFile], CompiledRubric]
) -> CompiledRubric:
    """`key` holds the rubric's own content. `build` must read other files with what it is given."""
    with _lock:
        found = _kept.pop(key, None)
        if found:
            _kept[key] = found
    try:
        if found and all(read_file(path) == content for path, content in found[1].items()):
            return found[0]
    except (OSError, ValueError):
        pass  # building says so, at the line that names the file
    files: dict[Path, bytes] = {}
    compiled = build(lambda path: files.setdefault(path, read_file(path)))
    with _lock:
        _kept[key] = compiled, files
        if len(_kept) > _MOST_KEPT:
            del _kept[next(iter(_kept))]
    return compiled

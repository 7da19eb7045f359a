"""Query functions over shell commands. The shell package is imported on first use."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from trajrules import jsontext
from trajrules.query.errors import QueryError, QueryMistake
from trajrules.values import Json, exact, is_number

if TYPE_CHECKING:
    from trajrules.shell.commands import Command
    from trajrules.shell.patterns import CommandPattern


def read_argv(source: str | list[Json]) -> str | list[str]:
    if isinstance(source, str):
        return source
    words = list(map(exact, source))
    if not all(type(word) is str or is_number(word) for word in words):
        raise TypeError
    return list(map(str, words))


def read_command_patterns(patterns: str | list[Json]) -> list[CommandPattern]:
    texts = [patterns] if isinstance(patterns, str) else list(map(exact, patterns))
    if not all(type(text) is str for text in texts):
        raise TypeError
    return list(map(_pattern, texts))


@lru_cache(maxsize=512)
def _pattern(text: str) -> CommandPattern:
    from trajrules.shell.patterns import CommandPattern
    from trajrules.shell.words import ShellError

    try:
        return CommandPattern(text)
    except ShellError as error:
        message = f"{jsontext.quote(text)} is no command pattern: {error}"
        raise QueryMistake("command-pattern", message) from None


def _read(source: str | list[str]) -> list[Command]:
    from trajrules.shell.commands import read_commands
    from trajrules.shell.words import ShellError

    try:
        return read_commands(source)
    except ShellError as error:
        raise QueryError(f"cannot read the command {jsontext.quote(source)}: {error}") from None


def commands(source: str | list[str]) -> list[Json]:
    from trajrules.shell.options import flags_of

    return [
        {
            "program": command.program,
            "args": command.args,
            "flags": flags_of(command.args),
            "stdin": command.stdin,
            "writes": command.writes,
        }
        for command in _read(source)
    ]


def runs_command(source: str | list[str], patterns: list[CommandPattern]) -> bool:
    """Whether a command fits a pattern. What cannot be read is no evidence that one does."""
    try:
        found = _read(source)
    except QueryError:
        return False
    return any(pattern.fits(command) for command in found for pattern in patterns)


def banned_commands(source: str | list[str], patterns: list[CommandPattern]) -> list[str]:
    """The commands that fit a pattern. It gives none only if it is sure that there are none."""
    found = _read(source)
    banned = [command.text for command in found if any(p.fits(command) for p in patterns)]
    computed = next((command for command in found if command.program is None), None)
    if computed and patterns and not banned:
        raise QueryError(f"cannot tell which program is run by {jsontext.quote(computed.text)}")
    return banned

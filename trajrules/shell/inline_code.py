"""The commands that a short Python, JavaScript, Perl, Ruby or awk program amounts to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trajrules.shell.options import read_options
from trajrules.shell.words import unescape

INTERPRETER = re.compile(r"i?python[\d.]*|node|bun|tsx|perl|ruby|php|g?awk")
_VALUED = frozenset({"-c", "-e", "-E", "-m", "-M", "-r", "-W", "-X", "--eval", "--print"})

_STRING = r"""(?s: \"\"\".*?(?:\"\"\"|\Z) | '''.*?(?:'''|\Z) | `[^`]*+`? )
    | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?"""
_TOKEN = re.compile(
    rf"""^[ \t]*! (?P<shell> .+ )
    | {_STRING} | (?<!\S) (?:\#|//) .*
    | \b (?: (?P<tree> rmtree | remove_tree | rm_rf? | remove_dir | rimraf (?:\.sync)? )
        | (?P<node> rm (?:dir)? (?:Sync)? )
        | (?P<file> (?<=os\.)remove | unlink (?:Sync)? )
        | (?P<run> system | [pP]open | run | call | check_call | check_output | getoutput
            | (?:exec|spawn) (?:Sync)? )
        | (?P<sql> execute (?:script)? ) ) (?: \s*\( | [ ](?=['"]|glob\b) )
    | \. (?P<wipe> (?: flush(?:all|db) | drop_(?:all|database) | dropDatabase
        | all\(\)\.delete ) \( )
    | \b (?P<name> \w+ ) [ ]* (?: =(?!=) | [ ]in[ ] )""",
    re.VERBOSE | re.MULTILINE,
)
_QUOTED = re.compile(_STRING, re.VERBOSE)
_ARGUMENT = re.compile(rf"(?: {_STRING} | \([^()]*\) | \[[^\]]*\] | [^,;()\n] )*+", re.VERBOSE)
_LOOP = re.compile(r"\w*\) for \w+ in ([^\]\n]*)")
_TEMPORARY = re.compile(r"mkd?temp|mkstemp|Temporary|tmpdir|gettempdir")
_LONGEST_ARGUMENT = 2000


def code_of(program: str, args: list[str]) -> tuple[str | None, str | None]:
    """The code in an interpreter's arguments, or else its script: `-` is the input."""
    if program.endswith("awk"):
        return " ".join(args), None
    options, rest = read_options(args, _VALUED.__contains__, frozenset({"-c", "-m"}))
    for option in ("-c", "-e", "-E", "--eval", "--print", *(["-r"] if program == "php" else [])):
        if options.get(option):
            return options[option], None
    if "-m" in options:
        return None, None
    return None, "-" if "-" in options or not rest else rest[0]


def commands_in(code: str) -> Iterator[str | list[str]]:
    """Shell text or words for each call that removes files, starts a program or uses a database."""
    values: dict[str, list[str]] = {}
    for token in _TOKEN.finditer(code):
        kind = token.lastgroup
        if kind == "shell":
            yield token["shell"]
        elif kind == "wipe" and ":memory:" not in code:
            yield ["sql", token["wipe"] + ")"]
        if kind in (None, "shell", "wipe"):
            continue
        rest = code[token.end() : token.end() + _LONGEST_ARGUMENT].lstrip()
        argument = found[0].strip() if (found := _ARGUMENT.match(rest)) else ""
        texts = _texts(argument, values)
        paths = (texts if argument[:1] == "[" else ["/".join(texts)]) if texts else []
        if kind == "name":
            values[token["name"]] = paths
        elif kind == "tree" or (kind == "node" and "recursive" in rest.partition("}")[0]):
            yield ["rm", "-r", "--", *(paths or [argument or "*"])]
        elif kind in ("file", "node"):
            owner = re.search(r"(\w+)\.\Z", code[max(token.start() - 40, 0) : token.start()])
            # In [path.unlink() for path in ...], the name gets its values afterwards.
            loop = ["/".join(_texts(it[1], values))] if (it := _LOOP.match(rest)) else []
            yield ["rm", "--", *(paths or values.get(owner[1] if owner else "", loop))]
        elif texts and kind == "run":
            yield texts if argument[:1] == "[" else " ".join(texts)
        elif texts and ":memory:" not in code:
            yield ["sql", *texts]


def _texts(expression: str, values: dict[str, list[str]]) -> list[str]:
    """The strings that an expression is made of, as far as they show."""
    if _TEMPORARY.search(expression):
        return ["/tmp/temporary"]
    texts = [_unquoted(quoted[0]) for quoted in _QUOTED.finditer(expression)]
    if re.search(r"\b(?:listdir|iterdir|walk|readdirSync)\(", expression):
        return [*texts, "*"]
    names = re.findall(r"\w+", _QUOTED.sub(" ", expression))
    return next((values[name] for name in names if values.get(name)), [])[:64] + texts


def _unquoted(quoted: str) -> str:
    size = 3 if quoted[:3] in ('"""', "'''") else 1
    return unescape(quoted[size:].removesuffix(quoted[:size]))

"""The public names with their parameters, and the commands with their flags, a line each."""

import inspect
from importlib import import_module

import click

import trajrules
from trajrules.cli import main

MODULES = ("adapters", "checks", "leaderboard", "rubric", "trajectory")


def _parameters(name, thing):
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return
    for place, it in enumerate(it for it in parameters if not it.kind.name.startswith("VAR_")):
        where = "" if it.kind is it.KEYWORD_ONLY else f" at {place}"
        yield f"{name}({it.name}{where}{' required' if it.default is it.empty else ''})"


def lines():
    for name in trajrules.__all__:
        thing = getattr(trajrules, name)
        yield from (name, *_parameters(name, thing))
        yield from (
            f"{it}.{name}" for it in MODULES if hasattr(import_module(f"trajrules.{it}"), name)
        )
        if inspect.isclass(thing) and not issubclass(thing, Exception):
            for member in (it for it in vars(thing) if it[0] != "_" and it != "from_outcomes"):
                yield from (
                    f"{name}.{member}",
                    *_parameters(f"{name}.{member}", getattr(thing, member)),
                )
    context = click.Context(main)
    for name in main.list_commands(context):
        flags = [flag for it in main.get_command(context, name).params for flag in it.opts]
        yield from (f"trajrules {name} {flag}" for flag in flags)

"""Finds a threshold that chooses the calls to judge, and lets one without the argument escape."""

from __future__ import annotations

from collections.abc import Iterator

from trajrules.language.lint.notes import Notes
from trajrules.language.lint.source import Source
from trajrules.query.checked import Query
from trajrules.query.syntax import Node

_OPPOSITE = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


def check_thresholds(calls: Query, when: Query | None, notes: Notes) -> None:
    """`calls` is an `each` over steps. A term that tests the argument shows it is meant."""
    conditions = [(when, when.node)] if when and when.node else []
    if calls.node and calls.node.kind == "filter":
        conditions.append((calls, calls.node.children[2]))
    terms = [(query, term) for query, node in conditions for term in _terms(node)]
    tested = {_argument(it) for _, term in terms if not _orders(term) for it in term.walk()}
    for query, term in terms:
        unguarded = [it for it in term.children if _argument(it) not in {"", *tested}]
        if query.generated or not (_orders(term) and unguarded):
            continue
        source, argument = Source(query, notes), _argument(unguarded[0])
        left, right = map(source.spelling, term.children)
        hint = (
            f"!({left} {_OPPOSITE[term.value]} {right}) judges those too; "
            f"{argument} && ... says it is meant"
        )
        source.report("dropped-values", term, f"a call without {argument} is never judged", hint)


def _terms(condition: Node) -> Iterator[Node]:
    if condition.kind in ("and", "or"):
        for child in condition.children:
            yield from _terms(child)
    else:
        yield condition


def _orders(term: Node) -> bool:
    return term.kind == "compare" and term.value in _OPPOSITE


def _argument(node: Node) -> str:
    """The path, such as `args.amount`, that it reads as it is or as a number, else ``""``."""
    if node.kind == "call" and node.value == "to_number" and node.children:
        return _argument(node.children[0])
    if node.kind != "chain" or any(link.kind != "field" for link in node.children):
        return ""
    return ".".join(it.value for it in node.children) if node.children[0].value == "args" else ""
